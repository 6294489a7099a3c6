import { pause } from "../base/abort.ts";
import { sha256 } from "../base/hash.ts";
import { truncate } from "../base/text.ts";
import { findSlots } from "../definitions/compile/slots.ts";
import { getAuthRef, getEffect, readsOutside, writesOutside } from "../definitions/tool-traits.ts";
import type { ToolResult } from "../journal/events.ts";
import type { CallState } from "../journal/state.ts";
import { isWrite } from "../journal/state.ts";
import { SignInNeeded } from "../net/token-errors.ts";
import type { CallIntent, CallProposal } from "../policy/gates/intent.ts";
import { hashTarget } from "../policy/gates/intent.ts";
import { releaseIntent } from "../policy/gates/pass.ts";
import { backoffMs } from "../policy/halt.ts";
import { withCallSlot } from "../policy/memory.ts";
import { refuseCall, resumeSignIn, type SlotUser, waitForSignIn } from "../policy/sign-in.ts";
import { record } from "../policy/task.ts";
import { CONFIRMED_DONE, commitIntent, runEffect, type SideEffect } from "./effect.ts";
import { confirmOrLeaveWord } from "./lost-sender.ts";
import { findStubbedAttempt } from "./stand-in.ts";
import type { Attempt } from "./tool.ts";

const MAX_SENDS = 3;
const MAX_WAIT_MS = 10_000;
const MAX_CAUSE_LENGTH = 500;
const MAX_SOURCE_LENGTH = 300;
/** The cause that is known of a write which an earlier process sent. */
const ORPHANED: string = "";
const CONFIRMED_NOT_DONE = "The answer was lost, and a person confirmed that this was not done.";

/** Makes one attempt. It throws SignInNeeded if it had no effect for want of one, and must throw the signal's reason when that aborts. For a write, only a cancel of the run or a lost lease aborts it. */
export type Act = (signal: AbortSignal) => Promise<Attempt>;

/** The same for every try of one call, in any process. */
export function getIdempotencyKey({ task, call }: CallProposal): string {
  return `${task.run.state.start.run_id}-${sha256(call.key).slice(0, 16)}`;
}

/** How long to wait before the next try. Undefined when there has been the last, or the other side asks for too long. */
export function findRetryWait(sends: number, askedMs = 0): number | undefined {
  return sends < MAX_SENDS && askedMs <= MAX_WAIT_MS ? Math.max(askedMs, backoffMs(sends) / 2) : undefined;
}

/** Looks for proof of a write whose outcome is unknown. It gives the write's result, or says why it found none. */
export type Confirm = (signal: AbortSignal, call: CallState) => Promise<ToolResult | string>;

function describeSource({ task, tool, args, request }: CallIntent): string {
  const url = request?.url ?? (typeof args.url === "string" ? args.url : undefined);
  return truncate(`what ${task.member.alias} got from ${tool.name}${url ? ` (${url})` : ""}`, MAX_SOURCE_LENGTH);
}

const describeAnswer = ({ ok, text }: ToolResult): string => `It ${ok ? "succeeded" : "failed"}: ${text}`;

function describeUser({ task, call, tool, args }: CallIntent): SlotUser {
  const slots = findSlots(task.member.agent.credential_slots, getAuthRef(tool));
  return { task, call, slots, tool: tool.name, arguments: args };
}

