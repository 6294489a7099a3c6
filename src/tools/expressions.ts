import { getMessage } from "../base/errors.ts";
import { parseIfJson } from "../base/exact-numbers.ts";
import { findExcessInJson } from "../base/json-count.ts";
import { findAbsentChain, follow, parseExpression } from "../definitions/expressions/steps.ts";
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
  return parseIfJson(text);
}

/** Evaluates the CEL under a tool's `key`. A failure never passes for null, and a misspelt field throws Absent. */
export async function evaluate(intent: CallIntent, key: string, source: string, given: object = {}): Promise<unknown> {
  const { state } = intent.task.run;
  const call = { key: getIdempotencyKey(intent) };
  const variables = { args: intent.args, vars: state.start.vars, now: getRunTime(state), call, ...given };
  const { evaluateStrictly, reads, origin } = await parseExpression(source);
  if (origin && follow(variables, origin).value === null) return null;
  try {
    return evaluateStrictly(variables);
  } catch (error) {
    const absent = findAbsentChain(variables, reads, error);
    if (absent) throw new Absent(`${key} reads ${absent.join(".")}, which is not there`);
    throw new Unreadable(`${key} failed: ${getMessage(error)}`);
  }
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
