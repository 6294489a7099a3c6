import "./pairs-field.css";
import { Plus, X } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { flushSync } from "react-dom";
import { Button, IconButton } from "./buttons.tsx";
import { type Edited, NameField, ProblemLines, TextField } from "./fields.tsx";

export type Pairs = Record<string, string>;

interface PairsProps extends Edited<Pairs> {
  /** What one pair is, such as "var". */
  item: string;
  placeholder?: string;
}

export const hasBlank = (pairs: Pairs = {}): boolean => Object.entries(pairs).some(([name, value]) => !name || !value);

/** Names, each with a text. None gives undefined. */
export function PairsField(props: PairsProps): ReactNode {
  const { label, hint, problems, path, item, placeholder, onChange } = props;
  // A file may have the key with nothing after it.
  const value = props.value ?? {};
  const box = useRef<HTMLFieldSetElement>(null);
  const pairs = Object.entries(value);
  const set = (changed: [string, string][]): void =>
    onChange(changed.length > 0 ? Object.fromEntries(changed) : undefined);
  const setAndFocus = (changed: [string, string][], selector: string): void => {
    flushSync(() => set(changed));
    box.current?.querySelector<HTMLElement>(selector)?.focus();
  };
  return (
    <fieldset ref={box} className="stack tight pairs" data-path={path && JSON.stringify(path)}>
      <legend>{label}</legend>
      {pairs.length > 0 && (
        <div className="pair small muted" aria-hidden>
          <span>Name</span>
          <span>Value</span>
        </div>
      )}
      {pairs.map(([name, text], at) => (
        <div key={at} className="pair" data-unnamed={name === "" || undefined}>
          <NameField
            isBare
            label={`Name of ${item} ${at + 1}`}
            value={name}
            refuse={(typed) => (Object.hasOwn(value, typed) ? "Another one has this name." : undefined)}
            onChange={(typed) => set(pairs.with(at, [typed, text]))}
          />
          <TextField
            isBare
            label={`Value of ${item} ${at + 1}`}
            placeholder={placeholder}
            spellCheck={false}
            value={String(text)}
            onChange={(typed = "") => set(pairs.with(at, [name, typed]))}
          />
          <IconButton
            icon={X}
            label={`Remove ${item} ${at + 1}`}
            onClick={() => setAndFocus(pairs.toSpliced(at, 1), ".add")}
          />
        </div>
      ))}
      <Button
        icon={Plus}
        label={`Add a ${item}`}
        className="add"
        onClick={() => setAndFocus(Object.hasOwn(value, "") ? pairs : [...pairs, ["", ""]], "[data-unnamed] input")}
      />
      {hint && <p className="small muted">{hint}</p>}
      <ProblemLines problems={problems} />
    </fieldset>
  );
}
