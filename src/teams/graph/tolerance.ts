import type { Step } from "../../definitions/schemas/orchestration.ts";
import type { Reason } from "../../journal/events.ts";
import { Halt, TASK_CANCELED } from "../../policy/halt.ts";
import { isRunWide } from "../../policy/limits.ts";
import type { Frame } from "./frame.ts";
import type { Result } from "./settled.ts";

/** A Halt that is thrown in a step is that step's result. */
export async function orHalt<T>(work: () => Promise<T>): Promise<T | Result> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Halt)) throw error;
    return { status: error.status, reason: error.reason, output: null, short: [] };
  }
}

/**
 * Throws when a step that did not complete ends the steps around it. Otherwise says whether it blocks those that depend
 * on it, as it does when a person canceled it alone, and by default in a plan, whose planner can try another way.
 */
export function haltUnlessTolerated({ run, plan }: Frame, step: Step, result: Result, subject: string): boolean {
  const { status, reason } = result;
  if (status === "completed" || status === "skipped") return result.blocks === true;
  const policy = step.on_failure ?? run.team.members.get(step.member ?? "")?.terms.on_failure;
  if (reason?.code === TASK_CANCELED) return policy !== "continue";
  if (status !== "canceled" && !isRunWide(reason)) {
    if (policy === "continue") return false;
    if (policy === undefined && plan) return true;
  }
  const verb = status === "failed" ? "failed" : `was ${status}`;
  throw new Halt(status, { ...(reason as Reason), message: `${subject} ${verb}. ${reason?.message}` });
}
