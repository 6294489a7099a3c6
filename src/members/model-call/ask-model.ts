import { pause, unlessAborted } from "../../base/abort.ts";
import { getMessage } from "../../base/errors.ts";
import { roundUsd } from "../../base/money.ts";
import { truncate } from "../../base/text.ts";
import { type Charge, joinText, NO_USAGE, type Reason } from "../../journal/events.ts";
import type { CleanReply } from "../../models/clean-reply.ts";
import { ModelError } from "../../models/model.ts";
import type { Permit } from "../../models/pacing/model-pacer.ts";
import type { ResolvedModel } from "../../models/registry.ts";
import { sanitizeUsage } from "../../models/usage.ts";
import { backoffMs, Halt } from "../../policy/halt.ts";
import { hasOutputRails } from "../../policy/rails/rails.ts";
import { drawUnreserved } from "../../policy/shared-caps.ts";
import { record, recordRequest } from "../../policy/task.ts";
import type { Assignment } from "../assignment.ts";
import { listMessageFiles, loadFileBytes } from "../files.ts";
import { planCompaction, readSummary } from "../request/compaction.ts";
import type { Compaction, ReservedRequest } from "../request/prepare.ts";
import { loadReferences, type PreparedRequest, prepareRequest, resolveModel } from "../request/prepare.ts";
import { tellNewDay } from "../request/today.ts";
import { admit, beginCall, recordWait } from "./admission.ts";
import { calculateCharge, chargeInFull } from "./charge.ts";
import { giveUp, planRecovery, type Recovery } from "./recovery.ts";
import { replaceRefusedFiles } from "./refused-files.ts";
import type { Stream } from "./stream-reply.ts";
import { streamFrom, streamReply } from "./stream-reply.ts";
import { explainTruncation, needsRoomToThink } from "./truncation.ts";

