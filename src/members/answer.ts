import { isDeepStrictEqual } from "node:util";
import { findInexactNumber } from "../base/exact-numbers.ts";
import { isRecord } from "../base/input-limits.ts";
import { findExcessInJson } from "../base/json-count.ts";
import { findJsonEnd } from "../base/json-text.ts";
import { truncate } from "../base/text.ts";
import type { JsonSchema } from "../definitions/schemas/common.ts";
import { compileSchema, getProperties } from "../definitions/schemas/json-schema.ts";

const OPEN = "<final_answer>";
const CLOSE = "</final_answer>";

/** The bare pair within a line, as the instructions write it. */
const MENTION = new RegExp(String.raw`(?<=[^\n])${OPEN}${CLOSE}`, "g");

/** The last block. One that is empty or never closed counts only if it starts a line, since prose may mention the tags. */
export function findFinalBlock(reply: string): string | undefined {
  const text = reply.replace(MENTION, " ");
  const close = text.lastIndexOf(CLOSE);
  const open = text.lastIndexOf(OPEN);
  if (open > close && (open === 0 || text[open - 1] === "\n")) return text.slice(open + OPEN.length).trim();
  const start = close === -1 ? -1 : text.lastIndexOf(OPEN, close);
  return start === -1 ? undefined : text.slice(start + OPEN.length, close).trim();
}

export function extractAnswer(text: string): string {
  return findFinalBlock(text) ?? text;
}

export function formatOutput(output: unknown): string {
  return typeof output === "string" ? output : output == null ? "" : JSON.stringify(output);
}

type Parsed = { value: unknown } | { fault: string };

/** More JSON values than this in one text are not an answer with some words around it. */
const MAX_CANDIDATES = 16;
const NOT_JSON = "it is not JSON";
/** Prose has these for footnotes, check boxes and blanks. */
const NO_VALUE = /^[[{]\s*\d*\s*[\]}]$/;

function parseExactly(json: string): Parsed {
  const excess = findExcessInJson(json);
  if (excess) return { fault: `it ${excess}` };
  try {
    const value: unknown = JSON.parse(json);
    const inexact = findInexactNumber(json);
    if (inexact === undefined) return { value };
    const remedy = "put an id in quotes and round any other";
    return { fault: `${truncate(inexact, 40)} is too long to be kept exactly as a number, so ${remedy}` };
  } catch {
    return { fault: NOT_JSON };
  }
}

/** The outermost brackets, so that a part of some broken JSON never passes for the whole. */
function findBracketed(text: string): string[] {
  const found: string[] = [];
  const opening = /[[{]/g;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const end = findJsonEnd(text, match.index);
    if (end === undefined || found.length > MAX_CANDIDATES) return [];
    found.push(text.slice(match.index, end));
    opening.lastIndex = end;
  }
  return found.filter((span) => !NO_VALUE.test(span));
}

/** The JSON in the text, in order. Where there are words too, only a code fence or the last line can hold a bare value. */
function findCandidates(text: string, schema: JsonSchema): Parsed[] {
  const isJson = (parsed: Parsed): boolean => !("fault" in parsed && parsed.fault === NOT_JSON);
  const whole = parseExactly(text);
  if (isJson(whole)) return [whole];
  const open = text.indexOf("```");
  const close = text.lastIndexOf("```");
  const lastLine = text.trimEnd().lastIndexOf("\n") + 1;
  const [start, end] = open < close ? [open + 3, close] : [lastLine, text.length];
  const apart = parseExactly(text.slice(start, end).replace(/^json/i, ""));
  const parseAll = (part: string): Parsed[] => findBracketed(part).map(parseExactly);
  const found = isJson(apart)
    ? [...parseAll(text.slice(0, start)), apart, ...parseAll(text.slice(end))]
    : parseAll(text);
  // An object with none of the schema's names is something else, such as an error that the model quotes.
  const names = Object.keys(getProperties(schema));
  const isOther = (value: unknown): boolean =>
    names.length > 0 && !(isRecord(value) && names.some((name) => name in value));
  return found.filter(
    (parsed) => isJson(parsed) && (parsed === apart || !("value" in parsed && isOther(parsed.value))),
  );
}

/** The last JSON in the text must meet the schema, and so must no other that differs from it. */
export async function parseOutput(text: string, schema: JsonSchema): Promise<Parsed> {
  const findFault = await compileSchema(schema);
  const judged = findCandidates(text, schema).map((parsed) => {
    const fault = "value" in parsed ? findFault(parsed.value) : undefined;
    return fault ? { fault } : parsed;
  });
  const last = judged.at(-1) ?? { fault: NOT_JSON };
  const isAmbiguous = "value" in last && judged.some((other) => "value" in other && !isDeepStrictEqual(other, last));
  return isAmbiguous ? { fault: "it holds more than one answer" } : last;
}
