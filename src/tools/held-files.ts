import { MAX_ATTACHMENTS } from "../base/input-limits.ts";
import type { Attachment } from "../journal/events.ts";
import { listCalls } from "../journal/state.ts";
import { listThreadFiles } from "../journal/task-files.ts";
import type { Task } from "../policy/task.ts";

/** The files that these ids or names mean, the newest of each name. Otherwise, what to tell the model. */
export function findHeld({ run, state }: Task, names: string[] = []): Attachment[] | string {
  if (names.length === 0) return [];
  if (names.length > MAX_ATTACHMENTS) return `At most ${MAX_ATTACHMENTS} files can go together.`;
  const held = listThreadFiles(run, state);
  // A copy that was taken for a brief is known only by its id, since the workspace's file may have changed.
  const taken = listCalls(state).flatMap(({ took = {} }) => Object.values(took));
  const found = names.map(
    (name) =>
      held.findLast((file) => file.id === name || file.name.normalize() === name.normalize()) ??
      taken.find(({ id }) => id === name),
  );
  if (found.every((file) => file !== undefined)) return [...new Set(found)];
  const known = held.map(({ name }) => JSON.stringify(name)).join(", ") || "none";
  return `You have no file ${JSON.stringify(names[found.indexOf(undefined)])}. Your files: ${known}.`;
}
