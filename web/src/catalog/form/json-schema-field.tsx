import { type ReactNode, useState } from "react";
import type { WrittenSchema } from "../../editing/written-schema.ts";
import { Check, JsonField, NameField, ProblemLines, Select, TextField } from "../../ui/fields.tsx";
import { readTypo } from "../../ui/typos.ts";
import { asList, dropEmpty, type FieldProps } from "./binding.ts";
import { renderHint } from "./controls.tsx";
import { AddButton, chooseFreeName, RemoveButton, refuseName } from "./list-parts.tsx";
import { nameItem, TYPE_NAMES } from "./schema.ts";

type Row = { name: string; property: WrittenSchema; isRequired: boolean };

function listRows(schema: WrittenSchema | undefined): Row[] {
  const required = asList<string>(schema?.required);
  return Object.entries(schema?.properties ?? {}).map(([name, property]) => ({
    name,
    property: property ?? {},
    isRequired: required.includes(name),
  }));
}

/** Keywords that the rows do not show are kept. A schema that is left saying nothing is taken out. */
function withRows(schema: WrittenSchema = { type: "object" }, rows: Row[]): WrittenSchema | undefined {
  const { type: _type, properties = {}, required, ...others } = schema;
  if (rows.length === 0 && Object.keys(others).length === 0) return undefined;
  const names = rows.flatMap(({ name, isRequired }) => (isRequired ? [name] : []));
  const staying = asList<string>(required).filter(
    (name) => names.includes(name) || !Object.hasOwn(properties ?? {}, name),
  );
  return {
    ...schema,
    properties: Object.fromEntries(rows.map(({ name, property }) => [name, property])),
    required: dropEmpty([...new Set([...staying, ...names])]),
  };
}

/** The top-level properties of a JSON Schema as rows, with the whole of it as JSON underneath. */
export function JsonSchemaField(field: FieldProps): ReactNode {
  const { schema, label, problems, onChange } = field;
  const value = field.value as WrittenSchema | undefined;
  const noun = nameItem(schema);
  const isTypo = readTypo(value) !== undefined;
  // The rows stay while the JSON below them does not parse, so that its box does not jump as it is typed in.
  const [parsed, setParsed] = useState(isTypo ? undefined : value);
  if (!isTypo && parsed !== value) setParsed(value);
  const rows = listRows(isTypo ? parsed : value);
  const setRows = (changed: Row[]): void => onChange(withRows(value, changed));
  const names = rows.map(({ name }) => name);
  const add = (): void =>
    setRows([...rows, { name: chooseFreeName(noun, names), property: { type: "string" }, isRequired: true }]);
  const renderRow = (row: Row, index: number): ReactNode => {
    const { name, property, isRequired } = row;
    const change = (changes: Partial<Row>): void => setRows(rows.with(index, { ...row, ...changes }));
    return (
      <fieldset key={index} className="schema-row" disabled={isTypo} aria-label={`${noun} ${index + 1}`}>
        <NameField
          label="Name"
          isBare
          value={name}
          onChange={(renamed) => change({ name: renamed })}
          refuse={(typed) => refuseName(typed, names)}
        />
        <Select
          label="Type"
          isBare
          options={Object.entries({ "": "Anything", ...TYPE_NAMES })}
          value={property.type?.toString()}
          onChange={(type) => change({ property: { ...property, type } })}
        />
        <TextField
          label="Meaning"
          isBare
          placeholder="What it means"
          value={property.description}
          onChange={(description) => change({ property: { ...property, description } })}
        />
        <Check label="Required" checked={isRequired} onChange={(isOn) => change({ isRequired: isOn })} />
        <RemoveButton label={`Remove the ${noun} ${name}`} onClick={() => setRows(rows.toSpliced(index, 1))} />
      </fieldset>
    );
  };
  return (
    <fieldset className="stack tight" data-path={JSON.stringify(field.path)}>
      <legend>{label}</legend>
      <p className="small muted">{renderHint(schema)}</p>
      {rows.map(renderRow)}
      {!isTypo && <ProblemLines problems={problems} />}
      {(parsed?.type ?? "object") === "object" && <AddButton label={`Add ${noun}`} disabled={isTypo} onClick={add} />}
      <details>
        <summary className="small muted">As JSON Schema</summary>
        <JsonField label={`${label}, as JSON Schema`} isBare value={value} onChange={onChange} />
      </details>
    </fieldset>
  );
}
