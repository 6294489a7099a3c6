import { sum } from "../../base/lists.ts";
import type { StoredTerms } from "./folder.ts";
import { type EvaluationFolder, readJsonLines } from "./folder.ts";
import type { Attempt, Verdict } from "./types.ts";

const VERDICTS = [undefined, "passed", "failed", "unjudged", "not_run"] as const;

export type Place = Pick<Attempt, "case" | "arm" | "repeat">;

/** What is counted for an arm as its attempts come. Only passes and failures count, and they are never replaced. */
export interface ArmCounts {
  modelJudged: number;
  /** Failures in which a model could not be reached, or refused the request. */
  modelErrors: number;
  assumedUsd: number;
  scripted: boolean;
  unpriced: boolean;
  routed: Map<string, Map<string, number>>;
}

export const isDecided = (verdict?: Verdict): boolean => verdict === "passed" || verdict === "failed";

/** Returns the difference from the amount that the slot held. */
function replaceAmount(amounts: Float64Array, slot: number, amount = 0): number {
  const change = amount - (amounts[slot] ?? 0);
  amounts[slot] = amount;
  return change;
}

/** The figures of an evaluation, in 37 bytes an attempt, so that memory hardly grows with the dataset. */
export class Tally {
  readonly terms: StoredTerms;
  readonly total: number;
  readonly arms: ArmCounts[];
  readonly counts: Record<Verdict, number> = { passed: 0, failed: 0, unjudged: 0, not_run: 0 };
  /** What last cut an attempt off. */
  cutBy?: string;
  teamUsd = 0;
  judgeUsd = 0;
  /** The part of both that is only assumed. */
  assumedUsd = 0;
  readonly #verdicts: Uint8Array;
  readonly #costs: Float64Array;
  readonly #judgeCosts: Float64Array;
  readonly #assumedCosts: Float64Array;
  readonly #assumedJudgeCosts: Float64Array;
  readonly #latencies: Uint32Array;

  constructor(terms: StoredTerms) {
    this.terms = terms;
    this.total = terms.cases * terms.arms.length * terms.repeats;
    this.#verdicts = new Uint8Array(this.total);
    this.#costs = new Float64Array(this.total);
    this.#judgeCosts = new Float64Array(this.total);
    this.#assumedCosts = new Float64Array(this.total);
    this.#assumedJudgeCosts = new Float64Array(this.total);
    this.#latencies = new Uint32Array(this.total);
    const none = { modelJudged: 0, modelErrors: 0, assumedUsd: 0, scripted: false, unpriced: false };
    this.arms = terms.arms.map(() => ({ ...none, routed: new Map() }));
  }

  static async read(folder: EvaluationFolder, terms: StoredTerms): Promise<Tally> {
    const tally = new Tally(terms);
    for await (const attempt of readJsonLines<Attempt>(folder.attempts)) tally.add(attempt);
    return tally;
  }

  get done(): number {
    return this.counts.passed + this.counts.failed + this.counts.unjudged;
  }

  getSlot(place: Place): number {
    return (place.case * this.arms.length + place.arm) * this.terms.repeats + place.repeat;
  }

  add(attempt: Attempt): void {
    const slot = this.getSlot(attempt);
    const before = VERDICTS[this.#verdicts[slot] ?? 0];
    if (isDecided(before)) return;
    const { verdict, cost_usd, judge } = attempt;
    if (before) this.counts[before]--;
    this.counts[verdict]++;
    if (verdict === "not_run") this.cutBy = attempt.note;
    this.#verdicts[slot] = VERDICTS.indexOf(verdict);
    this.#latencies[slot] = attempt.latency_ms;
    this.teamUsd += replaceAmount(this.#costs, slot, cost_usd);
    this.judgeUsd += replaceAmount(this.#judgeCosts, slot, judge?.cost_usd);
    const assumed = replaceAmount(this.#assumedCosts, slot, attempt.assumed_usd);
    this.assumedUsd += assumed + replaceAmount(this.#assumedJudgeCosts, slot, judge?.assumed_usd);

    const arm = this.arms[attempt.arm] as ArmCounts;
    arm.assumedUsd += assumed;
    arm.scripted ||= attempt.scripted === true;
    arm.unpriced ||= attempt.unpriced === true;
    if (!isDecided(verdict)) return;
    if (judge) arm.modelJudged++;
    if (attempt.model_error) arm.modelErrors++;
    for (const [expected, actual] of attempt.routed ?? []) {
      const row = arm.routed.get(expected) ?? new Map<string, number>();
      arm.routed.set(expected, row.set(actual, (row.get(actual) ?? 0) + 1));
    }
  }

  at(place: Place): { verdict?: Verdict; cost: number; latency: number } {
    const slot = this.getSlot(place);
    const verdict = VERDICTS[this.#verdicts[slot] ?? 0];
    return { verdict, cost: this.#costs[slot] ?? 0, latency: this.#latencies[slot] ?? 0 };
  }

  listRepeats(index: number, arm: number): ReturnType<Tally["at"]>[] {
    return Array.from({ length: this.terms.repeats }, (_, repeat) => this.at({ case: index, arm, repeat }));
  }

  /** How an arm did on one case: the means over the repeats that have a verdict. */
  getScore(index: number, arm: number): { share: number; cost: number; latency: number } | undefined {
    const decided = this.listRepeats(index, arm).filter(({ verdict }) => isDecided(verdict));
    if (decided.length === 0) return undefined;
    return {
      share: sum(decided, ({ verdict }) => Number(verdict === "passed")) / decided.length,
      cost: sum(decided, ({ cost }) => cost) / decided.length,
      latency: sum(decided, ({ latency }) => latency) / decided.length,
    };
  }
}
