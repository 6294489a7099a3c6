import { pause, unlessAborted } from "../../base/abort.ts";
import { DeptError } from "../../base/errors.ts";
import { changesOutside, isAmong } from "../../definitions/tool-traits.ts";
import type { ToolResult } from "../../journal/events.ts";
import { listSiblingCalls, type RunState } from "../../journal/state.ts";
import { findLedgers, listMarks } from "../ledger.ts";
import type { Task } from "../task.ts";
import { returnAmount, takeAmount } from "./amounts.ts";
import { type ApprovalRequest, askApproval, findApprovalRequest } from "./approval.ts";
import { checkArgumentRails, checkMasked } from "./argument-rails.ts";
import { findVersions, type Versions } from "./current.ts";
import { findRepeatInFamily } from "./forks.ts";
import { getIntentKey, hashTarget, type Intent, refuseByRule } from "./intent.ts";
import { answerFromRecord, type PastWrite } from "./past-writes.ts";
import { checkRequires } from "./requires.ts";
import { findSameWrite, hashWrite, isRepeatable } from "./same-write.ts";
import { findUnresolvedWrite } from "./unresolved-writes.ts";

/** An effect that is not to be sent. */
export interface Blocked {
  /** What the model is told. */
  result: ToolResult;
  /** The write that was made before, when that is why, and when the member may know of it. */
  earlier?: PastWrite;
}

type Verdict =
  { held: Blocked } | { question: ApprovalRequest } | { waitFor: PastWrite } | { lookAgainInMs: number } | undefined;

/** How long a write waits for its like in another run before a person is asked: more than a lease and a request's timeout. */
const PATIENCE_MS = 60_000;
const LOOK_MS = 250;

const lastLooks = new WeakMap<RunState, Promise<unknown>>();
/** By digest: the latest write that came to the gates with no equal one unsettled. */
const leaders = new WeakMap<RunState, Map<string, PastWrite>>();

/** A run's calls look at the store in turn, so they meet a cap or a person in the order that they were written. */
function runSerially<T>({ run: { state } }: Task, look: () => Promise<T>): Promise<T> {
  // A failure of the store drops the run. A later call that went on would take the place of the one that met it.
  const lookAfter = (error: unknown): Promise<T> =>
    error instanceof DeptError && error.code === "store" ? Promise.reject(error) : look();
  const turn = (lastLooks.get(state) ?? Promise.resolve()).then(look, lookAfter);
  lastLooks.set(state, turn);
  return turn;
}

const isOver = ({ call, task }: PastWrite): boolean => call?.result !== undefined || task.outcome !== undefined;

function waitForWrite({ run, scope }: Task, deed: PastWrite): Promise<void> {
  const over = run.journal.until(() => isOver(deed));
  return scope.idle(unlessAborted(over, scope.signal));
}

/** Equal writes come to the gates one at a time, so a person is asked once. Those of one reply share a refusal. */
async function waitForEqualWrite(intent: Intent): Promise<ToolResult | undefined> {
  const { task, call } = intent;
  const known = leaders.get(task.run.state) ?? new Map<string, PastWrite>();
  leaders.set(task.run.state, known);
  const digest = hashWrite(intent);
  const hasBegun = (call ?? task.state).pendings.length > 0 || (call?.sends ?? task.state.remote?.sends ?? 0) > 0;
  for (let twin = known.get(digest); twin && !hasBegun; twin = known.get(digest)) {
    const isSibling = call && twin.call && twin.call !== call && listSiblingCalls(task.state, call).includes(twin.call);
    if (isSibling && twin.call?.result?.ok === false) return twin.call.result;
    if (isOver(twin) || (twin.task === task.state && twin.call === call)) break;
    // A process may have died after it let this one through. The twin then waits for it, and not it for the twin.
    const [newest] = await listMarks(task.run, { topic: "write", digest, limit: 1 });
    if (newest?.run === task.run.state.start.run_id && newest.call === getIntentKey(intent)) break;
    await waitForWrite(task, twin);
  }
  known.set(digest, { run: task.run.state.start.run_id, task: task.state, call, sends: 0 });
  return undefined;
}

/**
 * Decides on what the store holds now. A write then takes the next place in its ledger. If another run has taken that
 * meanwhile, what was read is out of date, and it looks again: so two runs never both take themselves to be the first.
 */
