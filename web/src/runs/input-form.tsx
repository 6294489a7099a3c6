import { type ReactNode, useState } from "react";
import type { WrittenSchema } from "../editing/written-schema.ts";
import { Check, type Edited, JsonField, NumberField, Select, TextField } from "../ui/fields.tsx";
import { findTypos, readTypo } from "../ui/typos.ts";

type Values = Record<string, unknown>;

const SCALARS: unknown[] = ["string", "number", "integer", "boolean"];

interface InputProps {
  name: string;
  property: WrittenSchema;
  isRequired: boolean;
  value: unknown;
  onChange(value: unknown): void;
}

function Input({ name, property, isRequired, value, onChange }: InputProps): ReactNode {
  const common = { label: isRequired ? name : `${name} (optional)`, hint: property.description, onChange };
  const choices = property.enum ?? (property.type === "boolean" ? [true, false] : undefined);
  if (choices) {
    return (
      <Select
        {...common}
        value={JSON.stringify(value)}
        options={[["", "Choose"], ...choices.map((one) => [JSON.stringify(one), String(one)] as const)]}
        onChange={(json) => onChange(json && JSON.parse(json))}
      />
    );
  }
  if (property.type === "string") return <TextField {...common} required={isRequired} value={value?.toString()} />;
  return (
    <NumberField {...common} required={isRequired} min={Number.NEGATIVE_INFINITY} value={value as number | undefined} />
  );
}

type InputFormProps = Pick<Edited<Values>, "value" | "onChange"> & { schema: WrittenSchema };

/** A workflow's input: a form when each of its fields is a plain value, and otherwise JSON. */
export function InputForm({ schema: { properties = {}, required = [] }, value, onChange }: InputFormProps): ReactNode {
  const [wantsJson, setWantsJson] = useState(false);
  const fields = Object.entries(properties);
  const hasForm = fields.length > 0 && fields.every(([, one]) => one.enum || SCALARS.includes(one.type));
  const isJson = wantsJson || readTypo(value) !== undefined;
  const hint = fields.map(([name, { type }]) => `${name}${required.includes(name) ? "" : "?"}: ${type ?? "any"}`);
  return (
    <>
      {hasForm && !isJson ? (
        <div className="fields">
          {fields.map(([name, property]) => (
            <Input
              key={name}
              name={name}
              property={property}
              isRequired={required.includes(name)}
              value={value?.[name]}
              onChange={(one) => onChange({ ...value, [name]: one })}
            />
          ))}
        </div>
      ) : (
        <JsonField label="Input, as JSON" placeholder="{ }" hint={hint.join(", ")} value={value} onChange={onChange} />
      )}
      {hasForm && (
        <Check
          label="Write it as JSON"
          checked={isJson}
          disabled={findTypos(value).length > 0}
          onChange={setWantsJson}
        />
      )}
    </>
  );
}
