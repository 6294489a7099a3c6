import { pause, unlessAborted } from "../../base/abort.ts";
import { DeptError } from "../../base/errors.ts";
import { changesOutside } from "../../definitions/tool-traits.ts";
import type { ToolResult } from "../../journal/events.ts";
import { listSiblingCalls, type RunState } from "../../journal/state.ts";
import { findLedgers, listMarks } from "../ledger.ts";
import type { Task } from "../task.ts";
import { record } from "../task.ts";
import { checkAmount, returnAmount, takeAmount } from "./amounts.ts";
import { type ApprovalRequest, askApproval, findApprovalRequest } from "./approval.ts";
import { throwIfChanged } from "./changes.ts";
import { findVersions, type Versions } from "./current.ts";
import { findRepeatInFamily } from "./forks.ts";
import type { Proposal } from "./intent.ts";
import { getIntentKey, hashTarget, type Intent } from "./intent.ts";
import { answerFromRecord, isOver, type PastWrite } from "./past-writes.ts";
import { notePost } from "./posts.ts";
import { checkRules } from "./rules.ts";
import { findSameWrite, findUnresolvedWrite, hashWrite, isRepeatable } from "./same-write.ts";

/** An effect that is not to be sent. */
export interface Blocked {
  /** What the model is told. */
  result: ToolResult;
  /** The write that was made before, when that is why, and when the member may know of it. */
  earlier?: PastWrite;
}

/** What one check of the gates has found. */
type Verdict =
  | { is: "passed" }
  | { is: "blocked"; blocked: Blocked }
  | { is: "needs approval"; request: ApprovalRequest }
  /** An equal write is under way in this run. */
  | { is: "waits for write"; write: PastWrite }
  /** An equal write is under way in another run. */
  | { is: "waits for run" };

const block = (result: ToolResult, earlier?: PastWrite): Verdict => ({ is: "blocked", blocked: { result, earlier } });

/** How long a write waits for another run before a person is asked. It is longer than a lease and a request's timeout. */
const MAX_WAIT_FOR_RUN_MS = 60_000;
const POLL_MS = 250;

const lastChecks = new WeakMap<RunState, Promise<unknown>>();
/** By digest, the write that equal ones must wait for. */
const leaders = new WeakMap<RunState, Map<string, PastWrite>>();

/** A run's calls are checked one at a time, so they meet a cap or a person in the order that the model wrote them. */
function runSerially<T>({ run: { state } }: Task, check: () => Promise<T>): Promise<T> {
  // A failure of the store drops the run. If later calls went on, they would overtake the one that failed.
  const afterFailure = (error: unknown): Promise<T> =>
    error instanceof DeptError && error.code === "store" ? Promise.reject(error) : check();
  const checked = (lastChecks.get(state) ?? Promise.resolve()).then(check, afterFailure);
  lastChecks.set(state, checked);
  return checked;
}

function waitForWrite({ run, scope }: Task, write: PastWrite): Promise<void> {
  const over = run.journal.until(() => isOver(write));
  return scope.idle(unlessAborted(over, scope.signal));
}

/** Equal writes come to the gates one at a time, so a person is asked once. Those of one reply share a refusal. */
async function waitForEqualWrite(intent: Intent): Promise<ToolResult | undefined> {
  const { task, call } = intent;
  const known = leaders.get(task.run.state) ?? new Map<string, PastWrite>();
  leaders.set(task.run.state, known);
  const digest = hashWrite(intent);
  const hasBegun = (call ?? task.state).pendings.length > 0 || (call?.sends ?? task.state.remote?.sends ?? 0) > 0;
  for (let leader = known.get(digest); leader && !hasBegun; leader = known.get(digest)) {
    const isSibling =
      call && leader.call && leader.call !== call && listSiblingCalls(task.state, call).includes(leader.call);
    if (isSibling && leader.call?.result?.ok === false) return leader.call.result;
    if (isOver(leader) || (leader.task === task.state && leader.call === call)) break;
    // A process may have died after it let this write through. This one then goes first.
    const [newest] = await listMarks(task.run, { topic: "write", digest, limit: 1 });
    if (newest?.run === task.run.state.start.run_id && newest.call === getIntentKey(intent)) break;
    await waitForWrite(task, leader);
  }
  known.set(digest, { run: task.run.state.start.run_id, task: task.state, call, sends: 0 });
  return undefined;
}

