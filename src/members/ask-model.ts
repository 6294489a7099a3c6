import { messageOf } from "../definitions/errors.ts";
import type { Charge, ModelFailed, ModelRequested, Reason, Usage } from "../journal/events.ts";
import type { OpenMessage } from "../journal/journal.ts";
import { ModelError, type ModelReply } from "../models/model.ts";
import { MAX_WAIT_MS } from "../models/pacing.ts";
import { costOf } from "../models/prices.ts";
import { outOfRoom, type Reservation } from "../policy/budget.ts";
import { backoffMs, failure, Halt, pause } from "../policy/halt.ts";
import { stopAt, tidy } from "../policy/limits.ts";
import { hasOutputRails } from "../policy/rails.ts";
import { record } from "../policy/task.ts";
import { head } from "./answer.ts";
import { type Assignment, modelInUse, modelsOf, type Prepared, prepare } from "./request.ts";
import { streamReply } from "./stream-reply.ts";

const MAX_RETRIES = { transient: 3, rate_limit: 6 };
const MAX_OVERFLOWS = 8;
const MIN_SHRUNK_OUTPUT = 512;
const NO_USAGE: Usage = { input_tokens: 0, output_tokens: 0 };

/** The provider may have done all the work, so a call whose end is not known costs its reservation. */
export function chargeInFull({ message, reserved, reserved_usd }: ModelRequested): Charge {
  return { message, usage: { ...reserved, estimated: true }, cost_usd: reserved_usd };
}

/** Without a count from the provider, three bytes are taken for a token, which errs high for prose. */
function chargeFor(reply: ModelReply, sent: ModelRequested, { resolved: { price } }: Prepared): Charge {
  const written = reply.parts.map((part) => (part.type === "call" ? part.tool + part.input : part.text)).join("");
  const reported = reply.usage && reply.usage.input_tokens + reply.usage.output_tokens > 0 ? reply.usage : undefined;
  const usage = reported ?? {
    input_tokens: Math.min(sent.reserved.input_tokens, Math.ceil(sent.bytes / 3)),
    output_tokens: Math.min(sent.reserved.output_tokens, Math.ceil(Buffer.byteLength(written) / 3)),
    estimated: true,
  };
  return {
    message: sent.message,
    usage,
    cost_usd: price ? costOf(price, usage) : 0,
    unpriced: price ? undefined : true,
  };
}

/** What to do after a failed attempt. An overflow is tried again only with a request that is really smaller. */
function recovery(
  task: Assignment,
  prepared: Prepared,
  error: ModelError,
): Omit<ModelFailed, keyof Charge | "type" | "error" | "text"> {
  const { failures, overflows, fallback } = task.state.attempts;
  if (error.kind === "overflow" && overflows < MAX_OVERFLOWS) {
    const max_bytes = Math.floor(prepared.bytes / 2);
    if (prepare(task, prepared.resolved, max_bytes).bytes < prepared.bytes * 0.95) return { next: "shrink", max_bytes };
    const max_output_tokens = Math.floor(prepared.request.maxOutputTokens / 2);
    if (max_output_tokens >= MIN_SHRUNK_OUTPUT) return { next: "shrink", max_output_tokens };
  }
  const retries = error.kind === "transient" || error.kind === "rate_limit" ? MAX_RETRIES[error.kind] : 0;
  if (failures < retries && (error.retryAfterMs ?? 0) <= MAX_WAIT_MS) return { next: "retry" };
  const hasFallback = fallback + 1 < modelsOf(task.run.team, task.member, task.run.state.start).length;
  return { next: hasFallback ? "fallback" : "end" };
}

function giveUp({ member: { alias } }: Assignment, model: string, error: ModelError): Halt {
  const asked =
    (error.retryAfterMs ?? 0) > MAX_WAIT_MS
      ? ` It asks for a wait of ${Math.ceil((error.retryAfterMs ?? 0) / 1000)} s.`
      : "";
  const message = `The model ${model} failed for ${alias}: ${error.message.replace(/\.$/, "")}.${asked}`;
  return failure(error.kind === "overflow" ? "context_overflow" : "model_error", alias, message);
}

