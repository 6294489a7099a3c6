import { z } from "zod";
import { DeptError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import type { TraceContext } from "../../journal/events.ts";
import { parseTraceContext } from "../../policy/trace-context.ts";
import type { Caller } from "../../service/caller.ts";
import { baseUrlOf } from "../http/origins.ts";
import type { Exchange } from "../site.ts";
import { isNote, message, type Turn, turnsOf } from "./messages.ts";

/** Front ends send `tools`, `n`, `temperature` and the like whatever the model, so all else is ignored. */
export const chatBody = z.object({
  model: z.string().normalize(),
  messages: z.array(message),
  stream: z.boolean().nullish(),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).nullish(),
  metadata: z.record(z.string(), z.unknown()).nullish(),
  user: z.string().nullish(),
});

/** One request for a completion, from a caller that has been admitted to its team. */
export interface Chat {
  caller: Caller;
  name: string;
  turns: Turn[];
  /** The user's last message. Only system messages can follow it. */
  latest: Turn;
  vars: Record<string, string>;
  /** Those of `vars` that the team reads or the token pins. The others may differ from one message to the next. */
  fixedVars: Record<string, string>;
  /** Starts the name of each context with these fixed vars and this `user`. No other is ever continued. */
  scope: string;
  /** It names no `user`. */
  isAnonymous: boolean;
  /** It is a workflow with an `input_schema`. */
  takesJson: boolean;
  idempotencyKey: string | undefined;
  trace: TraceContext | undefined;
  /** The client says that it has sent this request before. */
  isRetry: boolean;
  baseUrl: string;
}

export async function chatOf(c: Exchange, caller: Caller, body: z.infer<typeof chatBody>): Promise<Chat> {
  const { model: name, messages, metadata, user } = body;
  // What is wrong with the team's files is told by `Caller`, when a run is to start.
  const listed = await caller.worker.loadTeam(name).catch(() => undefined);
  const turns = turnsOf(messages, listed?.team);
  const latest = turns.findLast((turn) => !isNote(turn));
  if (latest?.role !== "user") {
    throw new DeptError("usage", "The last message is not the user's, or is empty.", "End with what the user asks.");
  }
  const driver = listed?.team.driver;
  const vars = Object.entries(metadata ?? {})
    .filter(([, value]) => value !== null && typeof value !== "object")
    .map(([key, value]): [string, string] => [key, String(value)])
    .sort();
  const fixed = vars.filter(([key]) => listed?.vars.includes(key) || Object.hasOwn(caller.principal.vars, key));
  return {
    ...{ caller, name, turns, latest },
    vars: Object.fromEntries(vars),
    fixedVars: Object.fromEntries(fixed),
    scope: `chat-${sha256(JSON.stringify([fixed, user ?? null])).slice(0, 16)}`,
    isAnonymous: !user,
    takesJson: driver?.kind === "graph" && driver.inputSchema !== undefined,
    idempotencyKey: c.req.header("idempotency-key") || undefined,
    trace: parseTraceContext(c.req.header()),
    isRetry: Number(c.req.header("x-stainless-retry-count")) > 0,
    baseUrl: baseUrlOf(c),
  };
}
