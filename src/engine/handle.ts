import { setTimeout as sleep } from "node:timers/promises";
import { DeptError, isStoreError } from "../base/errors.ts";
import { roundUsd } from "../base/money.ts";
import { hasEnded } from "../journal/events.ts";
import { apply, fold } from "../journal/fold.ts";
import type { RunState } from "../journal/state.ts";
import type { RunRow } from "../journal/store.ts";
import type { Progress } from "../store/queued-runs.ts";
import { cancelSetAside } from "./aside/set-aside.ts";
import { EventCursor, type RunEvent } from "./events.ts";
import { buildResult, isInResult, type RunResult } from "./result.ts";
import { POLL_MS } from "./run-watcher.ts";
import type { ClaimPlan, Driving, Worker } from "./worker.ts";
import { listKeptWorkspaces } from "./workspaces.ts";

/** The most of the journal that one reader holds at a time, however far behind it is. */
const PAGE_BYTES = 64 * 1024;

export interface EventOptions {
  after?: number;
  /** Ends the reading, and not the run. */
  signal?: AbortSignal;
}

/** It holds nothing of the run's own, so any number can be made, in any process. */
export interface RunHandle<Result, Event> {
  readonly id: string;
  readonly contextId: string;
  /** What the operator should know, though it did not stop the call that gave this handle. */
  readonly warnings: readonly string[];
  /** That call left this process driving the run. */
  readonly isLocal: boolean;
  /** The journal from the event after the id `after`, with replies as they stream. Ends when `result()` resolves. */
  events(options?: EventOptions): AsyncIterable<Event>;
  /** Resolves when the run has ended, waits for a person, or has no process to drive it. */
  result(): Promise<Result>;
  /** The run as it stands now. `full` adds all that each task wrote. */
  snapshot(options?: { full?: boolean }): Promise<Result>;
  /** Stops the whole tree, and resolves when that is on record. A run that has ended stays as it is. */
  cancel(): Promise<Result>;
}

export interface Run extends RunHandle<RunResult, RunEvent> {}

export interface HandleOptions {
  warnings?: string[];
  isLocal?: boolean;
  /** With a plan, the handle takes the run over when its process dies. Without, it only watches. */
  takeOver?: ClaimPlan;
}

export function noSuchRun(id: string): DeptError {
  return new DeptError("not_found", `There is no run "${id}".`, "List the runs with `dept runs`.");
}

export async function findRun({ store }: Worker, id: string): Promise<RunRow> {
  const row = await store.run(String(id));
  if (!row) throw noSuchRun(id);
  return row;
}

/** Follows a run while this process is not driving it. */
function followRun(worker: Worker, id: string, takeOver?: ClaimPlan) {
  const { outages } = worker.store;
  let wasUnowned = false;
  // A process that takes jobs leaves the run its place in the queue. If it cannot go on, a claim tells the waiter why.
  const isQueued = ({ hasObstacle }: Progress | RunRow): boolean => worker.admission !== undefined && !hasObstacle;
  const mayClaim = (row: Progress | RunRow): boolean => !row.owned && !worker.isQueueOnly && !isQueued(row);
  return {
    async isAtRest(): Promise<boolean> {
      worker.throwIfFailed(id);
      const row = await outages.outlast(() => findRun(worker, id));
      if (row.status !== "working" || worker.isHandingOver) return true;
      if (row.suspect && worker.isolatesSuspects) return row.hasObstacle === true && !row.owned;
      if (takeOver && mayClaim(row)) await outages.outlast(() => worker.claim(id, takeOver));
      // A decision is posted a moment before its process claims the run, so one look proves nothing.
      const isLeft =
        !takeOver && wasUnowned && worker.isInterrupted(row) && (await worker.patientStore.isAbandoned(id));
      wasUnowned = !row.owned && !isQueued(row);
      return isLeft;
    },

    /** Until it is worth asking again, or the journal has gone past the event `lastId`. */
    async wait(lastId = Number.POSITIVE_INFINITY, signal?: AbortSignal): Promise<void> {
      if (worker.driving(id) || worker.isHandingOver) return;
      if (wasUnowned && !takeOver) return sleep(POLL_MS);
      const needsLook = (row: Progress): boolean => (takeOver ? mayClaim(row) : !row.owned && !isQueued(row));
      await worker.watcher.until(
        id,
        (row) => row?.status !== "working" || row.lastId > lastId || needsLook(row),
        signal,
      );
    },
  };
}

async function hasChanged(worker: Worker, { start, definition }: RunState): Promise<boolean> {
  try {
    return (await worker.loadTeam(start.name)).pin.hash !== definition;
  } catch (error) {
    if (error instanceof DeptError) return true;
    throw error;
  }
}

async function listKept(worker: Worker, state: RunState): Promise<RunResult["kept_workspaces"]> {
  return listKeptWorkspaces(worker, { team: await worker.loadPinnedTeam(state), start: state.start, state });
}

