import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { ApiChoice } from "../../../src/authoring/importing/candidate.ts";
import type { ApiListing } from "../../../src/authoring/importing/openapi/listing.ts";
import { type Answer, api, type Body, refresh } from "../api.ts";
import { plural } from "../format.ts";
import { Button } from "../ui/buttons.tsx";
import { Dialog, FormDialog } from "../ui/dialog.tsx";
import { Check, TextField } from "../ui/fields.tsx";
import { ErrorNote, Loading, Note } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { ApiAccess } from "./add-api-access.tsx";
import { OperationList } from "./add-operations.tsx";
import { AgentPreview } from "./add-preview.tsx";

type Asked = Body<"POST /catalog/preview">;
type Previewed = Answer<"POST /catalog/preview">;

interface ReviewProps {
  asked: Asked;
  previewed: Previewed;
  onBack(): void;
  onClose(): void;
}

function Review({ asked: { path: _, ...asked }, previewed, onBack, onClose }: ReviewProps): ReactNode {
  const { agents, skipped, commit, notes } = previewed;
  const addable = agents.filter(({ change }) => change !== "none");
  const [chosen, setChosen] = useState(agents.length === 1 || asked.only ? addable : []);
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
      return api("POST /catalog/add", { body: { ...asked, agents: seen, allow_wider, overwrite } });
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
      {notes.length > 0 && (
        <Note tone="neutral">
          {notes.map((note) => (
            <p key={note}>{note}</p>
          ))}
        </Note>
      )}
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

const scrollIntoView = (element: HTMLElement | null): void => void element?.scrollIntoView({ block: "nearest" });

/** The choice is kept here, so that it is still there on coming back from the review. */
function AddApi({
  asked,
  listing,
  onBack,
  onClose,
}: Omit<ReviewProps, "previewed"> & { listing: ApiListing }): ReactNode {
  const [choice, setChoice] = useState<ApiChoice>(listing.earlier ?? {});
  const preview = useMutation({ mutationFn: (body: Asked) => api("POST /catalog/preview", { body }) });
  if (preview.isSuccess) {
    return <Review asked={preview.variables} previewed={preview.data} onBack={preview.reset} onClose={onClose} />;
  }
  const { only = [], base_url = "", auth = [], issuer = "", scopes = [] } = choice;
  const submit = (): void =>
    preview.mutate({
      source: asked.source,
      as: asked.as,
      only,
      base_url,
      auth,
      issuer,
      scopes: scopes.filter(Boolean),
    });
  const actions = (
    <>
      <Button label="Back" onClick={onBack} />
      <Button
        label={`Preview ${plural(only.length, "operation")}`}
        className="primary"
        disabled={only.length === 0 || preview.isPending}
        onClick={submit}
      />
    </>
  );
  return (
    <Dialog title={listing.title || "Choose operations"} isWide onClose={onClose} actions={actions}>
      {preview.error && (
        <div ref={scrollIntoView}>
          <ErrorNote error={preview.error} />
        </div>
      )}
      <ApiAccess listing={listing} choice={choice} onChange={setChoice} />
      <OperationList
        operations={listing.operations}
        chosen={only}
        onChange={(ids) => setChoice({ ...choice, only: ids })}
      />
    </Dialog>
  );
}

export function AddAgents({ given, onClose }: { given?: Asked; onClose(): void }): ReactNode {
  const [source, setSource] = useState(given?.source);
  const [as, setAs] = useState(given?.as);
  const preview = useMutation({ mutationFn: (body: Asked) => api("POST /catalog/preview", { body }) });
  if (preview.isSuccess) {
    const { data, variables } = preview;
    if (data.api) return <AddApi asked={variables} listing={data.api} onBack={preview.reset} onClose={onClose} />;
    return <Review asked={variables} previewed={data} onBack={preview.reset} onClose={onClose} />;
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
        hint="The URL of an OpenAPI description, a git repository or an A2A card, or a path on the server. Nothing is added until you have seen it."
        value={source}
        onChange={setSource}
      />
      <TextField
        label="Slug"
        spellCheck={false}
        placeholder="Its own"
        hint="To give a single agent, or an API, another name."
        value={as}
        onChange={setAs}
      />
      {preview.isPending && <Loading />}
    </FormDialog>
  );
}
