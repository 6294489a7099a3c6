// The controls that a schema asks for by name, because its type does not say enough.

import type { ReactNode } from "react";
import { isRecord } from "../../../../src/base/input-limits.ts";
import { valueAt, withValue } from "../../editing/paths.ts";
import { Select, TextArea, TextField } from "../../ui/fields.tsx";
import { toast } from "../../ui/toast.tsx";
import { adapt, dropEmpty, type FieldProps } from "./binding.ts";
import { type Form, useForm } from "./context.ts";
import { describeUnset, PlainListControl, TextControl, toInputProps } from "./controls.tsx";
import { JsonSchemaField } from "./json-schema-field.tsx";
import { allowsKey, findPlace, isMark, PLACES, type Place } from "./places.ts";
import { Group, Nested, Properties } from "./schema-field.tsx";
import { useOptions } from "./use-options.ts";
import { useShelf } from "./use-shelf.ts";

/** The agent's name, and where it runs. No one key says that, and a move takes out the keys that the new place refuses. */
function Identity(field: FieldProps): ReactNode {
  const { draft, slug } = useForm();
  const move = (to: Place = "here"): void => {
    const entries = Object.entries(draft.value);
    const lost = entries.map(([key]) => key).filter((key) => !allowsKey(to, key) && !isMark(key));
    if (lost.length > 0) toast(`Such an agent has no ${lost.join(", ")}. Undo brings that back.`);
    draft.set({ ...Object.fromEntries(entries.filter(([key]) => allowsKey(to, key))), ...PLACES[to].marks });
  };
  const options = Object.entries(PLACES).map(([place, { label }]) => [place as Place, label] as const);
  return (
    <>
      <TextField {...toInputProps(field)} className="text" placeholder={slug} value={field.value?.toString()} />
      <Select label="Runs" options={options} value={findPlace(draft.value)} onChange={move} />
    </>
  );
}

/** A new agent's prompt is not reported as missing before anyone has had the chance to write it. */
function Prompt(field: FieldProps): ReactNode {
  const isUntouched = useForm().draft.isNew && field.value === undefined;
  return (
    <TextArea
      {...toInputProps(field)}
      className="instructions"
      placeholder="You settle billing questions. Look the order up before you refund it."
      problems={isUntouched ? [] : field.problems}
      value={field.value?.toString()}
    />
  );
}

/** A tool's hints, each ticked as the runtime takes it to be when the manifest leaves it out. */
function Annotations(field: FieldProps): ReactNode {
  const action = valueAt(useForm().draft.value, [...field.path.slice(0, -1), "action"]);
  const written = isRecord(field.value) ? field.value : {};
  const method = isRecord(action) && action.type === "http" ? String(action.method ?? "GET").toUpperCase() : undefined;
  const readOnlyHint = method === "GET" || method === "HEAD";
  const mayRead = method !== undefined && method !== "DELETE" && !written.destructiveHint;
  const implied = { readOnlyHint, openWorldHint: mayRead && (written.readOnlyHint ?? readOnlyHint) };
  const schema = Object.entries(implied).reduce(
    (sofar, [key, isOn]) => withValue(sofar, ["properties", key, "default"], isOn),
    field.schema,
  );
  return <Group {...field} schema={schema} />;
}

const APPROVALS = { human: "Always", when: "On a condition", none: "Never" };

/** `human` is short for a rule with no terms, so emptying a term never takes the gate away. */
function Approval(field: FieldProps): ReactNode {
  const { schema, value, label, problems, onChange } = field;
  const rule = isRecord(value) ? value : {};
  const terms = adapt(field, rule, (next) => dropEmpty(next) ?? "human");
  const kind = isRecord(value) ? (rule.when === undefined ? "human" : "when") : value?.toString();
  const asksPerson = (one?: string): boolean => one === "human" || one === "when";
  const shelve = useShelf(kind, value);
  const choose = (chosen?: string): void => {
    const earlier = shelve(chosen);
    if (!asksPerson(chosen)) onChange(chosen);
    else if (earlier && !asksPerson(kind)) onChange(earlier);
    else terms.onChange(withValue(rule, ["when"], chosen === "when" ? (valueAt(earlier, ["when"]) ?? "") : undefined));
  };
  return (
    <>
      <Select
        {...toInputProps(field)}
        problems={asksPerson(kind) ? [] : problems}
        options={Object.entries({ "": describeUnset(field), ...APPROVALS })}
        value={kind}
        onChange={choose}
      />
      {asksPerson(kind) && (
        <Nested label={label}>
          <Properties
            {...terms}
            schema={{ ...schema.anyOf?.find(({ properties }) => properties), required: ["when"] }}
            omit={kind === "human" ? "when" : undefined}
          />
        </Nested>
      )}
    </>
  );
}

/** One slot is chosen from a list. Where there are several, boxes are ticked, and a single name is written plainly. */
function Slots(field: FieldProps): ReactNode {
  const { value, schema } = field;
  const names = useOptions(field)?.names ?? [];
  if (names.length < 2 && !Array.isArray(value)) return <TextControl {...field} />;
  const shorten = (chosen: unknown): unknown => (Array.isArray(chosen) && chosen.length === 1 ? chosen[0] : chosen);
  const list = adapt(field, value === undefined ? undefined : [value].flat(), shorten);
  return <PlainListControl {...list} schema={{ ...schema, items: { type: "string" } }} />;
}

export const WIDGETS: Form["widgets"] = {
  annotations: Annotations,
  approval: Approval,
  identity: Identity,
  "json-schema": JsonSchemaField,
  prompt: Prompt,
  slots: Slots,
};
