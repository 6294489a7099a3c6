// The controls for values that have no fields inside them.

import { type ReactNode, useId, useState } from "react";
import { isVariableName } from "../../../../src/base/key-shapes.ts";
import { capitalize } from "../../editing/labels.ts";
import {
  asError,
  Check,
  Choices,
  JsonField,
  NumberField,
  ProblemLines,
  Select,
  TextArea,
  TextField,
} from "../../ui/fields.tsx";
import { renderCode } from "../../ui/states.tsx";
import { parseNumber } from "../../ui/typos.ts";
import { asList, dropEmpty, type FieldProps } from "./binding.ts";
import { describeDefault, readHints, type Schema } from "./schema.ts";
import { useOptions } from "./use-options.ts";

export const renderHint = ({ description }: Schema): ReactNode => description && renderCode(description);

/** The props that all the plain fields take. */
export function toInputProps({ label, schema, path, problems, onChange }: FieldProps) {
  return { label, hint: renderHint(schema), path, problems, onChange };
}

function choosePlaceholder(schema: Schema): string | undefined {
  return readHints(schema).placeholder ?? describeDefault(schema);
}

/** The words of the option that leaves a key out. */
export function describeUnset({ schema, isRequired }: FieldProps): string {
  if (isRequired) return "Choose";
  const otherwise = schema.description?.includes("Default") ? "The default" : "None";
  return readHints(schema).labels?.[""] ?? capitalize(describeDefault(schema) ?? otherwise);
}

/** Short enough to be a slip in a name, and too short to be a key. */
const MOST_IN_A_SLIP = 11;

/** A key that is pasted here goes no further, so it reaches no draft, history or request. */
export function VariableControl(field: FieldProps): ReactNode {
  const [isRefused, setRefused] = useState(false);
  const change = (text?: string): void => {
    const isKey = text !== undefined && text.length > MOST_IN_A_SLIP && !isVariableName(text.trim());
    setRefused(isKey);
    if (!isKey) field.onChange(text?.trim() || undefined);
  };
  const refusal =
    "That is not a name. If it is a key: write a name such as SHOP_TOKEN here, save, and set the key under Keys.";
  return <TextControl {...field} problems={isRefused ? asError(refusal) : field.problems} onChange={change} />;
}

export function TextControl(field: FieldProps): ReactNode {
  const options = useOptions(field);
  const props = { ...toInputProps(field), value: field.value?.toString() };
  if (options) {
    const { names, remedy } = options;
    const hint = (names.length === 0 && remedy) || props.hint;
    return <Select {...props} hint={hint} options={[["", describeUnset(field)], ...names]} />;
  }
  return (
    <TextField
      {...props}
      className={readHints(field.schema).isCode ? "text mono" : "text"}
      inputMode={String(field.path.at(-1)).endsWith("url") ? "url" : undefined}
      spellCheck={field.path.at(-1) === "description"}
      placeholder={choosePlaceholder(field.schema)}
    />
  );
}

export function NumberControl(field: FieldProps): ReactNode {
  const { minimum, exclusiveMinimum, maximum } = field.schema;
  return (
    <NumberField
      {...toInputProps(field)}
      min={minimum ?? exclusiveMinimum ?? Number.NEGATIVE_INFINITY}
      max={maximum}
      placeholder={choosePlaceholder(field.schema)}
      value={field.value as number | undefined}
    />
  );
}

/** Only the value that is not the default is written. */
export function FlagControl({ label, schema, path, value, problems, onChange }: FieldProps): ReactNode {
  const id = useId();
  const implied = schema.default ?? describeDefault(schema) === "true";
  return (
    <div className="flag" data-path={JSON.stringify(path)}>
      <Check
        label={label}
        describedBy={id}
        checked={(value ?? implied) === true}
        onChange={(isOn) => onChange(isOn === implied ? undefined : isOn)}
      />
      <div id={id}>
        <p className="small muted">{renderHint(schema)}</p>
        <ProblemLines problems={problems} />
      </div>
    </div>
  );
}

/** A list with an item on each line. It keeps what was typed for as long as that means the same list. */
function Lines(field: FieldProps): ReactNode {
  const { schema, value, onChange } = field;
  const [typed, setTyped] = useState("");
  const split = (text: string): string[] => text.split("\n").flatMap((line) => line.trim() || []);
  // A line that is no number is kept as text, which the server's check then refuses.
  const parse = (line: string): unknown => {
    const reading = parseNumber(line);
    return schema.items?.type === "string" || reading.error !== undefined ? line : reading.value;
  };
  const change = (text = ""): void => {
    setTyped(text);
    onChange(dropEmpty(split(text).map(parse)));
  };
  const joined = asList(value).join("\n");
  return (
    <TextArea
      {...toInputProps(field)}
      hint={<>One on each line. {renderHint(schema)}</>}
      placeholder={choosePlaceholder(schema)}
      value={split(typed).map(parse).join("\n") === joined ? typed : joined}
      onChange={change}
    />
  );
}

/** A list of texts or numbers: boxes to tick when the possible items are known, and otherwise lines to type. */
export function PlainListControl(field: FieldProps): ReactNode {
  const { schema, value, problems, onChange } = field;
  const { names: known, hint } = useOptions(field) ?? {};
  const names = schema.items?.type === "string" ? (schema.items.enum?.map(String) ?? known) : undefined;
  if (!names) return <Lines {...field} />;
  if (names.length === 0 && value === undefined && problems.length === 0 && !hint) return null;
  const implied = asList(schema.default);
  const isImplied = (chosen: string[]): boolean =>
    chosen.length === implied.length && chosen.every((name) => implied.includes(name));
  return (
    <Choices
      {...toInputProps(field)}
      {...(hint && { hint })}
      options={names}
      value={asList(value ?? implied).map(String)}
      onChange={(chosen = []) => onChange(isImplied(chosen) ? undefined : chosen)}
    />
  );
}

/** For a value of any shape, or of one that no other control knows. */
export function JsonControl(field: FieldProps): ReactNode {
  return (
    <JsonField
      {...toInputProps(field)}
      hint={<>As JSON. {renderHint(field.schema)}</>}
      placeholder={readHints(field.schema).placeholder}
      takesAnyValue={field.schema.type !== "object"}
      value={field.value}
    />
  );
}
