import { listCallees } from "../definitions/compile/team.ts";
import type { Attachment, FileLink, GivenFile } from "../journal/events.ts";
import { listCarriedFiles } from "../journal/task-files.ts";
import { type FileKit, listFileWriters } from "../kits/kit.ts";
import { countPages, openFile } from "../members/files.ts";
import { failure } from "../policy/halt.ts";
import { listEarlierTasks, type Task } from "../policy/task.ts";
import { getFileKind } from "../tools/documents/formats.ts";

/** A file's text up to this size is written into the brief. A larger one is read in pages. */
export const INLINE_BYTES = 16 * 1024;

const READ_IN_PAGES = "Read it with read_attachment.";

export function describeFile(file: Attachment | FileLink): string {
  const place = "id" in file ? `${file.size} bytes, id ${file.id}` : `at ${file.url}`;
  return `- ${JSON.stringify(file.name)} (${file.media_type}, ${place})`;
}

/** Whether the task may need read_attachment. Only the journal is consulted, so the answer is the same after a restart. */
export function mayReadInPages({ run, state }: Task, held: GivenFile[]): boolean {
  const isLongText = (file: GivenFile): boolean => getFileKind(file) === "text" && file.size > INLINE_BYTES;
  const earlier = listEarlierTasks(run, state);
  if (held.some(isLongText) || listCarriedFiles(earlier).length > 0) return true;
  // A document's size says nothing of its text's length, but the brief that it came with does.
  return [...earlier, state].some(({ history }) =>
    history.some((entry) => entry.role === "user" && entry.files && entry.text.includes(READ_IN_PAGES)),
  );
}

interface Presented {
  /** With the type that its bytes show. */
  file: GivenFile;
  text: string;
  /** Why the member has no use for it. */
  why?: string;
}

async function present({ run, member, scope }: Task, given: GivenFile, fileKit?: FileKit): Promise<Presented> {
  const { agent } = member;
  const { format, media_type, read } = await openFile(run.store, given);
  const { pages: _seenByCaller, ...file } = { ...given, media_type };
  const line = describeFile(file);
  const isPart = format === "image" || format === "pdf";
  const isTaken = isPart && (agent.file_parts?.includes(format) ?? true);
  const pages = isTaken ? await countPages(run.store, file) : undefined;
  if (pages) return { file: { ...file, pages }, text: line };
  // A member that routes is spared the text of a PDF which its model does not take.
  const isOnlyNamed = isPart && !isTaken && (format === "image" || listCallees(member).length > 0);
  const { text, why } = isOnlyNamed ? { why: "is of a kind that file_parts leaves out" } : await read(scope.signal);
  if (text !== undefined) {
    const size = format === "text" ? file.size : Buffer.byteLength(text);
    return { file, text: size <= INLINE_BYTES ? `${line}\n<file>\n${text}\n</file>` : `${line} ${READ_IN_PAGES}` };
  }
  const lead = isOnlyNamed ? line : `${line} It ${why}.`;
  return listFileWriters(member, fileKit).length > 0
    ? { file, text: `${lead} You are not shown it, but it is in /attachments.` }
    : { file, text: `${lead} You cannot open it.`, why };
}

/**
 * A brief with its files. A member that was chosen for a file, and can neither open it nor pass it on, fails at no
 * cost. A step of a graph is only told, since the request's files go to every such step.
 */
export async function attachFilesToBrief(
  task: Task,
  brief: string,
  files: Attachment[],
  fileKit?: FileKit,
): Promise<{ text: string; files?: GivenFile[] }> {
  const { run, state, member } = task;
  if (files.length === 0) return { text: brief };
  if (member.team || member.agent.remote || member.agent.coding_agent) return { text: brief, files };
  const presented = await Promise.all(files.map((file) => present(task, file, fileKit)));
  const useless = presented.find(({ why }) => why !== undefined);
  const isStep = run.team.driver.kind === "graph" && !state.call;
  if (useless && !isStep && listCallees(member).length === 0) {
    const { name, media_type } = useless.file;
    const takes = ["text", "Word", "Excel", "email", "pdf"];
    if (member.agent.file_parts?.includes("image") ?? true) takes.push("image");
    const message = `${member.alias} cannot open "${name}" (${media_type}). It takes: ${takes.join(", ")}.`;
    throw failure("unsupported_file", member.alias, `${message} The file ${useless.why}.`);
  }
  const text = `${brief}\n\nAttached files:\n${presented.map((one) => one.text).join("\n")}`;
  return { text, files: presented.map(({ file }) => file) };
}
