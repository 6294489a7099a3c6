import { randomUUID } from "node:crypto";
import { DeptError, refuse } from "../../base/errors.ts";
import { wakeRun } from "../../engine/decide.ts";
import { requireDecider } from "../../engine/deciders.ts";
import { createHandle, type Run } from "../../engine/handle.ts";
import { requirePrerequisites } from "../../engine/preflight.ts";
import { type RunOptions, type RunOrigin, startRun } from "../../engine/start.ts";
import type { ClaimPlan, Worker } from "../../engine/worker.ts";
import type { Exposure } from "../../journal/access-store.ts";
import type { Pending } from "../../journal/events.ts";
import { isForStarter } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import { dailyPool, type RunRow } from "../../journal/store.ts";
import { type Limit, Limits } from "../../policy/limits.ts";
import { showToCaller } from "../caller-view.ts";
import type { TokenHolder } from "../principal.ts";
import { type Caller, getStanding } from "../principal.ts";
import { type CallerView, findOwnPending, findOwnRun, qualifyKey, type Scope } from "./scope.ts";

/** A name that is not exposed gets the same answer as an unknown one. */
export async function requireExposed({ project, store }: Worker, name: string): Promise<Exposure> {
  const exposure = await store.access.exposure(name);
  if (exposure && project.catalog.files.has(name)) return exposure;
  throw new DeptError("not_found", "There is no such agent.", "Check the name with whoever runs this server.");
}

async function listGranted({ store }: Worker, caller: TokenHolder, target?: string): Promise<string[]> {
  const grants = await store.access.grants({ caller: caller.name, target });
  return grants.map((grant) => grant.target).filter((name) => name === (caller.target ?? name));
}

/** The teams that are both exposed and granted to it. */
export async function listCallable(worker: Worker, caller: TokenHolder): Promise<string[]> {
  const exposed = new Set((await worker.store.access.exposures()).map(({ name }) => name));
  return (await listGranted(worker, caller)).filter(
    (name) => exposed.has(name) && worker.project.catalog.files.has(name),
  );
}

/** What is wrong with the project is for the operator to read, so it travels only as the error's cause. */
export function hideCause(team: string, cause: unknown): never {
  if (!(cause instanceof DeptError)) throw cause;
  const error = new DeptError("unavailable", `${team} cannot work just now.`, "Tell whoever runs this server.");
  throw Object.assign(error, { cause });
}

/** Throws unless the team could run. Gives the budget that was asked for, if that is lower than the team's. */
async function checkReady(worker: Worker, name: string, budget: number | undefined): Promise<number | undefined> {
  const { team } = await worker.loadTeam(name);
  await requirePrerequisites(worker.project, team, {});
  return budget !== undefined && budget < new Limits(team, {}).ofRun("max_budget_usd").value ? budget : undefined;
}

/** This only spares a run that could do nothing. The quota itself is enforced call by call, by reservation. */
export async function requireQuota({ store }: Worker, caller: string, { value }: Limit): Promise<void> {
  const pool = dailyPool(Date.now(), caller);
  const used = await store.drawn(pool);
  if (used > 0 && used >= value && !(await store.hasCallsInFlight(pool))) {
    throw new DeptError("quota", `${caller} has used its $${value} for today.`, "Try again after midnight UTC.");
  }
}

