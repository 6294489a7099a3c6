import { isName, NAME_RULE } from "../base/names.ts";
import { findCycle } from "../definitions/compile/dag.ts";

export interface PlanStep {
  id: string;
  member: string;
  goal: string;
  depends_on?: string[];
  files?: string[];
}

/** All that is wrong with a plan, in words that its planner can act on. `finished` are the ids that it may build on. */
export function findPlanErrors(steps: PlanStep[], finished: string[]): string[] {
  const ids = steps.map(({ id }) => id);
  const known = [...new Set([...ids, ...finished])];
  const unknown = `which is neither in this plan nor finished. Known: ${known.join(", ")}.`;
  const faults = steps.flatMap(({ id, goal, depends_on = [] }, index) => [
    ...(isName(id) ? [] : [`"${id}" is not a valid id. ${NAME_RULE}`]),
    ...(ids.indexOf(id) < index ? [`The id "${id}" is used twice.`] : []),
    ...(goal.trim() ? [] : [`"${id}" has no goal.`]),
    ...depends_on.flatMap((other) => (known.includes(other) ? [] : `"${id}" depends on "${other}", ${unknown}`)),
  ]);
  const cycle = new Set(ids).size === ids.length ? findCycle(steps) : undefined;
  return cycle ? [...faults, `The steps form a cycle: ${cycle.join(" > ")}.`] : faults;
}
