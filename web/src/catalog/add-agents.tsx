import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { type Answer, api, type Body, refresh } from "../api.ts";
import { plural } from "../format.ts";
import { Button } from "../ui/buttons.tsx";
import { Dialog, FormDialog } from "../ui/dialog.tsx";
import { Check, TextField } from "../ui/fields.tsx";
import { ErrorNote, Loading, Note } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { AgentPreview } from "./add-preview.tsx";

type Asked = Body<"POST /catalog/preview">;
type Previewed = Answer<"POST /catalog/preview">;

interface ReviewProps {
  asked: Asked;
  previewed: Previewed;
  onBack(): void;
  onClose(): void;
}

function Review({ asked: { source, as }, previewed, onBack, onClose }: ReviewProps): ReactNode {
  const { agents, skipped, commit } = previewed;
  const addable = agents.filter(({ change }) => change !== "none");
  const [chosen, setChosen] = useState(agents.length === 1 ? addable : []);
  const [allow_wider, setWider] = useState(false);
  const [overwrite, setOverwrite] = useState(false);
  // Consent is for the agents that were chosen when it was given.
  const choose = (next: typeof chosen): void => {
    setChosen(next);
    setWider(false);
    setOverwrite(false);
  };
  const add = useMutation({
    mutationFn() {
      const seen = chosen.map(({ path, digest }) => ({ path, digest }));
      return api("POST /catalog/add", { body: { source, as, agents: seen, allow_wider, overwrite } });
    },
    async onSuccess() {
      await refresh("/catalog", "/agents");
      toast(`${verb === "Add" ? "Added" : "Updated"} ${plural(chosen.length, "agent")}.`);
      onClose();
    },
  });
  const verb = chosen.length > 0 && chosen.every(({ change }) => change === "update") ? "Update" : "Add";
  const widens = chosen.some((agent) => agent.widens.length > 0);
  const replaces = chosen.some((agent) => agent.edited.length > 0);
  const isAgreed = chosen.length > 0 && (allow_wider || !widens) && (overwrite || !replaces);
  const confirm = `${verb} ${plural(chosen.length, "agent")}`;
  const actions = (
    <>
      <Button label="Back" onClick={onBack} />
      <Button label={confirm} className="primary" disabled={!isAgreed || add.isPending} onClick={() => add.mutate()} />
    </>
  );
  return (
    <Dialog title="Review before adding" isWide onClose={onClose} actions={actions}>
      <ErrorNote error={add.error} />
      <p className="muted">
        From <code>{previewed.source}</code>
        {commit && ` at ${commit.slice(0, 12)}`}. Nothing from it has been run.
      </p>
      {addable.length > 1 && (
        <Check
          label={`All ${plural(addable.length, "agent")}`}
          checked={chosen.length === addable.length}
          onChange={(isAll) => choose(isAll ? addable : [])}
        />
      )}
      {agents.map((agent) => (
        <AgentPreview
          key={agent.slug}
          agent={agent}
          isChosen={chosen.includes(agent)}
          onChoose={(isChosen) => choose(isChosen ? [...chosen, agent] : chosen.filter((one) => one !== agent))}
        />
      ))}
      {skipped.map(({ path, reason }) => (
        <Note key={path} tone="warning">
          <code>{path}</code> cannot be added. {reason}
        </Note>
      ))}
      {widens && <Check label="Give the wider access shown above" checked={allow_wider} onChange={setWider} />}
      {replaces && <Check label="Give up my edits" checked={overwrite} onChange={setOverwrite} />}
    </Dialog>
  );
}

export function AddAgents({ given, onClose }: { given?: Asked; onClose(): void }): ReactNode {
  const [source, setSource] = useState(given?.source);
  const [as, setAs] = useState(given?.as);
  const preview = useMutation({ mutationFn: (body: Asked) => api("POST /catalog/preview", { body }) });
  if (preview.isSuccess) {
    return <Review asked={preview.variables} previewed={preview.data} onBack={preview.reset} onClose={onClose} />;
  }
  const submit = (): void =>
    preview.mutate({ source: source?.trim() ?? "", as: as?.trim() || undefined, path: given?.path });
  const title = given ? "Update from its source" : "Add from a source";
  return (
    <FormDialog title={title} confirm="Preview" request={preview} onSubmit={submit} onClose={onClose}>
      <TextField
        label="Source"
        required
        spellCheck={false}
        hint="A git URL, an A2A card's URL, or a folder on the server. Nothing is added until you have seen it."
        value={source}
        onChange={setSource}
      />
      <TextField
        label="Slug"
        spellCheck={false}
        placeholder="Its own"
        hint="To give a single agent another name."
        value={as}
        onChange={setAs}
      />
      {preview.isPending && <Loading />}
    </FormDialog>
  );
}
