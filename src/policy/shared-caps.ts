import type { Member } from "../definitions/compile/team.ts";
import type { Journal } from "../journal/journal.ts";
import { listGrantHolders, type RunState, type TaskState } from "../journal/state.ts";
import { dailyPool, utcDay } from "../journal/store.ts";
import type { Store } from "../store/store.ts";
import type { Limit, Limits } from "./limits.ts";
import type { TaskScope } from "./scope.ts";
import { evaluationPool } from "./trial.ts";

// The totals of a day, of a caller's day and of an evaluation are shared between runs, so they are pools in the store.

/** The parts of a run that say what it has spent, and what it may spend. */
export interface Accounts {
  state: RunState;
  journal: Journal;
  store: Store;
  limits: Limits;
  /** The most that a caller may spend in a UTC day, as it stands now. */
  findQuota(caller: string): Promise<Limit>;
}

/** A task, as budgets and caps see it. */
export interface Spender {
  run: Accounts;
  state: TaskState;
  scope: TaskScope;
  member: Member;
}

/** By pool. The day's spending is summed even when it has no cap. */
export type SharedCaps = Map<string, Limit | undefined>;

export interface FullPool {
  pool: string;
  limit: Limit;
  /** By all but the draw that did not fit. */
  used: number;
}

/** A draw of this much fits a pool unless it is used up. */
export const MIN_DRAW_USD = 1e-6;

/** The calls that wait in one line, wherever callers take turns. A caller's evaluations do not hold up its other runs. */
export function nameQueue({ run: { state } }: Spender): string {
  return `${state.start.trial?.of ?? "run"} ${state.start.caller ?? ""}`;
}

export function hasSharedCap({ run: { limits, state }, state: own }: Spender): boolean {
  return Boolean(limits.daily || listGrantHolders(state, own).length > 0 || evaluationPool(state));
}

/** A cap on a day's spending, as a run has met it. */
export interface DailyCap {
  pool: string;
  day: string;
  /** Whose quota it is. */
  caller?: string;
  limit: Limit;
  /** A draw of the run's did not fit in it. */
  hasRefused?: boolean;
}

const capsMet = new WeakMap<RunState, Map<string, DailyCap>>();

/** Those that the run has drawn from in this process, so that people can be told when one runs low. */
export const listDailyCaps = (state: RunState): DailyCap[] => [...(capsMet.get(state)?.values() ?? [])];

export async function listSharedCaps({ run: { limits, state, findQuota }, state: own }: Spender): Promise<SharedCaps> {
  const now = Date.now();
  const caps: SharedCaps = new Map();
  const met = capsMet.get(state) ?? new Map<string, DailyCap>();
  capsMet.set(state, met);
  for (const caller of [undefined, ...listGrantHolders(state, own)]) {
    const [pool, limit] = [dailyPool(now, caller), caller === undefined ? limits.daily : await findQuota(caller)];
    caps.set(pool, limit);
    if (limit) met.set(pool, { ...met.get(pool), pool, day: utcDay(now), caller, limit });
  }
  const evaluation = evaluationPool(state);
  return evaluation ? caps.set(evaluation.pool, evaluation.cap) : caps;
}

/** Takes from all the pools, or gives the first that has no room. */
export async function drawWithinCaps(
  { run: { store, journal } }: Spender,
  key: string,
  amount: number,
  caps: SharedCaps,
  dryRun = false,
): Promise<FullPool | undefined> {
  const pools = [...caps].map(([pool, cap]) => ({ pool, limit: cap?.value ?? Number.POSITIVE_INFINITY }));
  const short = await store.draw(journal.lease, { key, amount, pools }, { dryRun });
  const refusing = short && capsMet.get(journal.state)?.get(short.pool);
  if (refusing) refusing.hasRefused = true;
  return short && { pool: short.pool, limit: caps.get(short.pool) as Limit, used: short.used };
}

/** What a model that is priced at nothing has been charged today all the same. */
const unreservedPool = (model: string): string => `unreserved/${utcDay(Date.now())}/${model}`;

/**
 * Counts a cost for which nothing was reserved, such as a coding agent's. It has been spent, so no cap refuses it.
 * It replaces what was counted for this message before.
 */
export async function drawUnreserved(task: Spender, message: string, usd: number, freeModel?: string): Promise<void> {
  const pools = [...(await listSharedCaps(task)).keys(), ...(freeModel ? [unreservedPool(freeModel)] : [])];
  await drawWithinCaps(task, message, usd, new Map(pools.map((pool) => [pool, undefined])));
}

/** A free model goes on when a cap is used up, unless its provider has shown today that it is not free. */
export async function findMinReservation(task: Spender, model: string, isFree: boolean): Promise<number | undefined> {
  const { state, store } = task.run;
  const overrun = state.overruns.get(model);
  if (overrun !== undefined || !isFree || !hasSharedCap(task)) return overrun;
  return (await store.drawn(unreservedPool(model))) > 0 ? MIN_DRAW_USD : undefined;
}
