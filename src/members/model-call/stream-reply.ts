import { unlessAborted } from "../../base/abort.ts";
import { isRecord } from "../../base/input-limits.ts";
import { truncate } from "../../base/text.ts";
import { startsInThought } from "../../definitions/providers/model-families.ts";
import { joinText, type Part } from "../../journal/events.ts";
import type { OpenMessage } from "../../journal/journal.ts";
import { type CleanReply, ReplyCleaner, replaceText } from "../../models/clean-reply.ts";
import { type Model, ModelError, type ModelReply, type ModelRequest, type OnDelta } from "../../models/model.ts";
import type { Permit } from "../../models/pacing/model-pacer.ts";
import type { ResolvedModel } from "../../models/registry.ts";
import { toWireName } from "../../models/wire-names.ts";
import { hasOutputRails, openRails, passRails } from "../../policy/rails/rails.ts";
import { secretStage } from "../../policy/rails/text-stages.ts";
import { readArguments } from "../../tools/arguments.ts";
import { storeTexts } from "../../tools/equipment.ts";
import { parseArguments } from "../../tools/tool.ts";
import type { Assignment } from "../assignment.ts";

/** The models that have been seen to reason with no opening tag. */
const untagged = new WeakSet<Model>();

async function railStrings(task: Assignment, value: unknown): Promise<unknown> {
  if (typeof value === "string" || typeof value === "number") {
    const railed = await passRails(task, "output", String(value));
    return railed === String(value) ? value : railed;
  }
  if (!Array.isArray(value) && !isRecord(value)) return value;
  const entries: [string, unknown][] = [];
  for (const [key, inner] of Object.entries(value)) entries.push([key, await railStrings(task, inner)]);
  return Array.isArray(value) ? entries.map(([, inner]) => inner) : Object.fromEntries(entries);
}

/** Gives calls their tools' own names, and passes briefs and questions through the output rails. */
async function cleanCall(task: Assignment, part: Part): Promise<Part> {
  if (part.type !== "call") return part;
  const tool = task.tools.find(({ name }) => toWireName(name) === part.tool);
  if (!tool?.speaks || !hasOutputRails(task.member)) {
    return storeTexts(task.references, tool, { ...part, tool: tool?.name ?? part.tool });
  }
  // The rails read the arguments as the tool will, such as a plan that is written as JSON in a string.
  const read = readArguments(part.input, tool.schema);
  const { agent, context_id, ...words } = ("args" in read ? read.args : parseArguments(part.input)) ?? {};
  const railed = (await railStrings(task, words)) as object;
  return { ...part, input: JSON.stringify({ agent, context_id, ...railed }) };
}

/**
 * One attempt at a clean reply. `onReply` hears of it as it came, since it must be paid for whatever becomes of it.
 * The attempt has a signal of its own, so that however it fails its connection closes and leaves no listener behind.
 */
export async function streamFrom(
  { name, model }: ResolvedModel,
  request: ModelRequest,
  permit: Permit,
  onDelta: OnDelta,
  onReply: (reply: ModelReply) => void,
): Promise<CleanReply> {
  const attempt = new AbortController();
  const cleaner = new ReplyCleaner(request, onDelta, untagged.has(model) || startsInThought(name));
  let isOver = false;
  let reply: ModelReply;
  try {
    const push: OnDelta = (type, chunk) => {
      if (isOver) return;
      permit.noteAccepted();
      cleaner.push(type, chunk);
    };
    const sent = { ...request, signal: attempt.signal, onHeaders: permit.noteHeaders };
    reply = await unlessAborted(model.stream(sent, push), request.signal);
    permit.noteAccepted();
    if (!Array.isArray(reply?.parts)) throw new Error("stream() must resolve to {parts, finish}");
  } catch (error) {
    attempt.abort(error);
    if (!(error instanceof ModelError) || error.kind !== "bad_call") throw error;
    // The same request would bring the same call. So this counts as a reply, and the model is told what was wrong.
    const { rawText: text, rawReasoning: reasoning } = cleaner;
    const written = reasoning + text + (error.written ?? "");
    onReply({ parts: [{ type: "text", text: written }], finish: "stop", usage: error.usage });
    const { parts } = cleaner.end({ parts: [{ type: "text", text }], finish: "length" });
    return { parts, finish: "stop", malformed: error.message.replace(/^[^:]*(HTTP \d+|stream failed): /, "") };
  } finally {
    isOver = true;
  }
  onReply(reply);
  const clean = cleaner.end(reply);
  if (clean.beganInThought) untagged.add(model);
  return clean;
}

export type Stream = (onDelta: OnDelta) => Promise<CleanReply>;

/** Streams one reply through the member's output rails into `open`, and gives it as the rails left it. */
export async function streamReply(task: Assignment, open: OpenMessage, stream: Stream): Promise<CleanReply> {
  const { journal, secrets } = task.run;
  const gate = openRails(task, "output");
  const maskReasoning = hasOutputRails(task.member) ? undefined : secretStage(secrets);
  const show = (type: "text" | "reasoning", chunk: string | undefined): void => {
    if (!chunk) return;
    open[type].push(chunk);
    journal.notify();
  };
  const reply = await stream((type, chunk) =>
    show(type, type === "text" ? gate.push(chunk) : maskReasoning?.(chunk, false)),
  );
  if (!reply.beganInThought) show("text", await gate.end());
  const text = reply.beganInThought ? await passRails(task, "output", joinText(reply.parts)) : open.text.join("");
  const parts: Part[] = [];
  for (const part of replaceText(reply.parts, text)) parts.push(await cleanCall(task, part));
  // A server's error can quote all that its model wrote, which no rail has seen.
  const cause =
    reply.malformed && (hasOutputRails(task.member) ? "it could not be read" : secrets.mask(reply.malformed));
  return { ...reply, parts, malformed: cause && truncate(cause, 500) };
}
