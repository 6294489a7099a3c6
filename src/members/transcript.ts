import { sha256 } from "../definitions/pin.ts";
import { type Part, textOf } from "../journal/events.ts";
import type { CallState, Entry, Reply, TaskState } from "../journal/state.ts";
import type { Message } from "../models/model.ts";
import { wireName } from "../models/wire-names.ts";
import { parseArguments } from "../tools/tool.ts";
import { outputText } from "./answer.ts";

/** Messages that are kept or left out together, so that no call is ever parted from its result. */
export interface Passage {
  messages: Message[];
  /** The brief is never left out. */
  isBrief?: boolean;
}

const PORTABLE_ID = /^[\w-]{1,40}$/;

function resultText({ result, pendings }: CallState): string {
  if (result) return result.text;
  return pendings.some(({ decision }) => !decision)
    ? "This call is waiting for a person, and will go on by itself when they decide. Do not make it again."
    : "This call has no result: its work had not finished. Do not assume that it did or did not take effect.";
}

function closingWords({ outcome }: TaskState): string {
  if (!outcome) return "[This request is not finished. It is waiting, and will go on by itself.]";
  if (outcome.status === "completed") return outputText(outcome.output) || "[Done.]";
  return `[This request ${outcome.status === "failed" ? "failed" : `was ${outcome.status}`}: ${outcome.reason?.message}]`;
}

/**
 * A task's history as one model may be sent it, after the earlier tasks of its thread. Whatever the journal holds,
 * every call has a result, a unique id, a legal name and JSON arguments, and no model sees another's reasoning.
 */
export function transcript(earlier: TaskState[], task: TaskState, model: string): Passage[] {
  const ids = new Set<string>();
  // A model's own ids stay as they are, since its signatures can refer to them.
  const uniqueId = (given: string, isOwn: boolean): string => {
    let id = isOwn || PORTABLE_ID.test(given) ? given : "";
    while (!id || ids.has(id)) id = `call_${sha256(`${ids.size} ${id}`).slice(0, 24)}`;
    ids.add(id);
    return id;
  };

  const fromReply = (reply: Reply): Message[] => {
    if (reply.calls.length === 0 && !textOf(reply.parts).trim()) return [];
    const isOwn = reply.model === model;
    const parts = reply.parts.flatMap((part): Part[] => {
      const opaque = isOwn ? part.opaque : undefined;
      if (part.type === "reasoning") return isOwn ? [part] : [];
      if (part.type !== "call") return part.text.trim() || (opaque && !part.text) ? [{ ...part, opaque }] : [];
      const input = part.input.trim() && parseArguments(part.input) ? part.input : "{}";
      return [{ type: "call", id: uniqueId(part.id, isOwn), tool: wireName(part.tool), input, opaque }];
    });
    // Reasoning is refused without what it led to, which a limit may have cut off.
    while (parts.at(-1)?.type === "reasoning") parts.pop();
    const results = parts
      .filter((part) => part.type === "call")
      .map(({ id, tool }, index) => {
        const call = reply.calls[index] as CallState;
        return { id, tool, ok: call.result?.ok ?? false, text: resultText(call) };
      });
    return [{ role: "assistant", parts }, ...(results.length > 0 ? [{ role: "tool" as const, results }] : [])];
  };
  const fromEntry = (entry: Entry): Message[] => {
    if (entry.role !== "user") return fromReply(entry);
    const files = entry.files?.filter(({ pages }) => pages) ?? [];
    return [{ role: "user", text: entry.text, ...(files.length > 0 && { files }) }];
  };

  const past = earlier
    .filter(({ history }) => history.length > 0)
    .map((before): Passage => {
      const messages = before.history.flatMap(fromEntry);
      if (messages.at(-1)?.role === "assistant") return { messages };
      return { messages: [...messages, { role: "assistant", parts: [{ type: "text", text: closingWords(before) }] }] };
    });
  const own = task.history.map((entry, index) => ({ messages: fromEntry(entry), isBrief: index === 0 }));
  return [...past, ...own.filter(({ messages }) => messages.length > 0)];
}
