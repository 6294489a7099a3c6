import { plural } from "../../base/text.ts";
import type { ArmReport, Attempt, CaseReport, Comparison, Estimate, Report } from "../../quality/evaluation/types.ts";
import { formatCost, oneLine, usd } from "../output.ts";
import { table } from "../table.ts";

export const percent = (share: number): string => `${Number((share * 100).toFixed(1))}%`;
const time = (ms: number): string => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);
const rate = (of: Estimate | null): string =>
  of ? `${percent(of.value)} (${percent(of.low)} to ${percent(of.high)})` : "-";

function armsTable(arms: ArmReport[]): Promise<string> {
  const count = (title: string, key: "model_judged" | "unjudged" | "not_run") =>
    arms.some((arm) => arm[key] > 0) ? [[title, (arm: ArmReport) => arm[key]] as const] : [];
  const columns: (readonly [string, (arm: ArmReport) => string | number])[] = [
    ["ARM", ({ label }) => label],
    ["PASS RATE (95%)", ({ pass_rate }) => rate(pass_rate)],
    ["PASSED", ({ passed, failed }) => `${passed}/${passed + failed}`],
    ...[count("MODEL-JUDGED", "model_judged"), count("UNJUDGED", "unjudged"), count("NOT RUN", "not_run")].flat(),
    ["COST A RUN", ({ cost_per_run_usd: cost, unpriced }) => (cost === null ? "-" : usd(cost) + (unpriced ? "+" : ""))],
    ["MEDIAN", ({ latency_ms }) => (latency_ms ? time(latency_ms.median) : "-")],
    ["P95", ({ latency_ms }) => (latency_ms ? time(latency_ms.p95) : "-")],
  ];
  return table(
    columns.map(([title]) => title),
    arms.map((arm) => columns.map(([, cell]) => cell(arm))),
  );
}

function comparisonLines({ summary, cost_ratio, latency_ratio }: Comparison, first: string): string {
  const times = (ratio: number | null, what: string): string[] =>
    ratio === null ? [] : [`${Number(ratio.toPrecision(2))} times the ${what}`];
  const ratios = [...times(cost_ratio, "cost"), ...times(latency_ratio, "time")];
  return ratios.length > 0 ? `${summary}\n${first} takes ${ratios.join(" and ")}.` : summary;
}

async function routingTable({ label, confusion }: ArmReport): Promise<string> {
  if (!confusion) return "";
  const rows = confusion.expected.map((name, row) => [name, ...(confusion.counts[row] ?? [])]);
  return `Routing in ${label}: who should have got work, and who did\n${await table(["", ...confusion.actual], rows)}`;
}

function attemptLines({ verdict, failures, note, run_id, judge }: Attempt, label: string): string[] {
  const why = failures.map(({ check, expected, actual }) =>
    check === "judge"
      ? `model-judged: ${oneLine(actual, 120)}`
      : `${check}: expected ${oneLine(expected, 60)}, got ${oneLine(actual, 80) || "nothing"}`,
  );
  const runs = [run_id, judge && `judge ${judge.run_id}`].filter(Boolean).join(", ");
  const details = note ? [...why, oneLine(note, 200)] : why;
  return [`  ${label}: ${verdict} (${runs})`, ...details.map((line) => `    ${line}`)];
}

/** Of a case's repeats, the first that fell short stands for the arm. */
function caseLines({ line, name, input, attempts }: CaseReport, { dataset, arms }: Report): string {
  const short = attempts.filter(({ verdict }) => verdict === "failed" || verdict === "unjudged");
  const lines = arms.flatMap(({ label }, index) => {
    const first = short.find(({ arm }) => arm === index);
    return first ? attemptLines(first, label) : [];
  });
  return [`${dataset}:${line}: ${oneLine(name ?? input, 80)}`, ...lines].join("\n");
}

const WRITES = { stubbed: "Writes were stubbed.", refused: "Writes were refused.", allowed: "Writes were real." };

function closing({ id, status, cost_usd, assumed_usd, judge_cost_usd, budget_usd, writes, arms }: Report): string {
  const ofJudge = judge_cost_usd > 0 ? `, the judge's ${usd(judge_cost_usd)} included` : "";
  const next = {
    running: "It is still running.",
    completed:
      arms.some(({ unjudged }) => unjudged > 0) && `\`dept eval --resume ${id}\` asks the judge again where it failed.`,
    stopped: `Go on with \`dept eval --resume ${id}\`, and --budget <usd> to raise its budget.`,
    interrupted: `It was interrupted. Go on with \`dept eval --resume ${id}\`.`,
  }[status];
  return `Spent ${formatCost(cost_usd, assumed_usd)} of ${usd(budget_usd)}${ofJudge}. ${WRITES[writes]}${next ? `\n${next}` : ""}`;
}

/** `short` are some of the cases that failed or are unjudged. */
export async function describeEvaluation(report: Report, short: CaseReport[]): Promise<string> {
  const { id, dataset, cases, repeats, arms, comparisons, notes } = report;
  const more = `All cases: \`dept eval --show ${id} --json\`, or the page of \`dept serve\`.`;
  const sections = [
    `${id}: ${plural(cases, "case")} of ${dataset}${repeats > 1 ? `, each ${repeats} times` : ""}`,
    await armsTable(arms),
    ...comparisons.map((comparison) => comparisonLines(comparison, arms[0]?.label ?? "")),
    ...(await Promise.all(arms.map(routingTable))),
    short.length > 0 ? [...short.map((one) => caseLines(one, report)), more].join("\n") : "",
    [...notes, closing(report)].join("\n"),
  ];
  return sections.filter(Boolean).join("\n\n");
}

export function describeEvaluations(reports: Report[]): Promise<string> {
  const rows = reports.map(({ id, started_at, status, arms, cases, cost_usd, assumed_usd }) => [
    id,
    started_at.slice(0, 16).replace("T", " "),
    status,
    arms.map(({ label }) => label).join(", "),
    cases,
    `${rate(arms[0]?.pass_rate ?? null)}${arms[0]?.model_judged ? ", model-judged" : ""}`,
    formatCost(cost_usd, assumed_usd),
  ]);
  return table(["EVALUATION", "STARTED (UTC)", "STATUS", "ARMS", "CASES", "FIRST'S PASS RATE", "COST"], rows);
}
