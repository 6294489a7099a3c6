import type { Stage } from "./text-stages.ts";

const pattern = (...parts: string[]): RegExp => new RegExp(parts.join(""), "gu");

// Models often write a number with spaces and hyphens that do not break.
const SPACES = String.raw` \u00a0\u202f`;
const DASHES = String.raw`\-\u2010\u2011\u2013`;
const GAP = `[${SPACES}.${DASHES}]`;
const LETTER = String.raw`\p{sc=Latin}\p{M}\d`;

const EMAIL = pattern(
  `(?<![${LETTER}._%+-])[${LETTER}._%+-]+`,
  String.raw`@[${LETTER}-]{1,63}(?:\.[${LETTER}-]{1,63}){1,8}`,
);
const IBAN = pattern(String.raw`\b[A-Z]{2}\d{2}(?:[${SPACES}]?[A-Z\d]{4}){2,7}(?:[${SPACES}]?[A-Z\d]{1,3})?\b`);
/** It consumes nothing, so that digits which fail the check cannot hide a number that starts among them. */
const CARD = pattern(
  String.raw`(?<!\d[.${DASHES}]?)`,
  String.raw`(?=(\d{13,19}|\d{4}([${SPACES}${DASHES}])(?:\d{6}\2\d{4,5}|\d{4}\2\d{4}\2\d{1,4}))(?!\d))`,
);
const SSN = pattern(String.raw`(?<!\d[${DASHES}]?)\d{3}[${DASHES}]\d{2}[${DASHES}]\d{4}(?!\d)`);
const PHONE = pattern(
  String.raw`(?<![\w+]|\d[.${DASHES}])(?:\+\d(?:${GAP}?\(?\d\)?){7,14}`,
  String.raw`|(?:1${GAP})?(?:\(\d{3}\)[${SPACES}]?|\d{3}${GAP})\d{3}${GAP}\d{4})(?!\d)`,
);
/** In JSON, the letter of "\n" is no part of the word that follows it. */
const JSON_BREAK = /(\\[\\nrt])/;
/** A character that none of the patterns can include or look across. */
const BOUNDARY = pattern(String.raw`[^${LETTER}${SPACES}${DASHES}._%+@()\\\ud800-\udfff]|(?<![\dA-Z)])[${SPACES}]`);

function passesLuhn(number: string): boolean {
  const digits = [...number.replace(/\D/g, "")].reverse().map(Number);
  const sum = digits.reduce(
    (total, digit, at) => total + (at % 2 ? ((digit * 2) % 10) + (digit > 4 ? 1 : 0) : digit),
    0,
  );
  return sum % 10 === 0;
}

function redactCards(text: string): string {
  let redacted = "";
  let end = 0;
  for (const { index, 1: number = "" } of text.matchAll(CARD)) {
    if (!passesLuhn(number)) continue;
    if (index >= end) redacted += `${text.slice(end, index)}[card]`;
    end = Math.max(end, index + number.length);
  }
  return redacted + text.slice(end);
}

function redact(text: string): string {
  const redactLine = (line: string): string =>
    redactCards(line.replace(EMAIL, "[email]").replace(IBAN, "[iban]")).replace(SSN, "[ssn]").replace(PHONE, "[phone]");
  return text.split(JSON_BREAK).map(redactLine).join("");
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
