import { nameItem } from "../../../src/authoring/rewrite/renames.ts";
import type { Problem } from "../../../src/base/errors.ts";
import { type Path, valueAt } from "./paths.ts";

/**
 * The label of the field at a path, or what an item is called when the path ends in a place of a list. Undefined for a
 * key that the editor has no field for, or that the user chose.
 */
export type Labeller = (path: Path, definition: Record<string, unknown>) => string | undefined;

/** A problem in the words of the form. */
export interface FieldProblem extends Problem {
  label?: string;
}

const WORDS = new Map([
  ["id", "ID"],
  ["mb", "(MiB)"],
  ["secs", "(seconds)"],
  ["url", "URL"],
  ["usd", "(USD)"],
]);

export const capitalize = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** "timeout_secs" becomes "Timeout (seconds)". */
export function humanize(key: string): string {
  const words = key.split(/[_-]/).map((word) => WORDS.get(word) ?? word);
  return capitalize(words.join(" "));
}

function labelField(path: Path, definition: Record<string, unknown>, label: Labeller): string | undefined {
  const key = path.at(-1);
  if (key === undefined) return undefined;
  const parent = path.slice(0, -1);
  if (typeof key === "number") return labelField(parent, definition, label);
  const own = label(path, definition);
  if (own) return own;
  const around = typeof parent.at(-1) === "string" && label(parent, definition);
  return around ? `${around}, ${key}` : humanize(key);
}

/** ["tools", 0, "action", "url"] becomes "Tool refund: URL". */
export function labelPath(path: Path, definition: Record<string, unknown>, label: Labeller): string {
  const items = path.flatMap((key, at) => {
    const upTo = path.slice(0, at + 1);
    const noun = typeof key === "number" && label(upTo, definition);
    return noun ? [{ at, words: `${capitalize(noun)} ${nameItem(valueAt(definition, upTo)) ?? key + 1}` }] : [];
  });
  const field = items.at(-1)?.at === path.length - 1 ? undefined : labelField(path, definition, label);
  return [items.map(({ words }) => words).join(", "), field].filter(Boolean).join(": ");
}

/** As the server writes a path in a message. */
const quotePath = (path: Path): string =>
  `"${path.map((key, at) => (typeof key === "number" ? `[${key}]` : at > 0 ? `.${key}` : key)).join("")}"`;

/** A key such as use_when, outside any quotes or code. */
const BARE_KEY = /(?<![\w"`.{/-])[a-z]+(?:_[a-z]+)+(?![\w"`:(]|\.\w)/g;

/** The server speaks of a file's keys, and a form of its fields. */
export function reword(problem: Problem, definition: Record<string, unknown>, label: Labeller): FieldProblem {
  const { path = [] } = problem;
  if (path.length === 0) return problem;
  const words = labelPath(path, definition, label);
  const nameKey = (key: string): string => {
    const found = label([...path, key], definition) ?? label([...path.slice(0, -1), key], definition);
    return found ? `"${found}"` : key;
  };
  const subject = [path, path.slice(-1)].map(quotePath).find((quoted) => problem.message.startsWith(quoted)) ?? "";
  const message = (subject && words) + problem.message.slice(subject.length).replace(BARE_KEY, nameKey);
  const remedy = problem.remedy.startsWith("Add the key ") ? "Fill it in." : problem.remedy.replace(BARE_KEY, nameKey);
  return { ...problem, label: words, message, remedy };
}
