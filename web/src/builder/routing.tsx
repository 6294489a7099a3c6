import { type ReactNode, useState } from "react";
import { listPlanTargets, listRoutes } from "../../../src/definitions/compile/wiring.ts";
import { Select, TextArea } from "../ui/fields.tsx";
import { Note } from "../ui/states.tsx";
import type { Editor } from "./editor.ts";
import { listAliases } from "./team-edits.ts";

function Preview({ draft }: Editor): ReactNode {
  const [chosen, setChosen] = useState<string>();
  const prompts = new Map(Object.entries(draft.checked?.prompts ?? {}));
  const callers = [...prompts.keys()];
  const caller = chosen && prompts.has(chosen) ? chosen : callers[0];
  if (!caller) return <Note tone="neutral">The prompt is shown when there are no errors left.</Note>;
  return (
    <section className="stack tight" aria-label="Prompt preview" aria-busy={draft.isChecking}>
      <h2>The prompt that {caller} gets</h2>
      {callers.length > 1 && <Select isBare label="Member" options={callers} value={caller} onChange={setChosen} />}
      <pre>{prompts.get(caller)}</pre>
    </section>
  );
}

/** The routing table, beside the prompt that it becomes. */
export function Routing(editor: Editor): ReactNode {
  const { draft, team, catalog } = editor;
  const called = listAliases(team).flatMap((alias) => [...listRoutes(team, alias), ...listPlanTargets(team, alias)]);
  return (
    <div className="columns uneven routing">
      <div className="stack">
        <p className="muted">
          {called.length === 0
            ? "No member can call another yet. Add members on the canvas."
            : "A caller chooses whom to ask from this table. Saying what a member is not for keeps near misses away."}
        </p>
        {team.members.map(({ alias, agent }, index) => {
          const bind = (key: string) => draft.bind<string>("members", index, key);
          const role = catalog.agents.find(({ slug }) => slug === agent)?.description;
          return (
            called.includes(alias) && (
              <fieldset key={alias} className="card stack tight">
                <legend>{alias}</legend>
                <TextArea label="Role" placeholder={role} {...bind("role")} />
                <div className="fields">
                  <TextArea label="Use when" {...bind("use_when")} />
                  <TextArea label="Not for" {...bind("not_for")} />
                </div>
              </fieldset>
            )
          );
        })}
      </div>
      <Preview {...editor} />
    </div>
  );
}
