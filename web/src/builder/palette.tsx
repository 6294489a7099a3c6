import { CircleHelp, Layers, Plus, ShieldCheck } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { getMode } from "../../../src/definitions/compile/wiring.ts";
import type { Step } from "../../../src/definitions/schemas/orchestration.ts";
import { useMe } from "../session.ts";
import { Button } from "../ui/buttons.tsx";
import { TextField } from "../ui/fields.tsx";
import { Badge, Note } from "../ui/states.tsx";
import type { Editor } from "./editor.ts";
import { type Place, withStep } from "./step-edits.ts";
import { checkNewMember, listAliases, listMemberIds, withMember } from "./team-edits.ts";

const MAX_SHOWN = 50;
const OTHER_STEPS = [
  { label: "Question", Icon: CircleHelp, step: { id: "question", ask: "What should happen next?" } },
  { label: "Approval", Icon: ShieldCheck, step: { id: "approval", approve: "Go ahead with this?" } },
  { label: "Group", Icon: Layers, step: { id: "group", steps: [] as Step[] } },
];

function Agents({ draft, team, catalog, group }: Editor & { group?: Place }): ReactNode {
  const [query, setQuery] = useState<string>();
  const [refused, setRefused] = useState<{ size: number; reason: string }>();
  const isWorkflow = getMode(team) === "workflow";
  const words = (query ?? "").toLowerCase().split(/\s+/);
  const found = catalog.agents.filter(({ slug, name, description, tools }) => {
    const text = [slug, name, description, ...tools].join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const add = (agent: string): void => {
    const known = isWorkflow ? team.members.find((member) => member.agent === agent) : undefined;
    const reason = known ? undefined : checkNewMember(team);
    setRefused(reason ? { size: team.members.length, reason } : undefined);
    if (reason) return;
    const joined = known ? team : withMember(team, agent);
    const member = known?.alias ?? (listAliases(joined).at(-1) as string);
    draft.set(isWorkflow ? withStep(joined, { id: member, member }, group) : joined);
  };
  return (
    <section className="stack tight">
      <h2>{isWorkflow ? "Add a step" : "Add a member"}</h2>
      {isWorkflow && (
        <div className="row">
          {OTHER_STEPS.map(({ label, Icon, step }) => (
            <Button
              key={label}
              icon={Icon}
              label={label}
              className="slim"
              onClick={() => draft.set(withStep(team, step, group))}
            />
          ))}
        </div>
      )}
      <TextField
        isBare
        type="search"
        label="Search the agents"
        placeholder="Search the agents"
        value={query}
        onChange={setQuery}
      />
      {refused?.size === team.members.length && <Note tone="bad">{refused.reason}</Note>}
      <ul className="plain palette">
        {found.slice(0, MAX_SHOWN).map(({ slug, name, description }) => (
          <li key={slug}>
            <button type="button" onClick={() => add(slug)}>
              <span className="grow">
                <span className="unseen">Add</span> <strong>{name}</strong>{" "}
                {team.members.some(({ agent }) => agent === slug) && <Badge tone="accent">in the team</Badge>}
                <span className="small muted">{description}</span>
              </span>
              <Plus />
            </button>
          </li>
        ))}
      </ul>
      <p className="small muted">
        {found.length > MAX_SHOWN && `Search to see the other ${found.length - MAX_SHOWN}. `}
        {found.length === 0 && (query ? "No agent matches. " : "This project lists no agent yet. ")}
        <Link href="/new/agent">Create an agent</Link>. This draft is kept meanwhile.
      </p>
    </section>
  );
}

/** Shown while nothing on the canvas is chosen. */
export function Palette(editor: Editor & { group?: Place }): ReactNode {
  const { team, focus, open } = editor;
  const { isAdmin } = useMe();
  const listsMembers = getMode(team) === "workflow" && team.members.length > 0;
  return (
    <div className="stack">
      {listsMembers && (
        <section className="stack tight">
          <h2>Members</h2>
          <div className="row">
            {listMemberIds(team).map((member) => (
              <Button
                key={member}
                label={member}
                className="slim"
                onClick={() => open({ member, group: focus.group })}
              />
            ))}
          </div>
        </section>
      )}
      {isAdmin ? <Agents {...editor} /> : <p className="muted">Choose a box to see its settings.</p>}
    </div>
  );
}
