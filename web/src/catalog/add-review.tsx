import { useMutation } from "@tanstack/react-query";
import { Fragment, type ReactNode, useState } from "react";
import { type Answer, api, type Body, refresh } from "../api.ts";
import { plural } from "../format.ts";
import { Button } from "../ui/buttons.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Check } from "../ui/fields.tsx";
import { ErrorNote, Note, renderCode } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { AddedAgents, needsAccess } from "./add-done.tsx";
import { AgentPreview } from "./add-preview.tsx";
import { OtherSlug } from "./add-slug.tsx";
import { nameFields, restate } from "./add-words.ts";

export type Asked = Body<"POST /catalog/preview">;
type Previewed = Answer<"POST /catalog/preview">;

export interface ReviewProps {
  asked: Asked;
  previewed: Previewed;
  /** The person set out to update an agent, so it is no surprise that its slug is in use. */
  isUpdate: boolean;
  onBack(): void;
  onClose(): void;
}

interface ChoiceProps extends ReviewProps {
  /** Absent for an API, whose slug is asked for with its operations. */
  onRename?(path: string, slug: string): void;
  renameError: Error | null;
}

function Choice({
  asked: { path: _, ...asked },
  previewed,
  isUpdate,
  onRename,
  renameError,
  onBack,
  onClose,
}: ChoiceProps): ReactNode {
  const { agents, skipped, commit, notes } = previewed;
  const addable = agents.filter(({ change }) => change !== "none");
  const isRenamed = ({ path }: { path: string }): boolean => Object.hasOwn(asked.slugs ?? {}, path);
  const [chosen, setChosen] = useState(agents.length === 1 || asked.only ? addable : addable.filter(isRenamed));
  const [allow_wider, setWider] = useState(false);
  const [overwrite, setOverwrite] = useState(false);
  // Consent is for the agents that were chosen when it was given.
  const choose = (next: typeof chosen): void => {
    setChosen(next);
    setWider(false);
    setOverwrite(false);
  };
  const add = useMutation({
    async mutationFn() {
      const seen = chosen.map(({ path, digest }) => ({ path, digest }));
      const { agents: added } = await api("POST /catalog/add", {
        body: { ...asked, agents: seen, allow_wider, overwrite },
      });
      const slugs = added.map(({ slug }) => slug);
      await refresh("/catalog", "/agents", "/keys", "/sign-ins", "/start", "/overview");
      const title = `${added.every(({ change }) => change === "update") ? "Updated" : "Added"} ${plural(added.length, "agent")}`;
      return { title, slugs, needsAccess: await needsAccess(slugs) };
    },
    onSuccess({ title, needsAccess }) {
      toast(`${title}.`);
      if (!needsAccess) onClose();
    },
  });
  if (add.data?.needsAccess) return <AddedAgents {...add.data} onClose={onClose} />;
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
      <ErrorNote error={restate(add.error ?? renameError)} />
      <p className="muted">
        From <code>{asked.text === undefined ? previewed.source : asked.source}</code>
        {commit && ` at ${commit.slice(0, 12)}`}. Nothing from it has been run.
      </p>
      {notes.length > 0 && (
        <Note tone="neutral">
          {notes.map((note) => (
            <p key={note}>{renderCode(nameFields(note))}</p>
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
        >
          {agent.change === "update" && !isUpdate && (
            <>
              <p className="small muted">
                This would replace the {agent.slug} that is here. To keep both,{" "}
                {onRename ? "give it another slug" : "go back and change Slug"}.
              </p>
              {onRename && <OtherSlug taken={agent.slug} onChoose={(slug) => onRename(agent.path, slug)} />}
            </>
          )}
        </AgentPreview>
      ))}
      {skipped.map(({ slug, path, reason, is_taken }) => (
        <Fragment key={path}>
          <Note tone="warning">
            <code>{path || slug}</code> cannot be added{is_taken && " yet"}. {nameFields(reason)}
          </Note>
          {is_taken && onRename && <OtherSlug taken={slug} onChoose={(other) => onRename(path, other)} />}
        </Fragment>
      ))}
      {widens && <Check label="Give the wider access shown above" checked={allow_wider} onChange={setWider} />}
      {replaces && <Check label="Give up my edits" checked={overwrite} onChange={setOverwrite} />}
    </Dialog>
  );
}

export function Review(props: ReviewProps): ReactNode {
  const [{ asked, previewed }, setShown] = useState<Pick<ReviewProps, "asked" | "previewed">>(props);
  const renaming = useMutation({
    mutationFn: (body: Asked) => api("POST /catalog/preview", { body }),
    onSuccess: (answer, body) => setShown({ asked: body, previewed: answer }),
  });
  const rename = (path: string, slug: string): void =>
    renaming.mutate({ ...asked, slugs: { ...asked.slugs, [path]: slug } });
  return (
    <Choice
      {...props}
      key={JSON.stringify(asked.slugs)}
      asked={asked}
      previewed={previewed}
      onRename={asked.only ? undefined : rename}
      renameError={renaming.error}
    />
  );
}
