import { survivesParsing } from "./json-text.ts";

// Data from outside may hold numbers that a double cannot. Each of those is read as text, with all its digits.

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
/** From here on a number is written with an exponent, and nobody takes it for an id. */
const HUGE = 1e21;
const DOUBLE_DIGITS = 17;
const MAY_HOLD_LONG_NUMBER = /(?:^|[\s:,[])-?(?:[\d.]{16}|[\d.]{1,15}e[+-]?\d\d)/i;

/** A whole number that has neighbours which no double tells from it. */
export function isUnsafeInteger(value: number): boolean {
  return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < HUGE;
}

/** For a number in decimal. Some programs print a double with 17 digits, as 0.10000000000000001, and that loses nothing. */
export function wouldBeRounded(number: string): boolean {
  if (number.length < 16 && !/e/i.test(number)) return false;
  const value = Number(number);
  if (isUnsafeInteger(value)) return true;
  if (survivesParsing(number)) return false;
  const digitsOf = (text: string): string => text.replace(/e.*|\D/gi, "").replace(/^0+/, "");
  return !/[.e]/i.test(number) || digitsOf(value.toPrecision(DOUBLE_DIGITS)) !== digitsOf(number);
}

/** Puts such numbers in quotes, inside the objects and lists of JSON that comes in pieces, or among other lines. */
export class NumberQuoter {
  #number = "";
  #depth = 0;
  #isInString = false;
  #isEscaped = false;

  /** Gives the text so far, but for a number at its end, which may go on. */
  add(text: string): string {
    let [given, from] = ["", 0];
    for (let at = 0; at < text.length; at++) {
      const character = text[at] as string;
      if (!this.#isInString && this.#depth > 0 && (this.#number ? /[\d.eE+-]/ : /[\d-]/).test(character)) {
        given += text.slice(from, at);
        this.#number += character;
        from = at + 1;
        continue;
      }
      if (this.#number) given += this.#takeNumber();
      this.#follow(character);
    }
    return given + text.slice(from);
  }

  /** Latin-1 maps bytes to characters and back, so all but the numbers stays as it is. */
  addBytes(bytes: Buffer): Buffer {
    return Buffer.from(this.add(bytes.toString("latin1")), "latin1");
  }

  #follow(character: string): void {
    // No string spans lines, so a stray quote in a log line hides nothing after it.
    if (character === "\n" || character === "\r") this.#isInString = this.#isEscaped = false;
    else if (this.#isEscaped) this.#isEscaped = false;
    else if (character === '"') this.#isInString = !this.#isInString;
    else if (this.#isInString) this.#isEscaped = character === "\\";
    else if (character === "{" || character === "[") this.#depth += 1;
    else if (character === "}" || character === "]") this.#depth = Math.max(0, this.#depth - 1);
  }

  #takeNumber(): string {
    const number = this.#number;
    this.#number = "";
    return wouldBeRounded(number) && JSON_NUMBER.test(number) ? `"${number}"` : number;
  }
}

export function quoteLongNumbers(json: string): string {
  return MAY_HOLD_LONG_NUMBER.test(json) ? new NumberQuoter().add(`[${json}]`).slice(1, -1) : json;
}

/** As `JSON.parse`, but a number that would be rounded becomes a string of its digits. */
export function parseExactly(json: string): unknown {
  const value: unknown = JSON.parse(json);
  const quoted = quoteLongNumbers(json);
  return quoted.length === json.length ? value : JSON.parse(quoted);
}

/** For `JSON.stringify`, which refuses a bigint. */
export function replaceBigInt(_key: string, value: unknown): unknown {
  if (typeof value !== "bigint") return value;
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}
