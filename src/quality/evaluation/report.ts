import { tidy, usd } from "../../base/money.ts";
import { plural } from "../../base/text.ts";
import type { StoredTerms } from "./folder.ts";
import { confusionOf } from "./routing.ts";
import { pairedDifference, passRate, quantile, signTest } from "./statistics.ts";
import type { ArmCounts, Tally } from "./tally.ts";
import type { Arm, ArmReport, Comparison, Report } from "./types.ts";

const ALPHA = 0.05;

const points = (share: number): string => `${share > 0 ? "+" : ""}${Number((share * 100).toFixed(1))}`;

function armReport(tally: Tally, arm: Arm, index: number): ArmReport {
  const { modelJudged, assumedUsd, scripted, unpriced, routed } = tally.arms[index] as ArmCounts;
  const counts = { passed: 0, failed: 0, unjudged: 0, not_run: 0 };
  const latencies: number[] = [];
  let [cases, passes, usdOfAll, usdOfEnded] = [0, 0, 0, 0];
  for (let one = 0; one < tally.terms.cases; one++) {
    for (const { verdict = "not_run", cost, latency } of tally.repeatsOf(one, index)) {
      counts[verdict]++;
      usdOfAll += cost;
      if (verdict === "not_run") continue;
      usdOfEnded += cost;
      latencies.push(latency);
    }
    const score = tally.scoreOf(one, index);
    if (score) [cases, passes] = [cases + 1, passes + score.share];
  }
  const sorted = Float64Array.from(latencies).sort();
  const at = (share: number): number => Math.round(quantile(sorted, share));
  return {
    ...{ ...arm, ...counts, model_judged: modelJudged, cases },
    pass_rate: cases > 0 ? passRate(passes, cases) : null,
    cost_usd: tidy(usdOfAll),
    assumed_usd: tidy(assumedUsd),
    cost_per_run_usd: sorted.length > 0 ? tidy(usdOfEnded / sorted.length) : null,
    latency_ms: sorted.length > 0 ? { median: at(0.5), p95: at(0.95) } : null,
    ...{ scripted, unpriced, confusion: confusionOf(routed) },
  };
}

function summarise(found: Omit<Comparison, "summary">, first: string, other: string): string {
  const { difference, verdict, cases, wins, losses } = found;
  if (!difference) return `${first} and ${other} have no case on which both have a verdict.`;
  const { value, low, high } = difference;
  const figures = `${points(value)} points (95% interval ${points(low)} to ${points(high)})`;
  const split = `better on ${wins} of ${plural(cases, "case")} and worse on ${losses}`;
  if (verdict !== "no_clear_difference") return `${first} is ${verdict} than ${other}: ${figures}, ${split}.`;
  const caveat = low > 0 || high < 0 ? " Chance could give that split." : "";
  return `No clear difference between ${first} and ${other}: ${figures}, ${split}.${caveat}`;
}

/** The interval alone would call two wins in two cases clear, so the exact sign test must agree with it. */
function compare(tally: Tally, against: number): Comparison {
  const table = { both: 0, first: 0, second: 0, neither: 0 };
  const sums = { cases: 0, wins: 0, losses: 0, cost: 0, otherCost: 0, latency: 0, otherLatency: 0 };
  for (let one = 0; one < tally.terms.cases; one++) {
    const [a, b] = [tally.scoreOf(one, 0), tally.scoreOf(one, against)];
    if (!a || !b) continue;
    // The chances for one repeat of each, taken at random.
    table.both += a.share * b.share;
    table.first += a.share * (1 - b.share);
    table.second += (1 - a.share) * b.share;
    table.neither += (1 - a.share) * (1 - b.share);
    sums.cases++;
    sums.wins += Number(a.share > b.share);
    sums.losses += Number(a.share < b.share);
    sums.cost += a.cost;
    sums.otherCost += b.cost;
    sums.latency += a.latency;
    sums.otherLatency += b.latency;
  }
  const { cases, wins, losses } = sums;
  const difference = cases > 0 ? pairedDifference(table) : null;
  const isUneven = difference !== null && signTest(wins, losses) < ALPHA;
  const isBetter = isUneven && difference.low > 0 && wins > losses;
  const isWorse = isUneven && difference.high < 0 && wins < losses;
  const found = {
    ...{ against, cases, difference, wins, losses },
    verdict: isBetter ? "better" : isWorse ? "worse" : "no_clear_difference",
    cost_ratio: sums.otherCost > 0 ? sums.cost / sums.otherCost : null,
    latency_ratio: sums.otherLatency > 0 ? sums.latency / sums.otherLatency : null,
  } as const;
  const [first = "", other = ""] = [0, against].map((arm) => tally.terms.arms[arm]?.label);
  return { ...found, summary: summarise(found, first, other) };
}

function writeNotes(terms: StoredTerms, tally: Tally, arms: ArmReport[], status: Report["status"]): string[] {
  const judged = arms.reduce((sum, arm) => sum + arm.model_judged, 0);
  const errors = tally.arms.reduce((sum, arm) => sum + arm.modelErrors, 0);
  const [{ unjudged }, left] = [tally.counts, tally.total - tally.done];
  const notes = [
    arms.some(({ scripted }) => scripted) && "Replies were scripted, so these figures say nothing of a real model.",
    judged > 0 && `Model-judged by ${terms.judge_model}, which can be wrong: ${plural(judged, "verdict")}.`,
    unjudged > 0 && `Unjudged, and counted as neither a pass nor a failure: ${plural(unjudged, "attempt")}.`,
    left > 0 &&
      status !== "running" &&
      `Not run, and counted as neither a pass nor a failure: ${plural(left, "attempt")}. The rest may not be typical.`,
    status === "stopped" && `It was cut off: ${tally.cutBy}`,
    errors > 0 &&
      `A model's provider gave an error in ${plural(errors, "failure")}, which may not be the team's fault.`,
    ...arms.map(
      ({ label, cost_usd, assumed_usd }) =>
        assumed_usd > 0 &&
        `Of the ${usd(cost_usd)} that ${label} cost, ${usd(assumed_usd)} is assumed and not from a provider.`,
    ),
    arms.some(({ unpriced }) => unpriced) && "A remote or coding agent told nothing of its cost, so costs are too low.",
    terms.skips_routes && "The arms have different members, so routes count toward no arm's pass rate.",
    terms.repeats > 1 && "A case counts once, with its share of passes: repeats do not narrow the intervals.",
    arms.length > 2 && "Each comparison stands alone. With several, one is likelier to look clear by chance.",
  ];
  return notes.filter((note) => note !== false);
}

function getStatus({ done, total, counts }: Tally, isRunning: boolean): Report["status"] {
  if (isRunning) return "running";
  return done === total ? "completed" : counts.not_run > 0 ? "stopped" : "interrupted";
}

export function buildReport(terms: StoredTerms, tally: Tally, isRunning: boolean): Report {
  const { limits: _limits, skips_routes: _skips, ...shown } = terms;
  const arms = terms.arms.map((arm, index) => armReport(tally, arm, index));
  const status = getStatus(tally, isRunning);
  return {
    ...{ ...shown, status, done: tally.done, total: tally.total },
    cost_usd: tidy(tally.teamUsd + tally.judgeUsd),
    assumed_usd: tidy(tally.assumedUsd),
    judge_cost_usd: tidy(tally.judgeUsd),
    arms,
    comparisons: arms.slice(1).map((_, index) => compare(tally, index + 1)),
    notes: writeNotes(terms, tally, arms, status),
  };
}
