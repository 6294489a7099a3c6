import type { Reopening } from "../journal/events.ts";
import { type CallState, type Entry, listCalls, type RunState, type TaskState } from "../journal/state.ts";
import { isRunWide } from "../policy/limits.ts";
import type { Collector } from "./collecting.ts";
import { groupByCollector } from "./collecting.ts";
import { fellShort } from "./results.ts";

export type Cause = "resume" | "retry";

const RESULTS_CHANGED =
  "Work that had not succeeded has been run again, and its results above are up to date. " +
  "All your other calls stand: do not repeat them. Go on from there.";

/** What told the task of each child's result. Nothing has for a spawned child that is not collected. */
function mapReporters(task: TaskState): Map<TaskState, Collector> {
  const reporters = new Map<TaskState, Collector>(task.children.map((child) => [child, child.call]));
  for (const [collector, children] of groupByCollector(task))
    for (const child of children) reporters.set(child, collector);
  return reporters;
}

/**
 * A retry takes up whatever fell short. A resume takes up only what a limit cut off.
 * Gives each child with the call that must report it again.
 */
function findCalleesToRedo(task: TaskState, keep: number, cause: Cause): [TaskState, CallState | undefined][] {
  const findTurn = (item: Collector): number =>
    task.history.findIndex(
      (entry) => entry === item || (entry.role === "assistant" && entry.calls.some((c) => c === item)),
    );
  return [...mapReporters(task)].flatMap(([child, reporter]) => {
    const { status, reason } = child.outcome ?? {};
    const call = reporter && "part" in reporter ? reporter : undefined;
    // A notice that stays in the history cannot be brought up to date.
    if (!fellShort(child.outcome) || child.isBuiltOn || (reporter && !call && findTurn(reporter) < keep)) return [];
    const endedItsCaller = !call?.result || call.result.ends !== undefined || call.result.limit !== undefined;
    // When the caller has since asked the same member again, that later task stands in for this one.
    const isSuperseded = task.children.some(
      (later) => later.origin.member === child.origin.member && findTurn(later.call) > findTurn(reporter),
    );
    const wasCutOff =
      status === "canceled"
        ? !child.isCanceled
        : status === "stopped" &&
          (endedItsCaller || isRunWide(reason) || reason?.setting === task.outcome?.reason?.setting);
    return (endedItsCaller || !isSuperseded) && (cause === "retry" || wasCutOff) ? [[child, call]] : [];
  });
}

/** A reply that called nothing, or only forwarded an answer, had no effect outside. Nor had Dept's own notices. */
function isDisposable(entry: Entry): boolean {
  if (entry.role === "user") return entry.kind !== "note";
  return entry.calls.every(({ part }) => part.tool === "forward_answer");
}

/** The task, and those below it, to take up again. Each goes on from its own history, so no call is made twice. */
export function reopenTask(task: TaskState, cause: Cause): Reopening[] {
  const { history } = task;
  const keep = Math.min(history.length, Math.max(1, history.findLastIndex((entry) => !isDisposable(entry)) + 1));
  const callees = findCalleesToRedo(task, keep, cause);
  const newest = history[keep - 1];
  const newestCalls = newest?.role === "assistant" ? newest.calls : [];
  const redo = listCalls(task).filter((call) => {
    const { result, tasks } = call;
    if (callees.some(([, reporter]) => reporter === call)) return true;
    if (result?.ends !== undefined && tasks.length === 0) return true;
    return result?.limit !== undefined && newestCalls.includes(call);
  });
  const notice = redo.some((call) => !newestCalls.includes(call)) ? RESULTS_CHANGED : undefined;
  const own = { task: task.origin.task, keep, redo: redo.map(({ key }) => key), notice };
  return [own, ...callees.flatMap(([callee]) => reopenTask(callee, cause))];
}

/** For a run that has ended. Work that was built on a task's failure may have had effects, so that task stays as it is. */
export function planReopening(state: RunState, cause: Cause): Reopening[] {
  return [...state.tasks.values()]
    .filter(({ parent, outcome, isBuiltOn }) => !parent && fellShort(outcome) && !isBuiltOn)
    .filter(({ outcome, isCanceled }) => cause === "retry" || !(isCanceled || outcome?.status === "failed"))
    .flatMap((task) => reopenTask(task, cause));
}
