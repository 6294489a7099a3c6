import type { ContentBlock } from "@agentclientprotocol/sdk";
import { MAX_PROMPT_BYTES } from "../../base/input-limits.ts";
import { truncate } from "../../base/text.ts";
import { type GivenFile, joinText } from "../../journal/events.ts";
import type { CallState, Entry, TaskState } from "../../journal/state.ts";
import { listCalls, type Notice } from "../../journal/state.ts";
import { passRails } from "../../policy/rails/rails.ts";
import { getFileKind } from "../../tools/documents/formats.ts";
import type { Assignment } from "../assignment.ts";
import { readAsText } from "../files.ts";
import type { Session } from "./session.ts";

const MAX_RECAP_LENGTH = 48_000;
const MAX_LINE_LENGTH = 4000;
const MAX_CALL_LENGTH = 300;

const INTERRUPTED =
  "Your work on this was interrupted. The files are as you left them. Do nothing again that is done: " +
  "where the record leaves that open, look first. Go on from there, and then give your answer.";

function describeCallEnd({ result, sends }: CallState): string {
  if (!result) return sends > 0 ? "started, and its end was not seen" : "not made";
  if (result.refused) return result.text;
  return result.ok ? "done" : `did not succeed: ${truncate(result.text, MAX_CALL_LENGTH)}`;
}

function renderEntry(entry: Entry): string[] {
  if (entry.role === "user") return [`You were told: ${entry.text}`];
  const said = joinText(entry.parts).trim();
  return [
    ...(said ? [`You said: ${truncate(said, MAX_LINE_LENGTH)}${said.length > MAX_LINE_LENGTH ? " [cut]" : ""}`] : []),
    ...entry.calls.map(
      (call) => `You called ${call.part.tool} ${truncate(call.part.input, MAX_CALL_LENGTH)}: ${describeCallEnd(call)}`,
    ),
  ];
}

/** When it is too long, its start and its newest part stay. */
function recap(heading: string, entries: Entry[]): string[] {
  const text = entries.flatMap(renderEntry).join("\n");
  if (!text) return [];
  const start = truncate(text, MAX_RECAP_LENGTH / 4);
  const end = text.slice(-0.75 * MAX_RECAP_LENGTH).toWellFormed();
  const mark = `[${text.length - start.length - end.length} characters of this record are left out.]`;
  const kept = text.length > MAX_RECAP_LENGTH ? `${start}\n${mark}\n${end}` : text;
  return [`## ${heading}\n\n${kept}`];
}

/** The requests that a person approved after their program had ended. */
function listLateApprovals(state: TaskState): string[] {
  const pendings = listCalls(state).flatMap((call) => call.pendings);
  return (state.coding?.grants ?? []).map((subject) => {
    const { tool, arguments: args } = pendings.findLast((one) => one.subject === subject)?.pending ?? {};
    return (
      "A person has approved this request of yours, which has not been carried out. Make exactly the same call " +
      `again, with every argument as it was, and it will be allowed:\n${tool} ${JSON.stringify(args)}`
    );
  });
}

/** Attachments travel in the prompt, so that none ends up among its files, or in a commit. */
async function toContentBlocks(task: Assignment, { capabilities }: Session, file: GivenFile): Promise<ContentBlock[]> {
  const { store } = task.run;
  const { image, embeddedContext } = capabilities.promptCapabilities ?? {};
  const kind = getFileKind(file);
  const mimeType = file.media_type;
  const uri = `attachment:///${encodeURIComponent(file.name)}`;
  const title = `\n\n## The attachment ${JSON.stringify(file.name)}\n\n`;
  const heading = (text: string): ContentBlock => ({ type: "text", text: title + text });
  const text = file.size <= MAX_PROMPT_BYTES ? await readAsText(store, file) : undefined;
  if (text !== undefined) return [heading(await passRails(task, "input", text))];
  if (!(kind === "image" && image) && !(kind === "pdf" && embeddedContext)) {
    return [heading("It could not be given to you, because of its kind, its encoding or its size.")];
  }
  const data = Buffer.from(await store.readFile(file.id)).toString("base64");
  if (kind === "image") return [heading(""), { type: "image", mimeType, data }];
  return [heading(""), { type: "resource", resource: { uri, mimeType, blob: data } }];
}

/**
 * All that the session has not been told. It always starts with a heading, so that no brief is taken for one of the
 * program's slash commands. A turn that was cut short may not have been saved, so its record is given even on a load.
 */
export async function buildPrompt(task: Assignment, session: Session): Promise<ContentBlock[]> {
  const { state, earlier, system } = task;
  const { told = 0, stop } = state.coding ?? {};
  const isInterrupted = stop?.reason === "interrupted";
  const isNew = !session.isResumed;
  const isRetold = isNew || isInterrupted;
  // The brief is never cut, so it is kept out of the record.
  const [brief, ...rest] = state.history;
  const untold = state.history.slice(told).filter((entry) => entry.role === "user");
  const notices = [...new Set([...(isRetold && brief?.role === "user" ? [brief] : []), ...untold])];
  const renderNotices = (heading: string, some: Notice[]): string[] =>
    some.map(({ text }) => `## ${heading}\n\n${text}`);
  const briefs = notices.filter((notice) => notice === brief);
  const messages = notices.filter((notice) => notice !== brief);
  const work = isRetold ? rest.filter((entry) => !untold.some((one) => one === entry)) : [];
  const sections = [
    ...(system.trim() && (isNew || told === 0) ? [`## Instructions\n\n${system.trim()}`] : []),
    ...recap("What came before in this conversation", isNew ? earlier.flatMap(({ history }) => history) : []),
    ...renderNotices("Task", briefs),
    ...recap("The record of your work on this task", work),
    ...(isInterrupted ? [`## Now\n\n${INTERRUPTED}`, ...listLateApprovals(state)] : []),
    ...renderNotices("Message", messages),
  ];
  const files = (isNew ? notices : untold).flatMap((notice) => notice.files ?? []);
  const attached = await Promise.all(files.map((file) => toContentBlocks(task, session, file)));
  return [{ type: "text", text: sections.join("\n\n") }, ...attached.flat()];
}
