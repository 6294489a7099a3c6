import type { Problem } from "../../../../src/base/errors.ts";
import { type Path, problemsUnder, valueAt, withValue } from "../../editing/paths.ts";
import type { Schema } from "./schema.ts";

/** A place in the manifest. Its value is as the file has it, so it may be of the wrong type. */
export interface Binding {
  path: Path;
  value: unknown;
  problems: Problem[];
  /** Undefined takes the key out. `typedIn` names the field that is being typed in, whose changes are undone together. */
  onChange(value: unknown, typedIn?: string): void;
}

export interface FieldProps extends Binding {
  schema: Schema;
  label: string;
  /** The key stays in the file when its field is emptied. */
  isRequired?: boolean;
  /** Something around it already says what it is, so a group or a list needs no frame or heading. */
  isBare?: boolean;
}

/** The same field, which shows `value` and stores what `write` makes of a change. */
export function adapt<Props extends Binding>(field: Props, value: unknown, write: (next: unknown) => unknown): Props {
  return { ...field, value, onChange: (next, typedIn) => field.onChange(write(next), typedIn) };
}

/** The binding of a key of an object, or of an item of a list. */
export function bindChild(parent: Binding, key: string | number): Binding {
  const path = [...parent.path, key];
  return {
    path,
    value: valueAt(parent.value, [key]),
    problems: problemsUnder(parent.problems, path),
    onChange(next, typedIn = typeof next === "object" ? undefined : path.join()) {
      parent.onChange(withValue(parent.value, [key], next), typedIn);
    },
  };
}

/** The problems that the fields of these keys will not show. */
export function listOtherProblems({ path, problems }: Binding, keys: string[]): Problem[] {
  return problems.filter((problem) => !keys.includes(String(problem.path?.[path.length])));
}

export const asList = <Item>(value: Item[] | unknown): Item[] => (Array.isArray(value) ? value : []);

/** An empty list or object becomes undefined, which takes its key out of the file. */
export function dropEmpty<Value>(value: Value): Value | undefined {
  return value instanceof Object && Object.keys(value).length === 0 ? undefined : value;
}
