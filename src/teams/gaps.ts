import { listRoots } from "../journal/conversation.ts";
import type { Gap, Outcome } from "../journal/events.ts";
import { listCalls, type RunState, type TaskState } from "../journal/state.ts";
import { findResultGaps } from "../tools/results/unread.ts";
import { findFailedWrites } from "./failed-writes.ts";
import { findRefusedKeys } from "./refused-keys.ts";

/** Reads the record of one task that has answered. Its message reaches other members, so it holds no arguments. */
type GapFinder = (task: TaskState) => Pick<Gap, "code" | "message">[];

const findLostHistory: GapFinder = ({ hasForgotten, origin }) => {
  const message = `${origin.member} was not sent all of the history, because its model gave no summary of it.`;
  return hasForgotten ? [{ code: "history_lost", message }] : [];
};

/**
 * Each way in which a task's own work can leave a gap. One of these degrades every task above it, and the run.
 * The first gap is given as the run's cause, so a refused key comes before the write that it made fail.
 */
const FINDERS: GapFinder[] = [findRefusedKeys, findFailedWrites, findResultGaps, findLostHistory];

const INCOMPLETE = "incomplete";

export function isIncomplete({ code }: Gap): boolean {
  return code === INCOMPLETE;
}

function locate({ origin }: TaskState): Pick<Gap, "task" | "member"> {
  return { task: origin.task, member: origin.member };
}

function findOwnGaps(task: TaskState): Gap[] {
  const hasAnswered = (task.outcome?.status ?? "completed") === "completed";
  const own = hasAnswered ? FINDERS.flatMap((find) => find(task)) : [];
  return [...own.map((gap) => ({ ...gap, ...locate(task) })), ...task.children.flatMap(findOwnGaps)];
}

/** A task that fell short does not count once its own thread has gone on to complete. */
function findIncompleteTasks(tasks: TaskState[]): Gap[] {
  return [...new Map(tasks.map((task) => [task.thread, task])).values()].flatMap((task) => {
    const { status = "canceled", reason, gaps = [] } = task.outcome ?? {};
    if (status === "completed") return gaps.filter(isIncomplete);
    const message = `${task.origin.member} ${status}: ${reason?.message ?? "It had not ended."}`;
    return { code: INCOMPLETE, message, ...locate(task) };
  });
}

/** A step can fall short with no task to show for it: its expression failed, or its rounds ran out. */
function findIncompleteSteps({ steps, tasks }: RunState, prefix: string): Gap[] {
  return [...steps.values()].flatMap(({ step, status, reason }) =>
    reason && status !== "skipped" && step.startsWith(prefix) && !tasks.has(step)
      ? { code: INCOMPLETE, message: `The step ${step} ${status}: ${reason.message}`, task: step, member: null }
      : [],
  );
}

function findRefusals(task: TaskState): Gap[] {
  const limit = listCalls(task).find(({ result }) => result?.refused === "limit")?.result?.limit;
  return limit ? [{ code: INCOMPLETE, message: limit.message, ...locate(task) }] : [];
}

/**
 * A fork cannot bring back the old state of a workspace, and a person may abandon one. That is a gap once its member
 * has worked without it.
 */
function findLostWorkspaces({ start, tasks, lacksFiles }: RunState): Gap[] {
  const inFork = start.fork?.lacks_files ?? [];
  return [...new Set([...inFork, ...lacksFiles])].flatMap((member) => {
    const task = [...tasks.values()].find(({ origin, reusedFrom }) => origin.member === member && !reusedFrom);
    const message = inFork.includes(member)
      ? `${member} worked in this fork without the files that its workspace had at that point.`
      : `The newest files of ${member} were on another machine, and the run went on without them.`;
    return task ? { code: "workspace_lost", message, ...locate(task) } : [];
  });
}

/** Marks the completed outcome of a task, or with no task that of the run, as degraded if it has gaps, and lists them. */
export function addGaps(outcome: Outcome, state: RunState, task?: TaskState): Outcome {
  if (outcome.status !== "completed") return outcome;
  const below = task?.children ?? listRoots(state);
  const prefix = task ? `${task.origin.task}:` : "";
  const all = [
    ...(outcome.degraded ? [...findIncompleteTasks(below), ...findIncompleteSteps(state, prefix)] : []),
    ...(outcome.degraded && task ? findRefusals(task) : []),
    ...(task ? findOwnGaps(task) : [...below.flatMap(findOwnGaps), ...findLostWorkspaces(state)]),
  ];
  const gaps = [...new Map(all.map((gap) => [`${gap.task} ${gap.message}`, gap])).values()];
  if (outcome.degraded && gaps.length === 0) {
    const message = `Some of the work of ${task?.origin.member ?? state.start.name} did not complete.`;
    gaps.push({ code: INCOMPLETE, message, ...(task ? locate(task) : { task: null, member: null }) });
  }
  return gaps.length > 0 ? { ...outcome, degraded: true, gaps } : outcome;
}
