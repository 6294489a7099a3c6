import { DeptError, refuse } from "../base/errors.ts";
import { MAX_PROMPT_BYTES } from "../base/input-limits.ts";
import type { Pending } from "../journal/events.ts";
import { type Decision, hasEnded, type PendingKind } from "../journal/events.ts";
import { fold } from "../journal/fold.ts";
import type { TaskState } from "../journal/state.ts";
import type { RunRow } from "../journal/store.ts";
import type { Decider } from "../policy/deciders.ts";
import { checkChange } from "./change-call.ts";
import { requireDecider } from "./deciders.ts";
import { createHandle, findRun, type Run } from "./handle.ts";
import { cleanTaskText } from "./intake.ts";

import type { Worker } from "./worker.ts";

const WAYS: Record<PendingKind, { verdicts: Decision["verdict"][]; what: string; how: string }> = {
  approval: { verdicts: ["approved", "denied"], what: "an approval", how: "`dept approve` or `dept deny`" },
  question: { verdicts: ["answered", "denied"], what: "a question", how: "`dept answer` or `dept deny`" },
  outcome_unknown: {
    verdicts: ["done", "failed", "retry"],
    what: "a write whose outcome is unknown",
    how: "`dept resolve` with --done, --failed or --retry",
  },
  sign_in: { verdicts: ["denied"], what: "a sign-in", how: "`dept connect` or `dept deny`" },
};

/** What a person chooses. With `arguments`, these replace the call's own of the same names, and a null removes one. */
export type Choice = Pick<Decision, "verdict" | "text" | "arguments" | "via" | "message_id">;

function describeLateness(verdict: Decision["verdict"]): string {
  if (verdict === "expired") return "has expired, and its call was not made";
  return verdict === "void" ? "is void: its task has ended or changed" : `has already been decided (${verdict})`;
}

export function checkText(text: unknown, isNeeded: boolean): void {
  if (text === undefined && !isNeeded) return;
  if (typeof text !== "string" || (isNeeded && !text.trim())) {
    refuse("The text is empty, or is not text.", "Give some text.");
  }
  if (Buffer.byteLength(text) > MAX_PROMPT_BYTES) {
    refuse(`The text is larger than ${MAX_PROMPT_BYTES / 1024} KiB.`, "Shorten it.");
  }
}

/** Call after sending the run a message. The message stands even when this process cannot drive the run. */
export async function wakeRun(worker: Worker, row: RunRow): Promise<Run> {
  const warnings: string[] = [];
  const isLocal = await worker.wake(row.run_id, worker.continueRun).catch((error) => {
    if (!(error instanceof DeptError) || error.code === "store") throw error;
    warnings.push(`That is recorded, but the run cannot go on here.\n${error.message}`);
    return false;
  });
  const takeOver = warnings.length === 0 ? worker.continueRun : undefined;
  return createHandle(worker, row, { warnings, isLocal, takeOver });
}

export async function findPending({ store }: Worker, id: string): Promise<Pending> {
  const pending = typeof id === "string" ? await store.pending(id) : undefined;
  if (pending) return pending;
  throw (await store.run(String(id)))
    ? new DeptError("not_found", `${id} is a run, and not a pending.`, `List its pendings with \`dept pending ${id}\`.`)
    : new DeptError("not_found", `There is no pending "${id}".`, "List them with `dept pending`.");
}

/** Throws unless this is a way to settle a pending of its kind. */
export function checkVerdict({ id, kind }: Pending, verdict: Decision["verdict"]): void {
  const { verdicts, what, how } = WAYS[kind];
  if (!verdicts.includes(verdict)) refuse(`${id} is ${what}.`, `Settle it with ${how}.`);
}

/** Records a person's decision, and drives the run on unless another live process will. The first decision wins. */
export async function decide(worker: Worker, id: string, choice: Choice, decider: Decider): Promise<Run> {
  const { verdict, text, via, message_id } = choice;
  const { store } = worker;
  const pending = await findPending(worker, id);
  await requireDecider(worker, pending, decider);
  checkVerdict(pending, verdict);
  checkText(text, verdict === "answered");
  const mask = async (words: string): Promise<string> => {
    const state = fold(await store.readAllOutlined(pending.run_id));
    return cleanTaskText(worker, state, state.pendings.get(id)?.task as TaskState, words);
  };
  const isChanged = choice.arguments !== undefined;
  if (isChanged && verdict !== "approved") refuse("Only an approval can change arguments.", "Leave them out.");
  const change = isChanged ? await checkChange(worker, pending, choice.arguments) : {};
  const record = { by: decider.name, via, at: new Date().toISOString(), message_id };
  const masked: Decision = { verdict, text: text ? await mask(text) : undefined, ...record, ...change };
  if (pending.kind === "outcome_unknown") {
    const run = await findRun(worker, pending.run_id);
    if (hasEnded(run.status) && (await settleAfterEnd(worker, run.run_id, id, masked)))
      return createHandle(worker, run);
  }
  const delivery = await store.decide(id, masked);
  const row = await findRun(worker, pending.run_id);
  if (delivery.accepted) return wakeRun(worker, row);
  if (delivery.verdict === "expired" && row.status === "working") await wakeRun(worker, row);
  const remedy = `See the run with \`dept show ${row.run_id}\`.`;
  throw new DeptError("conflict", `${id} ${describeLateness(delivery.verdict)}.`, remedy);
}

/** Records what became of such a write. The run stays as it ended. False when it has been taken up again meanwhile. */
export async function settleAfterEnd(worker: Worker, run: string, id: string, decision: Decision): Promise<boolean> {
  let isRecorded = false;
  await worker.driving(run)?.done;
  const isClaimed = await worker.claim(run, async (state, _team, lease) => {
    const { status, outcome, pendings, start } = state;
    const asked = pendings.get(id);
    if (!hasEnded(status) || !asked || asked.decision) return {};
    if (decision.verdict === "retry") {
      refuse(`The run ${run} has ended, so nothing is sent again.`, "Use --done or --failed.");
    }
    if (decision.verdict === "failed") {
      const key = asked.call ?? asked.task.origin.task;
      await worker.store.refund(lease, key);
      await worker.store.marks.withdraw(lease, start.context_id, key);
    }
    isRecorded = true;
    const closed = { pending_id: id, decision, after_end: { status, degraded: outcome?.degraded } };
    return { record: (journal) => journal.append({ type: "pending.closed", ...closed, ...asked.task.origin }) };
  });
  if (!isClaimed) throw new DeptError("conflict", `The run ${run} is busy.`, "Try again in a moment.");
  if (isRecorded) await worker.driving(run)?.done;
  worker.throwIfFailed(run);
  return isRecorded;
}
