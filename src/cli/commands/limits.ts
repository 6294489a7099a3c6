import type { Command } from "commander";
import { dailyPool } from "../../journal/store.ts";
import { type AccessFlags, limitsIn, withLimitFlags } from "../access-flags.ts";
import { withWorker } from "../invocation.ts";
import { formatCost, print, printJson, usd } from "../output.ts";
import { table } from "../table.ts";

export function addLimits(program: Command): void {
  const command = program
    .command("limits")
    .description("show each caller's rate limit and quota, or set one caller's")
    .argument("[caller]", "a token's name, or agent:<slug>");
  withLimitFlags(command).action((name: string | undefined, flags: AccessFlags) =>
    withWorker(command, async ({ store, project }, { json }) => {
      if (name === undefined && Object.keys(flags).length > 0) command.error("Name the caller whose limits to set.");
      const { setLimits } = await import("../../service/tokens.ts");
      const identities =
        name === undefined
          ? await store.access.identities()
          : [await setLimits(store, name.normalize(), limitsIn(flags))];
      const callers = await Promise.all(
        identities.map(async (identity) => ({
          name: identity.name,
          requests_per_minute: project.requestsPerMinute(identity),
          max_daily_usd: project.getQuota(identity).value,
          used_today_usd: await store.drawn(dailyPool(Date.now(), identity.name)),
          assumed_today_usd: await store.assumed(dailyPool(Date.now(), identity.name)),
        })),
      );
      if (json) return printJson({ callers });
      const rows = callers.map((one) => [
        one.name,
        one.requests_per_minute,
        usd(one.max_daily_usd),
        formatCost(one.used_today_usd, one.assumed_today_usd),
      ]);
      print(
        rows.length > 0 ? await table(["CALLER", "A MINUTE", "A DAY", "USED TODAY"], rows) : "There are no callers.",
      );
    }),
  );
}
