import { isRecord } from "../base/input-limits.ts";
import { canonicalJson } from "../base/json-text.ts";
import type { CallPart } from "../journal/events.ts";
import type { ModelRequest } from "./model.ts";
import { CALL_OPENER, readCalls } from "./text-calls.ts";

// Tells the calls that a model makes from those that it only quotes.

/** The texts in a request that the model did not write. */
export function listIncomingTexts({ system, messages }: ModelRequest): string[] {
  const texts = messages.flatMap((message) =>
    message.role === "user" ? message.text : message.role === "tool" ? message.results.map(({ text }) => text) : [],
  );
  return [system, ...texts];
}

/** Whether what follows `before` is in code, in a block quote or in quotation marks. */
export function isInQuote(before: string): boolean {
  const start = before.lastIndexOf("\n") + 1;
  const line = before.slice(start);
  const isOdd = (text: string, mark: string): boolean => text.split(mark).length % 2 === 0;
  const isCode =
    isOdd(before, "```") || isOdd(before, "~~~") || isOdd(line, "`") || (start > 0 && /^( {4}|\t)/.test(line));
  const isOpened = /(^|\s)['‘„«]$/.test(line.slice(-2)) || line.lastIndexOf("“") > line.lastIndexOf("”");
  return isCode || isOpened || isOdd(line, '"') || /^\s*>/.test(line);
}

const ESCAPE = /\\u([\da-f]{4})|\\(.)|&(lt|gt|quot|amp|#34);/gi;
const UNESCAPED: Record<string, string> = {
  n: "\n",
  r: "\r",
  t: "\t",
  lt: "<",
  gt: ">",
  quot: '"',
  amp: "&",
  "#34": '"',
};
/** A page in a JSON string in a member's answer is escaped twice over. */
const ESCAPE_LEVELS = 3;
const CALL_START = new RegExp(
  `${CALL_OPENER.source}|<invoke |\\{\\s*"(?:name|type|id|arguments|parameters|args)"`,
  "g",
);
const SPELLS_A_CALL = new RegExp(`${CALL_OPENER.source}|<invoke |"(?:arguments|parameters|args)"\\s*:`);
/** Nested or broken JSON is read again from each place where a call could start, up to this many times in all. */
const SCANS = 64;

function unescapeOnce(text: string): string {
  return text.replace(ESCAPE, (_all, code?: string, letter?: string, entity?: string) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : (UNESCAPED[letter ?? entity ?? ""] ?? letter ?? ""),
  );
}

/** The same for one call in any markup, with its arguments in any order, as text or with types. */
function fingerprint({ tool, input }: CallPart): string {
  const stringifyScalars = (_key: string, value: unknown): unknown =>
    isRecord(value) || Array.isArray(value) ? value : String(value).trim();
  try {
    return `${tool} ${canonicalJson(JSON.parse(input, stringifyScalars))}`;
  } catch {
    return `${tool} ${input}`;
  }
}

/** Adds the calls that are spelled out in the text. False when it holds too much broken markup to read it all. */
function collectCalls(text: string, prints: Set<string>): boolean {
  if (!SPELLS_A_CALL.test(text)) return true;
  const budget = { characters: SCANS * text.length };
  let read = 0;
  for (const { index } of text.matchAll(CALL_START)) {
    if (index < read) continue;
    const found = readCalls(text, index, budget);
    if (budget.characters < 0) return false;
    for (const call of found?.calls ?? []) prints.add(fingerprint(call));
    read = found?.end ?? read;
  }
  return true;
}

/** Gives a test of whether a call is copied from text that the model was sent. When in doubt, it says yes. */
export function createCopyDetector(request: ModelRequest): (call: CallPart) => boolean {
  const prints = new Set<string>();
  for (let text of listIncomingTexts(request)) {
    for (let level = 0; level < ESCAPE_LEVELS; level++) {
      if (!collectCalls(text, prints)) return () => true;
      const inner = unescapeOnce(text);
      if (inner === text) break;
      text = inner;
    }
  }
  return (call) => prints.has(fingerprint(call));
}
