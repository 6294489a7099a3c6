import { parseExactly } from "../../base/exact-numbers.ts";
import { isRecord, MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS } from "../../base/input-limits.ts";
import { hasTooManyValues } from "../../base/json-count.ts";
import { truncate } from "../../base/text.ts";
import { section } from "../../teams/graph/settled.ts";
import { type Chat, isNote, type Turn } from "./chat.ts";
import { withoutReference } from "./reply.ts";

/** In characters. Older messages than fit go into files, which the team can read in pages. */
const MAX_HISTORY = 200_000;
const FILE_LENGTH = MAX_ATTACHMENT_BYTES / 4;

type ChatBrief = { input: unknown; files: Turn["files"] };

/** The part of a chat that its last message is made from. */
type Latest = { takesJson: boolean; latest: Pick<Turn, "text" | "files"> };

const getWords = ({ text }: Latest["latest"]): string => (text.trim() ? text : "See the attached files.");

function quoted(turn: Turn): string {
  const files = turn.files.map(({ name }) => `[Attached: ${name}]`);
  return section("message", [withoutReference(turn.text), ...files].filter(Boolean).join("\n"), turn.role);
}

function keepNewest(turns: Turn[]): Turn[] {
  let length = 0;
  const lastLeftOut = turns.findLastIndex((turn) => {
    length += quoted(turn).length;
    return length > MAX_HISTORY;
  });
  return turns.slice(lastLeftOut + 1);
}

function toFiles(turns: Turn[]): Turn["files"] {
  const files: Turn["files"] = [];
  for (let rest = turns.map(quoted).join("\n"); rest; ) {
    const text = truncate(rest, FILE_LENGTH);
    files.push({ name: `older-messages-${files.length + 1}.txt`, media_type: "text/plain", data: Buffer.from(text) });
    rest = rest.slice(text.length);
  }
  return files;
}

function findJson({ takesJson, latest }: Latest): unknown {
  try {
    const value: unknown = takesJson && !hasTooManyValues(latest.text) ? parseExactly(latest.text) : undefined;
    return isRecord(value) || Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** For a context that holds the earlier turns already. */
export function latestAlone(chat: Latest, lead = ""): ChatBrief {
  return { input: findJson(chat) ?? lead + getWords(chat.latest), files: chat.latest.files };
}

/** For a new context. It is all part of the request, so it passes the input rails and is no agent's instructions. */
export function wholeChat(chat: Chat): ChatBrief {
  const { turns, latest } = chat;
  const notes = turns.filter(isNote).map(({ text }) => section("note_from_the_caller", text));
  const earlier = turns.filter((turn) => turn !== latest && !isNote(turn));
  const kept = keepNewest(earlier);
  const start = toFiles(earlier.slice(0, earlier.length - kept.length));
  const pointer = start.map(({ name }) => `[Older messages are in the file ${name}. Read it before you answer.]`);
  const history = [...pointer, ...kept.map(quoted)];
  const sections = [...notes, ...(history.length > 0 ? [section("conversation_so_far", history.join("\n"))] : [])];
  const { input, files } = latestAlone(chat, sections.map((text) => `${text}\n\n`).join(""));
  const older = [...earlier.flatMap((turn) => turn.files), ...start];
  return { input, files: [...older.slice(Math.max(0, older.length + files.length - MAX_ATTACHMENTS)), ...files] };
}
