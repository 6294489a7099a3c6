import {
  type ComponentProps,
  createContext,
  type ReactNode,
  type SyntheticEvent,
  use,
  useEffect,
  useId,
  useState,
} from "react";
import type { Problem } from "../../../src/base/errors.ts";
import { chooseTone, isError } from "./problems.tsx";
import { markTypo, parseJson, parseNumber, type Reading, readTypo } from "./typos.ts";

interface Labelled {
  label: string;
  hint?: ReactNode;
  problems?: Problem[];
  /** Its place in a definition, by which a problem leads to it. */
  path?: Problem["path"];
  /** The label is only for those who cannot see the layout. */
  isBare?: boolean;
}

/** An empty field gives undefined, which leaves its key out of the file. */
export interface Edited<Value> extends Labelled {
  value: Value | undefined;
  onChange(value: Value | undefined): void;
}

type Control = { id: string; "aria-describedby": string; "aria-invalid": boolean };
type InputProps = Omit<ComponentProps<"input">, "value" | "onChange">;

export const asError = (message: string): Problem[] => [{ severity: "error", file: "", line: 0, message, remedy: "" }];

type FormProps = Omit<ComponentProps<"form">, "onSubmit"> & { onSubmit(): void };

/** A form that the page sends itself, so the browser stays where it is. */
export function Form({ onSubmit, ...form }: FormProps): ReactNode {
  const submit = (event: SyntheticEvent): void => {
    event.preventDefault();
    onSubmit();
  };
  return <form {...form} onSubmit={submit} />;
}

export function ProblemLines({ problems = [] }: { problems?: Problem[] }): ReactNode {
  return problems.map((problem) => (
    <p key={`${problem.path} ${problem.message}`} className="small toned" data-tone={chooseTone(problem)}>
      {problem.message} {problem.remedy}
    </p>
  ));
}

