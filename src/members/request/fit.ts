import type { CallPart } from "../../journal/events.ts";
import type { Part } from "../../journal/values.ts";
import type { Message } from "../../models/model.ts";
import { canBePaged, headOfBytes, narrowPage, showPart } from "../../tools/results/pages.ts";
import { parseArguments } from "../../tools/tool.ts";
import { PAGE_BYTES } from "../files.ts";
import type { Passage } from "./transcript.ts";
import { toPassage } from "./transcript.ts";

/** Stands for the role markers and ids that a provider adds around each piece. */
const FRAMING_BYTES = 16;
const OLD_RESULT_BYTES = 600;
const MIN_RESULT_BYTES = 200;
const MARK_BYTES = 160;
/** A page leaves this much of the room free, for the turns around it. */
const PAGE_SHARE_OF_ROOM = 0.6;

export interface Fitted {
  messages: Message[];
  bytes: number;
  trimmed: boolean;
  /** By call, how many characters of the newest results are sent, where that is not all. */
  shown?: Record<string, number>;
}

const measureText = (text: string): number => Buffer.byteLength(text) + FRAMING_BYTES;
const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

function measurePart(part: Part): number {
  const text = part.type === "call" ? part.id + part.tool + part.input : part.text;
  return measureText(text) + (part.opaque ? JSON.stringify(part.opaque).length : 0);
}

function measureMessage(message: Message): number {
  if (message.role === "user") {
    return measureText(message.text) + sum((message.files ?? []).map(({ pages = 0 }) => pages * PAGE_BYTES));
  }
  if (message.role === "tool") return sum(message.results.map(({ id, text }) => measureText(text) + id.length));
  return sum(message.parts.map(measurePart));
}

export const measurePassage = ({ messages }: Passage): number => sum(messages.map(measureMessage));

export const measurePassages = (passages: Passage[]): number => sum(passages.map(measurePassage));

/** A member's answer can be read again from where it was cut. A report's first line is no part of the answer. */
function describeHowToReadOn({ tool, input }: CallPart, kept: string, ok: boolean): string {
  if (tool === "collect_agents" || tool === "submit_plan") return " Call read_result for any member's whole answer.";
  if (!ok || (tool !== "delegate" && tool !== "read_result")) return "";
  const start = tool === "delegate" ? -(kept.indexOf("\n") + 1 || kept.length) : parseArguments(input)?.offset;
  return ` Call read_result with offset ${Number(start ?? 0) + kept.length} for the rest.`;
}

/** `shown` is given for results that the model has yet to see, and is told of each that becomes a page. */
function cutResults(passage: Passage, maxBytes: number, shown?: Map<string, number>, mayCut?: boolean[]): Passage {
  const messages = passage.messages.map((message, at) => {
    const reply = passage.messages[at - 1];
    if (message.role !== "tool" || reply?.role !== "assistant") return message;
    const calls = reply.parts.filter((part) => part.type === "call");
    const results = message.results.map((result, index) => {
      const { text, ok } = result;
      if (mayCut?.[index] === false || Buffer.byteLength(text) <= maxBytes + MARK_BYTES) return result;
      const kept = headOfBytes(text, maxBytes);
      const call = passage.calls?.[index];
      if (shown && call?.result && canBePaged(call)) {
        const { from, to } = narrowPage(call.result, Math.min(kept.length, call.shown ?? kept.length));
        shown.set(call.key, to - from);
        return { ...result, text: showPart(call.result, to - from) };
      }
      const rest =
        describeHowToReadOn(calls[index] as CallPart, kept, ok) ||
        ` ${text.length - kept.length} characters are left out.`;
      return { ...result, text: `${kept}\n[Cut here to fit.${rest}]` };
    });
    return { ...message, results };
  });
  return { ...passage, messages };
}

const listResults = ({ messages }: Passage) =>
  messages.flatMap((message) => (message.role === "tool" ? message.results : []));

const measureResults = (passage: Passage): number[] => listResults(passage).map(({ text }) => Buffer.byteLength(text));

/** The largest size for each result such that together they give up `excess` bytes. Short ones stay whole. */
function fairShare(sizes: number[], excess: number): number {
  let room = sum(sizes) - excess;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = room / (sizes.length - index);
    if (size > share) return Math.max(MIN_RESULT_BYTES, Math.floor(share) - MARK_BYTES);
    room -= size;
  }
  return Number.POSITIVE_INFINITY;
}

