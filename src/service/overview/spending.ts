import { roundUsd } from "../../base/money.ts";
import type { Worker } from "../../engine/worker.ts";
import { dailyPool } from "../../journal/store.ts";

const MAX_QUOTAS = 5;

async function readPool({ store }: Worker, pool: string) {
  const [spent, assumed_usd] = await Promise.all([store.spent(pool), store.assumed(pool)]);
  return { used_usd: spent, assumed_usd };
}

/** The UTC day's spending as the caps count it, so with that of tests and evaluations. The fullest quotas come first. */
export async function readSpending(worker: Worker, now: number) {
  const { project, store } = worker;
  const [drawn, identities] = await Promise.all([store.overview.listDrawn(dailyPool(now)), store.access.identities()]);
  const known = new Map(identities.map((identity) => [identity.name, identity]));
  const quotas = drawn
    .filter(({ usd }) => roundUsd(usd) > 0)
    .map(({ caller, usd }) => ({ caller, usd, cap: project.getQuota(known.get(caller), caller).value }))
    .sort((a, b) => b.usd * a.cap - a.usd * b.cap);
  const findTarget = async (caller: string) => {
    const listing = project.catalog.files.get((await store.access.grants({ caller }))[0]?.target ?? "");
    return listing && { kind: listing.kind, name: listing.slug };
  };
  const describe = async ({ caller, cap }: (typeof quotas)[number]) => ({
    caller,
    ...(await readPool(worker, dailyPool(now, caller))),
    max_daily_usd: cap,
    target: await findTarget(caller),
  });
  return {
    ...(await readPool(worker, dailyPool(now))),
    max_daily_usd: project.maxDailyUsd ?? null,
    quotas: await Promise.all(quotas.slice(0, MAX_QUOTAS).map(describe)),
    other_quotas: Math.max(quotas.length - MAX_QUOTAS, 0),
  };
}
