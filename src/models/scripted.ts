import { pause } from "../base/abort.ts";
import type { Script, ScriptedReply } from "../definitions/schemas/script.ts";
import type { Part } from "../journal/events.ts";
import { type Model, ModelError, type ModelReply, type ModelRequest, type OnDelta } from "./model.ts";
import { toWireName } from "./wire-names.ts";

function getLastInput({ messages }: ModelRequest): string {
  const last = messages.at(-1);
  if (last?.role === "tool") return last.results.map(({ text }) => text).join("\n");
  return last?.role === "user" ? last.text : "";
}

function chooseReply({ replies }: Script, request: ModelRequest): ScriptedReply | undefined {
  const { member, turn } = request;
  const written = Object.hasOwn(replies, member) ? replies[member]?.[turn] : undefined;
  const choices = typeof written === "string" ? [{ text: written }] : [written ?? []].flat();
  const input = getLastInput(request).normalize().toLowerCase();
  return choices.find(({ when }: ScriptedReply) => input.includes(when?.normalize().toLowerCase() ?? ""));
}

export async function play(
  reply: ScriptedReply,
  request: ModelRequest,
  onDelta: OnDelta,
  delayMs = 0,
): Promise<ModelReply> {
  const { json, calls = [], error, finish = "stop", usage } = reply;
  const text = (reply.text ?? "") + (json === undefined ? "" : JSON.stringify(json));
  if (error !== undefined) throw new ModelError("permanent", error, false);
  for (const word of text.match(/\S+\s*|\s+/g) ?? []) {
    if (delayMs) await pause(delayMs, request.signal);
    onDelta("text", word);
  }
  if (reply.malformed) throw Object.assign(new ModelError("bad_call", reply.malformed, true), { usage });
  const parts = calls.map(({ tool, arguments: args = {} }): Part => {
    const input = typeof args === "string" ? args : JSON.stringify(args);
    return { type: "call", id: "", tool: toWireName(tool), input };
  });
  return { parts: [{ type: "text", text }, ...parts], finish, usage };
}

/**
 * A model whose replies are written in advance, for tests and demos. It costs nothing, uses no network, and fails on
 * a call that nobody scripted. Replies go by member and turn, so the order in which tasks run does not matter.
 */
export function scriptedModel(script: Script, onGap?: (cause: string) => void): Model {
  return {
    scripted: true,
    stream(request, onDelta) {
      const gap = `no reply is scripted for turn ${request.turn + 1} of ${request.member}`;
      const reply = chooseReply(script, request);
      if (!reply) onGap?.(`${gap}, which was told: ${getLastInput(request)}`);
      return play(reply ?? { error: gap }, request, onDelta, script.delay_ms);
    },
  };
}
