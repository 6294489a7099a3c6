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

const holds = (text: string, part: string): boolean =>
  text.normalize().toLowerCase().includes(part.normalize().toLowerCase());

/** A script would otherwise give its answers, and make its calls, whatever it was asked. */
function declineRequest({ requests }: Script, { inputs, turn, outputSchema }: ModelRequest): ScriptedReply | undefined {
  if (!requests || !inputs) return undefined;
  const asked = inputs.map((input) => requests.find((part) => holds(JSON.stringify(input ?? ""), part)));
  const own = asked.pop();
  if (own !== undefined && !asked.includes(own)) return undefined;
  const known = requests.map((part) => `"${part}"`).join(" or ");
  const text =
    "This is a scripted demo, not a real model, so I cannot answer that. " +
    `Its replies fit only a request that says ${known}, once in a conversation. ` +
    "To go on, add a provider's key, and choose a real model in place of the scripted one.";
  // These words cannot stand for data, or for a call that the member has been told to make.
  return turn > 0 || outputSchema ? { error: text } : { text };
}

function chooseReply({ replies }: Script, request: ModelRequest): ScriptedReply | undefined {
  const { member, turn } = request;
  const written = Object.hasOwn(replies, member) ? replies[member]?.[turn] : undefined;
  const choices = typeof written === "string" ? [{ text: written }] : [written ?? []].flat();
  const input = getLastInput(request);
  return choices.find(({ when = "" }: ScriptedReply) => holds(input, when));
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
      const reply = declineRequest(script, request) ?? chooseReply(script, request);
      if (!reply) onGap?.(`${gap}, which was told: ${getLastInput(request)}`);
      return play(reply ?? { error: gap }, request, onDelta, script.delay_ms);
    },
  };
}
