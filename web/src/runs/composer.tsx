import { useMutation } from "@tanstack/react-query";
import { ArrowUp, Paperclip, X } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { type Answer, api, refresh } from "../api.ts";
import type { WrittenSchema } from "../editing/written-schema.ts";
import { Button } from "../ui/buttons.tsx";
import { TextField } from "../ui/fields.tsx";
import { ErrorNote } from "../ui/states.tsx";
import { type ChatDraft, changeDraft, clearSent, nameDraft, useChatDraft } from "./chat-drafts.ts";
import { InputForm } from "./input-form.tsx";

interface ComposerProps {
  name: string;
  context?: string;
  /** The vars to ask for. A context that has begun has its own. */
  vars: string[];
  schema?: WrittenSchema;
  hasFocus: boolean;
  onStarted(run: Answer<"POST /runs">): void;
}

/** It must be keyed by its conversation, so that no error or upload in flight shows in another. */
export function Composer({ name, context, vars, schema, hasFocus, onStarted }: ComposerProps): ReactNode {
  const slot = nameDraft(name, context);
  const draft = useChatDraft(slot);
  const change = (edit: (draft: ChatDraft) => Partial<ChatDraft>): void => changeDraft(slot, edit);
  const picker = useRef<HTMLInputElement>(null);
  const attach = useMutation({
    async mutationFn(files: File[]) {
      for (const file of files) {
        const kept = await api("POST /files", { query: { name: file.name, team: name }, body: file });
        change((now) => ({ files: [...now.files.filter(({ id }) => id !== kept.id), kept] }));
      }
    },
  });
  const start = useMutation({
    mutationFn(sent: ChatDraft) {
      const body = {
        name,
        context,
        input: schema ? (sent.input ?? {}) : sent.text,
        vars: Object.fromEntries(vars.map((one) => [one, sent.vars[one] ?? ""])),
        files: sent.files.map(({ id }) => id),
      };
      const headers = { "idempotency-key": sent.key };
      return api("POST /runs", { body, headers });
    },
    onSuccess(run, sent) {
      clearSent(slot, sent, nameDraft(name, run.context_id));
      refresh("/runs?");
    },
  });
  const isReady = !start.isPending && !attach.isPending && (schema !== undefined || draft.text.trim() !== "");
  const take = (files: FileList, event: { preventDefault(): void }): void => {
    if (files.length === 0) return;
    event.preventDefault();
    attach.mutate([...files]);
  };
  return (
    <form
      className="card composer stack tight"
      aria-label="New request"
      onDragOver={(event) => event.dataTransfer.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => take(event.dataTransfer.files, event)}
      onPaste={(event) => event.clipboardData.getData("text") || take(event.clipboardData.files, event)}
      onSubmit={(event) => {
        event.preventDefault();
        const invalid = event.currentTarget.querySelector<HTMLElement>("[aria-invalid=true]");
        if (invalid) invalid.focus();
        // A callback given here is not called once the person has left for another conversation.
        else if (isReady) start.mutate(draft, { onSuccess: onStarted });
      }}
    >
      <ErrorNote error={attach.error ?? start.error} />
      {vars.length > 0 && (
        <div className="fields">
          {vars.map((one) => (
            <TextField
              key={one}
              label={one}
              hint="Fixed for the whole chat. No model can change it."
              required
              value={draft.vars[one]}
              onChange={(value) => change((now) => ({ vars: { ...now.vars, [one]: value } }))}
            />
          ))}
        </div>
      )}
      {schema ? (
        <InputForm schema={schema} value={draft.input} onChange={(input) => change(() => ({ input }))} />
      ) : (
        <textarea
          aria-label="Message"
          // biome-ignore lint/a11y/noAutofocus: the person was typing here when the chat began
          autoFocus={hasFocus}
          placeholder={context ? "Follow up…" : "Write a request…"}
          value={draft.text}
          onChange={({ target: { value } }) => change(() => ({ text: value }))}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
      )}
      <div className="row">
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            attach.mutate([...(target.files ?? [])]);
            target.value = "";
          }}
        />
        <Button
          icon={Paperclip}
          label={attach.isPending ? "Uploading…" : "Attach"}
          disabled={attach.isPending}
          onClick={() => picker.current?.click()}
        />
        {draft.files.map((file) => (
          <button
            key={file.id}
            type="button"
            className="outlined file-chip"
            aria-label={`Remove ${file.name}`}
            onClick={() => change(({ files }) => ({ files: files.filter((one) => one !== file) }))}
          >
            {file.name} <X />
          </button>
        ))}
        <span className="grow" />
        <Button
          icon={ArrowUp}
          label="Send"
          type="submit"
          className="primary"
          disabled={!isReady}
          onClick={attach.reset}
        />
      </div>
    </form>
  );
}
