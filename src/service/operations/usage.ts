import { DeptError, refuse } from "../../base/errors.ts";
import { roundUsd } from "../../base/money.ts";
import type { Identity } from "../../journal/access-store.ts";
import { dailyPool, OPERATOR } from "../../journal/store.ts";
import { ADMINS, EVERY_ROLE, READERS, SERVERS_ADMIN } from "../principal.ts";
import { allow, type Scope } from "../scopes/scope.ts";
import { type MarkedRow, markUnpriced, sumBy, type UsageFilter, type UsageKey } from "../usage.ts";

export function bindUsage(scope: Scope) {
  const { worker } = scope;
  async function* readPages({ since, until, ...wanted }: UsageFilter): AsyncIterable<MarkedRow[]> {
    if (since && until && since > until) refuse("The range ends before it starts.", "Swap the two days.");
    // Otherwise a caller could find out which models are used, by trying their names.
    if (wanted.model !== undefined && !scope.show.usageKey("model")) {
      throw new DeptError("forbidden", "A caller cannot choose by model.", "Leave `model` out.");
    }
    const isWanted = (row: MarkedRow): boolean =>
      (["name", "caller", "model"] as const).every((key) => [undefined, row[key] ?? OPERATOR].includes(wanted[key]));
    const { caller } = await scope.narrow({});
    for await (const page of worker.store.usage(since, caller, until)) {
      const rows = page.filter(isWanted).map((row) => ({
        ...row,
        cost_usd: roundUsd(row.cost_usd),
        assumed_usd: roundUsd(row.assumed_usd),
      }));
      yield await markUnpriced(worker.project, rows);
    }
  }
  return {
    /** By UTC day, team, member, caller and model. */
    list: allow(scope, READERS, async (filter: UsageFilter = {}) => {
      const pages: MarkedRow[][] = [];
      for await (const page of readPages(filter)) pages.push(page);
      return pages.flat();
    }),

    sum: allow(scope, EVERY_ROLE, (keys: readonly UsageKey[], filter: UsageFilter = {}) =>
      sumBy(readPages(filter), keys.filter(scope.show.usageKey)),
    ),

    /** Any admin may tighten it. Raising it is left to whoever has the project's folder or has started the server. */
    setDailyCap: allow(scope, ADMINS, async (usd: number) => {
      const { setDailyCap } = await import("../../authoring/daily-cap.ts");
      return { max_daily_usd: await setDailyCap(worker, usd, !scope.role || scope.name === SERVERS_ADMIN) };
    }),

    /** A caller's limits as they apply, and how much of its quota it has used today. */
    getQuota: allow(scope, READERS, async (caller: Identity) => {
      const pool = dailyPool(Date.now(), caller.name);
      return {
        name: caller.name,
        requests_per_minute: worker.project.requestsPerMinute(caller),
        max_daily_usd: worker.project.getQuota(caller).value,
        used_today_usd: await worker.store.drawn(pool),
        assumed_today_usd: await worker.store.assumed(pool),
      };
    }),
  };
}
