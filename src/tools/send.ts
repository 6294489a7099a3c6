import { sha256 } from "../definitions/pin.ts";
import type { HttpAction } from "../definitions/schemas/tool.ts";
import { effectOf } from "../definitions/tool-traits.ts";
import type { ToolResult } from "../journal/events.ts";
import { isWrite } from "../journal/state.ts";
import type { Exchange, Outgoing } from "../policy/egress.ts";
import { type Intent, passGates, refundAmount } from "../policy/gates.ts";
import { backoffMs, pause } from "../policy/halt.ts";
import { waitForPerson } from "../policy/pendings.ts";
import { retryAfterOf } from "../policy/retry-after.ts";
import { record } from "../policy/task.ts";

const MAX_SENDS = 3;
const MAX_RETRY_AFTER_MS = 10_000;
const DEFAULT_TIMEOUT_SECS = 30;
const DEFAULT_RESPONSE_BYTES = 1024 * 1024;

type HttpIntent = Intent & { request: Outgoing };

/** A gateway's 502 or 504 says only that it got no answer itself. */
function isLost(exchange: Exchange): boolean {
  return exchange.answered ? exchange.status === 502 || exchange.status === 504 : exchange.sent;
}

function isWorthRepeating(exchange: Exchange): boolean {
  return exchange.answered ? exchange.status === 429 || exchange.status >= 500 : !exchange.refused;
}

/** Any other answer may have come after the effect, so the call's amount stays spent. */
function hadNoEffect(exchange: Exchange): boolean {
  if (!exchange.answered) return true;
  return [301, 307, 308, 503].includes(exchange.status) || (exchange.status >= 400 && exchange.status < 500);
}

function toResult(exchange: Exchange, wasWrite: boolean): ToolResult {
  if (!exchange.answered) {
    return { ok: false, text: `The request ${exchange.sent ? "failed" : "was not sent"}: ${exchange.error}` };
  }
  const { status, body, cut } = exchange;
  const text = cut ? `${body}\n[The response is cut here: ${cut}.]` : body;
  // "See Other" is how a server says that a write was done.
  if (status < 300 || (status === 303 && wasWrite)) return { ok: true, text: text || `HTTP ${status}` };
  return { ok: false, text: `HTTP ${status}${status < 400 ? " (redirects are not followed)" : ""}: ${text}` };
}

/** The intent is on disk before the request leaves. */
async function sendOnce({ task, call, tool, args, request }: HttpIntent): Promise<Exchange> {
  const { run, member, scope } = task;
  const action = tool.action as HttpAction;
  await scope.hold();
  record(task, { type: "tool.started", call: call.key, tool: tool.name, effect: effectOf(tool), arguments: args });
  await run.journal.durable();
  const key = `${run.state.start.run_id}-${sha256(call.key).slice(0, 16)}`;
  const signal = isWrite(call) ? run.severed : scope.signal;
  const exchange = await run.egress.send(
    { ...request, headers: { ...request.headers, "idempotency-key": key } },
    {
      slot: member.agent.credential_slots?.find(({ ref }) => ref === action.auth_ref),
      isWrite: isWrite(call),
      timeoutMs: (action.timeout_secs ?? DEFAULT_TIMEOUT_SECS) * 1000,
      maxBytes: action.max_response_bytes ?? DEFAULT_RESPONSE_BYTES,
      signal,
    },
  );
  if (!exchange.answered || (exchange.cut && !isWrite(call))) signal.throwIfAborted();
  return exchange;
}

/** Gives the result that the person vouches for, or nothing when they ask for the request to be sent again. */
export async function settleDoubt(intent: Intent): Promise<ToolResult | undefined> {
  const { task, call, tool, request } = intent;
  const rule = "The request may have reached the server, and no answer came back.";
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
 * Sends a request through its gates. A read is repeated freely, and an idempotent write under its one key.
 * A write that may have happened is never reported as an error, which would invite the model to repeat it.
 */
export async function send(intent: HttpIntent): Promise<ToolResult> {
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
    const exchange = await sendOnce(intent);
    const result = toResult(exchange, isWrite(call));
    if (result.ok) return result;

    const isFinal = !isWorthRepeating(exchange) && exchange.answered && exchange.status !== 409;
    inDoubt = isWrite(call) && (isLost(exchange) || (inDoubt && !isFinal));
    const askedMs = exchange.answered ? (retryAfterOf(exchange.headers) ?? 0) : 0;
    if (mayRepeat() && (inDoubt || isWorthRepeating(exchange)) && askedMs <= MAX_RETRY_AFTER_MS) {
      const waited = pause(Math.max(askedMs, backoffMs(call.sends) / 2), task.scope.signal);
      if (await waited.then(() => true).catch(() => inDoubt)) continue;
    }
    if (inDoubt) continue;
    if (hadNoEffect(exchange)) await refundAmount(intent);
    return result;
  }
}
