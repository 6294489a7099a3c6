import { getMessage } from "../base/errors.ts";
import { parseExactly } from "../base/exact-numbers.ts";
import { isRecord } from "../base/input-limits.ts";
import { findExcessInJson } from "../base/json-count.ts";
import { parseExpression } from "../definitions/expressions/steps.ts";
import { getRunTime } from "../journal/state.ts";
import type { CallIntent } from "../policy/gates/intent.ts";
import { getIdempotencyKey } from "./perform.ts";

/** An answer is not what a tool's definition expects. The message says where. */
export class Unreadable extends Error {}

/** An expression names a field that the answer does not have. */
export class Absent extends Unreadable {}

/** JSON, with exact numbers, or else the text itself. */
export function parseAnswer(text: string): unknown {
  const excess = /^\s*[[{]/.test(text) && findExcessInJson(text);
  if (excess) throw new Unreadable(`the response ${excess}`);
  try {
    return parseExactly(text);
  } catch {
    return text;
  }
}

/** A field below a null counts as there, since services write null for an empty object. */
function isThere(value: unknown, [field, ...rest]: string[]): boolean {
  if (field === undefined || value === null) return true;
  return isRecord(value) && Object.hasOwn(value, field) && isThere(value[field], rest);
}

/** Evaluates the CEL under a tool's `key`. A misspelt field throws Absent, and never passes for null. */
export async function evaluate(intent: CallIntent, key: string, source: string, given: object = {}): Promise<unknown> {
  const { state } = intent.task.run;
  const call = { key: getIdempotencyKey(intent) };
  const variables = { args: intent.args, vars: state.start.vars, now: getRunTime(state), call, ...given };
  const { evaluate: run, reads } = await parseExpression(source);
  let value: unknown;
  try {
    value = run(variables);
  } catch (error) {
    throw new Unreadable(`${key} failed: ${getMessage(error)}`);
  }
  // An author who writes null means it.
  const absent = value === null && !/\bnull\b/.test(source) && reads.find((chain) => !isThere(variables, chain));
  if (absent) throw new Absent(`${key} reads ${absent.join(".")}, which is not there`);
  return value;
}

export async function evaluateCondition(
  intent: CallIntent,
  key: string,
  source: string,
  given: object,
): Promise<boolean> {
  const value = await evaluate(intent, key, source, given);
  if (typeof value !== "boolean") throw new Unreadable(`${key} gave neither true nor false`);
  return value;
}
