import { sha256 } from "../base/hash.ts";
import type { Env } from "../definitions/providers/providers.ts";
import type { RunStarted, TraceContext } from "../journal/events.ts";
import type { Host } from "./host.ts";
import type { LiveRun } from "./task.ts";

// W3C Trace Context. Ids are made from the run and its keys, so every process gives the same ones, and none is stored.

const TRACEPARENT = /^(?!ff)([\da-f]{2})-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(-.*)?$/;
const STATE_MEMBER = /^[a-z\d][a-z\d_*/@-]{0,255}=[ -+\--<>-~]{1,256}$/;
const MAX_LENGTH = 512;
const MAX_MEMBERS = 32;

/** A task, a call that it ordered and a run can have the same key, so a span's key says which it is. */
export type SpanKey = "run" | `${"task" | "call" | "model" | "pending"} ${string}`;

export interface Trace {
  id: string;
  /** The caller's span. */
  parent?: string;
  state?: string;
  isSampled: boolean;
}

function parseTraceState(given: unknown): string | undefined {
  if (typeof given !== "string" || given.length > MAX_LENGTH) return undefined;
  const members = given.split(",").flatMap((member) => member.trim() || []);
  const isSound = members.length <= MAX_MEMBERS && members.every((member) => STATE_MEMBER.test(member));
  return (isSound && members.join(",")) || undefined;
}

/** From a request's headers or metadata. What is not valid is ignored, and never refuses the request. */
export function parseTraceContext(fields: Partial<Record<string, unknown>> = {}): TraceContext | undefined {
  const { traceparent, tracestate } = fields;
  const match = typeof traceparent === "string" && traceparent.length <= MAX_LENGTH && TRACEPARENT.exec(traceparent);
  if (!match) return undefined;
  const [, version, trace, span, flags, more] = match;
  if (version === "00" && more !== undefined) return undefined;
  return { traceparent: `00-${trace}-${span}-${flags}`, tracestate: parseTraceState(tracestate) };
}

export function hasTelemetry({ settings, env }: Host): boolean {
  return settings.telemetry?.enabled === true && env.OTEL_SDK_DISABLED?.trim().toLowerCase() !== "true";
}

/** It depends on nothing but the trace, so all the processes that drive a run decide alike. */
function isSampled(env: Env, id: string, flags: string | undefined): boolean {
  const sampler = env.OTEL_TRACES_SAMPLER?.trim().toLowerCase() || "parentbased_always_on";
  if (flags !== undefined && sampler.startsWith("parentbased_")) return Number.parseInt(flags, 16) % 2 === 1;
  if (!sampler.endsWith("traceidratio")) return !sampler.endsWith("always_off");
  const ratio = Number.parseFloat(env.OTEL_TRACES_SAMPLER_ARG ?? "");
  return Number.isNaN(ratio) || Number.parseInt(id.slice(-12), 16) < ratio * 2 ** 48;
}

export function deriveTrace({ run_id, request }: RunStarted, env: Env): Trace {
  // It is checked again, since masking may have changed it.
  const given = parseTraceContext({ ...request?.trace });
  const [, id = sha256(run_id).slice(0, 32), parent, flags] = given?.traceparent.split("-") ?? [];
  return { id, parent, state: given?.tracestate, isSampled: isSampled(env, id, flags) };
}

/** What a retry or a resume does again has a span for each attempt. */
export function deriveSpanId(run: string, key: SpanKey, attempt = 1): string {
  return sha256(`${run} ${attempt} ${key}`).slice(0, 16);
}

/** The fields that put another service's spans under this one's first attempt. Nothing when telemetry is off. */
export function traceFields({ host, state: { start } }: LiveRun, key: SpanKey): Record<string, string> | undefined {
  if (!hasTelemetry(host)) return undefined;
  const { id, state, isSampled } = deriveTrace(start, host.env);
  const traceparent = `00-${id}-${deriveSpanId(start.run_id, key)}-${isSampled ? "01" : "00"}`;
  return { traceparent, ...(state && { tracestate: state }) };
}
