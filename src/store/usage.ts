import { roundUsd } from "../base/money.ts";
import type { Lease } from "../journal/lease.ts";
import type { UsageRow } from "../journal/store.ts";
import type { Database, Flag } from "./database.ts";
import type { LeaseStore } from "./lease-store.ts";
import { type Sql, sql } from "./sql.ts";

/** Every call, and what those of pruned runs came to. */
const ALL_USAGE = sql`
  SELECT day, name, member, agent, calls.caller, model, 1 AS calls, input_tokens, output_tokens, calls.cost_usd, estimated,
      CASE WHEN estimated THEN calls.cost_usd ELSE 0 END AS assumed_usd
    FROM dept.calls JOIN dept.runs ON runs.number = calls.run
  UNION ALL
  SELECT day, name, member, agent, nullif(caller, ''), model, calls, input_tokens, output_tokens, cost_usd, estimated, assumed_usd
    FROM dept.past_usage`;

/** PostgreSQL would sort by its database's locale. */
function compareUsage(a: UsageRow, b: UsageRow): number {
  const key = (["day", "name", "member", "agent", "caller", "model"] as const).find((key) => a[key] !== b[key]);
  if (!key) return 0;
  return (a[key] ?? "") < (b[key] ?? "") ? -1 : 1;
}

/** What model calls have cost, and what has been drawn from the pools that runs share. */
export function createUsageStore(db: Database, writeAsOwner: LeaseStore["writeAsOwner"]) {
  async function selectTotal(query: Sql): Promise<number> {
    const [row] = await db.all<{ total: number | null }>(query);
    return roundUsd(row?.total ?? 0);
  }

  return {
    async usage(sinceDay = ""): Promise<UsageRow[]> {
      const rows = await db.all<Omit<UsageRow, "estimated"> & { estimated: Flag }>(sql`
        SELECT day, name, member, agent, caller, '' AS provider, model, sum(calls) AS calls,
          sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens, sum(cost_usd) AS cost_usd,
          sum(assumed_usd) AS assumed_usd, count(*) FILTER (WHERE estimated) > 0 AS estimated
        FROM (${ALL_USAGE}) AS all_usage WHERE day >= ${sinceDay} GROUP BY day, name, member, agent, caller, model`);
      return rows
        .map((row) => ({ ...row, provider: row.model.replace(/\/.*/s, ""), estimated: Boolean(row.estimated) }))
        .sort(compareUsage);
    },

    drawn: (pool: string) => selectTotal(sql`SELECT sum(total) AS total FROM dept.pools WHERE pool = ${pool}`),

    /** The part of what was drawn that is the assumed cost of calls that have ended. */
    assumed(pool: string): Promise<number> {
      return selectTotal(sql`
        SELECT sum(amount) AS total FROM dept.calls CROSS JOIN dept.draws
        WHERE estimated AND settled AND draws.run = calls.run AND key = message AND pool = ${pool}`);
    },

    /** Gives back what was drawn under this key. */
    async refund(lease: Lease, key: string): Promise<void> {
      const run = sql`(SELECT number FROM dept.runs WHERE id = ${lease.run})`;
      await writeAsOwner(lease, sql`DELETE FROM dept.draws WHERE run = ${run} AND key = ${key}`);
    },
  };
}
