import type { Conversation } from "./conversation.ts";
import type { Attachment, FileLink } from "./events.ts";
import { listCalls, type TaskState } from "./state.ts";

export function filterStored(files: (Attachment | FileLink)[] = []): Attachment[] {
  return files.filter((file) => "id" in file);
}

export function listAttachedFiles(task: TaskState): (Attachment | FileLink)[] {
  const files = listCalls(task).flatMap(({ result }) => result?.files ?? []);
  return [...new Map(files.map((file) => [file.name, file])).values()];
}

/** Those that it was given, was handed back, or made. */
export function listTaskFiles(task: TaskState): Attachment[] {
  return [
    ...task.history.flatMap((entry) => (entry.role === "user" ? (entry.files ?? []) : [])),
    ...task.children.flatMap(({ outcome }) => filterStored(outcome?.files)),
    ...filterStored(listAttachedFiles(task)),
  ];
}

/** The files of the tasks that a summary among these stands for. */
export function listCarriedFiles(earlier: TaskState[]): Attachment[] {
  return earlier.findLast(({ summary }) => summary)?.summary?.carried?.files ?? [];
}

/** The only stored files that a task can read or pass on: those of its thread. */
export function listThreadFiles({ conversation }: { conversation: Conversation }, task: TaskState): Attachment[] {
  const thread = conversation.listTasks(task.thread);
  const earlier = thread.slice(0, thread.indexOf(task));
  return [...listCarriedFiles(earlier), ...[...earlier, task].flatMap(listTaskFiles)];
}
