import { parseIfJson } from "../../base/exact-numbers.ts";
import { findExcess, isRecord } from "../../base/input-limits.ts";
import { truncate } from "../../base/text.ts";
import type { RunStarted } from "../../journal/events.ts";
import type { RunPreview } from "../../journal/store.ts";

const REQUEST_LENGTH = 200;
const VAR_LENGTH = 80;
const MAX_VARS = 8;
const MAX_FIELDS = 500;
/** What comes before the newest message of a chat that brings its history. */
const CHAT_HISTORY =
  /^<(?:note_from_the_caller|conversation_so_far)>\n.*\n<\/(?:note_from_the_caller|conversation_so_far)>\n\n/s;
/** What a trigger adds to its prompt, which is the same in each of its runs. */
const TRIGGER_INPUT = "\n\n<input>\n";
const TRIGGER_INPUT_END = "\n</input>";
const PROMPT_LENGTH = 50;

/** Of a run whose events are gone. */
export const NO_PREVIEW: RunPreview = { request: "", vars: {} };

/** One line, which ends at a space if one is near. */
function shorten(text: string, length: number): string {
  const line = truncate(text.trim(), 10 * length).replace(/\s+/g, " ");
  if (line.length <= length) return line;
  return `${truncate(line, length - 1).replace(/ \S{0,20}$/, "")}…`;
}

function collectFields(value: unknown, key: string, fields: [string, string][]): void {
  if (fields.length >= MAX_FIELDS || value === null || value === "") return;
  if (Array.isArray(value)) for (const item of value) collectFields(item, key, fields);
  else if (isRecord(value))
    // Each item of a list repeats the name.
    for (const [name, inner] of Object.entries(value)) collectFields(inner, truncate(name, REQUEST_LENGTH), fields);
  else fields.push([key, shorten(String(value), REQUEST_LENGTH)]);
}

/** Of a payload that does not fit, what people wrote says more than the ids and addresses before it. */
function describeFields(value: unknown): string {
  const fields: [string, string][] = [];
  collectFields(value, "", fields);
  const join = (some: typeof fields): string => some.map(([key, text]) => (key ? `${key}: ${text}` : text)).join(", ");
  const whole = join(fields);
  if (whole.length <= REQUEST_LENGTH) return whole || JSON.stringify(value);
  const isProse = ([, text]: [string, string]): boolean => /\p{L} \S+ \p{L}/u.test(text);
  return join([...fields.filter(isProse), ...fields.filter((field) => !isProse(field))]);
}

function describeText(text: string): string {
  const at = text.endsWith(TRIGGER_INPUT_END) ? text.indexOf(TRIGGER_INPUT) : -1;
  if (at === -1) return text.replace(CHAT_HISTORY, "");
  const given = text.slice(at + TRIGGER_INPUT.length, -TRIGGER_INPUT_END.length);
  const parsed = parseIfJson(given);
  // Anyone can write a request in this form, and nest it without end.
  const input = findExcess(parsed) ? given : parsed;
  return `${shorten(text.slice(0, at), PROMPT_LENGTH)} ${describeFields(input)}`;
}

export function excerptRequest(input: unknown): string {
  return shorten(typeof input === "string" ? describeText(input) : describeFields(input), REQUEST_LENGTH);
}

export function previewRun({ input, vars, sent_vars, started_by, trial }: RunStarted): RunPreview {
  const shown = Object.entries(vars).slice(0, MAX_VARS);
  return {
    request: excerptRequest(input),
    vars: Object.fromEntries(shown.map(([name, value]) => [shorten(name, VAR_LENGTH), shorten(value, VAR_LENGTH)])),
    ...(sent_vars && { sent_vars: sent_vars.filter((name) => shown.some(([one]) => one === name)) }),
    ...(started_by && { started_by }),
    ...(trial && { trial: trial.of }),
  };
}
