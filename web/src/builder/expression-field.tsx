import { Braces, Plus, X } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import type { Problem } from "../../../src/base/errors.ts";
import { Button, IconButton } from "../ui/buttons.tsx";
import { type Edited, Field, NameField, ProblemLines } from "../ui/fields.tsx";
import type { Declared } from "./declared-fields.ts";
import { uniqueName } from "./names.ts";

/** A file may hold a number or a boolean, which is CEL as it stands. */
type Expression = string | number | boolean;
export type Mapping = Expression | Record<string, Expression>;

type Props<Value> = Edited<Value> & { fields: Declared[]; problems: Problem[] };

/** CEL, with the declared fields one press away. */
export function ExpressionField({ fields, value = "", onChange, ...field }: Props<Expression>): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const box = useRef<HTMLTextAreaElement>(null);
  const insert = (expression: string): void => {
    const input = box.current as HTMLTextAreaElement;
    input.setRangeText(expression, input.selectionStart, input.selectionEnd, "end");
    onChange(input.value);
    setOpen(false);
    input.focus();
  };
  return (
    <Field {...field}>
      {(control) => (
        <div className="expression">
          <textarea
            {...control}
            ref={box}
            className="mono"
            spellCheck={false}
            value={String(value)}
            onChange={(event) => onChange(event.target.value || undefined)}
          />
          <IconButton
            icon={Braces}
            title="Insert a field"
            label={`Fields for ${field.label}`}
            aria-expanded={isOpen}
            onClick={() => setOpen(!isOpen)}
          />
          {isOpen && (
            <ul className="plain">
              {[...new Map(fields.map((one) => [one.expression, one.schema]))].map(([expression, { type }]) => (
                <li key={expression}>
                  <button type="button" onClick={() => insert(expression)}>
                    <code className="grow">{expression}</code>
                    <span className="small muted">{typeof type === "string" && type}</span>
                  </button>
                </li>
              ))}
            </ul>
          )}
        </div>
      )}
    </Field>
  );
}

/** One expression, or one for each of some names. `names` are those to offer, in order. */
export function MappingField({ names: offered, ...props }: Props<Mapping> & { names?: string[] }): ReactNode {
  const { label, hint, fields, path, problems, value, onChange } = props;
  const rows = typeof value === "object" && value ? Object.entries(value) : undefined;
  const set = (next: [string, Expression][]): void => onChange(next.length > 0 ? Object.fromEntries(next) : undefined);
  const names = rows?.map(([name]) => name) ?? [];
  const first = rows ? "" : ((value as Expression | undefined) ?? "");
  const next = offered?.find((name) => !names.includes(name)) ?? uniqueName("value", names, "_");
  const addValue = (): void => set([...(rows ?? []), [next, first]]);
  const add = (
    <div>
      <Button icon={Plus} label="Add a named value" className="slim" onClick={addValue} />
    </div>
  );
  if (!rows) {
    return (
      <div className="stack tight">
        <ExpressionField {...props} value={value as Expression | undefined} />
        {add}
      </div>
    );
  }
  const isAbout = (name: string) => (problem: Problem) => problem.path?.at(-1) === name;
  return (
    <fieldset className="stack tight" data-path={JSON.stringify(path)}>
      <legend>{label}</legend>
      {rows.map(([name, expression], index) => (
        <div key={index} className="mapping">
          <NameField
            isBare
            label={`Name of value ${index + 1}`}
            value={name}
            refuse={(to) => (to === "" || names.includes(to) ? "Give it a name of its own." : undefined)}
            onChange={(to) => set(rows.with(index, [to, expression]))}
          />
          <IconButton icon={X} label={`Remove ${name}`} onClick={() => set(rows.toSpliced(index, 1))} />
          <ExpressionField
            isBare
            label={name}
            path={path && [...path, name]}
            fields={fields}
            problems={problems.filter(isAbout(name))}
            value={expression}
            onChange={(text = "") => set(rows.with(index, [name, text]))}
          />
        </div>
      ))}
      <ProblemLines problems={problems.filter((problem) => !names.some((name) => isAbout(name)(problem)))} />
      {(rows.length === 0 || offered) && <p className="small muted">{hint}</p>}
      {add}
    </fieldset>
  );
}
