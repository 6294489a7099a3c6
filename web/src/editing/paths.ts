import type { Problem } from "../../../src/base/errors.ts";

export type Path = (string | number)[];

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, key) => (value as Record<string | number, unknown> | undefined)?.[key], root);
}

/** A copy with one value changed. Undefined takes a key or an item out, and with it any map that is left empty. */
export function withValue<Root>(root: Root, [key, ...rest]: Path, value: unknown): Root {
  if (key === undefined) return value as Root;
  const inner = withValue(valueAt(root, [key]), rest, value);
  if (Array.isArray(root))
    return (inner === undefined ? root.toSpliced(key as number, 1) : root.toSpliced(key as number, 1, inner)) as Root;
  const isEmptied = rest.length > 0 && inner?.constructor === Object && Object.keys(inner).length === 0;
  const { [key]: _old, ...others } = (root ?? {}) as Record<string, unknown>;
  return (inner === undefined || isEmptied ? others : { ...root, [key]: inner }) as Root;
}

export function problemsUnder(problems: Problem[], path: Path): Problem[] {
  return problems.filter((problem) => problem.path && path.every((key, index) => problem.path?.[index] === key));
}

/** A copy without the value at a path, and without a list that it alone was in. */
export function withoutValue<Root>(root: Root, path: Path): Root {
  const parent = valueAt(root, path.slice(0, -1));
  // No edges is a setting of its own: nobody may call anybody.
  const isLast = Array.isArray(parent) && parent.length === 1 && path.at(-2) !== "edges";
  return withValue(root, isLast ? path.slice(0, -1) : path, undefined);
}
