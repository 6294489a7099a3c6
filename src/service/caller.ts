import { randomUUID } from "node:crypto";
import { DeptError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { decide, wakeRun } from "../engine/decide.ts";
import { describeMissingKeys, preflight, refuseAll } from "../engine/preflight.ts";
import type { LoadedTeam } from "../engine/project.ts";
import { createHandle, type EventOptions, noSuchRun, type Run } from "../engine/run.ts";
import { type RunOptions, startRun } from "../engine/start.ts";
import type { ClaimPlan, Worker } from "../engine/worker.ts";
import type { Exposure } from "../journal/access-store.ts";
import type { Decision, Lineage, Pending, RequestFacts } from "../journal/events.ts";
import { fold } from "../journal/fold.ts";
import { dailyPool, type RunQuery, type RunRow } from "../journal/store.ts";
import type { Subscriber } from "../journal/subscription-store.ts";
import { Limits } from "../policy/limits.ts";
import { type CallerEvent, eventsForCaller } from "./caller-view.ts";
import { requireExposed } from "./grants.ts";
import type { Principal } from "./tokens.ts";

/** A caller chooses no model and raises no limit. Its `budget` can only lower the team's. */
export interface CallOptions extends Pick<RunOptions, "vars" | "context" | "files" | "budget" | "async"> {
  /** `key` is the caller's own, such as an idempotency key or a message id. */
  request: RequestFacts;
  subscribers?: Subscriber[];
  lineage?: Lineage;
}

/** Keys are the sender's own words, so they are told apart by sender. */
export function scopedKey(key: string | undefined, ...scope: string[]): string | undefined {
  return key === undefined ? undefined : sha256(JSON.stringify([...scope, key]));
}

/** What is wrong with the project is the operator's to hear, so it travels only as the error's cause. */
function unavailable(target: string, cause: unknown): unknown {
  if (!(cause instanceof DeptError)) return cause;
  const error = new DeptError("unavailable", `${target} cannot work just now.`, "Tell whoever runs this server.");
  return Object.assign(error, { cause });
}

/**
 * The one door for all who come in on a grant: over A2A, MCP, chat completions or the API. It holds that a target is
 * exposed and granted at each request, and that a caller meets only its own runs and contexts.
 */
export class Caller {
  readonly worker: Worker;
  readonly principal: Principal;

  constructor(worker: Worker, principal: Principal) {
    this.worker = worker;
    this.principal = principal;
  }

  get name(): string {
    return this.principal.name;
  }

  async #granted(target?: string): Promise<string[]> {
    const { name: caller, target: only } = this.principal;
    const grants = await this.worker.store.access.grants({ caller, target });
    return grants.map((grant) => grant.target).filter((name) => name === (only ?? name));
  }

  /** All that it can call now. */
  async targets(): Promise<string[]> {
    const exposed = new Set((await this.worker.store.access.exposures()).map(({ name }) => name));
    return (await this.#granted()).filter((name) => exposed.has(name) && this.worker.project.catalog.files.has(name));
  }

  async admit(target: string): Promise<Exposure> {
    const exposure = await requireExposed(this.worker, target);
    if ((await this.#granted(target)).length > 0) return exposure;
    throw new DeptError(
      "forbidden",
      `${this.name} has no grant for ${target}.`,
      "Ask whoever runs this server for one.",
    );
  }

  listed(target: string): Promise<LoadedTeam> {
    return this.worker.loadTeam(target).catch((cause) => Promise.reject(unavailable(target, cause)));
  }

  /** The stored id of the context that this caller knows by `name`. */
  contextId(target: string, name: string): string {
    return `${this.name}/${target}/${name}`;
  }

  /** Gives the budget that it asked for, if that is lower than the team's. */
  async #requireReady(target: string, budget: number | undefined): Promise<number | undefined> {
    const { project } = this.worker;
    try {
      const { team } = await this.worker.loadTeam(target);
      const found = await preflight(project, team, {});
      refuseAll([...found.errors, ...describeMissingKeys(found.missingKeys)]);
      return budget !== undefined && budget < new Limits(team, {}).ofRun("max_budget_usd").value ? budget : undefined;
    } catch (cause) {
      throw unavailable(target, cause);
    }
  }

  /** This only spares a run that could do nothing. The quota itself is held call by call, by reservation. */
  async #requireQuota(): Promise<void> {
    const { project, store } = this.worker;
    const pool = dailyPool(Date.now(), this.name);
    const used = await store.drawn(pool);
    const { value } = project.getQuota(this.principal);
    if (used > 0 && used >= value && !(await store.hasCallsInFlight(pool))) {
      throw new DeptError("quota", `${this.name} has used its $${value} for today.`, "Try again after midnight UTC.");
    }
  }

  /** A view that takes the run over if its process dies, and does not say why when it cannot. */
  #guarded({ id, contextId, isLocal }: Pick<Run, "id" | "contextId" | "isLocal">): Run {
    const takeOver: ClaimPlan = (state, team, lease) =>
      this.worker.continueRun(state, team, lease).catch((cause) => Promise.reject(unavailable(team.name, cause)));
    return createHandle(this.worker, { run_id: id, context_id: contextId }, { isLocal, takeOver });
  }

  /** A request whose key has been seen gives the run that it started then. */
  async start(target: string, input: unknown, { request, subscribers, lineage, ...asked }: CallOptions): Promise<Run> {
    const { worker, name: caller } = this;
    const { vars: pinned } = this.principal;
    const { project } = worker;
    await this.admit(target);
    await worker.refresh(target);
    // The name may have passed to another team.
    if (worker.project !== project) await this.admit(target);
    const changed = Object.keys(pinned).find((name) => (asked.vars?.[name] ?? pinned[name]) !== pinned[name]);
    if (changed) throw new DeptError("forbidden", `The var "${changed}" is fixed by your token.`, "Leave it out.");
    const key = scopedKey(request.key, caller, target, request.via);
    const isRepeat = key !== undefined && (await worker.store.runByKey(key)) !== undefined;
    const budget = isRepeat ? undefined : await this.#requireReady(target, asked.budget);
    if (!isRepeat) await this.#requireQuota();
    const { context, files, vars } = asked;
    const options = { context, files, async: asked.async, budget, vars: { ...vars, ...pinned } };
    const arrival = {
      caller,
      contextPrefix: this.contextId(target, ""),
      request: { ...request, key },
      subscribers,
      lineage,
    };
    return this.#guarded(await worker.use(() => startRun(worker, target, input, options, arrival)));
  }

  /** Another caller's run, or one of another target, is the same as none. */
  async find(id: string, target?: string): Promise<RunRow> {
    const row = await this.worker.store.run(id);
    if (row?.caller !== this.name || row.name !== (target ?? row.name)) throw noSuchRun(id);
    await this.admit(row.name);
    return row;
  }

  /** The view holds all that the operator may see: pass what it gives through caller-view.ts. */
  async get(id: string, target?: string): Promise<Run> {
    const { run_id, context_id } = await this.find(id, target);
    return this.#guarded({ id: run_id, contextId: context_id, isLocal: false });
  }

  /** The events of a run from `start` or `get`, as a caller may see them. */
  events(run: Run, options: EventOptions): AsyncIterable<CallerEvent> {
    return eventsForCaller(this.worker, run, options);
  }

  /** Narrows a query to its own runs, of the targets that it can still call. `before` must be one of them. */
  async own<Query extends Omit<RunQuery, "limit">>(query: Query): Promise<Query> {
    if (query.before !== undefined) await this.find(query.before);
    const names = (await this.targets()).filter((name) => query.names?.includes(name) ?? true);
    return { ...query, caller: this.name, names };
  }

  /** Another caller's pending is the same as none. */
  async findPending(id: string): Promise<Pending> {
    const { store } = this.worker;
    const pending = await store.pending(id);
    if (pending && (await store.run(pending.run_id))?.caller === this.name) return pending;
    throw new DeptError("not_found", `There is no pending "${id}".`, "Check its id.");
  }

  /** A caller may answer or decline a question in its own run. A try at any other pending is refused, and recorded. */
  async decide(pendingId: string, decision: Omit<Decision, "by">): Promise<Run> {
    const { worker } = this;
    const pending = await this.findPending(pendingId);
    const row = await this.find(pending.run_id);
    if (pending.kind === "question") {
      return this.#guarded(await worker.use(() => decide(worker, pendingId, { ...decision, by: this.name })));
    }
    await worker.use(() => this.#recordRefusal(row, pending));
    throw new DeptError(
      "forbidden",
      "Only a person with the approver role can decide this.",
      "Wait for their decision.",
    );
  }

  /** Once for each pending, so that a caller cannot fill the journal. */
  async #recordRefusal(row: RunRow, { id, run_id }: Pending): Promise<void> {
    const { store } = this.worker;
    const events = await store.read(run_id);
    if (events.some((event) => event.type === "approval.refused" && event.pending_id === id)) return;
    const task = fold(events).pendings.get(id)?.task.origin.task as string;
    const letter = { id: randomUUID(), task, kind: "refused", pending: id, by: this.name } as const;
    if (await store.sendToTask(run_id, letter)) await wakeRun(this.worker, row);
  }
}
