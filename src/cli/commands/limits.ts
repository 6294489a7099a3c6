import type { Command } from "commander";
import { type AccessFlags, readLimits, withLimitFlags } from "../access-flags.ts";
import { withService } from "../invocation.ts";
import { formatCost, printJson, usd } from "../output.ts";
import { printTable } from "../table.ts";

export function addLimits(program: Command): void {
  const command = program
    .command("limits")
    .description("show each caller's rate limit and quota, or set one caller's")
    .argument("[caller]", "a token's name, or agent:<slug>");
  withLimitFlags(command).action((name: string | undefined, flags: AccessFlags) =>
    withService(command, async ({ operator: { access, usage }, json }) => {
      if (name === undefined && Object.keys(flags).length > 0) command.error("Name the caller whose limits to set.");
      const identities =
        name === undefined ? await access.listCallers() : [await access.setLimits(name.normalize(), readLimits(flags))];
      const callers = await Promise.all(identities.map((identity) => usage.getQuota(identity)));
      if (json) return printJson({ callers });
      const rows = callers.map((one) => [
        one.name,
        one.requests_per_minute,
        usd(one.max_daily_usd),
        formatCost(one.used_today_usd, one.assumed_today_usd),
      ]);
      await printTable(["CALLER", "A MINUTE", "A DAY", "USED TODAY"], rows, "There are no callers.");
    }),
  );
}
