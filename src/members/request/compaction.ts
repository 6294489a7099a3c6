import { truncate } from "../../base/text.ts";
import { joinText } from "../../journal/events.ts";
import type { CleanReply } from "../../models/clean-reply.ts";
import type { Message } from "../../models/model.ts";
import { CALL_OPENER } from "../../models/text-calls.ts";
import { headOfBytes } from "../../tools/results/pages.ts";
import type { Assignment } from "../assignment.ts";
import { measurePassage, measurePassages } from "./fit.ts";
import { carry, dividePast } from "./past.ts";
import type { Compaction, PreparedRequest } from "./prepare.ts";
import type { Passage } from "./transcript.ts";
import { toPassage } from "./transcript.ts";

const SHARE_OF_ROOM = 0.75;
/** A summary is not worth its call unless what it replaces is this share of the threshold. */
const LEAST_SHARE_FREED = 0.3;
/** At this many earlier turns, however short, all but the newest are summarised. */
const MAX_TURNS = 50;
const TURNS_KEPT = 10;
const MAX_PIECES = 8;
const MIN_PIECE_BYTES = 1000;

/** The next part of a conversation to summarise: `count` whole turns, or else the first of them up to `into`. */
export interface Chunk {
  passages: Passage[];
  count: number;
  into?: number;
}

function renderMessage(message: Message): string {
  if (message.role === "user") return `User: ${message.text}`;
  if (message.role === "tool") return message.results.map(({ tool, text }) => `${tool} gave: ${text}`).join("\n");
  const calls = message.parts.flatMap((part) => (part.type === "call" ? `You called ${part.tool} ${part.input}` : []));
  return [`You: ${joinText(message.parts)}`, ...calls].join("\n");
}

/** How many of the first passages fit in `maxBytes` together. */
export function countFitting(passages: Passage[], maxBytes: number): number {
  let bytes = 0;
  for (const [index, passage] of passages.entries()) {
    bytes += measurePassage(passage);
    if (bytes > maxBytes) return index;
  }
  return passages.length;
}

/** A turn that is too large for one request goes in pieces. After a few, only its end does, so that the cost is bounded. */
function takePiece(turn: Passage, from: number, maxBytes: number): Chunk {
  const text = turn.messages.map(renderMessage).join("\n\n");
  const skips = Buffer.byteLength(text.slice(0, from)) >= (MAX_PIECES - 1) * (maxBytes - 4);
  const start = skips ? Math.max(from, truncate(text, text.length - Math.floor(maxBytes / 3)).length) : from;
  const piece = headOfBytes(text.slice(start), maxBytes);
  const gap = start > from ? ` ${start - from} characters before it are left out: say so in the summary.` : "";
  const passages = [toPassage(`[A part of one long turn of the conversation.${gap}]\n${piece}`)];
  const into = start + piece.length;
  return into < text.length ? { passages, count: 0, into } : { passages, count: 1 };
}

/**
 * As many of the oldest turns as one request has room for, beside `lead`, the summary so far. It must fit both the
 * window and the budget, so a conversation that has outgrown either still moves on.
 */
export function takeChunk(lead: Passage[], turns: Passage[], into: number, prepared: PreparedRequest): Chunk {
  const { room, allowance } = prepared;
  const maxBytes = Math.max(MIN_PIECE_BYTES, Math.min(room.bytes - measurePassages(lead), 1.5 * allowance.past));
  const count = into > 0 ? 0 : countFitting(turns, maxBytes);
  if (count > 0) return { passages: [...lead, ...turns.slice(0, count)], count };
  const piece = takePiece(turns[0] as Passage, into, Math.floor(maxBytes * 0.9));
  return { ...piece, passages: [...lead, ...piece.passages] };
}

/** Scripted replies go by turn, so they are only ever trimmed. So is a task whose model has once given no summary. */
export function canSummarise({ state, member }: Assignment, { resolved }: PreparedRequest): boolean {
  return member.agent.compact_at_tokens !== 0 && !resolved.model.scripted && !state.attempts.gaveNoSummary;
}

/** The summary that a task should ask for before its next reply, if any. The earlier turns of its thread go first. */
export function planCompaction(task: Assignment, prepared: PreparedRequest): Compaction | undefined {
  if (!canSummarise(task, prepared)) return undefined;
  const { state, member, earlier, run } = task;
  const { passages, room, allowance, trimmed } = prepared;
  const written = member.agent.compact_at_tokens;
  const threshold = Math.min(room.bytes * SHARE_OF_ROOM, written ? written * room.bytesPerToken : allowance.history);
  // The newest reply and what follows it stay word for word, and so does the brief.
  const newest = state.history.findLastIndex(({ role }) => role === "assistant");
  const covers = Math.max(1, newest);
  const turns = passages.filter(({ isTurn }) => isTurn);
  const own = passages.filter(({ entry = 0 }) => entry > 0 && entry < covers);
  const lead = passages.filter(({ isSummary }) => isSummary);
  if (turns.length + own.length === 0) return undefined;
  const past = dividePast(earlier, state);
  const into = past.summary?.into ?? 0;
  const isFull =
    (measurePassages(passages) > threshold && measurePassages([...turns, ...own]) > threshold * LEAST_SHARE_FREED) ||
    (trimmed && turns.length > 0);
  if (!isFull && turns.length < MAX_TURNS && measurePassages(turns) <= allowance.past && into === 0) return undefined;

  const carryOver = (count: number) =>
    carry(past.carried, [...past.open, ...past.turns.slice(0, count)], run.conversation.isCut(state.thread));
  const before = passages.filter(({ entry = 0 }) => entry < covers);
  const fitting = countFitting(before, room.bytes);
  const fitsAtOnce = fitting === before.length && into === 0 && measurePassages(turns) <= allowance.past;
  if (turns.length === 0 || (isFull && own.length > 0 && fitsAtOnce)) {
    const count = Math.max(fitting, before.indexOf(own[0] as Passage) + 1);
    const summary = { covers: before[count]?.entry ?? covers, carried: carryOver(turns.length) };
    return { passages: before.slice(0, count), summary };
  }
  const kept = isFull
    ? 0
    : countFitting(turns.slice(1).slice(-TURNS_KEPT).reverse(), Math.min(threshold, allowance.past) / 4);
  const chunk = takeChunk(lead, turns.slice(0, turns.length - kept), into, prepared);
  const summary = { covers: 0, keeps: turns.length - chunk.count, into: chunk.into, carried: carryOver(chunk.count) };
  return { passages: chunk.passages, summary };
}

/** Empty for a reply that was cut, or that tried to go on with the work in place of summing it up. */
export function readSummary({ parts, finish, malformed }: CleanReply): string {
  const text = joinText(parts).trim();
  const hasCall =
    malformed !== undefined || parts.some(({ type }) => type === "call") || text.search(CALL_OPENER) !== -1;
  return finish === "stop" && !hasCall ? text : "";
}
