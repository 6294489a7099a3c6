import { type Command, Option } from "commander";
import { RUN_STATUSES } from "../../journal/values.ts";
import type { RunSearch } from "../../service/operations/runs.ts";
import { warnIfNoProject, withService } from "../invocation.ts";
import { parseCount } from "../options.ts";
import { formatCost, printJson } from "../output.ts";
import { printTable } from "../table.ts";
import { formatStatus } from "../views/report.ts";

export function addRuns(program: Command): void {
  program
    .command("runs")
    .description("list runs, newest first")
    .addOption(new Option("--status <status>", "only those in this state").choices(RUN_STATUSES))
    .option("--context <id>", "only those of this conversation")
    .option("-n, --limit <count>", "how many", parseCount, 50)
    .option("--before <run>", "only those older than this one")
    .action((filter: RunSearch, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const { runs } = await operator.runs.list(filter);
        if (runs.length === 0) await warnIfNoProject(operator);
        if (json) return printJson({ runs });
        const rows = runs.map((run) => [
          run.run_id,
          run.name,
          formatStatus(run),
          formatCost(run.cost_usd, run.assumed_usd),
          run.started_at,
        ]);
        const whenEmpty = (filter.status ?? filter.context ?? filter.before) ? "No run matches." : "There are no runs.";
        await printTable(["RUN", "NAME", "STATUS", "COST", "STARTED"], rows, whenEmpty);
      }),
    );
}
