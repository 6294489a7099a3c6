import { sum } from "../../base/lists.ts";
import { roundUsd, usd } from "../../base/money.ts";
import { plural } from "../../base/text.ts";
import { buildConfusion } from "./routing.ts";
import { pairedDifference, passRate, quantile, signTest } from "./statistics.ts";
import type { ArmCounts, Tally } from "./tally.ts";
import type { Arm, ArmReport, Comparison, Report } from "./types.ts";

const ALPHA = 0.05;

const formatPoints = (share: number): string => `${share > 0 ? "+" : ""}${Number((share * 100).toFixed(1))}`;

function reportArm(tally: Tally, arm: Arm, index: number): ArmReport {
  const { modelJudged, assumedUsd, scripted, unpriced, routed } = tally.arms[index] as ArmCounts;
  const counts = { passed: 0, failed: 0, unjudged: 0, not_run: 0 };
  const latencies: number[] = [];
  const shares: number[] = [];
  let totalUsd = 0;
  let endedUsd = 0;
  for (let one = 0; one < tally.terms.cases; one++) {
    for (const { verdict = "not_run", cost, latency } of tally.listRepeats(one, index)) {
      counts[verdict]++;
      totalUsd += cost;
      if (verdict === "not_run") continue;
      endedUsd += cost;
      latencies.push(latency);
    }
    const score = tally.getScore(one, index);
    if (score) shares.push(score.share);
  }
  const passes = sum(shares, (share) => share);
  const sorted = Float64Array.from(latencies).sort();
  const at = (share: number): number => Math.round(quantile(sorted, share));
  return {
    ...arm,
    ...counts,
    model_judged: modelJudged,
    cases: shares.length,
    pass_rate: shares.length > 0 ? passRate(passes, shares.length) : null,
    cost_usd: roundUsd(totalUsd),
    assumed_usd: roundUsd(assumedUsd),
    cost_per_run_usd: sorted.length > 0 ? roundUsd(endedUsd / sorted.length) : null,
    latency_ms: sorted.length > 0 ? { median: at(0.5), p95: at(0.95) } : null,
    scripted,
    unpriced,
    confusion: buildConfusion(routed),
  };
}

function summarise(found: Omit<Comparison, "summary">, arms: Arm[]): string {
  const { against, difference, verdict, cases, wins, losses } = found;
  const first = arms[0]?.label;
  const other = arms[against]?.label;
  if (!difference) return `${first} and ${other} have no case on which both have a verdict.`;
  const { value, low, high } = difference;
  const figures = `${formatPoints(value)} points (95% interval ${formatPoints(low)} to ${formatPoints(high)})`;
  const split = `better on ${wins} of ${plural(cases, "case")} and worse on ${losses}`;
  if (verdict !== "no_clear_difference") return `${first} is ${verdict} than ${other}: ${figures}, ${split}.`;
  const caveat = low > 0 || high < 0 ? " Chance could give that split." : "";
  return `No clear difference between ${first} and ${other}: ${figures}, ${split}.${caveat}`;
}

/** The interval alone would call two wins in two cases clear, so the exact sign test must agree with it. */
function compare(tally: Tally, against: number): Comparison {
  const pairs = Array.from({ length: tally.terms.cases }).flatMap((_, index) => {
    const a = tally.getScore(index, 0);
    const b = tally.getScore(index, against);
    return a && b ? { a, b } : [];
  });
  // The chances for one repeat of each, taken at random.
  const table = {
    both: sum(pairs, ({ a, b }) => a.share * b.share),
    first: sum(pairs, ({ a, b }) => a.share * (1 - b.share)),
    second: sum(pairs, ({ a, b }) => (1 - a.share) * b.share),
    neither: sum(pairs, ({ a, b }) => (1 - a.share) * (1 - b.share)),
  };
  const getRatio = (key: "cost" | "latency"): number | null => {
    const other = sum(pairs, ({ b }) => b[key]);
    return other > 0 ? sum(pairs, ({ a }) => a[key]) / other : null;
  };
  const wins = pairs.filter(({ a, b }) => a.share > b.share).length;
  const losses = pairs.filter(({ a, b }) => a.share < b.share).length;
  const difference = pairs.length > 0 ? pairedDifference(table) : null;
  const isUneven = difference !== null && signTest(wins, losses) < ALPHA;
  const isBetter = isUneven && difference.low > 0 && wins > losses;
  const isWorse = isUneven && difference.high < 0 && wins < losses;
  const found = {
    against,
    cases: pairs.length,
    difference,
    wins,
    losses,
    verdict: isBetter ? "better" : isWorse ? "worse" : "no_clear_difference",
    cost_ratio: getRatio("cost"),
    latency_ratio: getRatio("latency"),
  } as const;
  return { ...found, summary: summarise(found, tally.terms.arms) };
}

function writeNotes(tally: Tally, arms: ArmReport[], status: Report["status"]): string[] {
  const { terms, counts } = tally;
  const judged = sum(arms, (arm) => arm.model_judged);
  const errors = sum(tally.arms, (arm) => arm.modelErrors);
  const left = tally.total - tally.done;
  const notes = [
    arms.some(({ scripted }) => scripted) && "Replies were scripted, so these figures say nothing of a real model.",
    judged > 0 && `Model-judged by ${terms.judge_model}, which can be wrong: ${plural(judged, "verdict")}.`,
    counts.unjudged > 0 &&
      `Unjudged, and counted as neither a pass nor a failure: ${plural(counts.unjudged, "attempt")}.`,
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

export function buildReport(tally: Tally, isRunning: boolean): Report {
  const { limits: _limits, skips_routes: _skips, ...shown } = tally.terms;
  const arms = shown.arms.map((arm, index) => reportArm(tally, arm, index));
  const status = getStatus(tally, isRunning);
  return {
    ...shown,
    status,
    done: tally.done,
    total: tally.total,
    cost_usd: roundUsd(tally.teamUsd + tally.judgeUsd),
    assumed_usd: roundUsd(tally.assumedUsd),
    judge_cost_usd: roundUsd(tally.judgeUsd),
    arms,
    comparisons: arms.slice(1).map((_, index) => compare(tally, index + 1)),
    notes: writeNotes(tally, arms, status),
  };
}
