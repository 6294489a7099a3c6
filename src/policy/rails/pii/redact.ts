import type { Stage } from "../text-stages.ts";
import { findCards, findIbans, IBAN_SO_FAR } from "./accounts.ts";
import { DASHES, type Finder, LETTER, LOOK_BACK, SPACES } from "./patterns.ts";
import { findEmails, findPhones, findSsns } from "./people.ts";

/** Of two that start at the same place, the first here gives its name. */
const FINDERS: [string, Finder][] = [
  ["[email]", findEmails],
  ["[iban]", findIbans],
  ["[card]", findCards],
  ["[ssn]", findSsns],
  ["[phone]", findPhones],
];

/** In JSON, the letter of "\n" is no part of the word that follows it. */
const JSON_BREAK = /\\[\\nrt]/g;
const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi;
/** A character that nothing personal can include or look ahead across. */
const BOUNDARY = new RegExp(
  String.raw`[^${LETTER}${SPACES}${DASHES}._%+@()\\\ud800-\udfff]|[${SPACES}](?<!(?:[\d)]|\d[${SPACES}]|${IBAN_SO_FAR}).)`,
  "gu",
);

/** `before` is only looked back at. It ends at a boundary, and has been blanked. */
function redactAfter(before: string, text: string): string {
  if (!/[\d@０-９]/.test(text)) return text;
  const seen = before + blank(text);
  const from = before.length;
  const found = FINDERS.flatMap(([name, find]) =>
    [...find(seen, from)].map(([start, end]) => ({ name, start: start - from, end: end - from })),
  );
  let redacted = "";
  let at = 0;
  for (const { name, start, end } of found.sort((a, b) => a.start - b.start)) {
    if (start >= at) redacted += text.slice(at, start) + name;
    at = Math.max(at, end);
  }
  return redacted + text.slice(at);
}

/** Wide digits, and the wide space, plus and hyphen that go with them, are read as the usual ones. */
const narrow = (text: string): string => text.replace(/[０-９＋－\u3000]/g, (wide) => wide.normalize("NFKC"));

/** Hides what only looks personal. Every character keeps its place. */
const blank = (text: string): string => narrow(text).replace(JSON_BREAK, "\n\n").replace(UUID, "x".repeat(36));

export const redactPii = (text: string): string => redactAfter("", text);

export function piiStage(): Stage {
  let before = "";
  let held = "";
  /** The end of all that has come, held or not. */
  let tail = "";
  return (chunk, isLast) => {
    if (isLast) return redactAfter(before, held + chunk);
    const seen = tail + narrow(chunk);
    let safe = 0;
    BOUNDARY.lastIndex = tail.length;
    // As in "\nDE89", the letter of a JSON break may stand right before an IBAN.
    for (const { index, 0: mark } of seen.replace(/\\[nrt]/g, "\\\\").matchAll(BOUNDARY)) {
      if (index >= tail.length) safe = index + mark.length - tail.length;
    }
    tail = seen.slice(-LOOK_BACK);
    const ready = safe > 0 ? held + chunk.slice(0, safe) : "";
    held = safe > 0 ? chunk.slice(safe) : held + chunk;
    const redacted = redactAfter(before, ready);
    before = (before + blank(ready)).slice(-LOOK_BACK);
    return redacted;
  };
}
