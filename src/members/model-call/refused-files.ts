import type { GivenFile, TaskEventBody } from "../../journal/events.ts";
import type { ModelError } from "../../models/model.ts";
import { passRails } from "../../policy/rails/rails.ts";
import type { Task } from "../../policy/task.ts";
import { getFileKind } from "../../tools/documents/formats.ts";
import { listMessageFiles, openFile } from "../files.ts";

const ABOUT_FILES =
  /image|vision|multi-?modal|pdf|\bfile|document|content.{0,4}type|media type|message format|must be a string/i;
/** Servers have many words for a part that they do not know, but few statuses. */
const BAD_REQUEST = [400, 415, 422];

export const isAboutFiles = ({ billable, message }: ModelError): boolean => !billable && ABOUT_FILES.test(message);

function mayBeForFiles(error: ModelError): boolean {
  if (error.kind === "permanent")
    return isAboutFiles(error) || (!error.billable && BAD_REQUEST.includes(error.status ?? 0));
  return error.kind === "transient" && error.status === 500 && isAboutFiles(error);
}

/**
 * What to tell a model whose server has refused a request with files, so that they need not be sent again. A PDF goes
 * as its text. An earlier request's file that has none is left out, since it would fail every request that follows.
 * Nothing when no file can be done without.
 */
export async function replaceRefusedFiles(
  task: Task,
  model: string,
  files: GivenFile[],
  error: ModelError,
): Promise<(TaskEventBody & { type: "task.told" }) | undefined> {
  if (files.length === 0 || !mayBeForFiles(error)) return undefined;
  const own = listMessageFiles(task.state.history);
  const notes = new Map<string, string>();
  for (const file of files) {
    const name = JSON.stringify(file.name);
    const pdf = getFileKind(file) === "pdf" ? await openFile(task.run.store, file) : undefined;
    const text = (await pdf?.read())?.text;
    if (text) notes.set(file.id, `The text of ${name}:\n<file>\n${text}\n</file>`);
    else if (!own.some(({ id }) => id === file.id)) notes.set(file.id, `You cannot open ${name}, from earlier.`);
  }
  if (notes.size === 0) return undefined;
  const text = await passRails(task, "input", [...notes.values()].join("\n\n"));
  return { type: "task.told", kind: "files", text, replaces: { model, files: [...notes.keys()] } };
}
