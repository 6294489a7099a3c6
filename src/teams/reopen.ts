import type { Team } from "../definitions/team.ts";
import type { Reopening } from "../journal/events.ts";
import { callsOf, type Entry, type RunState, type TaskState } from "../journal/state.ts";
import { isRunWide } from "../policy/limits.ts";
import { childrenOf, fellShort } from "./results.ts";

export type Cause = "resume" | "retry";

const RESULTS_CHANGED =
  "Work that had not succeeded has been run again, and its results above are up to date. " +
  "All your other calls stand: do not repeat them. Go on from there.";

/** A retry takes up whatever fell short. A resume takes up only what a limit cut off. */
function calleesToRedo(state: RunState, task: TaskState, cause: Cause): TaskState[] {
  const children = childrenOf(state, task);
  const turnOf = ({ origin }: TaskState): string => origin.task.slice(0, origin.task.lastIndexOf("."));
  return children.filter((child, index) => {
    const { status, reason } = child.outcome ?? {};
    const { result } = state.calls.get(child.origin.task) ?? {};
    const endedItsCaller = result === undefined || result.ends !== undefined || result.limit !== undefined;
    // When the caller has since asked the same member again, that later task stands in for this one.
    const isSuperseded = children
      .slice(index + 1)
      .some((later) => later.origin.member === child.origin.member && turnOf(later) !== turnOf(child));
    if (!fellShort(child.outcome) || (isSuperseded && !endedItsCaller)) return false;
    if (cause === "retry" || status === "canceled") return true;
    return (
      status === "stopped" && (endedItsCaller || isRunWide(reason) || reason?.setting === task.outcome?.reason?.setting)
    );
  });
}

/** A reply that called nothing, or only forwarded an answer, had no effect outside. Nor had a notice. */
function isDisposable(entry: Entry): boolean {
  return entry.role === "user" || entry.calls.every(({ part }) => part.tool === "forward_answer");
}

function reopenTask(state: RunState, task: TaskState, cause: Cause): Reopening[] {
  const callees = calleesToRedo(state, task, cause);
  const keep = Math.min(
    task.history.length,
    Math.max(1, task.history.findLastIndex((entry) => !isDisposable(entry)) + 1),
  );
  const newest = task.history[keep - 1];
  const newestCalls = newest?.role === "assistant" ? newest.calls : [];
  const redo = callsOf(task).filter((call) => {
    const { key, result } = call;
    if (state.tasks.has(key)) return callees.some(({ origin }) => origin.task === key);
    return result?.ends !== undefined || (result?.refused === "limit" && newestCalls.includes(call));
  });
  const notice = redo.some((call) => !newestCalls.includes(call)) ? RESULTS_CHANGED : undefined;
  const own = { task: task.origin.task, keep, redo: redo.map(({ key }) => key), notice };
  return [own, ...callees.flatMap((callee) => reopenTask(state, callee, cause))];
}

/** The tasks to take up again in a run that has ended. Each goes on from its own history, so no call is made twice. */
export function planReopening(state: RunState, team: Team, cause: Cause): Reopening[] {
  const steps = team.driver.kind === "graph" ? team.driver.steps : [];
  // Work that was built on a step's failure may have had effects, so that step stays as it ended.
  const wasBuiltOn = (id: string): boolean =>
    steps.some((step) => step.depends_on.includes(id) && state.tasks.get(step.id)?.history.length);
  return [...state.tasks.values()]
    .filter(({ parent, origin, outcome }) => !parent && fellShort(outcome) && !wasBuiltOn(origin.task))
    .flatMap((task) => reopenTask(state, task, cause));
}
