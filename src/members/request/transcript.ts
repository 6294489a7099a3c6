import { sha256 } from "../../base/hash.ts";
import { joinText, type Part } from "../../journal/events.ts";
import type { CallState, Entry, Reply, TaskState } from "../../journal/state.ts";
import type { Message } from "../../models/model.ts";
import { toWireName } from "../../models/wire-names.ts";
import { showPart } from "../../tools/results/pages.ts";
import { parseArguments } from "../../tools/tool.ts";
import { describeEnding, describeSummary, dividePast, isWaiting, LEFT_OUT } from "./past.ts";
import { findRefusedEntry, REFUSED } from "./refused-turns.ts";

/** Messages that are kept or left out together, so that no call is ever parted from its result. */
export interface Passage {
  messages: Message[];
  /** The brief is never left out. */
  isBrief?: boolean;
  /** It stands for much, so it is the last to be left out. */
  isSummary?: boolean;
  /** It is the whole of an earlier task of the thread. */
  isTurn?: boolean;
  /** Its place in the task's own history. */
  entry?: number;
  /** The calls whose results it holds, in the task's own history. */
  calls?: CallState[];
}

export const toPassage = (text: string): Passage => ({ messages: [{ role: "user", text }] });

const PORTABLE_ID = /^[\w-]{1,40}$/;

function describeResult(call: CallState): string {
  if (call.result && call.shown !== undefined) return showPart(call.result, call.shown);
  const { text, rule } = call.result ?? {};
  // Where a rule is declared is for people. A model takes it for a file to open, and tells the customer so.
  if (text !== undefined) return rule ? text.replace(rule, (found) => found.replace(/ in .*$/, "")) : text;
  const verdict = call.pendings.at(-1)?.decision?.verdict;
  if (verdict === "done" || verdict === "failed") {
    return `This call was cut short, and a person confirmed that it was ${verdict === "done" ? "done" : "not done"}.`;
  }
  return isWaiting(call)
    ? "This call is waiting for a person, and will go on by itself when they decide. Do not make it again."
    : "This call has no result: its work had not finished. Do not assume that it did or did not take effect.";
}

/** What stands for a passage that the provider refused. The calls stay, with how they ended, so that none is repeated. */
function withhold({ messages, isBrief, calls }: Passage): Message[] {
  if (isBrief) return [{ role: "user", text: REFUSED }];
  if (!calls?.length) return [];
  return messages.map((message) => {
    if (message.role !== "tool") return message;
    const results = message.results.map((result, index) => {
      const ending = calls[index]?.result?.ok
        ? "succeeded"
        : "reported no success. Do not assume that it had no effect";
      return { ...result, text: `This call ${ending}. ${REFUSED}` };
    });
    return { ...message, results };
  });
}

/**
 * An earlier task's "today" is no longer true. And a notice stands for files only with the model that refused them, and
 * only if that helped: a request can be refused for many reasons.
 */
function findStaleNotices({ history, countFrom }: TaskState, isCurrent: boolean, model: string): Entry[] {
  return history.filter((entry, at) => {
    if (entry.role !== "user" || !entry.replaces) return entry.role === "user" && entry.kind === "date" && !isCurrent;
    const hasHelped = history.slice(at).some((later) => later.role === "assistant" && later.model === model);
    return entry.replaces.model !== model || !(hasHelped || (isCurrent && at >= countFrom));
  });
}

/**
 * A task's history as one model may be sent it, after the earlier tasks of its thread. Whatever the journal holds,
 * every call has a result, a unique id, a legal name and JSON arguments, and no model sees another's reasoning.
 */
