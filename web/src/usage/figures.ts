import type { UsageKey, UsageTotal } from "../../../src/service/usage.ts";
import { describeCaller } from "../runs/owner.ts";

/** Stands for the operator among callers, as it does in the API. */
export const OPERATOR = "operator";

export const FILTERS = [
  { key: "name", label: "Department" },
  { key: "caller", label: "Caller" },
  { key: "model", label: "Model" },
] as const;

export type Filters = Partial<Record<(typeof FILTERS)[number]["key"], string>>;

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
  /** It is several groups together. */
  isMixed?: boolean;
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

export const labelValue = (key: UsageKey, value: string): string =>
  key !== "caller" ? value : value === OPERATOR ? "Operator" : describeCaller(value);

/** An agent that ran alone is its own only member, and is named once. */
const labelRow = (row: UsageTotal, { keys }: Grouping): string =>
  [...new Set(keys.map((key) => labelValue(key, row[key] ?? OPERATOR)))].join(" / ");

/** The dearest first. */
export function groupIntoSeries(rows: UsageTotal[], grouping: Grouping): Series[] {
  return [...Map.groupBy(rows, (row) => labelRow(row, grouping))]
    .map(([label, own]) => ({ label, rows: own, sum: sumUsage(own) }))
    .sort((a, b) => b.sum.cost_usd - a.sum.cost_usd || countTokens(b.sum) - countTokens(a.sum));
}

export const rowsAt = (rows: UsageTotal[], time: string): UsageTotal[] =>
  rows.filter(({ day }) => day?.startsWith(time));
