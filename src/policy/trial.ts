import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../base/input-limits.ts";
import type { Ask, Decision } from "../journal/events.ts";
import type { RunState } from "../journal/state.ts";
import type { Limit } from "./limits.ts";

/** The code of a stop at an evaluation's budget, and the key under which a run records that it was changed. */
export const EVAL_BUDGET = "eval_budget_usd";

/** A test's run reaches nothing outside its process. */
export const isOffline = ({ start }: RunState): boolean => start.trial?.reach === "nothing";

/** False in a test, and in an evaluation whose writes are stubbed. */
export const makesRealWrites = ({ start }: RunState): boolean => (start.trial?.reach ?? "everything") === "everything";

/** The total that this run shares with the others of its evaluation, if it belongs to one. A fork of it does not. */
export function evaluationPool({ start: { trial, fork }, limits }: RunState): { pool: string; cap: Limit } | undefined {
  if (trial?.budget_usd === undefined || fork) return undefined;
  const value = limits[EVAL_BUDGET] ?? trial.budget_usd;
  return { pool: `usd/${trial.of}`, cap: { code: EVAL_BUDGET, setting: EVAL_BUDGET, value } };
}

/**
 * What is decided at once in an evaluation, so that nothing waits in people's inbox. It approves only what is then held
 * back: `isOutsideWrite` says whether the call is of that kind. It never vouches for a real write, or repeats one.
 */
export function decideInEvaluation(state: RunState, ask: Ask, isOutsideWrite = false): Decision | undefined {
  if (!evaluationPool(state)) return undefined;
  const by = "the evaluation";
  if (ask.kind === "outcome_unknown") return makesRealWrites(state) ? undefined : { verdict: "retry", by };
  const text = state.start.trial?.answer;
  if (ask.kind === "question" && text !== undefined) return { verdict: "answered", text, by };
  const isHeldBack = !makesRealWrites(state) && (isOutsideWrite || ask.step !== undefined);
  if (ask.kind === "approval" && isHeldBack) return { verdict: "approved", by };
  return { verdict: "denied", text: "Nobody is there to ask.", by };
}

/** Whether `value` has all that `wanted` has. It may have more keys, at any depth, but a list is matched item by item. */
export function matchesPartially(value: unknown, wanted: unknown): boolean {
  if (isRecord(wanted))
    return isRecord(value) && Object.entries(wanted).every(([key, inner]) => matchesPartially(value[key], inner));
  if (!Array.isArray(wanted)) return isDeepStrictEqual(value, wanted);
  if (!Array.isArray(value) || value.length !== wanted.length) return false;
  return wanted.every((inner, at) => matchesPartially(value[at], inner));
}
