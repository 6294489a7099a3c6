import type { UsageKey, UsageTotal } from "../../../src/service/usage.ts";

const DAY_MS = 86_400_000;

/** By the value in the address. `days` ends with today, in UTC. */
export const PERIODS = [
  { id: "7d", label: "Last 7 days", days: 7 },
  { id: "30d", label: "Last 30 days", days: 30 },
  { id: "90d", label: "Last 90 days", days: 90 },
  { id: "all", label: "All time, by month", days: undefined },
] as const;

export interface Grouping {
  id: string;
  label: string;
  keys: UsageKey[];
}

/** An alias means something only in its department. */
export const GROUPINGS: [Grouping, ...Grouping[]] = [
  { id: "department", label: "Department", keys: ["name"] },
  { id: "member", label: "Member", keys: ["name", "member"] },
  { id: "model", label: "Model", keys: ["model"] },
  { id: "caller", label: "Caller", keys: ["caller"] },
];

/** The rows of one group, or of all the small ones. */
export interface Series {
  label: string;
  rows: UsageTotal[];
}

export function sumUsage(rows: UsageTotal[]): UsageTotal {
  const add = (key: "calls" | "input_tokens" | "output_tokens" | "cost_usd" | "assumed_usd"): number =>
    rows.reduce((sum, row) => sum + row[key], 0);
  return {
    calls: add("calls"),
    input_tokens: add("input_tokens"),
    output_tokens: add("output_tokens"),
    cost_usd: add("cost_usd"),
    assumed_usd: add("assumed_usd"),
    estimated: rows.some(({ estimated }) => estimated),
    unpriced: rows.some(({ unpriced }) => unpriced) || undefined,
  };
}

export const countTokens = ({ input_tokens, output_tokens }: UsageTotal): number => input_tokens + output_tokens;

/** An agent that ran alone is its own only member, and is named once. */
const labelRow = (row: UsageTotal, { keys }: Grouping): string =>
  [...new Set(keys.map((key) => row[key] ?? "(operator)"))].join(" / ");

/** The dearest first. */
export function groupIntoSeries(rows: UsageTotal[], grouping: Grouping): Series[] {
  return [...Map.groupBy(rows, (row) => labelRow(row, grouping))]
    .map(([label, own]) => ({ label, rows: own, sum: sumUsage(own) }))
    .sort((a, b) => b.sum.cost_usd - a.sum.cost_usd || countTokens(b.sum) - countTokens(a.sum));
}

export const daysAgo = (days: number): string => new Date(Date.now() - days * DAY_MS).toISOString().slice(0, 10);

/** Every day from `since`, or with none every month from the first row's, up to today or the last row. */
export function listPeriods(rows: UsageTotal[], since: string | undefined): string[] {
  const days = [daysAgo(0), ...rows.flatMap(({ day }) => day ?? [])].sort();
  const times = new Set<string>();
  for (let at = Date.parse(since ?? (days[0] as string)); at <= Date.parse(days.at(-1) as string); at += DAY_MS) {
    times.add(new Date(at).toISOString().slice(0, since ? 10 : 7));
  }
  return [...times];
}

export const rowsAt = (rows: UsageTotal[], time: string): UsageTotal[] =>
  rows.filter(({ day }) => day?.startsWith(time));