/** Says what was done in the part left out, so that the model does not do it again. */
function describeOmitted(dropped: Passage[]): string {
  const counts = new Map<string, number>();
  for (const { tool, ok } of dropped.flatMap(listResults)) if (ok) counts.set(tool, (counts.get(tool) ?? 0) + 1);
  const calls = [...counts].map(([tool, count]) => `${tool} (${count})`).join(", ");
  return `[Some earlier messages are left out to fit.${calls && ` These calls succeeded in them: ${calls}.`}]`;
}

/** Some providers refuse two user messages in a row. */
function mergeUserMessages(passages: Passage[]): Message[] {
  const messages: Message[] = [];
  for (const message of passages.flatMap((passage) => passage.messages)) {
    const last = messages.at(-1);
    if (message.role === "user" && last?.role === "user") {
      const files = last.files && message.files ? [...last.files, ...message.files] : (last.files ?? message.files);
      const text = `${last.text}\n\n${message.text}`;
      messages[messages.length - 1] = { role: "user", text, ...(files && { files }) };
    } else messages.push(message);
  }
  return messages;
}

function findNewest(passages: Passage[]): number {
  return passages.findLastIndex(({ isBrief, messages }) => isBrief || messages[0]?.role === "assistant");
}

/** Results that would crowd out the history give way before it does, since the rest of them can be read in pages. */
function pageNewest(whole: Passage[], maxBytes: number, maxResults: number, shown: Map<string, number>): Passage[] {
  const at = findNewest(whole);
  const newest = whole[at];
  const isPageable = newest?.calls?.map(canBePaged) ?? [];
  if (!newest || !isPageable.includes(true)) return whole;
  const sizes = measureResults(newest).filter((_, index) => isPageable[index]);
  const bytes = sum(sizes);
  const free = maxBytes - (measurePassages(whole) - bytes);
  const pageBytes = maxBytes * PAGE_SHARE_OF_ROOM;
  if (bytes <= Math.min(maxResults, Math.max(free, pageBytes))) return whole;
  const room = Math.min(maxResults, Math.max(maxBytes / 4, Math.min(free, pageBytes)));
  return whole.with(at, cutResults(newest, fairShare(sizes, bytes - room), shown, isPageable));
}

/**
 * Shrinks a transcript towards `maxBytes`: first old results are cut, then the oldest passages are left out, and last
 * the newest results share what room there is. The brief and the newest reply always stay, and every cut is marked.
 */
function trim(whole: Passage[], maxBytes: number, shown: Map<string, number>): Fitted {
  let bytes = measurePassages(whole);
  if (bytes <= maxBytes || whole.length === 0) return { messages: mergeUserMessages(whole), bytes, trimmed: false };
  const wholeBytes = bytes;
  const newestAt = findNewest(whole);

  const shortened = whole.map((passage, index) => {
    if (bytes <= maxBytes || index >= newestAt) return passage;
    const short = cutResults(passage, OLD_RESULT_BYTES);
    bytes -= measurePassage(passage) - measurePassage(short);
    return short;
  });
  // The newest results give way down to a quarter of the room before any passage is left out.
  const newest = shortened[newestAt] as Passage;
  const canGive = Math.max(0, sum(measureResults(newest)) - maxBytes / 4);
  const dropped: Passage[] = [];
  const kept = shortened.filter((passage, index) => {
    const noteBytes = dropped.length > 0 ? MARK_BYTES : 0;
    const mustStay =
      passage.isBrief || index >= newestAt || (passage.isSummary && measurePassage(passage) < maxBytes / 2);
    if (mustStay || bytes + noteBytes - canGive <= maxBytes) return true;
    bytes -= measurePassage(passage);
    dropped.push(passage);
    return false;
  });
  if (dropped.length > 0) {
    const note = toPassage(describeOmitted(dropped));
    kept.splice(kept.findIndex(({ isBrief }) => isBrief) + 1, 0, note);
    bytes += measurePassage(note);
  }
  const share = bytes > maxBytes ? fairShare(measureResults(newest), bytes - maxBytes) : Number.POSITIVE_INFINITY;
  const passages = kept.map((passage) => (passage === newest ? cutResults(passage, share, shown) : passage));
  bytes = measurePassages(passages);
  return { messages: mergeUserMessages(passages), bytes, trimmed: dropped.length > 0 || bytes < wholeBytes };
}

/** Makes a transcript fit `maxBytes`, and the results of its newest reply `maxResults`. */
export function fit(whole: Passage[], maxBytes: number, maxResults: number): Fitted {
  const shown = new Map<string, number>();
  const fitted = trim(pageNewest(whole, maxBytes, maxResults, shown), maxBytes, shown);
  return shown.size > 0 ? { ...fitted, shown: Object.fromEntries(shown) } : fitted;
}
