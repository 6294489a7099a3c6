import { sha256 } from "../definitions/pin.ts";
import type { TaskState } from "../journal/state.ts";
import type { LiveRun } from "../policy/task.ts";

/** A thread is the tasks that share one history. The entry member's runs through the whole context. */
export const ENTRY_THREAD = "entry";

/** Models know a thread as a `context_id`. */
export function newThread({ state }: LiveRun, alias: string, task: string): string {
  return `${alias}-${sha256(`${state.start.run_id} ${task}`).slice(0, 8)}`;
}

/** Oldest first. */
function tasksOfContext({ earlier, state }: LiveRun): TaskState[] {
  return [...earlier, state].flatMap(({ tasks }) => [...tasks.values()]);
}

export function earlierInThread(run: LiveRun, task: TaskState): TaskState[] {
  const thread = tasksOfContext(run).filter((other) => other.thread === task.thread);
  return thread.slice(0, thread.indexOf(task));
}

/** What this caller's thread has asked of one member, oldest first. No other task can be continued or read. */
export function calleesOf(run: LiveRun, caller: TaskState, alias: string, thread?: string): TaskState[] {
  return tasksOfContext(run).filter(
    (task) =>
      task.parent?.thread === caller.thread && task.origin.member === alias && task.thread === (thread ?? task.thread),
  );
}
