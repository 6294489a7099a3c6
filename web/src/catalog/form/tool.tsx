import type { ReactNode } from "react";
import type { ToolDefinition } from "../../../../src/definitions/schemas/tool.ts";
import { Choices, Select, TextField } from "../../ui/fields.tsx";
import { ACTIONS } from "./actions.tsx";
import { Approval, Caps } from "./gates.tsx";
import { bindList, Flag, OtherProblems, type PartProps, toolNamesIn } from "./parts.tsx";
import { SchemaField } from "./schema-field.tsx";

const HINTS = {
  readOnlyHint: "It changes nothing, so it is retried freely",
  idempotentHint: "It is safe to send twice",
  destructiveHint: "It is destructive",
  openWorldHint: "What it gives back may be written by anyone",
};
const KEYS = ["name", "description", "input_schema", "action", "annotations", "approval", "max_amount", "requires"];

/** What the runtime takes a hint to be when the manifest leaves it out. */
function impliedHints(tool: Partial<ToolDefinition> | undefined): Record<string, boolean> {
  const { action, annotations } = tool ?? {};
  const method = action?.type === "http" ? String(action.method ?? "GET").toUpperCase() : undefined;
  const readOnlyHint = method === "GET" || method === "HEAD";
  const mayRead = method !== undefined && method !== "DELETE" && !annotations?.destructiveHint;
  return { readOnlyHint, openWorldHint: mayRead && (annotations?.readOnlyHint ?? readOnlyHint) };
}

export function Tool({ draft, at }: PartProps): ReactNode {
  const name = draft.bind<string>(...at, "name");
  const type = draft.bind<string>(...at, "action", "type");
  const Action = ACTIONS.get(type.value ?? "")?.Fields;
  const others = toolNamesIn(draft).filter((other) => other !== name.value);
  const requires = bindList(draft, ...at, "requires");
  const implied = impliedHints(draft.bind<ToolDefinition>(...at).value);
  return (
    <div className="stack">
      <div className="fields">
        <TextField label="Tool name" placeholder="get_order" spellCheck={false} {...name} />
        <Select
          label="What it does"
          options={[...ACTIONS].map(([key, { label }]) => [key, label])}
          {...type}
          problems={Action ? type.problems : draft.bind(...at, "action").problems}
          onChange={(chosen) => draft.bind(...at, "action").onChange({ type: chosen })}
        />
      </div>
      <TextField
        label="Description"
        hint="The model reads this to decide when to call it."
        {...draft.bind<string>(...at, "description")}
      />
      <SchemaField draft={draft} at={[...at, "input_schema"]} label="Arguments" noun="argument" />
      {Action && <Action draft={draft} at={[...at, "action"]} />}
      <h3>Safety</h3>
      <div>
        {Object.entries(HINTS).map(([key, label]) => (
          <Flag key={key} draft={draft} at={[...at, "annotations", key]} label={label} implied={implied[key]} />
        ))}
        <OtherProblems draft={draft} at={[...at, "annotations"]} shown={Object.keys(HINTS)} />
      </div>
      <Approval draft={draft} at={[...at, "approval"]} />
      <OtherProblems draft={draft} at={at} shown={KEYS} />
      <Caps draft={draft} at={[...at, "max_amount"]} />
      {(others.length > 0 || requires.problems.length > 0) && (
        <Choices label="Only after these have succeeded" options={others} {...requires} />
      )}
    </div>
  );
}
