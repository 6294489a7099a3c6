import type { ReactNode } from "react";
import { getMode } from "../../../src/definitions/compile/wiring.ts";
import { Check, JsonField, NumberField, TextArea, TextField } from "../ui/fields.tsx";
import { DeclaredFields } from "./declared-fields.ts";
import type { Editor } from "./editor.ts";
import { type Mapping, MappingField } from "./expression-field.tsx";
import { Gates } from "./gates.tsx";
import { LIMITS } from "./labels.ts";

function WorkflowSettings({ draft, team, catalog }: Editor): ReactNode {
  return (
    <section className="stack">
      <h2>The workflow</h2>
      <JsonField
        label="Input schema"
        hint="A JSON Schema. Its fields are offered in every step. By default the input is one text."
        {...draft.bind<Record<string, unknown>>("orchestration", "input_schema")}
      />
      <MappingField
        label="Output"
        hint="By default, the last step's."
        fields={new DeclaredFields(team, catalog).after()}
        {...draft.bind<Mapping>("orchestration", "output")}
      />
    </section>
  );
}

export function Settings(editor: Editor): ReactNode {
  const { draft, team, catalog } = editor;
  const inForce = draft.checked?.report?.limits ?? {};
  const agents = catalog.agents.filter(({ slug }) => team.members.some(({ agent }) => agent === slug));
  const tools = [...new Set(agents.flatMap((agent) => agent.tools))];
  const redaction = draft.bind<boolean>("guardrails", "output", "redact_pii");
  return (
    <div className="stack settings">
      <TextField label="Name" {...draft.bind<string>("name")} />
      <TextArea label="Description" hint="Callers see this on its card." {...draft.bind<string>("description")} />
      {getMode(team) === "workflow" && <WorkflowSettings {...editor} />}
      <section className="stack tight">
        <h2>Limits of a run</h2>
        <p className="small muted">A run stops at the first that it reaches, and can be resumed with a higher one.</p>
        <div className="fields">
          {Object.entries(LIMITS).map(([key, label]) => (
            <NumberField
              key={key}
              label={label}
              placeholder={inForce[key]?.toString()}
              {...draft.bind<number>("limits", key)}
            />
          ))}
          {getMode(team) === "dynamic" && (
            <NumberField label="Replans" placeholder="2" {...draft.bind<number>("orchestration", "max_replan_depth")} />
          )}
        </div>
      </section>
      <section className="stack tight">
        <h2>For every member</h2>
        <Check
          label="Take email addresses, phone and card numbers out of every answer"
          checked={redaction.value === true}
          onChange={(isOn) => redaction.onChange(isOn || undefined)}
        />
        <Gates draft={draft} at={[]} tools={tools} />
      </section>
    </div>
  );
}
