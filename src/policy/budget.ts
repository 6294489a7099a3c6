import { roundUsd } from "../base/money.ts";
import { listPeerTasks, listSpawners } from "../journal/state.ts";
import { Halt } from "./halt.ts";
import { type Limit, limitReason } from "./limits.ts";
import { PoolPlace } from "./pool-queue.ts";
import { drawWithinCaps, hasSharedCap, listSharedCaps, nameQueue, type Spender } from "./shared-caps.ts";
import { EVAL_BUDGET } from "./trial.ts";

/** Below this a reply is too short to be of use, so the cap is not lowered further. */
export const MIN_OUTPUT_TOKENS = 1024;
const SLACK = 1e-9;

/** The most that a call could use, with the dearest rates that can apply, in USD for each token. */
export interface WorstCase {
  inputTokens: number;
  /** The same with no count from the provider to go by, as when its task is taken up again. */
  uncountedTokens?: number;
  outputTokens: number;
  inputRate: number;
  outputRate: number;
  /** It may cost this much whatever its size, since an earlier call cost more than its rates allow. */
  leastUsd?: number;
}

export interface Reservation {
  outputTokens: number;
  usd: number;
  /** The limit that lowered the output cap, if one did. */
  squeezedBy?: Room;
  /** Call once the call's real cost is in the journal. */
  release(): void;
}

interface Amount {
  task: Spender;
  usd: number;
  tokens: number;
}

interface LimitUse {
  limit: Limit;
  used: number;
  /** The part of `used` that is only assumed, where that is kept. */
  assumed?: number;
  /** The call that must fit for the task to get further. */
  nextTry?: WorstCase;
  /** For other tasks, in the limit's unit. */
  keptBack?: number;
}

/** How many output tokens one limit leaves for a call. */
export interface Room extends LimitUse {
  outputTokens: number;
  /** A call in flight under this limit will give some of its reservation back. */
  mayGrow: boolean;
}

type SharedRoom = Room & { pool: string };

export function calculateCost(call: WorstCase, outputTokens = call.outputTokens): Omit<Amount, "task"> {
  const usd = call.inputTokens * call.inputRate + outputTokens * call.outputRate;
  return { usd: Math.max(usd, call.leastUsd ?? 0), tokens: call.inputTokens + outputTokens };
}

function countAffordableTokens(call: WorstCase, usd: number): number {
  const left = usd + SLACK - call.inputTokens * call.inputRate;
  if (call.leastUsd && usd + SLACK < call.leastUsd) return 0;
  if (call.inputRate + call.outputRate === 0) return Number.POSITIVE_INFINITY;
  return left < 0 ? 0 : Math.floor(left / call.outputRate);
}

/** The call of a task that is taken up again: the shortest useful reply, or a longer one than there is room for. */
function sizeNextTry(call: WorstCase, affordable: number): WorstCase {
  const longer = (affordable < MIN_OUTPUT_TOKENS ? 0 : affordable) + MIN_OUTPUT_TOKENS;
  return {
    ...call,
    inputTokens: call.uncountedTokens ?? call.inputTokens,
    outputTokens: Math.min(call.outputTokens, longer),
  };
}

/** One of a run's own budgets, and what the journal has spent of it. */
interface RunBudget extends LimitUse {
  unit: "usd" | "tokens";
  /** The tasks that share it. Default: all. */
  covers?(other: Spender): boolean;
}

type Payer = Pick<Spender, "member" | "state"> & { run: Pick<Spender["run"], "limits" | "state"> };

/** Every budget of the run that this task's spending counts against. */
export function listBudgets({ run: { limits, state }, member, state: own }: Payer): RunBudget[] {
  const { usd, inputTokens, outputTokens, cacheReadTokens } = state.spent;
  const budget = (limit: Limit | undefined, used = 0, covers?: RunBudget["covers"]): RunBudget[] =>
    limit ? [{ limit, unit: limit.code === "max_tokens" ? "tokens" : "usd", used, covers }] : [];
  const asSubagent = [...listSpawners(own)].flatMap((alias) => {
    const covers = (other: Spender): boolean => listSpawners(other.state).has(alias);
    return budget(limits.ofSubagents(alias, "max_budget_usd"), state.spentBySubagents.get(alias), covers);
  });
  const asPeer = listPeerTasks(own).flatMap(({ origin: { member: name } }) => {
    const covers = (other: Spender): boolean => listPeerTasks(other.state).some(({ origin }) => origin.member === name);
    const used = state.usedByPeers.get(name);
    return [
      ...budget(limits.ofPeer(name, "max_budget_usd"), used?.usd, covers),
      ...budget(limits.ofPeer(name, "max_tokens"), used?.tokens, covers),
    ];
  });
  const isOwn = (other: Spender): boolean => other.member === member;
  return [
    ...asSubagent,
    ...asPeer,
    { limit: limits.ofRun("max_budget_usd"), unit: "usd", used: usd, assumed: state.spent.assumedUsd },
    ...budget(limits.ofRun("max_tokens"), inputTokens + outputTokens - cacheReadTokens),
    ...budget(limits.ofMember(member, "max_budget_usd"), state.spentBy.get(member.alias)?.usd, isOwn),
  ];
}

function describeUsed({ limit, used, assumed }: LimitUse): string {
  if (limit.code === "max_tokens") return `${used} tokens used`;
  return `$${roundUsd(used)} used${assumed ? ` ($${roundUsd(assumed)} of it assumed)` : ""}`;
}

