// What an evaluation stores and reports. The web UI uses these types too, so this file imports nothing.

/** `value` with its 95% confidence interval. */
export interface Estimate {
  value: number;
  low: number;
  high: number;
}

/** One side of an evaluation. The first is the one that was named, and the others are compared with it. */
export interface Arm {
  /** Short, and unique in the evaluation: "support", "support on openai/gpt-5", "support as one agent". */
  label: string;
  /** The department or agent that runs, or whose members were merged. */
  name: string;
  kind: "department" | "agent" | "merged";
  /** provider/model, when one was set for every member. */
  model?: string;
  /** The hash of its pinned definitions. */
  definition: string;
}

/** What was asked for. It never changes, but for the budget. */
export interface Terms {
  id: string;
  started_at: string;
  /** The dataset's path, as it was given. */
  dataset: string;
  cases: number;
  repeats: number;
  arms: Arm[];
  /** For all arms and the judge together. */
  budget_usd: number;
  writes: "stubbed" | "refused" | "allowed";
  /** provider/model. Absent when no case has a `judge` check. */
  judge_model?: string;
}

/** A check that did not hold. Long values are cut; the run has them whole. */
export interface Failure {
  /** Its key: "output", "contains", "route", "status", "judge" and so on. */
  check: string;
  expected: string;
  actual: string;
}

/**
 * Only "passed" and "failed" count toward a pass rate. "unjudged": it ran, and no fair verdict could be had, as when
 * the judge failed. "not_run": the evaluation's budget or a daily cap cut it off, and resuming runs it.
 */
export type Verdict = "passed" | "failed" | "unjudged" | "not_run";

/** One case, run once by one arm. */
export interface Attempt {
  /** The place of the case in the dataset, of the arm in `arms`, and of the repeat, each from 0. */
  case: number;
  arm: number;
  repeat: number;
  verdict: Verdict;
  /** Absent when it never started. */
  run_id?: string;
  /** Cut to 500 characters. */
  output: string;
  failures: Failure[];
  /** Why it is "unjudged" or "not_run". */
  note?: string;
  /** Set when a model was asked to judge it. Wherever this verdict is shown, it is called model-judged. */
  judge?: { run_id: string; reason: string; cost_usd: number; assumed_usd?: number };
  /** The member of each task, in the order that they started. */
  route: string[];
  /** For the confusion table, when the case names a route: pairs of who should have got work, and who did. */
  routed?: [expected: string, actual: string][];
  /** The arm's own, without the judge's. */
  cost_usd: number;
  /** The part of it for which no provider has vouched, if any. */
  assumed_usd?: number;
  latency_ms: number;
  /** It failed, and some model's provider gave an error. */
  model_error?: boolean;
  /** Some reply was written in advance. */
  scripted?: boolean;
  /** Some model has no known price, so the cost is too low. */
  unpriced?: boolean;
}

export interface Confusion {
  /** The rows. Both lists may hold "(nobody)". */
  expected: string[];
  /** The columns. */
  actual: string[];
  /** `counts[row][column]`. */
  counts: number[][];
}

export interface ArmReport extends Arm {
  /** These four count attempts, and add up to cases × repeats. Those still to come are `not_run`. */
  passed: number;
  failed: number;
  unjudged: number;
  not_run: number;
  /** How many of the passes and failures are a model's verdict. */
  model_judged: number;
  /** The cases with a pass or a failure. This, and not the count of attempts, sets the width of the interval. */
  cases: number;
  /** From 0 to 1: the mean of each case's share of passes. Null while no case has a verdict. */
  pass_rate: Estimate | null;
  /** All that its runs spent. */
  cost_usd: number;
  assumed_usd: number;
  /** The mean for a run that was seen to its end. Null while there is none. */
  cost_per_run_usd: number | null;
  latency_ms: { median: number; p95: number } | null;
  scripted: boolean;
  unpriced: boolean;
  /** Absent when no case names a route, and for a single agent. */
  confusion?: Confusion;
}

/** The first arm beside another, on the cases for which both have a verdict. */
export interface Comparison {
  /** The other's place in `arms`. */
  against: number;
  cases: number;
  /** The first's pass rate less the other's. Null when they share no case. */
  difference: Estimate | null;
  /** Of the first arm. */
  verdict: "better" | "worse" | "no_clear_difference";
  /** The cases on which the first did better, and worse. */
  wins: number;
  losses: number;
  /** The first's mean over the other's, on those cases. Null when the other's is 0. */
  cost_ratio: number | null;
  latency_ratio: number | null;
  /** The verdict as a sentence, the same in the terminal and on the page. */
  summary: string;
}

export interface Report extends Omit<Terms, "arms"> {
  /**
   * "stopped": a budget cut it off. "interrupted": it has work left and no process is doing it.
   * `dept eval --resume <id>` goes on with either.
   */
  status: "running" | "completed" | "stopped" | "interrupted";
  /** Attempts that are other than "not_run", of cases × repeats × arms. */
  done: number;
  total: number;
  /** All arms and the judge. */
  cost_usd: number;
  /** The part of `cost_usd` for which no provider has vouched, as for a call that was cut. */
  assumed_usd: number;
  judge_cost_usd: number;
  arms: ArmReport[];
  comparisons: Comparison[];
  /** Sentences on how far the figures can be trusted, to be shown with them. */
  notes: string[];
}

export interface CaseReport {
  /** Its place in the dataset, from 0. */
  case: number;
  /** Where it starts in the dataset's file. */
  line: number;
  name?: string;
  /** As text, cut to 500 characters. */
  input: string;
  /** By arm, then by repeat. One that has not come yet is missing. */
  attempts: Attempt[];
}

export interface CaseFilter {
  /** Only cases after the one with this `case`. */
  after?: number;
  /** Default 50, and at most 200. */
  limit?: number;
  /** "differing": the arms' shares of passes are not all the same. Otherwise, some attempt has that verdict. */
  only?: Verdict | "differing";
  /** The place in the report's `arms` of the one whose attempts are given, and must have the verdict. */
  arm?: number;
}

export interface CasePage {
  cases: CaseReport[];
  /** For `after`. Null on the last page. */
  next: number | null;
}
