import { sha256 } from "../base/hash.ts";
import type { TaskState } from "../journal/state.ts";
import type { LiveRun } from "../policy/task.ts";

/** Models know a thread as a `context_id`. */
export function newThread({ state }: LiveRun, alias: string, seed: string): string {
  // A fork must come to the same names as the tasks that it has copied.
  const { run_id, fork } = state.start;
  return `${alias}-${sha256(`${fork?.family ?? run_id} ${seed}`).slice(0, 12)}`;
}

/** The run that holds a thread's newest task, if that is not this one. */
export function findEarlierRun({ conversation, state }: LiveRun, thread: string): string | undefined {
  return state.threads.has(thread) ? undefined : conversation.listTasks(thread).at(-1)?.run;
}

/** What this caller's thread has asked of one member, oldest first. No other task can be continued or read. */
export function listOrderedTasks(run: LiveRun, caller: TaskState, alias: string, thread?: string): TaskState[] {
  const { conversation } = run;
  const tasks =
    thread === undefined
      ? conversation.listTasks(caller.thread).flatMap(({ children }) => children)
      : conversation.listTasks(thread).filter(({ parent }) => parent?.thread === caller.thread);
  return tasks.filter((task) => task.origin.member === alias);
}
