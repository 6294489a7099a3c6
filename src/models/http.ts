import type { Dispatcher } from "undici";
import { messageOf } from "../definitions/errors.ts";
import { isRecord } from "../definitions/input-limits.ts";
import { createAgent, neverConnected } from "../policy/connections.ts";
import { type Headers, retryAfterOf } from "../policy/retry-after.ts";
import { ModelError } from "./model.ts";

/** A reasoning model can think for minutes before its first byte. */
const SILENCE_MS = 600_000;
const OVERFLOW =
  /context.{0,12}(length|window|size|limit)|(prompt|input|request) (is )?too (long|large)|too many (input )?tokens|exceeds? the (maximum|max|limit).{0,40}tokens|token count.{0,40}exceeds|reduce the length/i;
const NO_CREDIT = /insufficient_quota|billing_hard_limit/;

/** Connections to providers. Their addresses are the operator's own, so the private-address guard does not apply. */
export function createDispatcher(): Dispatcher {
  return createAgent({ headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS });
}

/** The provider's own words, from any of the usual shapes of an error. */
export function detailOf(error: unknown): string {
  if (typeof error === "string") return error;
  if (!isRecord(error)) return JSON.stringify(error) ?? "";
  const inner = error.error ?? error.message ?? error.detail;
  return inner === undefined ? JSON.stringify(error) : detailOf(inner);
}

function parsed(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return body;
  }
}

/** A provider does not charge for a request that it refuses with a status. */
export function statusError(status: number, headers: Headers, body: string): ModelError {
  const message = `HTTP ${status}: ${detailOf(parsed(body)).trim() || "no explanation"}`;
  if (status === 429 && !NO_CREDIT.test(body))
    return new ModelError("rate_limit", message, false, retryAfterOf(headers));
  if (status === 413 || (status !== 429 && OVERFLOW.test(body))) return new ModelError("overflow", message, false);
  const isTransient = status === 408 || status === 409 || status >= 500;
  return new ModelError(isTransient ? "transient" : "permanent", message, false, retryAfterOf(headers));
}

export function streamError(error: unknown): ModelError {
  const detail = detailOf(error);
  return new ModelError(OVERFLOW.test(detail) ? "overflow" : "transient", `the stream failed: ${detail}`, true);
}

export function networkError(error: unknown): ModelError {
  let cause = error;
  while (cause instanceof Error && cause.cause instanceof Error) cause = cause.cause;
  const sent = !neverConnected(error);
  const detail = messageOf(cause) || (cause as { code?: string }).code;
  return new ModelError("transient", `${sent ? "the connection broke" : "it cannot be reached"} (${detail})`, sent);
}

export const cutShort = (): ModelError => new ModelError("transient", "the stream ended before the reply did", true);
export const tooLarge = (): ModelError => new ModelError("permanent", "the reply is larger than 16 MiB", true);
