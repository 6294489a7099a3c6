import { DeptError, isStoreError } from "../base/errors.ts";
import { hasEnded } from "../journal/events.ts";
import { fold } from "../journal/fold.ts";
import type { RunState } from "../journal/state.ts";
import type { RunRow } from "../journal/store.ts";
import { findRun } from "./handle.ts";
import { findLimitStops, type LimitStop } from "./limit-stops.ts";
import { NeedsProgram, preflight, requirePrerequisites } from "./preflight.ts";
import type { Worker } from "./worker.ts";
import { explainMissingWorkspaces, findMissingWorkspaces } from "./workspaces.ts";

/** Something other than a limit or a pending that keeps a run from going on. */
export type Obstacle =
  /** These variables are not set. */
  | { kind: "keys"; keys: string[] }
  /** `files` have errors, `program` is for the one that started it, and `workspaces` are on another machine. */
  | { kind: "files" | "program" | "workspaces" | "setup"; message: string }
  /** With `ahead`, it waits for that earlier run of its conversation. */
  | { kind: "queue"; ahead?: string }
  /** No process is taking it up, for no cause that this one can see. */
  | { kind: "worker" };

export interface RunObstacles extends Pick<RunRow, "status" | "degraded" | "moved"> {
  /** It has work to do, and no process is doing it or about to. */
  interrupted: boolean;
  obstacles: Obstacle[];
  /** For a run that has ended: those that its tasks met. */
  limits: LimitStop[];
  /** Under these limits as they are, a resume or a retry would get nowhere. */
  is_blocked: boolean;
}

/** What this process lacks to drive the run. It makes the checks of a claim, and takes no lease. */
async function findLacks(worker: Worker, state: RunState): Promise<Obstacle[]> {
  const { start } = state;
  try {
    worker.requireSettingsToBegin(state);
    const team = await worker.loadPinnedTeam(state);
    const { missingKeys: keys, missingFunctions } = await preflight(worker.project, team, start);
    if (keys.length > 0 && missingFunctions.length === 0) return [{ kind: "keys", keys }];
    await requirePrerequisites(worker.project, team, start);
    const missing = await findMissingWorkspaces(worker, { team, start, state });
    if (missing.length === 0) return [];
    return [{ kind: "workspaces", message: explainMissingWorkspaces(start.run_id, missing).summary }];
  } catch (error) {
    if (!(error instanceof DeptError) || isStoreError(error)) throw error;
    if (error instanceof NeedsProgram) return [{ kind: "program", message: error.summary }];
    return [{ kind: error.code === "definition" ? "files" : "setup", message: error.message }];
  }
}

async function findRunAhead({ store }: Worker, { run_id, context_id }: RunRow): Promise<string | undefined> {
  return (await store.runs({ context: context_id, status: "working", before: run_id, limit: 1 }))[0]?.run_id;
}

/** Why a run is not moving, as far as this process can tell. For a run at work it reads no journal. */
export async function findObstacles(worker: Worker, id: string): Promise<RunObstacles> {
  const wasClaiming = worker.isClaiming(id);
  const row = await findRun(worker, id);
  const { status, degraded, moved, hasObstacle } = row;
  // A claim that is about to be given back holds the run for a moment.
  const isTrying = !worker.driving(id) && (wasClaiming || worker.isClaiming(id));
  const none = { status, degraded, moved, interrupted: false, obstacles: [], limits: [], is_blocked: false };
  if (moved || status === "canceled" || (status === "completed" && !degraded)) return none;

  const interrupted = worker.isInterrupted(row);
  if (status === "working" && !hasObstacle && !interrupted && !isTrying) {
    const ahead = await findRunAhead(worker, row);
    return ahead || !row.owned ? { ...none, obstacles: [{ kind: "queue", ahead }] } : none;
  }

  const state = fold(await worker.store.readOutlined(id));
  await worker.refresh(state.start.name);
  // The workers of a server that only queues may have keys that it has not.
  const lacks = worker.isQueueOnly && status !== "working" ? [] : await findLacks(worker, state);
  if (status === "working") {
    const isCause = hasObstacle || !worker.isQueueOnly || lacks[0]?.kind === "files";
    if (lacks.length > 0 && isCause) return { ...none, interrupted: true, obstacles: lacks };
    return interrupted ? { ...none, interrupted, obstacles: [{ kind: "worker" }] } : none;
  }
  if (!hasEnded(state.status) || lacks.some(({ kind }) => kind === "files")) return { ...none, obstacles: lacks };
  const team = await worker.loadPinnedTeam(state);
  const cause = status === "stopped" ? "resume" : "retry";
  const { limits, isBlocked } = await findLimitStops({ worker, state, team, overrides: state.limits, cause });
  return { ...none, obstacles: lacks, limits, is_blocked: isBlocked };
}
