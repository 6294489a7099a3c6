import { JsonCursor } from "./json-text.ts";

// JSON may hold numbers that a double cannot. Node 20's JSON.parse does not show a number's digits, so such numbers are
// put in quotes before it sees them.

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
/** From here on a number is written with an exponent, and nobody takes it for an id. */
const HUGE = 1e21;
/** A double holds any number of up to 15 digits, and 17 digits tell any two doubles apart. */
const SAFE_DIGITS = 15;
const DOUBLE_DIGITS = 17;

const significantDigits = (number: string): string =>
  /[1-9](?:\d*[1-9])?/.exec(number.replace(/e.*|\./gi, ""))?.[0] ?? "";

/** Whether a double prints with the same digits. */
export function survivesParsing(number: string): boolean {
  return Number.isFinite(Number(number)) && significantDigits(String(Number(number))) === significantDigits(number);
}

/** A whole number so large that a double cannot tell it from its neighbours. */
export function isUnsafeInteger(value: number): boolean {
  return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < HUGE;
}

/** The test for data from outside. Some programs print 0.1 as 0.10000000000000001, which loses nothing and passes. */
export function wouldBeRounded(number: string): boolean {
  if (number.length <= SAFE_DIGITS && !/e/i.test(number)) return false;
  const value = Number(number);
  if (isUnsafeInteger(value)) return true;
  if (survivesParsing(number)) return false;
  const readDigits = (text: string): string => text.replace(/e.*|\D/gi, "").replace(/^0+/, "");
  return !/[.e]/i.test(number) || readDigits(value.toPrecision(DOUBLE_DIGITS)) !== readDigits(number);
}

/**
 * The stricter test for what a model writes: a JSON number that parsing leaves as it is. A whole number past 2^53 never
 * passes, since a server may have rounded it already, and a long id would then name some other record.
 */
export function isExactNumber(text: string): boolean {
  if (!JSON_NUMBER.test(text) || !survivesParsing(text)) return false;
  return (
    Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER ||
    (/e/i.test(text) && significantDigits(text).length <= SAFE_DIGITS)
  );
}

/** Replaces each number that is outside a string. */
function replaceNumbers(json: string, replace: (number: string) => string): string {
  let isInString = false;
  return json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') isInString = !isInString;
    return isInString || token === '"' ? token : replace(token);
  });
}

export function findInexactNumber(json: string): string | undefined {
  let inexact: string | undefined;
  replaceNumbers(json, (number) => {
    inexact ??= isExactNumber(number) ? undefined : number;
    return number;
  });
  return inexact;
}

const quoteIfLong = (number: string): string =>
  wouldBeRounded(number) && JSON_NUMBER.test(number) ? `"${number}"` : number;

export const quoteLongNumbers = (json: string): string => replaceNumbers(json, quoteIfLong);

/** As `JSON.parse`, but a number that would be rounded becomes a string of its digits. */
export function parseExactly(json: string): unknown {
  const value: unknown = JSON.parse(json);
  const quoted = quoteLongNumbers(json);
  return quoted === json ? value : JSON.parse(quoted);
}

/** As `parseExactly`, but text that is not JSON stays text. */
export function parseIfJson(text: string): unknown {
  try {
    return parseExactly(text);
  } catch {
    return text;
  }
}

/** `quoteLongNumbers` for a stream that a library will parse. Numbers outside every object and list are left alone. */
export class NumberQuoter {
  readonly #cursor = new JsonCursor();
  #number = "";

  /** Gives the text so far, except a number at its end, which may go on in the next piece. */
  add(text: string): string {
    let quoted = "";
    let from = 0;
    for (let at = 0; at < text.length; at++) {
      const character = text.charAt(at);
      const { isInString, depth } = this.#cursor;
      if (!isInString && depth > 0 && (this.#number ? /[\d.eE+-]/ : /[\d-]/).test(character)) {
        quoted += text.slice(from, at);
        this.#number += character;
        from = at + 1;
        continue;
      }
      if (this.#number) quoted += quoteIfLong(this.#number);
      this.#number = "";
      this.#cursor.advance(character);
    }
    return quoted + text.slice(from);
  }

  /** Latin-1 maps bytes to characters and back, so all but the numbers stays as it is. */
  addBytes(bytes: Buffer): Buffer {
    return Buffer.from(this.add(bytes.toString("latin1")), "latin1");
  }
}

/** A number, digit for digit as it was written. */
export class WrittenNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** Marks a string that stands for a number. No model can guess it. */
const MARK = crypto.getRandomValues(new Uint32Array(4)).join("-");
const MARKED = new RegExp(`"${MARK}([^"]+)"`, "g");

/** For valid JSON. Each number in the value is a WrittenNumber. */
export function parseKeepingNumbers(json: string): unknown {
  const marked = replaceNumbers(json, (number) => `"${MARK}${number}"`);
  return JSON.parse(marked, (_key, value) =>
    typeof value === "string" && value.startsWith(MARK) ? new WrittenNumber(value.slice(MARK.length)) : value,
  );
}

export function stringifyKeepingNumbers(value: unknown): string {
  const marked = JSON.stringify(value, (_key, inner) => (inner instanceof WrittenNumber ? MARK + inner.text : inner));
  return marked.replace(MARKED, "$1");
}

/** For `JSON.stringify`, which refuses a bigint. */
export function replaceBigInt(_key: string, value: unknown): unknown {
  if (typeof value !== "bigint") return value;
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}
