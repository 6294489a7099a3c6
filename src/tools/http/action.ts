import { MAX_RESULT_BYTES } from "../../base/input-limits.ts";
import type { HttpAction } from "../../definitions/schemas/tool.ts";
import type { ToolResult } from "../../journal/events.ts";
import { isWrite } from "../../journal/state.ts";
import type { HttpResult, Outgoing } from "../../net/egress.ts";
import { readRetryAfter } from "../../net/retry-after.ts";
import type { CallIntent } from "../../policy/gates/intent.ts";
import { getIdempotencyKey } from "../perform.ts";
import type { Attempt } from "../tool.ts";

const DEFAULT_TIMEOUT_SECS = 30;

/** Whether the outcome is unknown. A 5xx can come after the work was done, and a 302 can lead to a receipt or to a login. */
function isOutcomeUnknown(exchange: HttpResult, { no_effect = [] }: HttpAction): boolean {
  if (!exchange.answered) return exchange.sent;
  return (exchange.status >= 500 || exchange.status === 302) && !no_effect.includes(exchange.status);
}

function isRetryable(exchange: HttpResult): boolean {
  return exchange.answered ? exchange.status === 429 || exchange.status >= 500 : !exchange.refused;
}

/** Any other answer may have come after the effect, so the call's amount stays spent. */
function hadNoEffect(exchange: HttpResult, { no_effect = [] }: HttpAction): boolean {
  if (!exchange.answered) return true;
  return [301, 307, 308, ...no_effect].includes(exchange.status) || (exchange.status >= 400 && exchange.status < 500);
}

function toResult(exchange: HttpResult, wasWrite: boolean): ToolResult {
  if (!exchange.answered) {
    return { ok: false, text: `The request ${exchange.sent ? "failed" : "was not sent"}: ${exchange.error}` };
  }
  const { status, body, cut } = exchange;
  const text = cut ? `${body}\n[The response is cut here: ${cut}.]` : body;
  // "See Other" is how a server says that a write was done.
  if (status < 300 || (status === 303 && wasWrite)) return { ok: true, text: text || `HTTP ${status}`, lost: cut };
  return { ok: false, text: `HTTP ${status}${status < 400 ? " (redirects are not followed)" : ""}: ${text}` };
}

export async function sendHttpAction(
  intent: CallIntent & { request: Outgoing },
  signal: AbortSignal,
): Promise<Attempt> {
  const { task, call, tool, request } = intent;
  const action = tool.action as HttpAction;
  const headers = { ...request.headers, "idempotency-key": getIdempotencyKey(intent) };
  const options = {
    slot: task.member.agent.credential_slots?.find(({ ref }) => ref === action.auth_ref),
    isWrite: isWrite(call),
    timeoutMs: (action.timeout_secs ?? DEFAULT_TIMEOUT_SECS) * 1000,
    maxBytes: action.max_response_bytes ?? MAX_RESULT_BYTES,
    signal,
  };
  const exchange = await task.run.egress.send({ ...request, headers }, options);
  if (!exchange.answered || (exchange.cut && !isWrite(call))) signal.throwIfAborted();
  return {
    result: toResult(exchange, isWrite(call)),
    isLost: isOutcomeUnknown(exchange, action),
    isRetryable: isRetryable(exchange),
    waitMs: exchange.answered ? readRetryAfter(exchange.headers) : undefined,
    // A refusal may be of the repeat, as in "already refunded".
    isInconclusive: true,
    hadNoEffect: hadNoEffect(exchange, action),
  };
}
