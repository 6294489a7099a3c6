import { sha256 } from "../definitions/pin.ts";
import type { TaskState } from "../journal/state.ts";
import type { LiveRun } from "../policy/task.ts";

/** A thread is the tasks that share one history. The entry member's runs through the whole context. */
export const ENTRY_THREAD = "entry";

/** Models know a thread as a `context_id`. */
export function newThread({ state }: LiveRun, alias: string, seed: string): string {
  // A fork must come to the same names as the tasks that it has copied.
  const { run_id, fork } = state.start;
  return `${alias}-${sha256(`${fork?.family ?? run_id} ${seed}`).slice(0, 12)}`;
}

/** Oldest first. */
function tasksOfThread({ earlier, state }: LiveRun, thread: string): TaskState[] {
  return [...earlier, state].flatMap(({ threads }) => threads.get(thread) ?? []);
}

export function earlierInThread(run: LiveRun, task: TaskState): TaskState[] {
  const thread = tasksOfThread(run, task.thread);
  return thread.slice(0, thread.indexOf(task));
}

/** What this caller's thread has asked of one member, oldest first. No other task can be continued or read. */
export function tasksOrdered(run: LiveRun, caller: TaskState, alias: string, thread?: string): TaskState[] {
  return tasksOfThread(run, caller.thread)
    .flatMap(({ children }) => children)
    .filter((task) => task.origin.member === alias && task.thread === (thread ?? task.thread));
}
