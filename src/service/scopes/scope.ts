import { DeptError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { type Choice, decide } from "../../engine/decide.ts";
import type { RunEvent } from "../../engine/events.ts";
import { createHandle, findRun, noSuchRun, type Run, type RunHandle } from "../../engine/handle.ts";
import type { LoadedTeam } from "../../engine/project.ts";
import type { RunResult } from "../../engine/result.ts";
import type { RunOptions, RunOrigin } from "../../engine/start.ts";
import type { ClaimPlan, Worker } from "../../engine/worker.ts";
import type { Role } from "../../journal/access-store.ts";
import type { Pending, Via } from "../../journal/events.ts";
import type { RunPreview, RunQuery, RunRow } from "../../journal/store.ts";
import type { Decider } from "../../policy/deciders.ts";
import type { CallerEvent, CallerPending, CallerResult } from "../caller-view.ts";

/** The types of what a principal is shown. Those fields are optional that a caller is not shown. */
export interface View {
  result: CallerResult & Partial<Omit<RunResult, "pending">>;
  event: RunEvent | CallerEvent;
  pending: CallerPending & Partial<Pending>;
}

export interface FullView extends View {
  result: RunResult;
  event: RunEvent;
  pending: Pending;
}

export interface CallerView extends View {
  event: CallerEvent;
}

export type VisibleRun<V extends View> = RunHandle<V["result"], V["event"]>;

/** A store's query for runs or pendings, with the id that its page starts from. */
type Query = Pick<RunQuery, "caller" | "names" | "before"> & { after?: string };

/**
 * All that differs between principals: what they can reach, and what they are shown of it. Operations ask their scope
 * and never who is asking, so none has a branch to forget.
 */
export interface Scope<V extends View = View> {
  worker: Worker;
  /** Recorded with its decisions. */
  name: string;
  via: Via;
  /** How far its name is proven. */
  standing: Decider["standing"];
  /** Who made its token through the API. */
  madeBy?: string;
  /** Those who count as having started what it starts, forks or retries. The operator has none. */
  starters?: string[];
  /** The operator has none, and passes every check of a role. */
  role?: Role;
  /** The vars that every run of its own gets. */
  vars: Record<string, string>;

  /** Throws unless it can call the team now. */
  admit(team: string): Promise<void>;
  /** Limits a query to its own runs, of the teams that it can call now. What it leaves unset has no limit. */
  narrow<Q extends Query>(query: Q): Promise<Q & Pick<RunQuery, "caller" | "names">>;
  owns(run: RunRow): boolean;
  /** Throws unless its kind may decide such a pending. Whether the files name it is for `decide` to say. */
  admitDecision(pending: string): Promise<void>;
  /** The stored id of the context that it knows by `name`. */
  getContextId(team: string | undefined, name: string): string;
  loadTeam(team: string): Promise<LoadedTeam>;
  startRun(team: string, input: unknown, options: RunOptions, origin: RunOrigin): Promise<Run>;
  /** With a plan, a run that it watches is taken over when its process dies. */
  takeOver?: ClaimPlan;

  show: {
    run(run: Run): VisibleRun<V>;
    result(result: RunResult): V["result"];
    pending(pending: Pending): V["pending"];
    contextId(id: string): string;
    preview(preview: RunPreview): RunPreview;
    /** Whether it is shown tools' arguments and every var, and so may find a run by them. */
    seesAll: boolean;
    /** Whether usage may be grouped by this key. */
    usageKey(key: string): boolean;
  };
}

export function requireRole(role: Role | undefined, allowed: Role[]): void {
  if (role === undefined || allowed.includes(role)) return;
  const remedy = `It needs: ${allowed.join(" or ") || "the command line"}.`;
  throw new DeptError("forbidden", `The role ${role} may not do this.`, remedy);
}

/** Makes an operation. It is refused to other roles, and the store stays open until it has ended. */
export function allow<Args extends unknown[], Result>(
  { worker, role }: Scope,
  roles: Role[],
  work: (...args: Args) => Promise<Result>,
): ((...args: Args) => Promise<Result>) & { roles: Role[] } {
  const operation = async (...args: Args): Promise<Result> => {
    requireRole(role, roles);
    return worker.use(() => work(...args));
  };
  return Object.assign(operation, { roles });
}

/** An idempotency key is its sender's own choice, so it is stored together with who sent it. */
export function qualifyKey(key: string | undefined, ...sender: string[]): string | undefined {
  return key === undefined ? undefined : sha256(JSON.stringify([...sender, key]));
}

/** Another principal's run, or with `team` another team's, is the same as none. */
export async function findOwnRun(scope: Scope, id: string, team?: string): Promise<RunRow> {
  const row = await findRun(scope.worker, id);
  if (!scope.owns(row) || row.name !== (team ?? row.name)) throw noSuchRun(id);
  await scope.admit(row.name);
  return row;
}

export async function getOwnRun<V extends View>(scope: Scope<V>, id: string, team?: string): Promise<VisibleRun<V>> {
  return scope.show.run(createHandle(scope.worker, await findOwnRun(scope, id, team), { takeOver: scope.takeOver }));
}

/** Another principal's pending is the same as none. */
export async function findOwnPending(scope: Scope, id: string): Promise<Pending> {
  const { store } = scope.worker;
  const pending = await store.pending(id);
  const run = pending && (await store.run(pending.run_id));
  if (pending && run && scope.owns(run)) return pending;
  throw new DeptError("not_found", `There is no pending "${id}".`, "Check its id.");
}

export async function decideOwnPending<V extends View>(scope: Scope<V>, id: string, choice: Choice) {
  await scope.admitDecision(id);
  return scope.show.run(await decide(scope.worker, id, { via: scope.via, ...choice }, scope));
}
