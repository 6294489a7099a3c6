import type { UsageRow } from "../journal/store.ts";

export const USAGE_KEYS = ["day", "name", "member", "agent", "caller", "provider", "model"] as const;
export type UsageKey = (typeof USAGE_KEYS)[number];
export type UsageTotal = Omit<UsageRow, UsageKey> & Partial<Pick<UsageRow, UsageKey>>;

const rounded = (usd: number): number => Number(usd.toFixed(9));

export function totalsBy(rows: UsageRow[], keys: readonly UsageKey[]): { usage: UsageTotal[]; cost_usd: number } {
  const totals = new Map<string, UsageTotal>();
  for (const row of rows) {
    const group = Object.fromEntries(keys.map((key) => [key, row[key]]));
    const sum = totals.get(JSON.stringify(group));
    totals.set(JSON.stringify(group), {
      ...group,
      calls: row.calls + (sum?.calls ?? 0),
      input_tokens: row.input_tokens + (sum?.input_tokens ?? 0),
      output_tokens: row.output_tokens + (sum?.output_tokens ?? 0),
      cost_usd: rounded(row.cost_usd + (sum?.cost_usd ?? 0)),
      estimated: row.estimated || (sum?.estimated ?? false),
    });
  }
  return { usage: [...totals.values()], cost_usd: rounded(rows.reduce((sum, row) => sum + row.cost_usd, 0)) };
}