/** A caller chooses no model and raises no limit. A key that has been seen gives the run that it started then. */
export async function startAsCaller(
  scope: Scope,
  caller: TokenHolder,
  team: string,
  input: unknown,
  asked: RunOptions,
  { request, subscribers, lineage, startedBy }: RunOrigin,
): Promise<Run> {
  if (asked.model !== undefined || asked.limits !== undefined) {
    const remedy = "Leave them out. It may lower `budget`.";
    throw new DeptError("forbidden", "A caller cannot choose the model or the limits.", remedy);
  }
  const { worker, vars: pinned } = scope;
  const { project } = worker;
  await scope.admit(team);
  await worker.refresh(team);
  // The name may have passed to another team.
  if (worker.project !== project) await scope.admit(team);
  const changed = Object.keys(pinned).find((name) => (asked.vars?.[name] ?? pinned[name]) !== pinned[name]);
  if (changed) throw new DeptError("forbidden", `The var "${changed}" is fixed by your token.`, "Leave it out.");

  const key = request && qualifyKey(request.key, caller.name, team, request.via ?? "");
  const isRepeat = key !== undefined && (await worker.store.runByKey(key)) !== undefined;
  const budget = isRepeat
    ? undefined
    : await checkReady(worker, team, asked.budget).catch((cause) => hideCause(team, cause));
  if (!isRepeat) await requireQuota(worker, caller.name, worker.project.getQuota(caller));
  const options = { context: asked.context, files: asked.files, budget, vars: { ...asked.vars, ...pinned } };
  return startRun(worker, team, input, options, {
    caller: caller.name,
    startedBy: [startedBy ?? [], caller.madeBy ?? []].flat(),
    sentVars: asked.vars && Object.keys(asked.vars),
    contextPrefix: scope.getContextId(team, ""),
    request: request && { ...request, key },
    subscribers,
    lineage,
  });
}

/** A caller is not told the project's people or files. */
function hideDeciders(error: unknown): never {
  if (!(error instanceof DeptError) || error.code !== "forbidden") throw error;
  throw new DeptError("forbidden", "This question is for someone else.", "Wait for their answer.");
}

/** Once for each pending, so that a caller cannot fill the journal. */
async function recordRefusal({ worker, name }: Scope, run: RunRow, { id }: Pending): Promise<void> {
  const events = await worker.store.readOutlined(run.run_id);
  if (events.some((event) => event.type === "approval.refused" && event.pending_id === id)) return;
  const task = fold(events).pendings.get(id)?.task.origin.task;
  if (task === undefined) return;
  const message = { id: randomUUID(), task, kind: "refused", pending: id, by: name } as const;
  if (await worker.store.sendToTask(run.run_id, message)) await wakeRun(worker, run);
}

/** A caller reaches a team only while that is exposed and granted, and meets only its own runs and contexts. */
export function createGrantScope(worker: Worker, caller: Caller): Scope<CallerView> {
  const { name, vars } = caller;
  const show = showToCaller(worker);
  const takeOver: ClaimPlan = (state, team, lease) =>
    worker.continueRun(state, team, lease).catch((cause) => hideCause(team.name, cause));
  const scope: Scope<CallerView> = {
    worker,
    name,
    via: caller.via ?? "api",
    standing: getStanding(caller),
    role: "caller",
    vars,
    async admit(team) {
      await requireExposed(worker, team);
      if ((await listGranted(worker, caller, team)).length > 0) return;
      throw new DeptError("forbidden", `${name} has no grant for ${team}.`, "Ask whoever runs this server for one.");
    },
    async narrow(query) {
      if (query.before !== undefined) await findOwnRun(scope, query.before);
      if (query.after !== undefined) await findOwnPending(scope, query.after);
      const names = (await listCallable(worker, caller)).filter((team) => query.names?.includes(team) ?? true);
      return { ...query, caller: name, names };
    },
    owns: (run) => run.caller === name,
    async admitDecision(id) {
      const pending = await findOwnPending(scope, id);
      const run = await findOwnRun(scope, pending.run_id);
      if (isForStarter(pending)) return requireDecider(worker, pending, scope).catch(hideDeciders);
      await recordRefusal(scope, run, pending);
      const cause = "Only a person with the approver role can decide this.";
      throw new DeptError("forbidden", cause, "Wait for their decision.");
    },
    getContextId: (team, context) =>
      team === undefined ? refuse("A context belongs to one team.", "Give `name` too.") : `${name}/${team}/${context}`,
    loadTeam: (team) => worker.loadTeam(team).catch((cause) => hideCause(team, cause)),
    startRun: (...request) => startAsCaller(scope, caller, ...request),
    takeOver,
    // The engine's own handle would say why a run cannot be taken over.
    show: {
      ...show,
      run: ({ id, contextId, isLocal }) =>
        show.run(createHandle(worker, { run_id: id, context_id: contextId }, { isLocal, takeOver })),
    },
  };
  return scope;
}
