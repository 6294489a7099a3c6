import { pause, unlessAborted } from "../../base/abort.ts";
import { messageOf } from "../../base/errors.ts";
import { tidy } from "../../base/money.ts";
import { head } from "../../base/text.ts";
import { type Charge, joinText, type ModelRequested, NO_USAGE, type Reason } from "../../journal/events.ts";
import type { OpenMessage } from "../../journal/journal.ts";
import { listGrantHolders } from "../../journal/state.ts";
import type { CleanReply } from "../../models/clean-reply.ts";
import { ModelError, type ModelReply } from "../../models/model.ts";
import type { ResolvedModel } from "../../models/registry.ts";
import { sanitizeUsage } from "../../models/usage.ts";
import type { Reservation } from "../../policy/budget.ts";
import { backoffMs, Halt } from "../../policy/halt.ts";
import { hasOutputRails } from "../../policy/rails/rails.ts";
import { drawUnreserved, findMinReservation } from "../../policy/shared-caps.ts";
import { record } from "../../policy/task.ts";
import type { Assignment } from "../assignment.ts";
import { listMessageFiles, loadFileBytes } from "../files.ts";
import { planCompaction, readSummary } from "../request/compaction.ts";
import type { Compaction } from "../request/prepare.ts";
import { type PreparedRequest, prepareRequest, resolveModel } from "../request/prepare.ts";
import { tellNewDay } from "../request/today.ts";
import { calculateCharge, chargeInFull } from "./charge.ts";
import { giveUp, planRecovery } from "./recovery.ts";
import { replaceRefusedFiles } from "./refused-files.ts";
import { streamFrom, streamReply } from "./stream-reply.ts";
import { explainTruncation, needsRoomToThink } from "./truncation.ts";

async function wait(task: Assignment, model: string, ms: number, cause: string): Promise<void> {
  record(task, { type: "model.waiting", model, wait_ms: Math.ceil(ms), cause });
  await pause(ms, task.scope.signal);
}

/** The pause can grow while it lasts, as other calls are turned away. */
async function waitOutPause(task: Assignment, model: string): Promise<void> {
  const { pacing } = task.models;
  for (let ms = pacing.waitMs(model); ms > 0; ms = pacing.waitMs(model)) {
    await wait(task, model, ms, "the provider asked for a pause");
  }
}

async function waitForProvider(task: Assignment, model: string): Promise<void> {
  const { failures } = task.state.attempts;
  if (failures > 0 && task.models.pacing.waitMs(model) === 0) {
    await wait(task, model, backoffMs(failures), "the last attempt failed");
  }
  await waitOutPause(task, model);
}

/** False when the reply is thrown away, to be asked for again. */
function recordReply(
  task: Assignment,
  prepared: PreparedRequest,
  reservation: Reservation,
  reply: CleanReply & { charge: Charge; last?: Reason },
): boolean {
  const { parts, finish, malformed, charge, last } = reply;
  if (!prepared.resolved.model.scripted && needsRoomToThink(task, prepared, reply, reservation.outputTokens)) {
    const error = `it used ${reservation.outputTokens} tokens before its answer, so it is asked again with a larger cap`;
    record(task, { type: "model.failed", ...charge, error, text: joinText(parts), next: "retry", thinks: true });
    return false;
  }
  const limit = last ?? (finish === "length" ? explainTruncation(task, prepared, reservation) : undefined);
  record(task, {
    type: "model.replied",
    ...charge,
    parts: limit || finish === "filtered" ? parts.filter(({ type }) => type !== "call") : parts,
    finish,
    limit,
    malformed,
    began_in_thought: reply.beganInThought || undefined,
    hide_reasoning: hasOutputRails(task.member) || undefined,
  });
  return true;
}