/**
 * Checks for repeats, caps and approvals. A write that passes takes the next place in its ledger. If another run has
 * taken that place meanwhile, the checks are made again, so two runs never both believe that they are the first.
 */
async function admit(versions: Versions, mayWait: boolean): Promise<Verdict> {
  const [intent] = versions.all;
  const { store, journal, state } = intent.task.run;
  const isWrite = changesOutside(intent.tool);
  const isOnceOnly = !versions.all.every(isRepeatable);
  const [ledger] = isWrite ? await findLedgers(intent.task.run) : [""];
  for (;;) {
    const place = isWrite ? await store.marks.nextPlace(ledger, "write") : 0;
    const same = isOnceOnly ? await findSameWrite(intent) : undefined;
    if (same?.is === "under way") return { is: "waits for write", write: same.write };
    if (same?.is === "answered") return block(answerFromRecord(intent.task, same.write), same.write);
    if (same?.mayBeAnswered && mayWait) return { is: "waits for run" };
    const overCap = await takeAmount(versions.all, { dryRun: true });
    if (overCap) return block(overCap);
    const inFamily = isWrite ? await findRepeatInFamily(intent) : undefined;
    const repeat = inFamily ?? same?.repeat ?? (isOnceOnly ? await findUnresolvedWrite(intent) : undefined);
    const request = await findApprovalRequest(versions, repeat);
    if (request) return { is: "needs approval", request };

    const refusal = await takeAmount(versions.all, { dryRun: false });
    if (refusal) return block(refusal);
    if (!isWrite) return { is: "passed" };
    await notePost(intent);
    const { run_id: run, context_id: context } = state.start;
    const mark = { ledger, place, context, run, call: getIntentKey(intent), digest: hashWrite(intent) };
    const isFirst = await store.marks.add(journal.lease, { ...mark, topic: "write", note: hashTarget(intent) ?? "" });
    if (isFirst) return { is: "passed" };
    await returnAmount(intent);
  }
}

/**
 * The one way through the gates. It returns undefined when the effect may be sent. The rules come first, so that nobody
 * is asked to approve what a rule would refuse.
 */
export async function passGates(intent: Intent): Promise<Blocked | undefined> {
  const { task } = intent;
  const siblingFailure = isRepeatable(intent) || task.state.tool ? undefined : await waitForEqualWrite(intent);
  if (siblingFailure) return { result: siblingFailure };
  const waitUntil = performance.now() + MAX_WAIT_FOR_RUN_MS;
  // The files, the ledger and other runs can all change during a wait, so everything is checked again after one.
  for (;;) {
    const versions = findVersions(intent);
    const verdict = await runSerially(task, async () => {
      const refusal = await checkRules(versions, (rule) => record(task, { type: "rail.blocked", rule }));
      return refusal ? block(refusal) : admit(versions, performance.now() < waitUntil);
    });
    if (verdict.is === "passed") return undefined;
    throwIfChanged(intent);
    if (verdict.is === "blocked") return verdict.blocked;
    if (verdict.is === "waits for write") await waitForWrite(task, verdict.write);
    if (verdict.is === "waits for run") await pause(POLL_MS, task.scope.signal);
    if (verdict.is !== "needs approval") continue;

    const result = await askApproval(versions, verdict.request);
    throwIfChanged(intent);
    if (!result) continue;
    const { writes = [], isPrivate } = verdict.request.repeat ?? {};
    const earlier = writes.find((write) => write.task.origin.member === task.member.alias);
    return { result, earlier: isPrivate || result.refused === "expired" ? undefined : earlier };
  }
}

/** Why the gates would not let a changed call through, though a person approves it. It takes nothing, and asks nobody. */
export async function findObjection(proposal: Proposal): Promise<string | undefined> {
  const versions = findVersions(proposal);
  const refusal = (await checkRules(versions)) ?? (await checkAmount(versions.all));
  if (refusal) return refusal.text;
  const same = versions.all.every(isRepeatable) ? undefined : await findSameWrite(proposal);
  return same && "The same write has been sent in this context before, and would be made twice.";
}

/** For an effect that is known not to have happened: its amount comes back, and it no longer counts as made. */
export async function releaseIntent(intent: Intent): Promise<void> {
  const { store, journal, state } = intent.task.run;
  await returnAmount(intent);
  if (changesOutside(intent.tool))
    await store.marks.withdraw(journal.lease, state.start.context_id, getIntentKey(intent));
}