export function buildTranscript(earlier: TaskState[], task: TaskState, model: string, isCut: boolean): Passage[] {
  const thread = [...earlier, task];
  const leftOut = new Set(thread.flatMap((one) => findStaleNotices(one, one === task, model)));
  const notices = thread.flatMap(({ history }) => history.filter((entry) => entry.role === "user"));
  const replaced = new Set(notices.flatMap((notice) => (leftOut.has(notice) ? [] : (notice.replaces?.files ?? []))));
  const ids = new Set<string>();
  // A model's own ids stay as they are, since its signatures can refer to them.
  const uniqueId = (given: string, isOwn: boolean): string => {
    let id = isOwn || PORTABLE_ID.test(given) ? given : "";
    while (!id || ids.has(id)) id = `call_${sha256(`${ids.size} ${id}`).slice(0, 24)}`;
    ids.add(id);
    return id;
  };

  const fromReply = (reply: Reply): Message[] => {
    if (reply.calls.length === 0 && !joinText(reply.parts).trim()) return [];
    const isOwn = reply.model === model;
    const parts = reply.parts.flatMap((part): Part[] => {
      const opaque = isOwn ? part.opaque : undefined;
      if (part.type === "reasoning") return isOwn ? [part] : [];
      if (part.type !== "call") return part.text.trim() || (opaque && !part.text) ? [{ ...part, opaque }] : [];
      const input = part.input.includes("{") && parseArguments(part.input) ? part.input : "{}";
      return [{ type: "call", id: uniqueId(part.id, isOwn), tool: toWireName(part.tool), input, opaque }];
    });
    // Reasoning is refused without what it led to, which a limit may have cut off.
    while (parts.at(-1)?.type === "reasoning") parts.pop();
    const results = parts
      .filter((part) => part.type === "call")
      .map(({ id, tool }, index) => {
        const call = reply.calls[index] as CallState;
        return {
          id,
          tool,
          ok: call.result?.ok ?? false,
          text: [describeResult(call), call.result?.note].filter(Boolean).join("\n"),
        };
      });
    return [{ role: "assistant", parts }, ...(results.length > 0 ? [{ role: "tool" as const, results }] : [])];
  };
  const fromEntry = (entry: Entry): Message[] => {
    if (entry.role !== "user") return fromReply(entry);
    if (leftOut.has(entry)) return [];
    const files = entry.files?.filter(({ id, pages }) => pages && !replaced.has(id)) ?? [];
    return [{ role: "user", text: entry.text, ...(files.length > 0 && { files }) }];
  };

  const fromTask = (one: TaskState): Passage[] => {
    const covers = one.summary?.covers ?? 0;
    return one.history
      .flatMap((item, entry): Passage | Passage[] => {
        if (entry > 0 && entry < covers) return [];
        const calls = item.role === "user" ? undefined : item.calls;
        return { messages: fromEntry(item), entry, isBrief: entry === 0, calls };
      })
      .filter(({ messages }) => messages.length > 0);
  };
  const fromTurn = (before: TaskState): Passage => {
    const refused = findRefusedEntry(before) ?? Number.POSITIVE_INFINITY;
    const messages = fromTask(before).flatMap((passage) =>
      (passage.entry ?? 0) < refused ? passage.messages : withhold(passage),
    );
    if (messages.length === 0 || messages.at(-1)?.role === "assistant") return { messages, isTurn: true };
    const closing: Message = { role: "assistant", parts: [{ type: "text", text: describeEnding(before) }] };
    return { messages: [...messages, closing], isTurn: true };
  };

  const past = dividePast(earlier, task);
  const lead = [
    ...(isCut || past.carried.lost ? [LEFT_OUT] : []),
    ...(past.summary ? [describeSummary(past, task)] : []),
  ];
  const summary = lead.map((text): Passage => ({ ...toPassage(text), isSummary: true }));
  const turns = past.turns.map(fromTurn);
  const own = fromTask(task);
  // A summary of the task's own work comes after its brief, and one of the conversation before it.
  return (task.summary?.covers ?? 0) > 1 ? own.toSpliced(1, 0, ...summary) : [...summary, ...turns, ...own];
}
