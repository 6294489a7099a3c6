import { unlessAborted } from "../base/abort.ts";
import { getMessage } from "../base/errors.ts";
import { replaceBigInt } from "../base/exact-numbers.ts";
import type { CallIntent } from "../policy/gates/intent.ts";
import { getIdempotencyKey } from "./perform.ts";
import type { Attempt } from "./tool.ts";

const TIMEOUT_SECS = 300;

/** Thrown by a tool's function to say that nothing was done. The model is told the message. */
export class ToolError extends Error {
  override readonly name = "ToolError";
}

/**
 * A tool with no action is done by a function of the program that opened Dept. A ToolError means that nothing was done.
 * Any other error, or a timeout, may have come after the effect.
 */
export async function callFunction(intent: CallIntent, stop: AbortSignal): Promise<Attempt> {
  const { task, tool, args } = intent;
  const { host, state, secrets } = task.run;
  const ending = new AbortController();
  const abort = (): void => ending.abort(stop.reason);
  const timeOut = (): void => ending.abort(new Error(`it gave no answer in ${TIMEOUT_SECS} s`));
  const timer = setTimeout(timeOut, TIMEOUT_SECS * 1000);
  stop.addEventListener("abort", abort);
  try {
    stop.throwIfAborted();
    const run = host.findFunction(task.member.slug, tool.name);
    if (!run) throw new ToolError("This process has no function for the tool.");
    const { run_id: runId, context_id: contextId, vars } = state.start;
    const idempotencyKey = getIdempotencyKey(intent);
    const call = { runId, contextId, vars: { ...vars }, idempotencyKey, signal: ending.signal };
    const value = await unlessAborted((async () => run(structuredClone(args), call))(), ending.signal);
    const text = typeof value === "string" ? value : JSON.stringify(value, replaceBigInt);
    return { result: { ok: true, text: secrets.mask(text || "Done.") } };
  } catch (error) {
    stop.throwIfAborted();
    if (error instanceof ToolError) return { result: { ok: false, text: error.message }, hadNoEffect: true };
    return { result: { ok: false, text: `The call failed: ${getMessage(error)}` }, isLost: true, isRetryable: true };
  } finally {
    clearTimeout(timer);
    stop.removeEventListener("abort", abort);
  }
}
