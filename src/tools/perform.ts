import { pause } from "../base/abort.ts";
import { sha256 } from "../base/hash.ts";
import { head } from "../base/text.ts";
import { effectOf, readsOutside } from "../definitions/tool-traits.ts";
import type { Decision, ToolResult } from "../journal/events.ts";
import { isWrite } from "../journal/state.ts";
import type { CallIntent } from "../policy/gates/intent.ts";
import { hashTarget } from "../policy/gates/intent.ts";
import { type Blocked, releaseIntent } from "../policy/gates/pass.ts";
import { backoffMs } from "../policy/halt.ts";
import { markContext } from "../policy/outside-text.ts";
import { record } from "../policy/task.ts";
import { CONFIRMED_DONE, commitIntent, runEffect, type SideEffect, type UnknownOutcome } from "./effect.ts";
import { findStubbedAttempt } from "./stand-in.ts";
import type { Attempt } from "./tool.ts";

const MAX_SENDS = 3;
const MAX_WAIT_MS = 10_000;
const MAX_CAUSE_LENGTH = 500;
const MAX_SOURCE_LENGTH = 300;

/** When the signal aborts, throw its reason. For a write, only a cancel of the run or a lost lease aborts it. */
export type Act = (signal: AbortSignal) => Promise<Attempt>;

/** The same for every try of one call, in any process. */
export function getIdempotencyKey({ task, call }: CallIntent): string {
  return `${task.run.state.start.run_id}-${sha256(call.key).slice(0, 16)}`;
}

function describeSource({ task, tool, args, request }: CallIntent): string {
  const url = request?.url ?? (typeof args.url === "string" ? args.url : undefined);
  return head(`what ${task.member.alias} got from ${tool.name}${url ? ` (${url})` : ""}`, MAX_SOURCE_LENGTH);
}

/** A tool's call. A read or an idempotent write is tried again freely, and any other write only on a person's word. */
class ToolCallEffect implements SideEffect<ToolResult> {
  readonly #intent: CallIntent;
  readonly #act: Act;
  /** Why an earlier try may have had its effect. */
  #cause?: string;
  #hasPassedGates: boolean;
  /** It is in doubt, and is to be sent again under its key. */
  #mayResend: boolean;

  constructor(intent: CallIntent, act: Act) {
    this.#intent = intent;
    this.#act = act;
    this.#hasPassedGates = isWrite(intent.call);
    this.#cause = isWrite(intent.call) ? "Its process ended before the answer was stored." : undefined;
    this.#mayResend = this.#hasTriesLeft();
  }

  #hasTriesLeft(): boolean {
    const { effect, sends } = this.#intent.call;
    return effect !== "write" && sends < MAX_SENDS;
  }

  intent(): CallIntent {
    return this.#intent;
  }

  findUnknownOutcome(): UnknownOutcome | undefined {
    const { task, call, tool, request } = this.#intent;
    const isStopped = task.scope.signal.aborted && !task.run.leaving.aborted;
    if (this.#cause === undefined || (this.#mayResend && !isStopped)) return undefined;
    const rule = `${request ? "The request" : "The call"} may have had its effect. ${this.#cause}`;
    return { subject: `send ${call.sends}`, tool: tool.name, arguments: call.arguments ?? {}, request, rule };
  }

  needsGates(): boolean {
    this.#intent.task.scope.signal.throwIfAborted();
    return !this.#hasPassedGates;
  }

  async #try(): Promise<Attempt> {
    const { task, call, tool, args } = this.#intent;
    await task.scope.hold();
    const [effect, target] = [effectOf(tool), hashTarget(this.#intent)];
    const started = { type: "tool.started", call: call.key, tool: tool.name, effect, arguments: args, target } as const;
    if (effect === "none") record(task, started);
    else await commitIntent(task, started);
    return findStubbedAttempt(this.#intent) ?? this.#act(isWrite(call) ? task.run.severed : task.scope.signal);
  }

  async step(): Promise<ToolResult | undefined> {
    const { task, call, tool } = this.#intent;
    this.#hasPassedGates = true;
    const { result: bare, isLost, isRetryable, waitMs = 0, isInconclusive, hadNoEffect } = await this.#try();
    // An error's text comes from outside too.
    const result = readsOutside(tool) ? { outside: describeSource(this.#intent), ...bare } : bare;
    if (result.ok) return result;

    if (isWrite(call) && isLost) this.#cause = head(result.text, MAX_CAUSE_LENGTH);
    else if (!isRetryable && !isInconclusive) this.#cause = undefined;
    const isInDoubt = this.#cause !== undefined;
    this.#mayResend = this.#hasTriesLeft() && waitMs <= MAX_WAIT_MS;
    if (this.#mayResend && (isInDoubt || isRetryable)) {
      const waited = pause(Math.max(waitMs, backoffMs(call.sends) / 2), task.scope.signal);
      if (await waited.then(() => true).catch(() => false)) return undefined;
    }
    if (isInDoubt) return undefined;
    if (hadNoEffect) await releaseIntent(this.#intent);
    return result;
  }

  async onBlocked({ result }: Blocked): Promise<ToolResult> {
    // A person has said that an earlier try is to be made again, so that one is taken not to have happened.
    if (this.#intent.call.sends > 0) await releaseIntent(this.#intent);
    return result;
  }

  async onDecision({ verdict, text }: Decision): Promise<ToolResult | undefined> {
    const note = text ? ` Their note: ${text}` : "";
    if (verdict === "done") return { ok: true, text: CONFIRMED_DONE + note };
    if (verdict !== "retry")
      return { ok: false, text: `The answer was lost, and a person confirmed that this was not done.${note}` };
    this.#cause = undefined;
    this.#hasPassedGates = false;
    return undefined;
  }
}

/** How a member's tool acts, whatever its kind. */
export async function perform(intent: CallIntent, act: Act): Promise<ToolResult> {
  const result = await runEffect(new ToolCallEffect(intent, act));
  if (result.outside) await markContext(intent.task.run, result.outside);
  return result;
}