/** False when the reply is thrown away, to be asked for again. */
function recordReply(task: Assignment, sent: ReservedRequest, reply: CleanReply, charge: Charge): boolean {
  const { parts, finish, malformed } = reply;
  if (!sent.resolved.model.scripted && needsRoomToThink(task, sent, reply)) {
    const error = `it used ${sent.reservation.outputTokens} tokens before its answer, so it is asked again with a larger cap`;
    record(task, { type: "model.failed", ...charge, error, text: joinText(parts), next: "retry", thinks: true });
    return false;
  }
  const limit = sent.last ?? (finish === "length" ? explainTruncation(task, sent) : undefined);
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

/** One request, from its record to its charge. A summary is not a reply, and `refused` is to be sent again as it is. */
async function attempt(
  task: Assignment,
  sent: ReservedRequest,
  permit: Permit,
): Promise<"replied" | "refused" | "other"> {
  const { journal, secrets, store } = task.run;
  const { message, reservation, last, resolved, request, bytes, trimmed, shown, compaction } = sent;
  const model = resolved.name;
  const { scripted } = resolved.model;
  const reserved = { input_tokens: sent.worstCase.inputTokens, output_tokens: reservation.outputTokens };
  const reserved_usd = roundUsd(reservation.usd);
  const event = { message, model, reserved, reserved_usd, bytes, trimmed: trimmed || undefined, shown, scripted };
  const open = recordRequest(task, event);
  const files = listMessageFiles(request.messages);
  const free: Charge = { message, usage: NO_USAGE, cost_usd: 0 };
  let charge = free;
  let isSent = false;
  try {
    await journal.durable();
    if (!task.run.lease.isSure()) await task.run.lease.confirm();
    const messages = files.length > 0 ? await loadFileBytes(store, request.messages) : request.messages;
    task.scope.signal.throwIfAborted();
    if (permit.denial) throw permit.denial;
    isSent = true;
    charge = chargeInFull(event);
    const forbidCalls = last !== undefined || compaction !== undefined;
    const outgoing = { ...request, messages, maxOutputTokens: reservation.outputTokens, forbidCalls };
    const stream: Stream = (onDelta) =>
      streamFrom(resolved, outgoing, permit, onDelta, (reply) => (charge = calculateCharge(reply, sent)));
    if (compaction) {
      // Like reasoning, a summary is for the model alone: it is not streamed, and passes no rail.
      const reply = await stream(() => {});
      const summary = { text: readSummary(reply), ...compaction.summary };
      const hide_reasoning = hasOutputRails(task.member) || undefined;
      record(task, { type: "model.replied", ...charge, parts: [], finish: reply.finish, hide_reasoning, summary });
      return "other";
    }
    const reply = await streamReply(task, open, stream);
    return recordReply(task, sent, reply, charge) ? "replied" : "other";
  } catch (thrown) {
    const text = open.text.join("");
    if (task.scope.signal.aborted || thrown instanceof Halt) {
      const cause = thrown instanceof Halt ? thrown : task.scope.signal.reason;
      const next = cause instanceof Halt ? "end" : "lost";
      record(task, { type: "model.failed", ...charge, error: getMessage(cause), text, next });
      throw cause;
    }
    const error = thrown instanceof ModelError ? thrown : new ModelError("permanent", getMessage(thrown), true);
    error.message = truncate(secrets.mask(error.message), 500);
    const givenUp = isSent ? permit.noteFailed(error) : undefined;
    if (givenUp) error.message = `${givenUp}, last with ${error.message}`;
    if (sanitizeUsage(error.usage) || error.usage?.cost_usd)
      charge = calculateCharge({ parts: [], usage: error.usage }, sent);
    if (!error.billable && !error.usage?.cost_usd) charge = free;
    const failed = { type: "model.failed", ...charge, error: error.message, text } as const;
    const instead = await replaceRefusedFiles(task, model, files, error).catch((cause) => {
      record(task, { ...failed, next: cause instanceof Halt ? "end" : "lost" });
      throw cause;
    });
    const next: Recovery = instead ? { next: "shrink" } : planRecovery(task, sent, error, givenUp !== undefined);
    record(task, { ...failed, ...next });
    if (instead) record(task, instead);
    if (next.next === "end") throw giveUp(task, resolved, error, files);
    return next.refused ? "refused" : "other";
  } finally {
    if (isSent) permit.release(charge.usage.input_tokens + charge.usage.output_tokens);
    else permit.cancel();
    journal.open.delete(message);
    reservation.release();
    if (reserved_usd === 0 && charge.cost_usd > 0) await drawUnreserved(task, message, charge.cost_usd, model);
  }
}

async function awaitModel(task: Assignment): Promise<ResolvedModel> {
  await task.scope.hold();
  const inUse = await resolveModel(task);
  const { failures } = task.state.attempts;
  if (failures > 0) {
    const ms = backoffMs(failures);
    recordWait(task, inUse.name, ms, "the last attempt failed");
    await pause(ms, task.scope.signal);
  }
  await loadReferences(task);
  return { ...inUse, server: inUse.askServer && (await unlessAborted(inUse.askServer(), task.scope.signal)) };
}

/** Sends a request for as long as it is only refused for the provider's rate. True when it gave a reply. */
async function send(task: Assignment, prepared: PreparedRequest, last?: Reason): Promise<boolean> {
  const call = beginCall(task);
  for (;;) {
    const message = `${task.state.origin.task}#${task.state.requests + 1}`;
    const { permit, reservation } = await admit(task, prepared, call, message);
    const outcome = await task.scope
      .call(() => attempt(task, { ...prepared, message, reservation, last }, permit))
      // The attempt has released it, unless it could not even be recorded.
      .finally(() => permit.cancel());
    if (outcome !== "refused") return outcome === "replied";
  }
}

/** Adds one reply to the task's history, or throws a Halt. With `last`, the reply may call nothing. */
export async function askModel(task: Assignment, last?: Reason): Promise<void> {
  for (;;) {
    const resolved = await awaitModel(task);
    // Scripted replies are chosen by the last message, and a last word must follow the notice of its limit.
    if (!last && !resolved.model.scripted) tellNewDay(task);
    const asIs = prepareRequest(task, resolved);
    const compaction = last ? undefined : planCompaction(task, asIs);
    if (await send(task, compaction ? prepareRequest(task, resolved, { compaction }) : asIs, last)) return;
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
    await send(task, prepareRequest(task, resolved, { compaction }));
  }
}
