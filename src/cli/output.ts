import { stripVTControlCharacters } from "node:util";
import { isRecord } from "../base/input-limits.ts";
import { escapeCharacter } from "../base/text.ts";

const WRITE_LENGTH = 2 ** 20;

/** Control characters but tab and newline, and those that reorder what a person reads. */
const UNSAFE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text from users, models and tools must never drive the terminal. All that is printed comes through here. */
export function sanitize(text: string): string {
  return stripVTControlCharacters(text).replaceAll(UNSAFE, "");
}

/** Loses nothing: what `sanitize` would drop is escaped. */
export function exactJson(value: unknown, spaces?: number): string {
  return JSON.stringify(value ?? null, null, spaces).replaceAll(UNSAFE, escapeCharacter);
}

export function oneLine(text: string, length = Number.POSITIVE_INFINITY): string {
  const line = sanitize(text).replaceAll(/\s+/g, " ").trim();
  return line.length > length ? `${line.slice(0, length - 1).toWellFormed()}…` : line;
}

export const indent = (line: string): string => `  ${line}`;

const asLines = (text: string): string => (text.endsWith("\n") ? sanitize(text) : `${sanitize(text)}\n`);

/** Answers go to stdout. */
export function print(text: string): void {
  process.stdout.write(asLines(text));
}

/** The text of `exactJson(value, 2)`, in pieces down to `depth` levels. */
function* splitJson(value: unknown, depth: number, margin = "\n"): Iterable<string> {
  const isList = Array.isArray(value);
  const canSplit = depth > 0 && (isList || (isRecord(value) && !("toJSON" in value)));
  const entries = canSplit ? Object.entries(value).filter(([, inner]) => isList || inner !== undefined) : [];
  if (entries.length === 0) return yield exactJson(value, 2).replaceAll("\n", margin);
  for (const [index, [key, inner]] of entries.entries()) {
    yield `${index > 0 ? "," : isList ? "[" : "{"}${margin}  ${isList ? "" : `${exactJson(key)}: `}`;
    yield* splitJson(inner, depth - 1, `${margin}  `);
  }
  yield margin + (isList ? "]" : "}");
}

/** A large run's result is never held as one text, which would take several times its size. */
export function printJson(document: object): void {
  let text = "";
  for (const piece of splitJson(document, 2)) {
    text += piece;
    if (text.length < WRITE_LENGTH) continue;
    process.stdout.write(Buffer.from(text));
    text = "";
  }
  process.stdout.write(`${text}\n`);
}

/** With --json the document, and otherwise the text. */
export function printResult(json: boolean | undefined, document: object, text: string): void {
  if (json) printJson(document);
  else print(text);
}

/** Progress, warnings and errors go to stderr. */
export function note(text: string): void {
  process.stderr.write(asLines(text));
}

export function warn(warnings: readonly string[]): void {
  for (const warning of warnings) note(`warning: ${warning}`);
}

export { formatCost, usd } from "../base/money.ts";
