/** One plain value inside another, under the names that lead to it. Items are counted from 1. */
export interface Leaf {
  name: string;
  text: string;
}

function* listLeaves(value: unknown, path: string[]): Iterable<Leaf> {
  const name = path.join(" › ");
  if (typeof value !== "object" || value === null) return yield { name, text: String(value) };
  const isList = Array.isArray(value);
  const entries = Object.entries(value);
  if (entries.length === 0 && path.length > 0) yield { name, text: "" };
  for (const [key, inner] of entries) yield* listLeaves(inner, [...path, isList ? String(Number(key) + 1) : key]);
}

/** A JSON value as a list that a person can read. An empty list or object has an empty text. */
export const flatten = (value: unknown): Leaf[] => [...listLeaves(value, [])];

/** Text as it is, and any other value as a line for each of its parts. */
export function formatPlainly(value: unknown): string {
  return flatten(value)
    .map(({ name, text }) => (name ? `${name}: ${text}` : text))
    .join("\n");
}
