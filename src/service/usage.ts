import { roundUsd } from "../base/money.ts";
import type { Project } from "../engine/project.ts";
import type { UsageRow } from "../journal/store.ts";

export const USAGE_KEYS = ["day", "name", "member", "agent", "caller", "provider", "model"] as const;
export type UsageKey = (typeof USAGE_KEYS)[number];
/** `unpriced` says that some of its calls had no known price, so `cost_usd` is too low. */
export type MarkedRow = UsageRow & { unpriced?: true };
export type UsageTotal = Omit<MarkedRow, UsageKey> & Partial<Pick<UsageRow, UsageKey>>;

/** `since` and `until` are UTC days, as YYYY-MM-DD, and both are included. */
export interface UsageFilter {
  since?: string;
  until?: string;
  name?: string;
  /** `operator` gives the calls of the runs that no caller started. */
  caller?: string;
  model?: string;
}

type UsageReport = { usage: UsageTotal[]; cost_usd: number; assumed_usd: number };

/**
 * The store keeps costs and not prices, so this goes by today's: a row that cost nothing is unpriced if its model has no
 * price, or has one by which its tokens would have cost something.
 */
export function markUnpriced({ models }: Project, rows: UsageRow[]): Promise<MarkedRow[]> {
  const mark = async (row: UsageRow): Promise<MarkedRow> => {
    if (row.cost_usd > 0) return row;
    // A remote agent is recorded as a model that does not resolve.
    const rates = (await models.resolve(row.model).catch(() => undefined))?.price(0);
    const isFree = rates && rates.input * row.input_tokens + rates.output * row.output_tokens === 0;
    return isFree ? row : { ...row, unpriced: true };
  };
  return Promise.all(rows.map(mark));
}

function addRow(totals: Map<string, UsageTotal>, row: MarkedRow, keys: readonly UsageKey[]): void {
  const group = Object.fromEntries(keys.map((key) => [key, row[key]]));
  const id = JSON.stringify(group);
  const sum = totals.get(id);
  totals.set(id, {
    ...group,
    calls: row.calls + (sum?.calls ?? 0),
    input_tokens: row.input_tokens + (sum?.input_tokens ?? 0),
    output_tokens: row.output_tokens + (sum?.output_tokens ?? 0),
    cost_usd: roundUsd(row.cost_usd + (sum?.cost_usd ?? 0)),
    assumed_usd: roundUsd(row.assumed_usd + (sum?.assumed_usd ?? 0)),
    estimated: row.estimated || (sum?.estimated ?? false),
    ...((row.unpriced || sum?.unpriced) && { unpriced: true }),
  });
}

export async function sumBy(pages: AsyncIterable<MarkedRow[]>, keys: readonly UsageKey[]): Promise<UsageReport> {
  const totals = new Map<string, UsageTotal>();
  for await (const page of pages) for (const row of page) addRow(totals, row, keys);
  const usage = [...totals.values()];
  const total = (key: "cost_usd" | "assumed_usd"): number => roundUsd(usage.reduce((sum, row) => sum + row[key], 0));
  return { usage, cost_usd: total("cost_usd"), assumed_usd: total("assumed_usd") };
}
