import type { GatedTool } from "../../definitions/tool-traits.ts";
import type { ToolResult } from "../../journal/events.ts";
import type { CallState } from "../../journal/state.ts";
import { checkDenied } from "../../policy/gates/rules.ts";
import { refuseCall, type SlotUser, withSignIn } from "../../policy/sign-in.ts";
import type { Task } from "../../policy/task.ts";
import { traceFields } from "../../policy/trace-context.ts";
import { perform } from "../../tools/perform.ts";
import { type Arguments, type Attempt, invalid } from "../../tools/tool.ts";
import { findArgumentError } from "./arguments.ts";
import { getToolPrefix } from "./declared.ts";
import { McpFault } from "./link.ts";
import type { Listed } from "./listing.ts";
import { toToolResult } from "./result.ts";
import type { Server } from "./server.ts";

/** A tool of a server, as a task was offered it. */
export interface Offer {
  server: Server;
  /** The manifest's word on it, under its full name. */
  declared: GatedTool;
  /** Absent when it is only there to settle a call that was started earlier. */
  listed?: Listed;
}

/**
 * As the protocol lays down, a tool is destructive unless its server says otherwise. A hint that has changed since the
 * model was offered the tool counts in its stricter form.
 */
function toGatedTool({ declared, listed }: Offer, now: Listed): GatedTool {
  const all = [now, listed ?? now].map(({ hints }) => hints);
  const saysDestructive = all.some((hints) => hints.destructiveHint === true);
  const saysHarmless = all.every((hints) => hints.readOnlyHint === true || hints.destructiveHint === false);
  const claimsReadOnly = !saysDestructive && all.every((hints) => hints.readOnlyHint === true);
  const effect = saysDestructive ? "write" : declared.effect;
  // What a write gives back is taken as its receipt, but a tool that says nothing of itself may well be a read.
  const mayRead = effect === "read" || all.some((hints) => hints.readOnlyHint !== false && !saysDestructive);
  const openWorldHint = all.some((hints) => (hints.openWorldHint ?? mayRead) !== false);
  const destructiveHint = saysDestructive || (effect === "write" && !saysHarmless);
  return { ...declared, effect, claimsReadOnly, annotations: { destructiveHint, openWorldHint } };
}

function send(task: Task, call: CallState, offer: Offer, now: Listed, args: Arguments): Promise<ToolResult> {
  const { server } = offer;
  const meta = traceFields(task.run, `call ${call.key}`);
  const tool = toGatedTool(offer, now);
  return perform({ task, call, tool, args, schema: now.schema }, async (signal): Promise<Attempt> => {
    try {
      const given = await server.call(now, args, signal, meta);
      return { result: toToolResult(given, task.run.secrets, task.state.tool !== undefined) };
    } catch (error) {
      if (!(error instanceof McpFault)) throw error;
      const { isAnswer, isRetryable, waitMs, hadNoEffect, unauthorized } = error.traits;
      const isLost = error.traits.isLost && !(isAnswer && tool.claimsReadOnly);
      return {
        result: { ok: false, text: server.describe(error), unauthorized },
        isLost,
        isRetryable,
        waitMs,
        hadNoEffect,
      };
    }
  });
}

/** The tool as the server lists it now, or why there is none. This also finds a dead session before a write is sent. */
async function lookUp(server: Server, name: string, user: SlotUser): Promise<Listed | ToolResult> {
  const refuse = (cause: string): ToolResult => ({ ok: false, text: `The call was not made. ${cause}` });
  try {
    const found = (await withSignIn(user, () => server.list())).get(name) ?? "the server no longer lists it";
    return typeof found === "string" ? refuse(`The tool cannot be used: ${found}.`) : found;
  } catch (error) {
    if (error instanceof McpFault)
      return { ...refuse(server.describe(error)), unauthorized: error.traits.unauthorized };
    return refuseCall(error);
  }
}

export async function callTool(offer: Offer, task: Task, call: CallState, given: Arguments): Promise<ToolResult> {
  const { server, declared, listed } = offer;
  const name = declared.name.slice(getToolPrefix(server.use).length);
  // A call that was started may be in doubt, so nothing that the server says now may refuse it.
  if (call.arguments) return send(task, call, offer, listed ?? { name, schema: {}, hints: {} }, call.arguments);

  const denied = checkDenied(task, declared.name);
  if (denied) return denied;
  const now = await lookUp(server, name, { task, call, slots: server.slots, tool: declared.name, arguments: given });
  if ("ok" in now) return now;
  const fault = findArgumentError(given, now.schema);
  return fault ? invalid(fault) : send(task, call, offer, now, given);
}