async function admit(versions: Versions, isPatient: boolean): Promise<Verdict> {
  const [intent] = versions.all;
  const { store, journal, state } = intent.task.run;
  const isWrite = changesOutside(intent.tool);
  const isOnce = !versions.all.every(isRepeatable);
  const [ledger] = isWrite ? await findLedgers(intent.task.run) : [""];
  for (;;) {
    const place = isWrite ? await store.marks.nextPlace(ledger, "write") : 0;
    const same = isOnce ? await findSameWrite(intent) : undefined;
    if (same?.is === "under way") return { waitFor: same.deed };
    if (same?.is === "answered") return { held: { result: answerFromRecord(same.deed), earlier: same.deed } };
    if (same?.mayBeAnswered && isPatient) return { lookAgainInMs: LOOK_MS };
    const overCap = await takeAmount(versions.all, true);
    if (overCap) return { held: { result: overCap } };
    const inFamily = isWrite ? await findRepeatInFamily(intent) : undefined;
    const repeat = inFamily ?? same?.repeat ?? (isOnce ? await findUnresolvedWrite(intent) : undefined);
    const question = await findApprovalRequest(versions, repeat);
    if (question) return { question };

    const refusal = await takeAmount(versions.all, false);
    if (refusal || !isWrite) return refusal && { held: { result: refusal } };
    const { run_id: run, context_id: context } = state.start;
    const mark = { ledger, place, context, run, call: getIntentKey(intent), digest: hashWrite(intent) };
    if (await store.marks.add(journal.lease, { ...mark, topic: "write", note: hashTarget(intent) ?? "" })) return;
    await returnAmount(intent);
  }
}

export function checkDenied({ member, run }: Task, tool: string): ToolResult | undefined {
  if (!isAmong(tool, member.deniedTools)) return undefined;
  return refuseByRule(`deny_tools in ${run.team.file}`, `${tool} may not be called here.`);
}

async function checkRules({ all }: Versions): Promise<ToolResult | undefined> {
  const railsRead = new Set<string>();
  for (const version of all) {
    const { task, call, tool } = version;
    const rails = JSON.stringify([task.member.rails, tool.skip_rails]);
    const refusal =
      (call && checkDenied(task, tool.name)) ??
      checkRequires(version) ??
      checkMasked(version) ??
      (railsRead.has(rails) ? undefined : await checkArgumentRails(version));
    if (refusal) return refusal;
    railsRead.add(rails);
  }
  return undefined;
}

/** The one way through the gates. Gives nothing when the effect may be sent. Nobody is asked to approve what a rule would refuse. */
export async function passGates(intent: Intent): Promise<Blocked | undefined> {
  const { task } = intent;
  const shared = isRepeatable(intent) ? undefined : await waitForEqualWrite(intent);
  if (shared) return { result: shared };
  const began = performance.now();
  // The files, the ledger and the other runs may all change during a wait, so each one ends with a fresh look.
  for (;;) {
    const versions = findVersions(intent);
    const verdict = await runSerially(task, async (): Promise<Verdict> => {
      const result = await checkRules(versions);
      return result ? { held: { result } } : admit(versions, performance.now() - began < PATIENCE_MS);
    });
    if (!verdict || "held" in verdict) return verdict?.held;
    if ("waitFor" in verdict) {
      await waitForWrite(task, verdict.waitFor);
      continue;
    }
    if ("lookAgainInMs" in verdict) {
      await pause(verdict.lookAgainInMs, task.scope.signal);
      continue;
    }
    const result = await askApproval(versions, verdict.question);
    if (!result) continue;
    const { writes: deeds = [], isPrivate } = verdict.question.repeat ?? {};
    const earlier = deeds.find((deed) => deed.task.origin.member === task.member.alias);
    return { result, earlier: isPrivate || result.refused === "expired" ? undefined : earlier };
  }
}

/** For an effect that is known not to have happened: its amount comes back, and it no longer counts as made. */
export async function releaseIntent(intent: Intent): Promise<void> {
  const { store, journal, state } = intent.task.run;
  await returnAmount(intent);
  if (changesOutside(intent.tool))
    await store.marks.withdraw(journal.lease, state.start.context_id, getIntentKey(intent));
}