/** Why a reply that ran into its output cap is the task's last. */
function truncation({ run, member }: Assignment, { squeezedBy, outputTokens }: Reservation): Reason {
  if (squeezedBy) return outOfRoom(squeezedBy, member.alias).reason;
  return stopAt(run.limits.output(member), member.alias, outputTokens, "had its reply truncated").reason;
}

async function waitForProvider(task: Assignment, model: string): Promise<void> {
  const { failures } = task.state.attempts;
  const { pacing } = task.models;
  let ms = pacing.waitMs(model) || (failures > 0 ? backoffMs(failures) : 0);
  for (; ms > 0; ms = pacing.waitMs(model)) {
    const cause = pacing.waitMs(model) > 0 ? "the provider asked for a pause" : "the last attempt failed";
    record(task, { type: "model.waiting", model, wait_ms: Math.ceil(ms), cause });
    await pause(ms, task.scope.signal);
  }
}

/** One request, from its record to its charge. True when it gave a reply. */
async function attempt(
  task: Assignment,
  prepared: Prepared,
  message: string,
  reservation: Reservation,
  last?: Reason,
): Promise<boolean> {
  const { journal, secrets } = task.run;
  const { resolved, bytes, trimmed } = prepared;
  const { name: model } = resolved;
  const reserved = { input_tokens: prepared.worstCase.inputTokens, output_tokens: reservation.outputTokens };
  const reserved_usd = tidy(reservation.usd);
  const sent: ModelRequested = {
    type: "model.requested",
    message,
    model,
    reserved,
    reserved_usd,
    bytes,
    trimmed: trimmed || undefined,
    scripted: resolved.model.scripted,
  };
  record(task, sent);
  const open: OpenMessage = { origin: task.state.origin, after: journal.state.lastId, text: [], reasoning: [] };
  journal.open.set(message, open);
  const free: Charge = { message, usage: NO_USAGE, cost_usd: 0 };
  let charge = free;
  try {
    await journal.durable();
    task.scope.signal.throwIfAborted();
    if (task.models.pacing.isDown(model)) throw new ModelError("permanent", "it has asked for a long pause", false);
    charge = chargeInFull(sent);
    const request = { ...prepared.request, maxOutputTokens: reservation.outputTokens, forbidCalls: last !== undefined };
    const { parts, finish } = await streamReply(task, resolved.model, request, open, (reply) => {
      charge = chargeFor(reply, sent, prepared);
    });
    const limit = last ?? (finish === "length" ? truncation(task, reservation) : undefined);
    const kept = limit || finish === "filtered" ? parts.filter(({ type }) => type !== "call") : parts;
    const hide_reasoning = hasOutputRails(task.member) || undefined;
    record(task, { type: "model.replied", ...charge, parts: kept, finish, limit, hide_reasoning });
    return true;
  } catch (thrown) {
    const text = open.text.join("");
    if (task.scope.signal.aborted || thrown instanceof Halt) {
      const cause = thrown instanceof Halt ? thrown : task.scope.signal.reason;
      record(task, {
        type: "model.failed",
        ...charge,
        error: messageOf(cause),
        text,
        next: cause instanceof Halt ? "end" : "lost",
      });
      throw cause;
    }
    const error = thrown instanceof ModelError ? thrown : new ModelError("permanent", messageOf(thrown), true);
    error.message = head(secrets.mask(error.message), 500);
    if (error.retryAfterMs) task.models.pacing.note(model, error.retryAfterMs);
    const next = recovery(task, prepared, error);
    record(task, { type: "model.failed", ...(error.billable ? charge : free), error: error.message, text, ...next });
    if (next.next === "end") throw giveUp(task, model, error);
    return false;
  } finally {
    journal.open.delete(message);
    reservation.release();
  }
}

/** Adds one reply to the task's history, or throws a Halt. With `last`, the reply may call nothing. */
export async function askModel(task: Assignment, last?: Reason): Promise<void> {
  for (;;) {
    await task.scope.hold();
    const resolved = await modelInUse(task);
    await waitForProvider(task, resolved.name);
    const prepared = prepare(task, resolved);
    const message = `${task.state.origin.task}#${task.state.requests + 1}`;
    const reservation = await task.run.budget.reserve(task, message, prepared.worstCase);
    if (await attempt(task, prepared, message, reservation, last)) return;
  }
}
