import { parseKeepingNumbers, stringifyKeepingNumbers } from "../base/exact-numbers.ts";
import { isRecord } from "../base/input-limits.ts";
import { findExcessInJson } from "../base/json-count.ts";
import { findJsonEnd, parseJsonOr } from "../base/json-text.ts";
import { toAlternation } from "../base/text.ts";
import type { CallPart } from "../journal/events.ts";

// The markup in which models write tool calls. It reaches Dept as text when a server does not parse it.

/** Hermes and Qwen, Mistral, Llama, Claude, MiniMax and Nemotron. */
export const CALL_OPENERS = [
  "<tool_call>",
  "<tool_calls>",
  "[TOOL_CALLS]",
  "<function=",
  "<|python_tag|>",
  "<function_calls>",
  "<minimax:tool_call>",
  "<TOOLCALL>",
];

export const CALL_OPENER = new RegExp(toAlternation(CALL_OPENERS), "g");

const WRAPPERS =
  /(?:\s*(?:<\/?(?:tool_calls?|function_calls|minimax:tool_call|TOOLCALL)>|<\/(?:function|invoke)>|\[TOOL_CALLS\]|<\|(?:python_tag|eom_id)\|>|;(?=\s*\{))){0,8}\s*/y;
const NAME_IN_TAG = /<function=([\w.-]+)>?\s*|<invoke name="([\w.-]+)">\s*/y;
const BARE_NAME = /([\w.-]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?\s*(?=\{|<arg_key>|<\/tool_call>)/y;
const PARAMETER =
  /(?:<parameter(?:=| name=")([\w.-]+)"?>\n?(.*?)\n?<\/parameter>|<arg_key>([\w.-]+)<\/arg_key>\s*<arg_value>(.*?)<\/arg_value>)\s*/sy;
const END_OF_PARAMETERS = /<\/(?:function|invoke|tool_call)>/y;
const ENVELOPE_KEYS = ["name", "arguments", "parameters", "args", "id", "type"];
/** A list of calls is two levels above their arguments. */
const ENVELOPE_DEPTH = 2;

export interface ReadCalls {
  calls: CallPart[];
  /** Where the markup ends. */
  end: number;
}

/** What is left of the characters that may be scanned. Reading takes from it. */
interface Budget {
  characters: number;
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

function readJson(text: string, at: number, budget: Budget): { value: unknown; end: number } | undefined {
  if (text[at] !== "{" && text[at] !== "[") return undefined;
  const end = findJsonEnd(text, at);
  const json = text.slice(at, end);
  budget.characters -= json.length;
  if (end === undefined || findExcessInJson(json, ENVELOPE_DEPTH)) return undefined;
  return parseJsonOr(json, undefined) === undefined ? undefined : { value: parseKeepingNumbers(json), end };
}

function makeCall(tool: string, args: unknown): CallPart {
  return { type: "call", id: "", tool, input: typeof args === "string" ? args : stringifyKeepingNumbers(args) };
}

/** An object with any other key is data, or a tool's definition, and not a call. */
function readJsonCall(given: unknown, needsArguments: boolean): CallPart | undefined {
  const value = isRecord(given) && isRecord(given.function) ? given.function : given;
  if (!isRecord(value) || typeof value.name !== "string") return undefined;
  const args = value.arguments ?? value.parameters ?? value.args ?? (needsArguments ? undefined : {});
  const isCall = args !== undefined && Object.keys(value).every((key) => ENVELOPE_KEYS.includes(key));
  return isCall ? makeCall(value.name, args) : undefined;
}

function readNamedCall(text: string, start: number, isWrapped: boolean, budget: Budget): ReadCalls | undefined {
  const named = matchAt(NAME_IN_TAG, text, start) ?? (isWrapped ? matchAt(BARE_NAME, text, start) : null);
  if (!named) return undefined;
  const tool = (named[1] ?? named[2]) as string;
  let at = start + named[0].length;
  const json = readJson(text, at, budget);
  if (json) return { calls: [makeCall(tool, json.value)], end: json.end };
  // These values are all text. They get their types from the tool's schema, like any other.
  const values: [string, string][] = [];
  for (let found = matchAt(PARAMETER, text, at); found; found = matchAt(PARAMETER, text, at)) {
    values.push([found[1] ?? found[3], found[2] ?? found[4]] as [string, string]);
    at += found[0].length;
  }
  if (matchAt(END_OF_PARAMETERS, text, at)) return { calls: [makeCall(tool, Object.fromEntries(values))], end: at };
  // A value that is never closed has been looked for to the end of the text.
  budget.characters -= text.length - start;
  return undefined;
}

function readOne(text: string, at: number, isWrapped: boolean, budget: Budget): ReadCalls | undefined {
  const json = readJson(text, at, budget);
  if (!json) return readNamedCall(text, at, isWrapped, budget);
  const calls = [json.value].flat().map((value) => readJsonCall(value, !isWrapped));
  return calls.length > 0 && calls.every((call) => call !== undefined) ? { calls, end: json.end } : undefined;
}

/** The calls that follow each other from `start` on. Undefined when there is none, or one is broken. */
export function readCalls(text: string, start: number, budget: Budget = { characters: 0 }): ReadCalls | undefined {
  const calls: CallPart[] = [];
  for (let at = start; ; ) {
    const gap = matchAt(WRAPPERS, text, at)?.[0] ?? "";
    const isOpened = CALL_OPENERS.some((opener) => gap.trimEnd().endsWith(opener));
    at += gap.length;
    const next = readOne(text, at, isOpened, budget);
    if (!next) {
      if (calls.length > 0 && !isOpened && !text.startsWith("<function=", at)) return { calls, end: at };
      budget.characters -= at - start;
      return undefined;
    }
    for (const call of next.calls) calls.push(call);
    at = next.end;
  }
}
