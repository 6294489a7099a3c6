import { listGrantHolders } from "../../journal/state.ts";
import { FREE, findHighestRates } from "../../models/prices.ts";
import type { ResolvedModel } from "../../models/registry.ts";
import { listBudgets } from "../../policy/budget.ts";
import type { Task } from "../../policy/task.ts";
import type { Assignment } from "../assignment.ts";

/** Beyond the last tier of any price. */
const LONG_REQUEST_TOKENS = 1_000_000;

/**
 * How large the parts of a request may be, in bytes, whatever the model's window. A request is reserved at a token a
 * byte, and is sent again in every turn, so one that the window would take can still be more than a run may spend.
 */
export interface Allowance {
  /** The results of the newest reply, together. */
  results: number;
  /** The whole history, before it is summarised. */
  history: number;
  /** The earlier turns of a conversation, before they are summarised. */
  past: number;
}

export async function findLeastQuota({ run, state }: Task): Promise<number> {
  const quotas = await Promise.all(listGrantHolders(run.state, state).map(run.findQuota));
  return Math.min(...quotas.map(({ value }) => value));
}

/** It goes by the limits and not by what is left of them, so it is the same for every request of a task. */
export function calculateAllowance(task: Assignment, { price }: ResolvedModel): Allowance {
  const { limits } = task.run;
  const { inputRate } = findHighestRates(price ?? FREE, LONG_REQUEST_TOKENS);
  const inTokens = (usd = Number.POSITIVE_INFINITY): number =>
    inputRate > 0 ? usd / inputRate : Number.POSITIVE_INFINITY;
  const affordable = Math.min(
    ...listBudgets(task).map(({ limit, unit }) => (unit === "usd" ? inTokens(limit.value) : limit.value)),
    inTokens(limits.daily?.value),
    inTokens(task.quotaUsd),
  );
  return {
    results: Math.max(64_000, affordable / 5),
    history: Math.max(256_000, limits.ofRun("max_tokens").value / 5),
    past: Math.max(2000, affordable / 3),
  };
}