export function outOfRoom(room: LimitUse, member: string, cannot = "cover the worst case of its next reply"): Halt {
  const { limit, used } = room;
  const what = `cannot ${cannot} with ${describeUsed(room)}`;
  const reason = limitReason(limit, member, used, what);
  if (room.nextTry) {
    reason.needs_input = room.nextTry.inputTokens;
    reason.needs_output = room.nextTry.outputTokens;
  }
  if (room.keptBack) reason.kept_back = roundUsd(room.keptBack);
  if (limit.code !== EVAL_BUDGET) return new Halt("stopped", reason);
  const message = `${member} ${what} of the evaluation's $${limit.value}.`;
  return new Halt("stopped", { ...reason, message });
}

/** Every model call is reserved here before it is sent. What has been spent comes from the journal. */
export class Budget {
  readonly #inFlight = new Set<Amount>();
  readonly #keptBack = new Map<Spender, Amount & { need: Omit<Amount, "task"> }>();
  #waiting: (() => void)[] = [];

  /** Sets aside one short reply for a task that is about to wait for its callees, until it next reserves or ends. */
  keepBack(task: Spender, call: WorstCase): void {
    this.#keptBack.set(task, {
      task,
      ...calculateCost(call, Math.min(call.outputTokens, MIN_OUTPUT_TOKENS)),
      need: calculateCost(sizeNextTry(call, 0)),
    });
  }

  forget(task: Spender): void {
    this.#keptBack.delete(task);
  }

  #rooms(task: Spender, call: WorstCase): Room[] {
    const inFlight = [...this.#inFlight];
    const kept = [...this.#keptBack.values()].filter((amount) => amount.task !== task);
    const taken = [...inFlight, ...kept];
    return listBudgets(task).map(({ limit, used, assumed, unit, covers }) => {
      const under = (amount: Amount): boolean => covers?.(amount.task) ?? true;
      const left = taken.filter(under).reduce((rest, amount) => rest - amount[unit], limit.value - used);
      const outputTokens = unit === "usd" ? countAffordableTokens(call, left) : left - call.inputTokens;
      const keptBack = kept.filter(under).reduce((sum, { need }) => sum + need[unit], 0);
      const nextTry = sizeNextTry(call, outputTokens);
      return { limit, used, assumed, nextTry, keptBack, outputTokens, mayGrow: inFlight.some(under) };
    });
  }

  #hold(task: Spender, call: WorstCase, squeezedBy?: Room): Reservation {
    const outputTokens = squeezedBy?.outputTokens ?? call.outputTokens;
    const amount = { task, ...calculateCost(call, outputTokens) };
    this.#inFlight.add(amount);
    const release = (): void => {
      this.#inFlight.delete(amount);
      for (const wake of this.#waiting.splice(0)) wake();
    };
    return { outputTokens, usd: amount.usd, squeezedBy, release };
  }

  /** Draws from the caps that other runs share. If one has too little left, it returns the room in that one. */
  async #drawShared(task: Spender, message: string, call: WorstCase, usd: number): Promise<SharedRoom | undefined> {
    const { store } = task.run;
    if (usd === 0 || !hasSharedCap(task)) return undefined;
    const caps = await listSharedCaps(task);
    // Looked at first: a call that settled after the refusal would otherwise seem never to have been in flight.
    const wasBusy = new Map<string, boolean>();
    for (const [pool, cap] of caps) if (cap) wasBusy.set(pool, await store.hasCallsInFlight(pool));
    const short = await drawWithinCaps(task, message, usd, caps);
    if (!short) return undefined;
    const { pool, limit, used } = short;
    const mayGrow = wasBusy.get(pool) || (await store.hasCallsInFlight(pool));
    const outputTokens = countAffordableTokens(call, limit.value - used - SLACK);
    const isLast = !mayGrow && outputTokens < MIN_OUTPUT_TOKENS;
    const assumed = isLast ? await store.assumed(pool) : undefined;
    return { pool, limit, used, assumed, nextTry: sizeNextTry(call, outputTokens), outputTokens, mayGrow };
  }

  /**
   * When the call does not fit: waits for calls in flight, then lowers the output cap, then throws a Halt.
   * `onWait` is told before each wait.
   */
  reserve(task: Spender, message: string, call: WorstCase, onWait: () => void): Promise<Reservation> {
    const place = new PoolPlace(task.run.store, nameQueue(task));
    return this.#reserve(task, message, call, onWait, place).finally(() => place.leave());
  }

  async #reserve(task: Spender, message: string, call: WorstCase, onWait: () => void, place: PoolPlace) {
    const { signal } = task.scope;
    let shared: SharedRoom | undefined;
    for (;;) {
      signal.throwIfAborted();
      const short = [...this.#rooms(task, call), ...(shared ? [shared] : [])]
        .filter((room) => room.outputTokens < call.outputTokens)
        .sort((a, b) => a.outputTokens - b.outputTokens);
      if (short.some(({ mayGrow }) => mayGrow)) {
        onWait();
        place.leave();
        await task.scope.queued(new Promise((wake) => this.#waiting.push(wake)));
        continue;
      }
      const [tightest] = short;
      if (tightest && tightest.outputTokens < MIN_OUTPUT_TOKENS) throw outOfRoom(tightest, task.member.alias);
      const reservation = this.#hold(task, call, tightest);
      shared = await this.#drawShared(task, message, call, reservation.usd);
      if (!shared) {
        // A coordinator will need one more reply when its children are done.
        if (task.state.children.every(({ outcome }) => outcome)) this.forget(task);
        return reservation;
      }
      reservation.release();
      if (!shared.mayGrow) continue;
      onWait();
      // The clock runs meanwhile, since nothing else in this run bounds a wait for other runs.
      await place.waitToRetry({ ...shared, amount: reservation.usd, limit: shared.limit.value + SLACK }, signal);
      shared = undefined;
    }
  }
}
