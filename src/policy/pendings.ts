import { unlessAborted } from "../base/abort.ts";
import { sha256 } from "../base/hash.ts";
import type { Team } from "../definitions/compile/team.ts";
import type { Ask, Decision } from "../journal/events.ts";
import type { Journal } from "../journal/journal.ts";
import { type CallState, getMemberPath, type PendingState, type TaskState } from "../journal/state.ts";
import { findPinnedDeciders } from "./deciders.ts";
import type { BareTask } from "./task.ts";
import { decideInEvaluation } from "./trial.ts";

export function closePending(journal: Journal, state: PendingState, decision: Decision): void {
  if (state.decision) return;
  journal.append({ type: "pending.closed", pending_id: state.pending.id, decision, ...state.task.origin });
}

export function openPending(
  { journal, team }: { journal: Journal; team: Team | undefined },
  task: TaskState,
  call: CallState | undefined,
  subject: string,
  ask: Ask,
  { expiresSecs, clocks, hasPassedRails }: { expiresSecs?: number; clocks?: number[]; hasPassedRails?: boolean } = {},
): PendingState {
  const { start, lastId, starters } = journal.state;
  const pending = {
    id: `p_${sha256(`${start.run_id} ${lastId}`).slice(0, 12)}`,
    run_id: start.run_id,
    member: task.origin.member,
    path: getMemberPath(task),
    ...ask,
    ...findPinnedDeciders(team, task.origin.member, ask),
    ...(starters.size > 0 && { started_by: [...starters] }),
    expires_at: expiresSecs === undefined ? undefined : new Date(Date.now() + expiresSecs * 1000).toISOString(),
  };
  const passed_rails = hasPassedRails || undefined;
  journal.append({ type: "pending.opened", call: call?.key, subject, pending, passed_rails, ...task.origin, clocks });
  return (call ?? task).pendings.at(-1) as PendingState;
}

/** It goes through the store like any decision, so that an expiry and a last-moment approval cannot both win. */
async function decideHere({ run }: BareTask, state: PendingState, decision: Decision): Promise<void> {
  const { verdict } = await run.store.decide(state.pending.id, decision);
  if (verdict !== decision.verdict || run.leaving.aborted) return;
  closePending(run.journal, state, decision);
  run.waiters.get(state.pending.id)?.();
}

interface WaitOptions {
  expiresSecs?: number;
  isOutsideWrite?: boolean;
  /** The output rails have read its arguments, so a notification may show them. */
  hasPassedRails?: boolean;
  /** Is asked once the pending is on disk, for what a person may have done just before they could see it. */
  findDecision?(): Promise<Decision | undefined>;
}

/**
 * Asks a person, or gives what they have already decided on this subject. The wait holds no slot and uses no
 * working time. An unknown outcome is waited for even when its task has been stopped.
 */
export async function waitForPerson(
  task: BareTask,
  call: CallState | undefined,
  subject: string,
  ask: Ask,
  { expiresSecs, isOutsideWrite, hasPassedRails, findDecision }: WaitOptions = {},
): Promise<Decision> {
  const { run, scope } = task;
  const signal = ask.kind === "outcome_unknown" ? run.leaving : scope.signal;
  const { pendings } = call ?? task.state;
  const earlier = pendings.findLast((state) => state.subject === subject && state.decision?.verdict !== "void");
  if (earlier?.decision) return earlier.decision;
  signal.throwIfAborted();
  for (const other of pendings) if (other !== earlier) closePending(run.journal, other, { verdict: "void" });
  const state =
    earlier ??
    openPending(run, task.state, call, subject, ask, { expiresSecs, clocks: scope.clocks(), hasPassedRails });
  const scripted = decideInEvaluation(run.state, ask, isOutsideWrite);
  if (scripted) closePending(run.journal, state, { ...scripted, via: "test", at: new Date().toISOString() });

  const { id, expires_at } = state.pending;
  const leftMs = expires_at ? Date.parse(expires_at) - Date.now() : undefined;
  const decided = new Promise<void>((resolve) => run.waiters.set(id, resolve));
  const expire = (): Promise<void> => decideHere(task, state, { verdict: "expired" });
  const onExpiry = (): Promise<void> => expire().catch((error) => scope.abort(error));
  const timer = leftMs !== undefined && leftMs > 0 ? setTimeout(onExpiry, leftMs) : undefined;
  try {
    if (leftMs !== undefined && leftMs <= 0) await expire();
    const found = findDecision && !state.decision && (await run.journal.durable().then(findDecision));
    if (found) await decideHere(task, state, found);
    if (!state.decision) await scope.idle(unlessAborted(decided, signal));
    return state.decision as Decision;
  } finally {
    clearTimeout(timer);
    run.waiters.delete(id);
  }
}

export function askQuestion(
  task: BareTask,
  call: CallState | undefined,
  subject: string,
  question: string,
): Promise<Decision> {
  return waitForPerson(task, call, subject, { kind: "question", tool: "ask_user", arguments: { question }, question });
}
