import { type InputHTMLAttributes, type ReactNode, useId, useState } from "react";
import type { Problem } from "../../../src/definitions/errors.ts";

interface Labelled {
  label: string;
  hint?: ReactNode;
  problems?: Problem[];
  /** The label is only for those who cannot see the layout. */
  isBare?: boolean;
}

/** An empty field gives undefined, which leaves its key out of the file. */
interface Edited<Value> extends Labelled {
  value: Value | undefined;
  onChange(value: Value | undefined): void;
}

type Control = { id: string; "aria-describedby": string; "aria-invalid": boolean };
type InputProps = Omit<InputHTMLAttributes<HTMLInputElement>, "value" | "onChange">;

export function ProblemLines({ problems = [] }: { problems?: Problem[] }): ReactNode {
  return problems.map(({ severity, message, remedy, path }) => (
    <p key={`${path} ${message}`} className="small toned" data-tone={severity === "error" ? "bad" : "warning"}>
      {message} {remedy}
    </p>
  ));
}

export function Field({
  label,
  hint,
  problems = [],
  isBare,
  children,
}: Labelled & { children(control: Control): ReactNode }): ReactNode {
  const id = useId();
  const isInvalid = problems.some(({ severity }) => severity === "error");
  return (
    <div className="field">
      <label htmlFor={id} className={isBare ? "unseen" : undefined}>
        {label}
      </label>
      {children({ id, "aria-describedby": `${id}-about`, "aria-invalid": isInvalid })}
      <div id={`${id}-about`} hidden={!hint && problems.length === 0}>
        {problems.length > 0 ? <ProblemLines problems={problems} /> : <p className="small muted">{hint}</p>}
      </div>
    </div>
  );
}

export function TextField({
  label,
  hint,
  problems,
  isBare,
  value = "",
  onChange,
  ...input
}: Edited<string> & InputProps): ReactNode {
  return (
    <Field {...{ label, hint, problems, isBare }}>
      {(control) => (
        <input
          autoComplete="off"
          {...input}
          {...control}
          value={value}
          onChange={(event) => onChange(event.target.value || undefined)}
        />
      )}
    </Field>
  );
}

export function TextArea({
  value = "",
  onChange,
  placeholder,
  className,
  ...field
}: Edited<string> & Pick<InputProps, "placeholder" | "className">): ReactNode {
  return (
    <Field {...field}>
      {(control) => (
        <textarea
          {...{ placeholder, className, value }}
          {...control}
          onChange={(event) => onChange(event.target.value || undefined)}
        />
      )}
    </Field>
  );
}

/** It keeps what was typed, such as "0.", for as long as that means the same number. */
export function NumberField({ value, onChange, ...rest }: Edited<number> & InputProps): ReactNode {
  const [typed, setTyped] = useState<string>();
  const numberIn = (text: string | undefined): number | undefined => (text === undefined ? undefined : Number(text));
  const change = (text: string | undefined): void => {
    setTyped(text);
    onChange(numberIn(text));
  };
  return (
    <TextField
      type="number"
      step="any"
      min={0}
      {...rest}
      value={numberIn(typed) === value ? typed : value?.toString()}
      onChange={change}
    />
  );
}

/** For a name that others refer to. It changes only on Enter or on leaving, and only to one that `refuse` accepts. */
export function NameField({
  value,
  onChange,
  refuse,
  ...field
}: Labelled & { value: string; onChange(name: string): void; refuse(name: string): string | undefined }): ReactNode {
  const [typed, setTyped] = useState<string>();
  const name = typed?.trim().normalize() ?? value;
  const message = name === value ? undefined : refuse(name);
  const commit = (): void => {
    if (message) return;
    if (name !== value) onChange(name);
    setTyped(undefined);
  };
  return (
    <TextField
      {...field}
      spellCheck={false}
      problems={message ? [{ severity: "error", file: "", line: 0, message, remedy: "" }] : field.problems}
      value={typed ?? value}
      onChange={(text) => setTyped(text ?? "")}
      onBlur={commit}
      onKeyDown={({ key }) => key === "Enter" && commit()}
    />
  );
}

/** The option with the value "" stands for undefined. A value that is no option is still shown. */
export function Select<Value extends string>({
  value,
  onChange,
  options,
  ...field
}: Edited<Value> & { options: (readonly [value: Value | "", text: string])[] }): ReactNode {
  const current = value ?? "";
  const all = options.some(([one]) => one === current) ? options : [[current, current] as const, ...options];
  return (
    <Field {...field}>
      {(control) => (
        <select {...control} value={current} onChange={(event) => onChange((event.target.value as Value) || undefined)}>
          {all.map(([one, text]) => (
            <option key={one} value={one}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function Check({
  label,
  checked,
  onChange,
  disabled,
}: {
  label: ReactNode;
  checked: boolean;
  disabled?: boolean;
  onChange(checked: boolean): void;
}): ReactNode {
  return (
    <label className="check">
      <input type="checkbox" {...{ checked, disabled }} onChange={(event) => onChange(event.target.checked)} />
      {label}
    </label>
  );
}

/** Some of `options`, in their order. None gives undefined. */
export function Choices({
  label,
  hint,
  problems,
  value = [],
  onChange,
  options,
  isDisabled,
}: Edited<string[]> & { options: string[]; isDisabled?(option: string): boolean }): ReactNode {
  const toggle = (option: string, isOn: boolean): void => {
    const chosen = isOn ? [...value, option] : value.filter((one) => one !== option);
    onChange(chosen.length > 0 ? chosen : undefined);
  };
  return (
    <fieldset>
      <legend>{label}</legend>
      {[...new Set([...options, ...value])].map((option) => (
        <Check
          key={option}
          label={option}
          checked={value.includes(option)}
          disabled={!value.includes(option) && isDisabled?.(option)}
          onChange={(isOn) => toggle(option, isOn)}
        />
      ))}
      {hint && <p className="small muted">{hint}</p>}
      <ProblemLines problems={problems} />
    </fieldset>
  );
}

/** An object typed as JSON. What does not parse stays in the box, and changes nothing. */
export function JsonField({
  value,
  onChange,
  placeholder,
  ...field
}: Edited<Record<string, unknown>> & { placeholder?: string }): ReactNode {
  const [typed, setTyped] = useState<{ text?: string; over: string | undefined; message?: string }>();
  const own = typed?.over === JSON.stringify(value) ? typed : undefined;
  const change = (text: string | undefined): void => {
    try {
      const parsed = text?.trim() ? JSON.parse(text) : undefined;
      if (parsed !== undefined && parsed?.constructor !== Object) throw new Error("It must be an object, in { }.");
      setTyped({ text, over: JSON.stringify(parsed) });
      onChange(parsed);
    } catch (error) {
      setTyped({
        text,
        over: JSON.stringify(value),
        message: `This is not JSON yet, so it is not taken. ${(error as Error).message}`,
      });
    }
  };
  const problems = own?.message
    ? [{ severity: "error" as const, file: "", line: 0, message: own.message, remedy: "" }]
    : field.problems;
  return (
    <TextArea
      {...field}
      {...{ problems, placeholder }}
      className="mono"
      value={own ? own.text : JSON.stringify(value, null, 2)}
      onChange={change}
    />
  );
}
