import type { Attachment, FileLink } from "./events.ts";
import { callsOf, type RunState, type TaskState } from "./state.ts";

export function storedOf(files: (Attachment | FileLink)[] = []): Attachment[] {
  return files.filter((file) => "id" in file);
}

export function attachedBy(task: TaskState): (Attachment | FileLink)[] {
  const files = callsOf(task).flatMap(({ result }) => result?.files ?? []);
  return [...new Map(files.map((file) => [file.name, file])).values()];
}

/** The only stored files that a task can read or pass on: those that its thread was given, was handed back, or made. */
export function heldBy({ earlier, state }: { earlier: RunState[]; state: RunState }, task: TaskState): Attachment[] {
  const thread = [...earlier, state].flatMap(({ threads }) => threads.get(task.thread) ?? []);
  return [...thread.slice(0, thread.indexOf(task)), task].flatMap((one) => [
    ...one.history.flatMap((entry) => (entry.role === "user" ? (entry.files ?? []) : [])),
    ...one.children.flatMap(({ outcome }) => storedOf(outcome?.files)),
    ...storedOf(attachedBy(one)),
  ]);
}