export function Field(props: Labelled & { children(control: Control): ReactNode }): ReactNode {
  const { label, hint, problems = [], path, isBare, children } = props;
  const id = useId();
  const isInvalid = problems.some(isError);
  return (
    <div className="stack field" data-path={JSON.stringify(path)}>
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

export function TextField(props: Edited<string> & InputProps): ReactNode {
  const { label, hint, problems, path, isBare, value = "", onChange, ...input } = props;
  return (
    <Field label={label} hint={hint} problems={problems} path={path} isBare={isBare}>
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

export function TextArea(props: Edited<string> & Pick<InputProps, "placeholder" | "className">): ReactNode {
  const { value = "", onChange, placeholder, className, ...field } = props;
  return (
    <Field {...field}>
      {(control) => (
        <textarea
          placeholder={placeholder}
          className={className}
          value={value}
          {...control}
          onChange={(event) => onChange(event.target.value || undefined)}
        />
      )}
    </Field>
  );
}

/**
 * The text of a field whose value is parsed from it. What was typed, such as "0.", stays for as long as the value is the
 * one that it gave. What does not parse becomes a typo.
 */
function useParsed<Value>(
  { value, problems, onChange }: Edited<Value>,
  parse: (text: string) => Reading<Value | undefined>,
  print: (value: Value) => string,
): Omit<Edited<string>, "label"> & { error?: string } {
  const [typed, setTyped] = useState<{ text?: string; gave?: string }>();
  const change = (text: string | undefined): void => {
    const reading = text === undefined ? { value: undefined } : parse(text);
    const next = reading.error === undefined ? reading.value : (markTypo(text ?? "") as Value);
    setTyped({ text, gave: JSON.stringify(next) });
    onChange(next);
  };
  const typo = readTypo(value);
  if (typo !== undefined) {
    const { error } = parse(typo);
    return { value: typo, error, problems: error ? asError(error) : problems, onChange: change };
  }
  if (typed && typed.gave === JSON.stringify(value)) return { value: typed.text, onChange: change };
  return { value: value === undefined ? undefined : print(value), onChange: change };
}

/** A text box, since a browser's own number box drops what it cannot read. A form is not submitted while it has an error. */
export function NumberField(props: Edited<number> & InputProps & { min?: number; max?: number }): ReactNode {
  const { min = 0, max, ...field } = props;
  const { error, ...text } = useParsed(field, (typed) => parseNumber(typed, min, max), String);
  return <TextField {...field} {...text} ref={(input) => input?.setCustomValidity(error ?? "")} spellCheck={false} />;
}

type NameProps = Labelled & { value: string; onChange(name: string): void; refuse(name: string): string | undefined };

/** Told +1 while a field holds text that it has not handed over, and -1 after, so that a draft is not called saved. */
export const TypingContext = createContext<((by: number) => void) | undefined>(undefined);

/** For a name that others refer to. It changes only on Enter or on leaving, and only to one that `refuse` accepts. */
export function NameField(props: NameProps): ReactNode {
  const { value, onChange, refuse, ...field } = props;
  const [typed, setTyped] = useState<string>();
  const name = typed?.trim().normalize() ?? value;
  const message = name === value ? undefined : refuse(name);
  const commit = (): void => {
    if (message) return;
    if (name !== value) onChange(name);
    setTyped(undefined);
  };
  const countTyping = use(TypingContext);
  const isTyping = name !== value;
  useEffect(() => {
    if (!isTyping) return;
    countTyping?.(1);
    return () => countTyping?.(-1);
  }, [isTyping, countTyping]);
  // Closing the tab is leaving the field too.
  useEffect(() => {
    addEventListener("pagehide", commit);
    return () => removeEventListener("pagehide", commit);
  });
  return (
    <TextField
      {...field}
      spellCheck={false}
      problems={message ? asError(message) : field.problems}
      value={typed ?? value}
      onChange={(text) => setTyped(text ?? "")}
      onBlur={commit}
      onKeyDown={({ key }) => key === "Enter" && commit()}
    />
  );
}

type Option<Value> = Value | readonly [value: Value | "", text: string];

/** The option with the value "" stands for undefined. A value that is no option is still shown. */
export function Select<Value extends string>(props: Edited<Value> & { options: readonly Option<Value>[] }): ReactNode {
  const { value, onChange, options, ...field } = props;
  const current = value ?? "";
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  const all = pairs.some(([one]) => one === current) ? pairs : [[current, current], ...pairs];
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

interface CheckProps {
  label: ReactNode;
  checked: boolean;
  disabled?: boolean;
  describedBy?: string;
  onChange(checked: boolean): void;
}

export function Check({ label, checked, onChange, disabled, describedBy }: CheckProps): ReactNode {
  return (
    <label className="check">
      <input
        type="checkbox"
        checked={checked}
        disabled={disabled}
        aria-describedby={describedBy}
        onChange={(event) => onChange(event.target.checked)}
      />
      {label}
    </label>
  );
}

/** Some of `options`, in their order. None gives undefined. */
export function Choices(props: Edited<string[]> & { options: string[]; isDisabled?(one: string): boolean }): ReactNode {
  const { label, hint, problems, path, onChange, options, isDisabled } = props;
  // A file may hold one name in place of a list.
  const value = [props.value ?? []].flat().map(String);
  const toggle = (option: string, isOn: boolean): void => {
    const chosen = isOn ? [...value, option] : value.filter((one) => one !== option);
    onChange(chosen.length > 0 ? chosen : undefined);
  };
  return (
    <fieldset className="tick-list" data-path={JSON.stringify(path)}>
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

/** A value typed as JSON. It must be an object, unless the field takes any value. */
export function JsonField(props: Edited<unknown> & { placeholder?: string; takesAnyValue?: boolean }): ReactNode {
  const { takesAnyValue = false, ...field } = props;
  const parse = (typed: string): Reading<unknown> => parseJson(typed, takesAnyValue);
  const text = useParsed(field, parse, (value) => JSON.stringify(value, null, 2));
  return <TextArea {...field} {...text} className="mono" />;
}
