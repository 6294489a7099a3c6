import { useMutation } from "@tanstack/react-query";
import { ArrowUp, Paperclip, X } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { Attachment } from "../../../src/journal/events.ts";
import type { RunResult } from "../../../src/runtime/result.ts";
import { api, path, send } from "../api.ts";
import { TextField } from "../ui/fields.tsx";
import { ErrorNote } from "../ui/states.tsx";
import { InputForm, type InputSchema } from "./input-form.tsx";

interface Draft {
  text: string;
  input?: Record<string, unknown>;
  vars: Record<string, string | undefined>;
  files: Attachment[];
  /** New with each change. Sending the same draft again, after an answer was lost, starts no second run. */
  key: string;
}

const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** What is not sent yet outlasts a reload of its tab. */
function useDraft(name: string): [Draft, (change: (draft: Draft) => Partial<Draft>) => void] {
  const slot = `dept.chat.${name}`;
  const [draft, setDraft] = useState<Draft>(
    () => JSON.parse(sessionStorage.getItem(slot) ?? "null") ?? { text: "", vars: {}, files: [], key: newKey() },
  );
  useEffect(() => {
    try {
      sessionStorage.setItem(slot, JSON.stringify(draft));
    } catch {
      sessionStorage.removeItem(slot);
    }
  }, [slot, draft]);
  return [draft, (change) => setDraft((now) => ({ ...now, ...change(now), key: newKey() }))];
}

async function upload(file: File): Promise<Attachment> {
  return (await send(path`/files?name=${file.name}`, { method: "POST", body: file })).json();
}

interface ComposerProps {
  name: string;
  context?: string;
  /** The vars to ask for. A context that has begun has its own. */
  vars: string[];
  schema?: InputSchema;
  onStarted(run: RunResult): unknown;
}

export function Composer({ name, context, vars, schema, onStarted }: ComposerProps): ReactNode {
  const [draft, change] = useDraft(name);
  const picker = useRef<HTMLInputElement>(null);
  const attach = useMutation({
    async mutationFn(files: File[]) {
      for (const file of files) {
        const kept = await upload(file);
        change((now) => ({ files: [...now.files.filter(({ id }) => id !== kept.id), kept] }));
      }
    },
  });
  const start = useMutation({
    mutationFn(sent: Draft) {
      const body = {
        name,
        context,
        input: schema ? (sent.input ?? {}) : sent.text,
        vars: Object.fromEntries(vars.map((one) => [one, sent.vars[one]])),
        files: sent.files.map(({ id }) => id),
      };
      const headers = { "idempotency-key": `${sent.key}-${encodeURIComponent(context ?? "")}` };
      return api<RunResult>("POST", "/runs", body, { headers });
    },
    onSuccess(run, sent) {
      change(({ text, files }) => ({
        text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
        input: undefined,
        files: files.filter((file) => !sent.files.includes(file)),
      }));
      return onStarted(run);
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
      className="composer stack tight"
      aria-label="New request"
      onDragOver={(event) => event.dataTransfer.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => take(event.dataTransfer.files, event)}
      onPaste={(event) => event.clipboardData.getData("text") || take(event.clipboardData.files, event)}
      onSubmit={(event) => {
        event.preventDefault();
        const invalid = event.currentTarget.querySelector<HTMLElement>("[aria-invalid=true]");
        if (invalid) invalid.focus();
        else if (isReady) start.mutate(draft);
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
        <button type="button" disabled={attach.isPending} onClick={() => picker.current?.click()}>
          <Paperclip /> {attach.isPending ? "Uploading…" : "Attach"}
        </button>
        {draft.files.map((file) => (
          <button
            key={file.id}
            type="button"
            className="file-chip"
            aria-label={`Remove ${file.name}`}
            onClick={() => change(({ files }) => ({ files: files.filter((one) => one !== file) }))}
          >
            {file.name} <X />
          </button>
        ))}
        <span className="grow" />
        <button type="submit" className="primary" disabled={!isReady} onClick={attach.reset}>
          <ArrowUp /> Send
        </button>
      </div>
    </form>
  );
}
