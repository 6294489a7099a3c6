import type { Secrets } from "./secrets.ts";

/**
 * A filter over streamed text. It holds back only what the next chunk could still turn into a match, so that it gives
 * the same text however the input is split. `isLast` flushes it.
 */
export type Stage = (chunk: string, isLast: boolean) => string;

export function secretStage(secrets: Secrets): Stage {
  let held = "";
  return (chunk, isLast) => {
    const text = secrets.mask(held + chunk);
    const safe = isLast ? text.length : secrets.unsafeFrom(text);
    held = text.slice(safe);
    return text.slice(0, safe);
  };
}

const patterns = new WeakMap<string[], { whole: RegExp; start: RegExp }[]>();

function compile(phrases: string[]): { whole: RegExp; start: RegExp }[] {
  return [...new Set(phrases.flatMap((phrase) => [phrase.normalize("NFC"), phrase.normalize("NFD")]))].map((phrase) => {
    const [first, ...rest] = [...phrase.replace(/\s+/g, " ")].map((char) =>
      char === " " ? "\\s+" : `\\u{${char.codePointAt(0)?.toString(16)}}`,
    );
    return {
      whole: new RegExp(first + rest.join(""), "iu"),
      start: new RegExp(`${first}${rest.map((atom) => `(?:${atom}|$)`).join("")}$`, "iu"),
    };
  });
}

export function denyStage(phrases: string[], block: () => never): Stage {
  const compiled = patterns.get(phrases) ?? compile(phrases);
  patterns.set(phrases, compiled);
  let held = "";
  return (chunk, isLast) => {
    const text = held + chunk;
    if (compiled.some(({ whole }) => whole.test(text))) block();
    if (isLast) return text;
    // Half of a surrogate pair is not yet a character.
    const whole = text.replace(/[\ud800-\udbff]$/, "");
    const safe = Math.min(whole.length, ...compiled.map(({ start }) => start.exec(whole)?.index ?? whole.length));
    held = text.slice(safe);
    return text.slice(0, safe);
  };
}

export function lengthStage(maxLength: number, block: () => never): Stage {
  let length = 0;
  return (chunk) => {
    length += chunk.length - (chunk.match(/[\udc00-\udfff]/g)?.length ?? 0);
    return length > maxLength ? block() : chunk;
  };
}

const LETTER = String.raw`\p{sc=Latin}\p{M}\d`;
const EMAIL = new RegExp(
  String.raw`(?<![${LETTER}._%+-])[${LETTER}._%+-]{1,64}@[${LETTER}-]{1,63}(?:\.[${LETTER}-]{1,63}){1,8}`,
  "gu",
);
const IBAN = /\b[A-Z]{2}\d{2}(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b/g;
const CARD = /(?<![\d-])(?:\d{13,19}|\d{4}([ -])\d{4,6}\1\d{4,5}(?:\1\d{1,4})?)(?!\d)/g;
const SSN = /(?<![\d-])\d{3}-\d{2}-\d{4}(?![\d])/g;
const PHONE =
  /(?<![\w+.-])(?:\+\d(?:[ .-]?\(?\d\)?){7,14}|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4})(?!\d)/g;
/** A character that none of the patterns can include or look across. */
const BOUNDARY = new RegExp(String.raw`[^${LETTER}._%+@() \ud800-\udfff-]|(?<![\dA-Z)]) `, "gu");

function passesLuhn(number: string): boolean {
  const digits = [...number.replace(/\D/g, "")].reverse().map(Number);
  const sum = digits.reduce(
    (total, digit, at) => total + (at % 2 ? ((digit * 2) % 10) + (digit > 4 ? 1 : 0) : digit),
    0,
  );
  return digits.length >= 13 && sum % 10 === 0;
}

function redact(text: string): string {
  return text
    .replace(EMAIL, "[email]")
    .replace(IBAN, "[iban]")
    .replace(CARD, (number) => (passesLuhn(number) ? "[card]" : number))
    .replace(SSN, "[ssn]")
    .replace(PHONE, "[phone]");
}

export function piiStage(): Stage {
  let held = "";
  let previous = "";
  return (chunk, isLast) => {
    if (isLast) return redact(held + chunk);
    let safe = 0;
    for (const match of (previous + chunk).matchAll(BOUNDARY)) {
      if (match.index >= previous.length) safe = match.index + match[0].length - previous.length;
    }
    previous = chunk.at(-1) ?? previous;
    const ready = safe > 0 ? held + chunk.slice(0, safe) : "";
    held = safe > 0 ? chunk.slice(safe) : held + chunk;
    return redact(ready);
  };
}
