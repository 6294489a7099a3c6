import { createHash } from "node:crypto";
import { MAX_ATTACHMENTS } from "../definitions/input-limits.ts";
import { mayWrite } from "../definitions/kits/workspace.ts";
import { sha256 } from "../definitions/pin.ts";
import { calleesOf } from "../definitions/team.ts";
import type { Attachment, FileLink, GivenFile } from "../journal/events.ts";
import { heldBy } from "../journal/held.ts";
import { type CallState, callsOf } from "../journal/state.ts";
import { kindOf, pagesOf, readAsText } from "../members/files.ts";
import { failure } from "../policy/halt.ts";
import type { Task } from "../policy/task.ts";

/** A text file up to this size is written into the brief. A larger one is read in pages. */
export const INLINE_BYTES = 16 * 1024;

export function lineOf(file: Attachment | FileLink): string {
  const place = "id" in file ? `${file.size} bytes, id ${file.id}` : `at ${file.url}`;
  return `- ${JSON.stringify(file.name)} (${file.media_type}, ${place})`;
}

/** Its id comes from the call and the contents, so making it again after a crash stores nothing more. */
export async function keepMade(
  { run }: Task,
  call: CallState,
  { name, media_type }: Pick<Attachment, "name" | "media_type">,
  contents: string | Buffer,
): Promise<Attachment> {
  const { run_id, caller = null } = run.state.start;
  const bytes = Buffer.from(contents);
  const digest = createHash("sha256").update(bytes).digest("hex");
  const id = `file_${sha256(`${run_id} ${call.key} ${name} ${digest}`).slice(0, 20)}`;
  const file = { id, name, media_type, size: bytes.length, sha256: digest };
  await run.store.keepFile({ ...file, owner: caller }, bytes);
  return file;
}

/** The files that these ids or names mean, the newest of each name. Otherwise, what to tell the model. */
export function findHeld({ run, state }: Task, names: string[] = []): Attachment[] | string {
  if (names.length === 0) return [];
  if (names.length > MAX_ATTACHMENTS) return `At most ${MAX_ATTACHMENTS} files can go together.`;
  const held = heldBy(run, state);
  // A copy that was taken for a brief is known only by its id, since the workspace's file may have changed.
  const taken = callsOf(state).flatMap(({ took = {} }) => Object.values(took));
  const found = names.map(
    (name) =>
      held.findLast((file) => file.id === name || file.name.normalize() === name.normalize()) ??
      taken.find(({ id }) => id === name),
  );
  if (found.every((file) => file !== undefined)) return [...new Set(found)];
  const known = held.map(({ name }) => JSON.stringify(name)).join(", ") || "none";
  return `You have no file ${JSON.stringify(names[found.indexOf(undefined)])}. Your files: ${known}.`;
}

async function present(task: Task, given: GivenFile): Promise<{ file: GivenFile; text: string; isOfUse: boolean }> {
  const { pages: _seenByCaller, ...file } = given;
  const { store } = task.run;
  const kind = kindOf(file);
  const line = lineOf(file);
  const text = await readAsText(store, file);
  if (text !== undefined) {
    const rest = file.size <= INLINE_BYTES ? `\n<file>\n${text}\n</file>` : " Read it with read_attachment.";
    return { file, text: line + rest, isOfUse: true };
  }
  const isTaken = kind !== undefined && kind !== "text" && (task.member.agent.file_parts?.includes(kind) ?? true);
  const pages = isTaken ? await pagesOf(store, file) : undefined;
  const { agent } = task.member;
  const canHandle = agent.terminal !== undefined || mayWrite(agent);
  const note = canHandle ? "You are not shown it, but it is in /attachments." : "You cannot open it.";
  return {
    file: { ...file, pages },
    text: pages ? line : `${line} ${kind === "text" ? "It is not UTF-8 text. " : ""}${note}`,
    isOfUse: pages !== undefined || canHandle,
  };
}

/**
 * A brief with its files. A member that was chosen for a file, and can neither open it nor pass it on, fails at no
 * cost. A step of a graph is only told, since the request's files go to every such step.
 */
export async function briefWith(
  task: Task,
  brief: string,
  files: Attachment[],
): Promise<{ text: string; files?: GivenFile[] }> {
  const { run, state, member } = task;
  if (files.length === 0) return { text: brief };
  if (member.team || member.agent.remote || member.agent.coding_agent) return { text: brief, files };
  const presented = await Promise.all(files.map((file) => present(task, file)));
  const useless = presented.find(({ isOfUse }) => !isOfUse)?.file;
  const isStep = run.team.driver.kind === "graph" && !state.call;
  if (useless && !isStep && calleesOf(member).length === 0) {
    const takes = ["text", ...(member.agent.file_parts ?? ["image", "pdf"])].join(", ");
    const message = `${member.alias} cannot open "${useless.name}" (${useless.media_type}). It takes: ${takes}.`;
    const cause =
      kindOf(useless) === "text" ? "is not UTF-8 text: save it with that encoding" : "is of another kind, or is broken";
    throw failure("unsupported_file", member.alias, `${message} The file ${cause}.`);
  }
  const text = `${brief}\n\nAttached files:\n${presented.map((one) => one.text).join("\n")}`;
  return { text, files: presented.map(({ file }) => file) };
}
