import { setImmediate as breathe } from "node:timers/promises";
import { roundUsd } from "../base/money.ts";
import type { Lease } from "../journal/lease.ts";
import type { UsageRow } from "../journal/store.ts";
import type { Database, Flag } from "./database.ts";
import type { LeaseStore } from "./lease-store.ts";
import { allOf, type Sql, sql } from "./sql.ts";
import { ASSUMED_DRAWS, chooseBatch, countCalls, IS_SAME_CALL, IS_SETTLED, UNCOUNTED_CALLS } from "./usage-totals.ts";

/** Each takes a few milliseconds, and other work gets a turn after it. */
const BATCH_CALLS = 500;
const PAGE_ROWS = 250;

/** The operator is the caller ''. */
const ALL_USAGE = sql`
  SELECT day, name, member, agent, coalesce(calls.caller, '') AS caller, model, 1 AS calls, input_tokens, output_tokens,
      calls.cost_usd, estimated, CASE WHEN estimated THEN calls.cost_usd ELSE 0 END AS assumed_usd
    FROM ${UNCOUNTED_CALLS} CROSS JOIN dept.runs WHERE ${IS_SAME_CALL} AND runs.number = calls.run
  UNION ALL
  SELECT day, name, member, agent, caller, model, calls, input_tokens, output_tokens, cost_usd, estimated, assumed_usd
    FROM dept.usage_totals`;

/** PostgreSQL would sort by its database's locale. */
function compareUsage(a: UsageRow, b: UsageRow): number {
  const key = (["day", "name", "member", "agent", "caller", "model"] as const).find((key) => a[key] !== b[key]);
  if (!key) return 0;
  return (a[key] ?? "") < (b[key] ?? "") ? -1 : 1;
}

/** What model calls have cost, and what has been drawn from the pools that runs share. */
export function createUsageStore(db: Database, writeAsOwner: LeaseStore["writeAsOwner"]) {
  let counting: Promise<void> | undefined;

  async function selectTotal(query: Sql): Promise<number> {
    const [row] = await db.all<{ total: number | null }>(query);
    return roundUsd(row?.total ?? 0);
  }

  async function countBatches(): Promise<void> {
    const fullBatch = sql`SELECT 1 FROM dept.uncounted_calls WHERE ${IS_SETTLED} LIMIT 1 OFFSET ${BATCH_CALLS}`;
    while ((await db.all(fullBatch)).length > 0) await db.write(...countCalls(chooseBatch(db.dialect, BATCH_CALLS)));
  }

  /** Leaves at most one batch of the calls that have ended out of the totals. */
  function updateTotals(): Promise<void> {
    counting ??= countBatches().finally(() => (counting = undefined));
    return counting;
  }

  /** The sums are right without it, so a store that cannot be written can still be read. */
  const tryToUpdateTotals = (): Promise<void> => updateTotals().catch(() => {});

  async function selectUsage(where: Sql): Promise<UsageRow[]> {
    const rows = await db.all<Omit<UsageRow, "estimated"> & { estimated: Flag }>(sql`
      SELECT day, name, member, agent, nullif(caller, '') AS caller, '' AS provider, model, sum(calls) AS calls,
        sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens, sum(cost_usd) AS cost_usd,
        sum(assumed_usd) AS assumed_usd, count(*) FILTER (WHERE estimated) > 0 AS estimated
      FROM (${ALL_USAGE}) AS all_usage WHERE ${where} GROUP BY day, name, member, agent, all_usage.caller, model`);
    return rows
      .map((row) => ({ ...row, provider: row.model.replace(/\/.*/s, ""), estimated: Boolean(row.estimated) }))
      .sort(compareUsage);
  }

  return {
    updateTotals,

    /** In order. A page holds whole days and is one query, so a call that joins the totals meanwhile is still counted once. */
    async *usage(sinceDay = "", caller?: string, lastDay?: string): AsyncIterable<UsageRow[]> {
      await tryToUpdateTotals();
      const isOwn = caller !== undefined && sql`caller = ${caller}`;
      const isInTime = lastDay !== undefined && sql`day <= ${lastDay}`;
      for (let from: string | undefined = sinceDay; from !== undefined; ) {
        const later: Sql = sql`SELECT day FROM dept.usage_totals WHERE ${allOf(isOwn, isInTime, sql`day > ${from}`)} ORDER BY day`;
        const until: string | undefined = (await db.all<{ day: string }>(sql`${later} LIMIT 1 OFFSET ${PAGE_ROWS}`))[0]
          ?.day;
        yield await selectUsage(
          allOf(isOwn, isInTime, sql`day >= ${from}`, until !== undefined && sql`day < ${until}`),
        );
        from = until;
        await breathe();
      }
    },

    drawn: (pool: string) => selectTotal(sql`SELECT sum(total) AS total FROM dept.pools WHERE pool = ${pool}`),

    /** The part of what was drawn that is the assumed cost of calls that have ended. */
    async assumed(pool: string): Promise<number> {
      await tryToUpdateTotals();
      return selectTotal(sql`
        SELECT sum(total) AS total FROM (
          SELECT total FROM dept.assumed_totals WHERE pool = ${pool}
          UNION ALL SELECT amount FROM ${ASSUMED_DRAWS} AND pool = ${pool}
        ) AS parts`);
    },

    /** What was drawn, without the reservations of calls under way. */
    async spent(pool: string): Promise<number> {
      return Math.max(await selectTotal(sql`SELECT usd AS total FROM dept.spent_pools WHERE pool = ${pool}`), 0);
    },

    /** Gives back what was drawn under this key. */
    async refund(lease: Lease, key: string): Promise<void> {
      const run = sql`(SELECT number FROM dept.runs WHERE id = ${lease.run})`;
      await writeAsOwner(lease, sql`DELETE FROM dept.draws WHERE run = ${run} AND key = ${key}`);
    },
  };
}
