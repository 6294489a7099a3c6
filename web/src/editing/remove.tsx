import "./editing.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";
import type { Use } from "../../../src/authoring/removing/use.ts";
import { api, path, queries, refresh } from "../api.ts";
import { useMe } from "../session.ts";
import { Button, IconButton } from "../ui/buttons.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import { Loaded, Note } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { AFFECTED, type FileKind, KINDS } from "./kinds.ts";

type Named = { kind: FileKind; name: string };

function describeUse({ kind, name, effect }: Use, owner: Named): ReactNode {
  const link = (href: string): ReactNode => <Link href={href}>{name}</Link>;
  switch (kind) {
    case "department":
      return <>The department {link(KINDS.department.getHref(name))} has it as a member.</>;
    case "agent":
      return <>The agent {link(KINDS.agent.getHref(name))} may start it as a subagent.</>;
    case "trigger":
      return <>The trigger {link(path`/triggers/${name}`)} starts it.</>;
    case "peer":
      return <>The agent {link(path`/${`${owner.kind}s`}/${owner.name}/a2a`)} has a grant to call it.</>;
    case "setting":
      return (
        <>
          dept.yaml names it in <code>{name}</code>.
        </>
      );
    case "run":
      return (
        <>
          The run {link(path`/runs/${name}`)} {effect === "blocks" ? "has not ended." : "goes on."}
        </>
      );
    case "exposure":
      return "It is exposed to callers, and its address stops answering.";
    case "grant":
      return `The caller ${name} can no longer reach it.`;
    case "test":
      return (
        <>
          Its tests in <code>{name}</code> go with it.
        </>
      );
  }
}

function Uses({ title, uses, owner }: { title: string; uses: Use[]; owner: Named }): ReactNode {
  if (uses.length === 0) return null;
  return (
    <section>
      <h3>{title}</h3>
      <ul className="plain uses">
        {uses.map((use) => (
          <li key={`${use.kind} ${use.name}`}>{describeUse(use, owner)}</li>
        ))}
      </ul>
    </section>
  );
}

function RemoveDialog({ onClose, ...owner }: Named & { onClose(): void }): ReactNode {
  const { kind, name } = owner;
  const { route, list } = KINDS[kind];
  const [, navigate] = useLocation();
  const preview = useQuery({
    queryKey: ["uses", kind, name],
    queryFn: () => api(`GET ${route}/uses`, { name }),
    gcTime: 0,
    refetchOnWindowFocus: false,
  });
  const { version, uses = [], refusal } = preview.data ?? {};
  const removing = useMutation({
    mutationFn: () => api(`DELETE ${route}`, { name, query: { version } }),
    async onSuccess({ files }) {
      toast(`Removed ${files.join(", ")}.`);
      navigate(list);
      queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] === path`/${`${kind}s`}/${name}` });
      await refresh(...AFFECTED);
    },
    onError: () => preview.refetch(),
  });
  const blocking = uses.filter(({ effect }) => effect === "blocks");
  const isFree = !refusal && blocking.length === 0;
  return (
    <FormDialog
      title={`Remove ${name}?`}
      confirm="Remove"
      back="Keep it"
      isDanger
      isReady={version !== undefined && isFree}
      request={removing}
      onSubmit={removing.mutate}
      onClose={onClose}
    >
      <Loaded query={preview}>
        {() => (
          <>
            {refusal && <Note tone="bad">{refusal}</Note>}
            {blocking.length > 0 && (
              <Note tone="warning">Removing it would break these. Change or end them first.</Note>
            )}
            {uses.length === 0 && <p>Nothing uses this {kind}.</p>}
            <Uses title="What needs it" uses={blocking} owner={owner} />
            <Uses title="When it is removed" uses={uses.filter((use) => !blocking.includes(use))} owner={owner} />
            {isFree && (
              <p className="muted">
                You can bring it back from the list of {kind}s. Its runs are kept.
                {kind !== "trigger" &&
                  ` Its ${kind === "agent" ? "callers, stored keys and memories" : "callers"} are kept until another is given its name.`}
              </p>
            )}
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}

/** A button for admins. Its dialog says what uses the file before anything is removed. */
export function RemoveDefinition({ isIcon, ...owner }: Named & { isIcon?: boolean }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  if (!useMe().isAdmin) return null;
  const Control = isIcon ? IconButton : Button;
  return (
    <>
      <Control icon={Trash2} label={isIcon ? `Remove the ${owner.kind}` : "Remove"} onClick={() => setOpen(true)} />
      {isOpen && <RemoveDialog {...owner} onClose={() => setOpen(false)} />}
    </>
  );
}
