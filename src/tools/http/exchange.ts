import { sha256 } from "../../base/hash.ts";
import { MAX_RESULT_BYTES } from "../../base/input-limits.ts";
import { findSlots } from "../../definitions/compile/slots.ts";
import type { HttpAction } from "../../definitions/schemas/tool.ts";
import { getEffect } from "../../definitions/tool-traits.ts";
import type { HttpResult, Outgoing } from "../../net/egress.ts";
import type { CallIntent } from "../../policy/gates/intent.ts";
import { getIdempotencyKey } from "../perform.ts";
import { findStubbedService } from "../stand-in.ts";
import { ServiceResponse } from "./response.ts";

const DEFAULT_TIMEOUT_SECS = 30;
const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

export type HttpIntent = CallIntent & { request: Outgoing };
export type Unanswered = Extract<HttpResult, { answered: false }>;

/** One attempt at an HTTP action, which may take a request for each page. */
export interface HttpCall {
  intent: HttpIntent;
  action: HttpAction;
  isWrite: boolean;
  isStubbed: boolean;
  signal: AbortSignal;
  send(request: Outgoing): Promise<ServiceResponse | Unanswered>;
}

/** Undefined for a target on another origin, which gets neither the slot's key nor the action's headers. */
export function resolveOnOrigin(target: string, base: string): string | undefined {
  const url = URL.parse(target, base);
  const { origin } = new URL(base);
  // A blob: URL has the origin of the URL inside it.
  return url?.origin === origin && url.protocol !== "blob:" ? origin + url.pathname + url.search : undefined;
}

function findRedirect(request: Outgoing, { status, headers: { location } }: ServiceResponse): Outgoing | undefined {
  const url = location && REDIRECTS.includes(status) ? resolveOnOrigin(location, request.url) : undefined;
  if (!url) return undefined;
  if (status !== 303 || request.body === undefined) return { ...request, url };
  const { "content-type": _type, ...headers } = request.headers;
  return { method: "GET", url, headers };
}

/** Each request of a read has a key of its own, or a service that honours keys would answer every page with the first. */
function addKey(request: Outgoing, callKey: string, isWrite: boolean): Outgoing {
  const key = isWrite ? callKey : `${callKey}-${sha256(`${request.url} ${request.body}`).slice(0, 8)}`;
  return { ...request, headers: { ...request.headers, "idempotency-key": key } };
}

export function startHttpCall(intent: HttpIntent, signal: AbortSignal): HttpCall {
  const { task, tool } = intent;
  const action = tool.action as HttpAction;
  const isWrite = getEffect(tool) !== "read";
  const stub = findStubbedService(intent);
  const options = {
    slots: findSlots(task.member.agent.credential_slots, action.auth_ref),
    isWrite,
    timeoutMs: (action.timeout_secs ?? DEFAULT_TIMEOUT_SECS) * 1000,
    maxBytes: action.max_response_bytes ?? MAX_RESULT_BYTES,
    signal,
  };

  async function send(request: Outgoing, redirects = 0): Promise<ServiceResponse | Unanswered> {
    const result =
      stub?.() ?? (await task.run.egress.send(addKey(request, getIdempotencyKey(intent), isWrite), options));
    if (!result.answered || (result.cut && !isWrite)) signal.throwIfAborted();
    if (!result.answered && result.signIn) throw result.signIn;
    if (!result.answered) return result;
    const response = new ServiceResponse(request.url, result);
    const next = isWrite || redirects === MAX_REDIRECTS ? undefined : findRedirect(request, response);
    return next ? send(next, redirects + 1) : response;
  }

  return { intent, action, isWrite, isStubbed: stub !== undefined, signal, send };
}
