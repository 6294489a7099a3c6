import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef } from "react";
import { getOwn, isRecord } from "../../../src/base/input-limits.ts";
import { api } from "../api.ts";
import type { WrittenSchema } from "../editing/written-schema.ts";
import { Button } from "../ui/buttons.tsx";
import { Form, JsonField, NumberField, Select, TextArea } from "../ui/fields.tsx";
import { Note } from "../ui/states.tsx";
import { findTypos } from "../ui/typos.ts";
import { useHandOverFocus } from "./use-card.ts";
import type { Pending, Sending } from "./use-waiting.ts";

export type Arguments = Record<string, unknown>;

/** A change that the server has checked. `changes` is what its approval sends. */
export interface Change {
  changes: Arguments;
  sending: Sending;
}

interface FieldsProps<Value> {
  label: string;
  schema: WrittenSchema;
  /** As the model wrote it. Where the schema gives no type, this does. */
  original: unknown;
  value: Value;
  onChange(value: Value): void;
}

function findType({ type }: WrittenSchema, original: unknown): unknown {
  const types = [type ?? []].flat().filter((one) => one !== "null");
  if (types.length === 1) return types[0];
  return Array.isArray(original) || original == null ? undefined : typeof original;
}

function Argument({ schema, original, ...field }: FieldsProps<unknown>): ReactNode {
  const { value, onChange } = field;
  const type = findType(schema, original);
  const common = { ...field, hint: schema.description };
  const choices = schema.enum ?? (type === "boolean" ? [true, false] : undefined);
  if (Array.isArray(choices)) {
    const options = choices.map((one) => [JSON.stringify(one), String(one)] as const);
    const choose = (json: string | undefined): void => onChange(json && JSON.parse(json));
    return (
      <Select
        {...common}
        value={JSON.stringify(value)}
        options={[["", "Leave it out"], ...options]}
        onChange={choose}
      />
    );
  }
  if (type === "string") return <TextArea {...common} value={(value ?? undefined) as string | undefined} />;
  if (type === "number" || type === "integer") {
    return (
      <NumberField {...common} min={Number.NEGATIVE_INFINITY} value={(value ?? undefined) as number | undefined} />
    );
  }
  if (type === "object" && (schema.properties || Object.keys(original ?? {}).length > 0)) {
    const change = (inner: Arguments): void =>
      onChange(Object.values(inner).some((one) => one !== undefined) ? inner : undefined);
    return (
      <Fields {...field} schema={schema} original={original} value={isRecord(value) ? value : {}} onChange={change} />
    );
  }
  return <JsonField {...common} label={`${field.label}, as JSON`} takesAnyValue />;
}

function Fields({ label, schema: { properties = {} }, original, value, onChange }: FieldsProps<Arguments>): ReactNode {
  const given = isRecord(original) ? original : {};
  return Object.keys({ ...given, ...properties }).map((name) => (
    <Argument
      key={name}
      label={label ? `${label} › ${name}` : name}
      schema={Object(getOwn(properties, name))}
      original={getOwn(given, name)}
      value={getOwn(value, name)}
      onChange={(one) => onChange({ ...value, [name]: one })}
    />
  ));
}

/** Only what was touched, so the rest stays as the model wrote it. */
function listChanges(before: Arguments, after: Arguments): Arguments {
  const differs = ([name, value]: [string, unknown]): boolean =>
    JSON.stringify(value) !== JSON.stringify(getOwn(before, name));
  return Object.fromEntries(
    Object.entries(after)
      .filter(differs)
      .map(([name, value]) => [name, value ?? null]),
  );
}

interface ChangeFormProps {
  pending: Pending;
  draft: Arguments;
  onDraft(draft: Arguments): void;
  /** With nothing, the call is to stay as it was asked for. */
  onDone(change?: Change): void;
}

/** Fields for a call's arguments. It decides nothing: the server checks the change, and says what it would send. */
export function ChangeForm({ pending, draft, onDraft, onDone }: ChangeFormProps): ReactNode {
  const { id, arguments: original = {}, input_schema = {} } = pending;
  const form = useRef<HTMLFormElement>(null);
  useHandOverFocus(form);
  useEffect(() => form.current?.querySelector<HTMLElement>("input, textarea, select")?.focus(), []);
  const { mutate, error, isPending } = useMutation({
    mutationFn: (changes: Arguments) => api("POST /pendings/{id}/preview", { id, body: { arguments: changes } }),
    onSuccess: (sending, changes) => onDone({ sending, changes }),
  });
  const review = (): void => {
    const changes = listChanges(original, draft);
    if (findTypos(draft).length > 0) form.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus();
    else if (Object.keys(changes).length === 0) onDone();
    else mutate(changes);
  };
  return (
    <Form ref={form} className="stack undecided" aria-label="Change the arguments" noValidate onSubmit={review}>
      <Fields label="" schema={input_schema} original={original} value={draft} onChange={onDraft} />
      {error && (
        <Note tone="bad">
          {error.message.replace(/\np_\w+ still waits.*$/, "\nNothing was sent, and it still waits.")}
        </Note>
      )}
      <div className="row choices">
        <Button label="Keep the original" onClick={() => onDone()} />
        <Button label="Review the change" type="submit" className="primary" aria-disabled={isPending} />
      </div>
    </Form>
  );
}
