import { type Folder, readJsonLines } from "./folder.ts";
import type { Attempt, Terms, Verdict } from "./types.ts";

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

/** How an arm did on one case, over the repeats that have a verdict. */
export interface Score {
  share: number;
  cost: number;
  latency: number;
}

export const isDecided = (verdict?: Verdict): boolean => verdict === "passed" || verdict === "failed";

/** The figures of an evaluation, in 21 bytes an attempt, so that memory hardly grows with the dataset. */
export class Tally {
  readonly terms: Terms;
  readonly total: number;
  readonly arms: ArmCounts[];
  readonly counts: Record<Verdict, number> = { passed: 0, failed: 0, unjudged: 0, not_run: 0 };
  /** What last cut an attempt off. */
  cutBy?: string;
  teamUsd = 0;
  judgeUsd = 0;
  /** The part of both that is only assumed. */
  assumedUsd = 0;
  /** By slot, for the few attempts that have any: that of the arm, and that of the judge. */
  readonly #assumed = new Map<number, [number, number]>();
  readonly #verdicts: Uint8Array;
  readonly #costs: Float64Array;
  readonly #judgeCosts: Float64Array;
  readonly #latencies: Uint32Array;

  constructor(terms: Terms) {
    this.terms = terms;
    this.total = terms.cases * terms.arms.length * terms.repeats;
    this.#verdicts = new Uint8Array(this.total);
    this.#costs = new Float64Array(this.total);
    this.#judgeCosts = new Float64Array(this.total);
    this.#latencies = new Uint32Array(this.total);
    const none = { modelJudged: 0, modelErrors: 0, assumedUsd: 0, scripted: false, unpriced: false };
    this.arms = terms.arms.map(() => ({ ...none, routed: new Map() }));
  }

  static async of(folder: Folder, terms: Terms): Promise<Tally> {
    const tally = new Tally(terms);
    for await (const attempt of readJsonLines<Attempt>(folder.attempts)) tally.add(attempt);
    return tally;
  }

  get done(): number {
    return this.counts.passed + this.counts.failed + this.counts.unjudged;
  }

  slotOf(place: Place): number {
    return (place.case * this.arms.length + place.arm) * this.terms.repeats + place.repeat;
  }

  add(attempt: Attempt): void {
    const slot = this.slotOf(attempt);
    const before = VERDICTS[this.#verdicts[slot] ?? 0];
    if (isDecided(before)) return;
    const { verdict, cost_usd, judge } = attempt;
    if (before) this.counts[before]--;
    this.counts[verdict]++;
    if (verdict === "not_run") this.cutBy = attempt.note;
    this.teamUsd += cost_usd - (this.#costs[slot] ?? 0);
    this.judgeUsd += (judge?.cost_usd ?? 0) - (this.#judgeCosts[slot] ?? 0);
    this.#verdicts[slot] = VERDICTS.indexOf(verdict);
    this.#costs[slot] = cost_usd;
    this.#judgeCosts[slot] = judge?.cost_usd ?? 0;
    this.#latencies[slot] = attempt.latency_ms;

    const arm = this.arms[attempt.arm] as ArmCounts;
    this.#addAssumed(slot, arm, attempt);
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

  #addAssumed(slot: number, arm: ArmCounts, { assumed_usd: ofArm = 0, judge }: Attempt): void {
    const [ofArmBefore, ofJudgeBefore] = this.#assumed.get(slot) ?? [0, 0];
    const ofJudge = judge?.assumed_usd ?? 0;
    arm.assumedUsd += ofArm - ofArmBefore;
    this.assumedUsd += ofArm + ofJudge - ofArmBefore - ofJudgeBefore;
    if (ofArm + ofJudge > 0) this.#assumed.set(slot, [ofArm, ofJudge]);
    else this.#assumed.delete(slot);
  }

  at(place: Place): { verdict?: Verdict; cost: number; latency: number } {
    const slot = this.slotOf(place);
    const verdict = VERDICTS[this.#verdicts[slot] ?? 0];
    return { verdict, cost: this.#costs[slot] ?? 0, latency: this.#latencies[slot] ?? 0 };
  }

  repeatsOf(index: number, arm: number): ReturnType<Tally["at"]>[] {
    return Array.from({ length: this.terms.repeats }, (_, repeat) => this.at({ case: index, arm, repeat }));
  }

  scoreOf(index: number, arm: number): Score | undefined {
    const decided = this.repeatsOf(index, arm).filter(({ verdict }) => isDecided(verdict));
    const mean = (of: (one: (typeof decided)[number]) => number): number =>
      decided.reduce((sum, one) => sum + of(one), 0) / decided.length;
    if (decided.length === 0) return undefined;
    const share = mean(({ verdict }) => Number(verdict === "passed"));
    return { share, cost: mean(({ cost }) => cost), latency: mean(({ latency }) => latency) };
  }
}
