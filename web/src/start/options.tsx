import type { ReactNode } from "react";

interface OptionsProps<Value> {
  label: string;
  options: { value: Value; title: string; about: string }[];
  value: Value | undefined;
  onChange(value: Value): void;
}

export function Options<Value extends string>({ label, options, value, onChange }: OptionsProps<Value>): ReactNode {
  return (
    <fieldset>
      <legend>{label}</legend>
      <div className="options">
        {options.map((one) => (
          <label key={one.value} className="outlined option">
            <input type="radio" name={label} checked={one.value === value} onChange={() => onChange(one.value)} />
            <span className="grow">
              <strong>{one.title}</strong>
              <span className="small muted">{one.about}</span>
            </span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}
