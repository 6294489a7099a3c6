/** One plain value inside another, under the names that lead to it. Items are counted from 1. */
export interface Leaf {
  name: string;
  text: string;
}

const MAX_REPEATED_CHARS = 100;

function* listLeaves(value: unknown, maxRepeated: number, path?: string): Iterable<Leaf> {
  const name = path ?? "";
  if (typeof value !== "object" || value === null) return yield { name, text: String(value) };
  const isList = Array.isArray(value);
  const entries = Object.entries(value);
  if (entries.length === 0 && path !== undefined) yield { name, text: "" };
  const repeated = name.length > maxRepeated ? `…${name.slice(-maxRepeated).replace(/^[\udc00-\udfff]/, "")}` : name;
  const start = path === undefined ? "" : `${repeated} › `;
  for (const [key, inner] of entries) yield* listLeaves(inner, maxRepeated, start + (isList ? Number(key) + 1 : key));
}

/** A JSON value as a list that a person can read. An empty list or object has an empty text. */
export const flatten = (value: unknown): Leaf[] => [...listLeaves(value, Number.POSITIVE_INFINITY)];

/** Text as it is, and any other value as a line for each of its parts. A long name that many lines repeat is shortened. */
export function formatPlainly(value: unknown): string {
  return [...listLeaves(value, MAX_REPEATED_CHARS)]
    .map(({ name, text }) => (name ? `${name}: ${text}` : text))
    .join("\n");
}
