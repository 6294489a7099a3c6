// JSON as a model writes it: among other text, and with numbers that a double cannot always hold.

/** A number, digit for digit as it was written. */
export class WrittenNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

const TOKEN = /\\.|"|-?\d[\d.eE+-]*/g;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
/** Marks a string that stands for a number. No model can guess it. */
const MARK = crypto.getRandomValues(new Uint32Array(4)).join("-");
const MARKED = new RegExp(`"${MARK}([^"]+)"`, "g");

function replaceNumbers(json: string, change: (number: string) => string): string {
  let isInString = false;
  return json.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    return isInString || token === '"' ? token : change(token);
  });
}

/** For sound JSON. Each number in the value is a WrittenNumber. */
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

const significantDigits = (number: string): string =>
  /[1-9](?:\d*[1-9])?/.exec(number.replace(/e.*|\./gi, ""))?.[0] ?? "";

/** Whether a double prints with these very digits. */
export function survivesParsing(number: string): boolean {
  return Number.isFinite(Number(number)) && significantDigits(String(Number(number))) === significantDigits(number);
}

/**
 * Whether the text is a JSON number that parsing leaves as it is. A whole number past 2^53 never counts, since a server
 * may have rounded it already, and a long id would then name some other record.
 */
export function isExactNumber(text: string): boolean {
  if (!NUMBER.test(text) || !survivesParsing(text)) return false;
  return Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER || (/e/i.test(text) && significantDigits(text).length <= 15);
}

export function findInexactNumber(json: string): string | undefined {
  let inexact: string | undefined;
  replaceNumbers(json, (number) => {
    inexact ??= isExactNumber(number) ? undefined : number;
    return number;
  });
  return inexact;
}

/** Where the object or list that opens at `start` ends. Nothing if it is never closed. */
export function findJsonEnd(text: string, start: number): number | undefined {
  let [depth, isInString] = [0, false];
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (isInString && character === "\\") at += 1;
    else if (isInString) isInString = character !== '"' && character !== "\n";
    else if (character === '"') isInString = true;
    else if (character === "{" || character === "[") depth += 1;
    else if ((character === "}" || character === "]") && --depth === 0) return at + 1;
  }
  return undefined;
}