/** One request, from its record to its charge. True when it gave a reply, which a summary is not. */
async function attempt(
  task: Assignment,
  prepared: PreparedRequest,
  message: string,
  reservation: Reservation,
  last?: Reason,
): Promise<boolean> {
  const { journal, secrets, store } = task.run;
  const { resolved, bytes, trimmed, shown, compaction } = prepared;
  const { name: model } = resolved;
  const reserved = { input_tokens: prepared.worstCase.inputTokens, output_tokens: reservation.outputTokens };
  const reserved_usd = tidy(reservation.usd);
  const callers = listGrantHolders(task.run.state, task.state);
  const sent: ModelRequested = {
    type: "model.requested",
    message,
    agent: task.member.slug,
    callers: callers.length > 0 ? callers : undefined,
    model,
    reserved,
    reserved_usd,
    bytes,
    trimmed: trimmed || undefined,
    shown,
    scripted: resolved.model.scripted,
  };
  record(task, sent);
  const open: OpenMessage = { origin: task.state.origin, after: journal.state.lastId, text: [], reasoning: [] };
  journal.open.set(message, open);
  const files = listMessageFiles(prepared.request.messages);
  const free: Charge = { message, usage: NO_USAGE, cost_usd: 0 };
  let charge = free;
  try {
    await journal.durable();
    const messages =
      files.length > 0 ? await loadFileBytes(store, prepared.request.messages) : prepared.request.messages;
    task.scope.signal.throwIfAborted();
    if (task.models.pacing.isDown(model)) throw new ModelError("permanent", "it has asked for a long pause", false);
    charge = chargeInFull(sent);
    const request = {
      ...prepared.request,
      messages,
      maxOutputTokens: reservation.outputTokens,
      forbidCalls: last !== undefined || compaction !== undefined,
    };
    const onReply = (reply: ModelReply): void => {
      charge = calculateCharge(reply, sent, prepared);
    };
    if (compaction) {
      // Like reasoning, a summary is for the model alone: it is not streamed, and passes no rail.
      const reply = await streamFrom(resolved, request, () => {}, onReply);
      const summary = { text: readSummary(reply), ...compaction.summary };
      const hide_reasoning = hasOutputRails(task.member) || undefined;
      record(task, { type: "model.replied", ...charge, parts: [], finish: reply.finish, hide_reasoning, summary });
      return false;
    }
    const reply = await streamReply(task, resolved, request, open, onReply);
    return recordReply(task, prepared, reservation, { ...reply, charge, last });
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
    if (sanitizeUsage(error.usage) || error.usage?.cost_usd)
      charge = calculateCharge({ parts: [], usage: error.usage }, sent, prepared);
    const failed = {
      type: "model.failed",
      ...(error.billable || error.usage?.cost_usd ? charge : free),
      error: error.message,
      text,
    } as const;
    const instead = await replaceRefusedFiles(task, model, files, error).catch((cause) => {
      record(task, { ...failed, next: cause instanceof Halt ? "end" : "lost" });
      throw cause;
    });
    const next = instead ? { next: "shrink" as const } : planRecovery(task, prepared, sent, error);
    record(task, { ...failed, ...next });
    if (instead) record(task, instead);
    if (next.next === "end") throw giveUp(task, resolved, error, files);
    return false;
  } finally {
    journal.open.delete(message);
    reservation.release();
    if (reserved_usd === 0 && charge.cost_usd > 0) await drawUnreserved(task, message, charge.cost_usd, model);
  }
}

async function awaitModel(task: Assignment): Promise<ResolvedModel> {
  await task.scope.hold();
  const inUse = await resolveModel(task);
  await waitForProvider(task, inUse.name);
  return { ...inUse, server: inUse.askServer && (await unlessAborted(inUse.askServer(), task.scope.signal)) };
}

async function reserveAndAttempt(task: Assignment, prepared: PreparedRequest, last?: Reason): Promise<boolean> {
  const message = `${task.state.origin.task}#${task.state.requests + 1}`;
  const { resolved, worstCase } = prepared;
  const leastUsd = await findMinReservation(task, resolved.name, worstCase.inputRate + worstCase.outputRate === 0);
  const reservation = await task.run.budget.reserve(task, message, { ...worstCase, leastUsd });
  // The call whose end made room in the budget may have been told to pause. A stop is `attempt`'s to record.
  await waitOutPause(task, resolved.name).catch(() => {});
  return task.scope.call(() => attempt(task, prepared, message, reservation, last));
}

/** Adds one reply to the task's history, or throws a Halt. With `last`, the reply may call nothing. */
export async function askModel(task: Assignment, last?: Reason): Promise<void> {
  for (;;) {
    const resolved = await awaitModel(task);
    // Scripted replies are chosen by the last message, and a last word must follow the notice of its limit.
    if (!last && !resolved.model.scripted) tellNewDay(task);
    const asIs = prepareRequest(task, resolved);
    const compaction = last ? undefined : planCompaction(task, asIs);
    if (await reserveAndAttempt(task, compaction ? prepareRequest(task, resolved, { compaction }) : asIs, last)) return;
  }
}

/** Records summaries until `plan` asks for no more, or throws a Halt. */
export async function askForSummaries(
  task: Assignment,
  plan: (asIs: PreparedRequest) => Promise<Compaction | undefined>,
): Promise<void> {
  for (;;) {
    const resolved = await awaitModel(task);
    const compaction = await plan(prepareRequest(task, resolved));
    if (!compaction) return;
    await reserveAndAttempt(task, prepareRequest(task, resolved, { compaction }));
  }
}
