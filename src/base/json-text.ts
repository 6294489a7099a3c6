import { isRecord } from "./input-limits.ts";

/** Follows JSON text one character at a time, without parsing it. The text may be broken, or mixed with other lines. */
export class JsonCursor {
  /** How many objects and lists are open. */
  depth = 0;
  isInString = false;
  #isEscaped = false;

  advance(character: string): void {
    // No string spans lines, so a stray quote in a log line or a comment hides nothing after it.
    if (character === "\n" || character === "\r") this.isInString = this.#isEscaped = false;
    else if (this.#isEscaped) this.#isEscaped = false;
    else if (character === '"') this.isInString = !this.isInString;
    else if (this.isInString) this.#isEscaped = character === "\\";
    else if (character === "{" || character === "[") this.depth += 1;
    else if (character === "}" || character === "]") this.depth = Math.max(0, this.depth - 1);
  }
}

/** Where the object or list that opens at `start` ends. Undefined if it is never closed. */
export function findJsonEnd(text: string, start: number): number | undefined {
  const cursor = new JsonCursor();
  for (let at = start; at < text.length; at++) {
    cursor.advance(text.charAt(at));
    if (cursor.depth === 0) return at + 1;
  }
  return undefined;
}

/** Equal values give equal text, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  const sortKeys = (_key: string, inner: unknown): unknown =>
    isRecord(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner;
  return JSON.stringify(value, sortKeys);
}

/** Gives `fallback` for text that is not JSON. */
export function parseJsonOr(text: string, fallback: unknown): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return fallback;
  }
}