async function takeSnapshot(worker: Worker, id: string, full: boolean, known?: RunState): Promise<RunResult> {
  const { store } = worker;
  const [row, events, open] = await Promise.all([
    findRun(worker, id),
    known ? store.read(id, known.lastId) : store.readOutlined(id, (event) => isInResult(event, full)),
    store.pendings({ run: id }),
  ]);
  // Another handle may have brought the same state up to date meanwhile.
  if (known) for (const event of events) if (event.id > known.lastId) apply(known, event);
  const state = known ?? fold(events);
  // The row knows of a decision that the journal has not yet taken in.
  const status = state.status === "waiting" && row.status === "working" ? "working" : state.status;
  const definition_changed = await hasChanged(worker, state);
  const { moved } = row;
  const interrupted = worker.isInterrupted({ ...row, status });
  const pending = open.filter(({ kind }) => !hasEnded(status) || kind === "outcome_unknown");
  const kept_workspaces = interrupted || (status === "waiting" && !moved) ? await listKept(worker, state) : [];
  const result = buildResult(state, { status, pending, interrupted, moved, kept_workspaces, definition_changed }, full);
  if (!row.suspect) return result;
  // The store gives only the start of a large one.
  const spent = state.lastId === 1 && { cost_usd: roundUsd(row.cost_usd), assumed_usd: roundUsd(row.assumed_usd) };
  return { ...result, ...spent, suspect: true };
}

/** `left` gives the state in which an earlier drive left the run, so that only the events since then are read. */
async function awaitResult(worker: Worker, id: string, takeOver?: ClaimPlan, left?: Driving["done"]) {
  const { isAtRest, wait } = followRun(worker, id, takeOver);
  let state = await left;
  for (;;) {
    const driving = worker.driving(id);
    if (driving) state = await driving.done;
    else if (await isAtRest()) return worker.store.outages.outlast(() => takeSnapshot(worker, id, false, state));
    else await wait();
  }
}

async function* readEvents(worker: Worker, id: string, options: EventOptions & HandleOptions): AsyncIterable<RunEvent> {
  const { after = 0, signal, takeOver } = options;
  const cursor = new EventCursor(after);
  const { isAtRest, wait } = followRun(worker, id, takeOver);
  const wake = (): void => worker.driving(id)?.drive.journal.notify();
  // A run that cannot go on here still has a history, which its reader is given first.
  let obstacle: DeptError | undefined;
  const noteObstacle = (error: unknown): true => {
    if (!(error instanceof DeptError) || isStoreError(error)) throw error;
    obstacle = error;
    return true;
  };
  signal?.addEventListener("abort", wake);
  try {
    while (!worker.isClosing && !signal?.aborted) {
      const journal = worker.driving(id)?.drive.journal;
      const changed = journal?.changed();
      // Asked before the read, so that the read holds all that came before the rest.
      const isLast = !journal && (obstacle !== undefined || (await isAtRest().catch(noteObstacle)));
      const atHand = journal?.storedAfter(cursor.lastId);
      const page =
        atHand || worker.isClosing ? undefined : await worker.patientStore.readPage(id, cursor.lastId, PAGE_BYTES);
      // `yield*` would cost several promises for each event.
      for (const event of atHand ?? page?.events ?? []) for (const shown of cursor.stored(event)) yield shown;
      if (page?.hasMore) continue;
      if (journal) for (const delta of cursor.live(journal.open)) yield delta;
      if (obstacle) throw obstacle;
      if (isLast) return;
      await (changed ?? wait(cursor.lastId, signal));
    }
  } finally {
    signal?.removeEventListener("abort", wake);
  }
}

/** A cancel runs none of the team's code, so it needs no key and no model. */
const cancelOnly: ClaimPlan = async () => ({});

export async function cancelRun(worker: Worker, id: string): Promise<RunResult> {
  const { set_aside, status } = await findRun(worker, id);
  if (set_aside && status === "failed") await cancelSetAside(worker, id);
  if (!(await worker.store.requestCancel(id))) return takeSnapshot(worker, id, false);
  await worker.wake(id, cancelOnly);
  return awaitResult(worker, id, cancelOnly);
}

export function createHandle(
  worker: Worker,
  row: Pick<RunRow, "run_id" | "context_id">,
  options: HandleOptions = {},
): Run {
  const { run_id: id, context_id: contextId } = row;
  const { warnings = [], isLocal = false, takeOver } = options;
  // A caller that reads the events first asks for the result just after the drive is over.
  const done = worker.driving(id)?.done;
  let left = done && new WeakRef(done);
  return {
    id,
    contextId,
    warnings,
    isLocal,
    events: (reading = {}) => readEvents(worker, id, { ...reading, takeOver }),
    result() {
      const known = left?.deref();
      left = undefined;
      return worker.use(() => awaitResult(worker, id, takeOver, known));
    },
    snapshot: ({ full = false } = {}) => worker.use(() => takeSnapshot(worker, id, full)),
    cancel: () => worker.use(() => cancelRun(worker, id)),
  };
}
