import type { Script, ScriptedReply } from "../definitions/schemas/script.ts";
import type { Part } from "../journal/events.ts";
import { pause } from "../policy/halt.ts";
import { type Model, ModelError, type ModelRequest } from "./model.ts";
import { wireName } from "./wire-names.ts";

function lastInput({ messages }: ModelRequest): string {
  const last = messages.at(-1);
  if (last?.role === "tool") return last.results.map(({ text }) => text).join("\n");
  return last?.role === "user" ? last.text : "";
}

function choose({ replies }: Script, request: ModelRequest): ScriptedReply {
  const { member, turn } = request;
  const written = Object.hasOwn(replies, member) ? replies[member]?.[turn] : undefined;
  const choices = typeof written === "string" ? [{ text: written }] : [written ?? []].flat();
  const input = lastInput(request).toLowerCase();
  const reply = choices.find(({ when }: ScriptedReply) => input.includes(when?.toLowerCase() ?? ""));
  if (!reply) throw new ModelError("permanent", `no reply is scripted for turn ${turn + 1} of ${member}`, false);
  return reply;
}

/**
 * A model whose replies are written in advance, for tests and demos. It costs nothing, uses no network, and fails on
 * a call that nobody scripted. Replies go by member and turn, so the order in which tasks run does not matter.
 */
export function scriptedModel(script: Script): Model {
  return {
    scripted: true,
    async stream(request, onDelta) {
      const { text = "", calls = [] } = choose(script, request);
      for (const word of text.match(/\S+\s*|\s+/g) ?? []) {
        if (script.delay_ms) await pause(script.delay_ms, request.signal);
        onDelta("text", word);
      }
      const parts = calls.map(
        (call): Part => ({
          type: "call",
          id: "",
          tool: wireName(call.tool),
          input: JSON.stringify(call.arguments ?? {}),
        }),
      );
      return { parts: [{ type: "text", text }, ...parts], finish: "stop" };
    },
  };
}
