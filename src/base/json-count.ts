import { MAX_NESTING, MAX_VALUES, TOO_DEEP, TOO_MANY_VALUES } from "./input-limits.ts";
import { JsonCursor } from "./json-text.ts";

/** For a whole message from a model or a program, which may hold several values that are each at their limit. */
export const MAX_MESSAGE_VALUES = 1_000_000;

/**
 * Measures JSON before it is parsed, in as many pieces as it comes in: a flood of brackets takes twenty times its size
 * once parsed, and every run in the process waits meanwhile. The figures are exact for valid JSON, and
 * counting stops once no limit would let it pass.
 */
export class JsonCount {
  values = 1;
  deepest = 0;
  readonly #cursor = new JsonCursor();
  #isAfterOpening = false;

  add(text: string): this {
    for (let at = 0; at < text.length && this.values <= MAX_MESSAGE_VALUES; at++) {
      const character = text.charAt(at);
      if (!this.#cursor.isInString && !" \t\r\n".includes(character)) this.#count(character);
      this.#cursor.advance(character);
      this.deepest = Math.max(this.deepest, this.#cursor.depth);
    }
    return this;
  }

  /** A value starts after each comma, and after each opening bracket that is not closed at once. */
  #count(character: string): void {
    const isClosing = character === "]" || character === "}";
    if (character === "," || (this.#isAfterOpening && !isClosing)) this.values += 1;
    this.#isAfterOpening = character === "[" || character === "{";
  }
}

/** Says what `findExcess` would, without parsing. `envelope` is the levels that a protocol puts around a value. */
export function findExcessInJson(json: string, envelope = 0): string | undefined {
  const { values, deepest } = new JsonCount().add(json);
  if (deepest > MAX_NESTING + envelope) return TOO_DEEP;
  return values > MAX_VALUES ? TOO_MANY_VALUES : undefined;
}

/** A value takes at least one character, so a short message needs no counting. */
export function hasTooManyValues(message: string): boolean {
  return message.length > MAX_MESSAGE_VALUES && new JsonCount().add(message).values > MAX_MESSAGE_VALUES;
}
