import { sha256 } from "../definitions/pin.ts";
import { effectOf } from "../definitions/tool-traits.ts";
import type { ToolResult } from "../journal/events.ts";
import { isWrite } from "../journal/state.ts";
import { type Intent, passGates, refundAmount } from "../policy/gates.ts";
import { backoffMs, pause } from "../policy/halt.ts";
import { waitForPerson } from "../policy/pendings.ts";
import { targetOf } from "../policy/repeats.ts";
import { record } from "../policy/task.ts";
import { standIn } from "./stand-in.ts";

const MAX_SENDS = 3;
const MAX_WAIT_MS = 10_000;

/** How one try at a call went. A failure with none of the flags is final, and may have had its effect. */
export interface Attempt {
  result: ToolResult;
  /** It may have happened, and no answer came. */
  isLost?: boolean;
  /** Another try may go better, after `waitMs` if the other side asked for that. */
  isPassing?: boolean;
  waitMs?: number;
  /** It says nothing of whether an earlier try happened. */
  isInconclusive?: boolean;
  hadNoEffect?: boolean;
}

/** When the signal aborts, throw its reason. For a write, only a cancel of the run or a lost lease aborts it. */
export type Act = (signal: AbortSignal) => Promise<Attempt>;

/** The same for every try of one call, in any process. */
export function idempotencyKeyOf({ task, call }: Intent): string {
  return `${task.run.state.start.run_id}-${sha256(call.key).slice(0, 16)}`;
}

/** The intent of a write is on disk before anything is done. */
async function tryOnce(intent: Intent, act: Act): Promise<Attempt> {
  const { task, call, tool, args } = intent;
  const { run, scope } = task;
  await scope.hold();
  const [effect, target] = [effectOf(tool), targetOf(tool)];
  record(task, { type: "tool.started", call: call.key, tool: tool.name, effect, arguments: args, target });
  if (call.effect !== "none") await run.journal.durable();
  return standIn(intent) ?? act(isWrite(call) ? run.severed : scope.signal);
}

/** Gives the result that the person vouches for, or nothing when they ask for the call to be made again. */
async function settleDoubt(intent: Intent): Promise<ToolResult | undefined> {
  const { task, call, tool, request } = intent;
  const rule = request
    ? "The request may have reached the server, and no answer came back."
    : "The call was started, and its end was never seen.";
  const ask = { kind: "outcome_unknown", tool: tool.name, arguments: call.arguments ?? {}, request, rule } as const;
  const { verdict, text } = await waitForPerson(task, call, `send ${call.sends}`, ask);
  if (verdict === "retry") return undefined;
  const note = text ? ` Their note: ${text}` : "";
  if (verdict === "done")
    return { ok: true, text: `The answer was lost, but a person confirmed that this was done.${note}` };
  await refundAmount(intent);
  return { ok: false, text: `The answer was lost, and a person confirmed that this was not done.${note}` };
}

/**
 * The one way in which a member's tool acts, whatever its kind: through its gates, and on record. A read or an
 * idempotent write is repeated freely. A write that may have happened is never reported as an error, which would
 * invite the model to repeat it.
 */
export async function perform(intent: Intent, act: Act): Promise<ToolResult> {
  const { task, call } = intent;
  const mayRepeat = (): boolean => call.effect !== "write" && call.sends < MAX_SENDS;
  let inDoubt = isWrite(call);
  for (;;) {
    if (inDoubt && (!mayRepeat() || (task.scope.signal.aborted && !task.run.leaving.aborted))) {
      const vouched = await settleDoubt(intent);
      if (vouched) return vouched;
      inDoubt = false;
    }
    task.scope.signal.throwIfAborted();
    const refusal = await passGates(intent);
    if (refusal) return refusal;
    const { result, isLost, isPassing, waitMs = 0, isInconclusive, hadNoEffect } = await tryOnce(intent, act);
    if (result.ok) return result;

    inDoubt = isWrite(call) && Boolean(isLost || (inDoubt && (isPassing || isInconclusive)));
    if (mayRepeat() && (inDoubt || isPassing) && waitMs <= MAX_WAIT_MS) {
      const waited = pause(Math.max(waitMs, backoffMs(call.sends) / 2), task.scope.signal);
      if (await waited.then(() => true).catch(() => inDoubt)) continue;
    }
    if (inDoubt) continue;
    if (hadNoEffect) await refundAmount(intent);
    return result;
  }
}
