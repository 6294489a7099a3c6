import { isRecord } from "../definitions/input-limits.ts";
import { type Part, textOf } from "../journal/events.ts";
import type { OpenMessage } from "../journal/journal.ts";
import type { Model, ModelReply, ModelRequest } from "../models/model.ts";
import { wireName } from "../models/wire-names.ts";
import { unlessAborted } from "../policy/halt.ts";
import { hasOutputRails, openGate, passRails } from "../policy/rails.ts";
import { secretStage } from "../policy/text-stages.ts";
import { parseArguments } from "../tools/tool.ts";
import type { Assignment } from "./request.ts";

async function railStrings(task: Assignment, value: unknown): Promise<unknown> {
  if (typeof value === "string") return passRails(task, "output", value);
  if (!Array.isArray(value) && !isRecord(value)) return value;
  const entries: [string, unknown][] = [];
  for (const [key, inner] of Object.entries(value)) entries.push([key, await railStrings(task, inner)]);
  return Array.isArray(value) ? entries.map(([, inner]) => inner) : Object.fromEntries(entries);
}

/** Gives calls their tools' own names, and passes briefs and questions through the output rails. */
async function checkedCall(task: Assignment, part: Part): Promise<Part> {
  if (part.type !== "call") return part;
  const tool = task.tools.find(({ name }) => wireName(name) === part.tool);
  if (!tool?.speaks || !hasOutputRails(task.member)) return { ...part, tool: tool?.name ?? part.tool };
  const { agent, context_id, ...words } = parseArguments(part.input) ?? {};
  const railed = (await railStrings(task, words)) as object;
  return { ...part, input: JSON.stringify({ agent, context_id, ...railed }) };
}

function withText(parts: Part[], text: string): Part[] {
  if (textOf(parts) === text) return parts;
  const first = parts.findIndex(({ type }) => type === "text");
  return parts.flatMap((part, index) => (part.type !== "text" ? [part] : index === first ? [{ ...part, text }] : []));
}

/** The attempt has a signal of its own, so that however it fails its connection closes and leaves no listener behind. */
export async function streamFrom(
  model: Model,
  request: ModelRequest,
  onDelta: Parameters<Model["stream"]>[1],
): Promise<ModelReply> {
  const attempt = new AbortController();
  try {
    const reply = await unlessAborted(model.stream({ ...request, signal: attempt.signal }, onDelta), request.signal);
    if (!Array.isArray(reply?.parts)) throw new Error("stream() must resolve to {parts, finish}");
    return reply;
  } catch (error) {
    attempt.abort(error);
    throw error;
  }
}

/**
 * Streams one reply through the member's output rails into `open`, and gives it as the rails left it.
 * `onReply` hears of the reply before the rails have their last word, since it must be paid for either way.
 */
export async function streamReply(
  task: Assignment,
  model: Model,
  request: ModelRequest,
  open: OpenMessage,
  onReply: (reply: ModelReply) => void,
): Promise<ModelReply> {
  const { journal, secrets } = task.run;
  const gate = openGate(task, "output");
  const maskReasoning = hasOutputRails(task.member) ? undefined : secretStage(secrets);
  let streamed = 0;
  let isOver = false;
  const show = (type: "text" | "reasoning", chunk: string | undefined): void => {
    if (!chunk) return;
    open[type].push(chunk);
    journal.notify();
  };
  const onDelta = (type: "text" | "reasoning", chunk: string): void => {
    if (isOver) return;
    if (type === "text") streamed += chunk.length;
    show(type, type === "text" ? gate.push(chunk) : maskReasoning?.(chunk, false));
  };

  const reply = await streamFrom(model, request, onDelta).finally(() => {
    isOver = true;
  });
  onReply(reply);
  show("text", await gate.end(textOf(reply.parts).slice(streamed)));
  const parts: Part[] = [];
  for (const part of withText(reply.parts, open.text.join(""))) parts.push(await checkedCall(task, part));
  return { ...reply, parts };
}