/** A tool's call. A read or an idempotent write is retried by itself. Any other write is retried only if a person says so. */
function createCallEffect(intent: CallIntent, act: Act, confirm?: Confirm): SideEffect<ToolResult> {
  const { task, call, tool, args, request } = intent;
  const findWait = (askedMs?: number) => (call.effect === "write" ? undefined : findRetryWait(call.sends, askedMs));
  const wasAsked = (): boolean =>
    call.pendings.some(({ subject, decision }) => subject === `send ${call.sends}` && decision?.verdict !== "void");
  // A call has an effect only once it has been started, so this is a write that an earlier process sent.
  let hasPassedGates = isWrite(call);
  /** Why an earlier try may have had its effect. */
  let unknownBecause = isWrite(call) ? ORPHANED : undefined;
  /** It may be sent again under the same idempotency key, without asking a person. */
  let mayResend = findWait() !== undefined && !wasAsked();
  /** The attempt of a write that failed for certain, until the next one is sent. */
  let lastFailure: Attempt | undefined;

  const user = describeUser(intent);

  async function attempt(): Promise<Attempt> {
    // In a trial, the call may be stubbed and need no token.
    if (user.slots.some(({ oauth }) => oauth) && writesOutside(tool) && !task.run.state.start.trial) {
      await task.run.egress.prepare(user.slots, task.scope.signal);
    }
    const effect = getEffect(tool);
    const target = hashTarget(intent);
    const fields = { call: call.key, tool: tool.name, effect, arguments: intent.recordedArgs ?? args, target };
    const started = { type: "tool.started", ...fields } as const;
    const attempted = { call: call.key, subject: `send ${call.sends + 1}` };
    lastFailure = undefined;
    if (effect === "none") record(task, started);
    else await commitIntent(task, started, attempted);
    if (!isWrite(call)) await task.run.lease.confirm();
    const made = findStubbedAttempt(intent) ?? (await act(isWrite(call) ? task.run.severed : task.scope.signal));
    if (isWrite(call) && !made.isLost) await confirmOrLeaveWord(task.run, attempted, describeAnswer(made.result));
    return made;
  }

  async function fail({ result, hadNoEffect }: Attempt): Promise<ToolResult> {
    if (hadNoEffect) await releaseIntent(intent);
    return hadNoEffect && task.state.tool ? { ...result, no_effect: true } : result;
  }

  /** Nothing is held during the wait, which may be long, and the gates are passed again after it. */
  async function signIn(needed: SignInNeeded, sendsBefore: number): Promise<ToolResult | undefined> {
    if (call.sends > sendsBefore) record(task, { type: "tool.unsent", call: call.key });
    const isUnknown = unknownBecause !== undefined;
    if (!isUnknown) await releaseIntent(intent);
    hasPassedGates = isUnknown;
    const refusal = await waitForSignIn(user, needed).then(() => undefined, refuseCall);
    mayResend &&= !refusal;
    return isUnknown ? undefined : refusal;
  }

  return {
    intent: () => intent,
    findUnknownOutcome() {
      const isStopped = task.scope.signal.aborted && !task.run.leaving.aborted;
      if (unknownBecause === undefined || (mayResend && !isStopped)) return undefined;
      const rule = `${request ? "The request" : "The call"} may have had its effect. ${unknownBecause}`.trimEnd();
      const isOrphaned = unknownBecause === ORPHANED;
      return {
        subject: `send ${call.sends}`,
        tool: tool.name,
        arguments: call.arguments ?? {},
        request,
        rule,
        isOrphaned,
      };
    },
    confirm: confirm && (() => confirm(task.run.severed, call)),
    needsGates() {
      task.scope.signal.throwIfAborted();
      return !hasPassedGates;
    },
    async step() {
      hasPassedGates = true;
      const { sends } = call;
      const made = await withCallSlot(task, attempt).catch((error) =>
        error instanceof SignInNeeded ? error : Promise.reject(error),
      );
      if (made instanceof SignInNeeded) return signIn(made, sends);
      const { result: bare, isLost, isRetryable, waitMs, isInconclusive } = made;
      // An error's text comes from outside too.
      const result = readsOutside(tool) ? { outside: describeSource(intent), ...bare } : bare;
      if (result.ok) return result;

      if (isWrite(call) && isLost) unknownBecause = truncate(result.text, MAX_CAUSE_LENGTH);
      else if (!isRetryable && !isInconclusive) unknownBecause = undefined;
      const isUnknown = unknownBecause !== undefined;
      if (isWrite(call) && !isUnknown) lastFailure = { ...made, result };
      const wait = findWait(waitMs);
      mayResend = wait !== undefined;
      if (wait !== undefined && (isUnknown || isRetryable)) {
        const waited = pause(wait, task.scope.signal);
        if (await waited.then(() => true).catch(() => false)) return undefined;
      }
      return isUnknown ? undefined : fail({ ...made, result });
    },
    async onHalt(halt) {
      // When the run is canceled, its end puts every write that has no result in the inbox.
      if (unknownBecause !== undefined && task.run.leaving.aborted) throw halt;
      mayResend = false;
      if (unknownBecause !== undefined) return undefined;
      if (lastFailure) return fail(lastFailure);
      // Nothing was sent, or a person chose to retry it. Either way a resumed call passes the gates again.
      if (call.sends === 0 || wasAsked()) await releaseIntent(intent);
      throw halt;
    },
    async onBlocked({ result }) {
      // It was sent before and a person chose to retry, so the earlier attempt counts as having had no effect.
      if (call.sends > 0) await releaseIntent(intent);
      return result;
    },
    async onDecision({ verdict, text }) {
      const note = text ? ` Their note: ${text}` : "";
      if (verdict === "done") return { ok: true, text: CONFIRMED_DONE + note };
      if (verdict !== "retry") return { ok: false, text: CONFIRMED_NOT_DONE + note };
      unknownBecause = undefined;
      hasPassedGates = false;
      return undefined;
    },
  };
}

/** Makes a tool's call: `runEffect` passes the gates and calls `step`, which stores the intent and calls `act` for each attempt. */
export async function perform(intent: CallIntent, act: Act, confirm?: Confirm): Promise<ToolResult> {
  const { call } = intent;
  const wasWaiting = !isWrite(call) && call.pendings.some(({ pending }) => pending.sign_in);
  const refusal = wasWaiting && (await resumeSignIn(describeUser(intent)).then(() => undefined, refuseCall));
  if (refusal) return refusal;
  return runEffect(createCallEffect(intent, act, confirm));
}
