import { type Command, Option } from "commander";
import { spellOut } from "../../base/text.ts";
import { RUN_STATUSES } from "../../journal/values.ts";
import type { RunSearch, RunSummary } from "../../service/operations/runs.ts";
import { warnIfNoProject, withService } from "../invocation.ts";
import { parseCount } from "../options.ts";
import { formatCost, oneLine, printJson } from "../output.ts";
import { printTable } from "../table.ts";
import { formatStatus } from "../views/report.ts";

const OWNER_LENGTH = 40;
const REQUEST_LENGTH = 60;

function describeOwner({ caller, started_by, trial, vars }: RunSummary): string {
  const pairs = Object.entries(vars).map(([name, value]) => `${name}=${value}`);
  return [trial ?? caller ?? started_by?.[0] ?? "operator", ...pairs].join(" ");
}

export function addRuns(program: Command): void {
  program
    .command("runs")
    .description("list or search runs, newest first")
    .option("--search <text>", "only those with these words in a request, answer, var, id or tool's arguments")
    .option("--since <day>", "only those that started on this UTC day or later, as YYYY-MM-DD or a time")
    .option("--until <day>", "only those that started on this UTC day or earlier")
    .option("--name <team>", "only those of this agent or department")
    .option("--caller <name>", "only those of this caller, of trigger:<slug>, or of the operator")
    .option("--trials", "add the runs of tests, evaluations and dept doctor")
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
          oneLine(spellOut(describeOwner(run)), OWNER_LENGTH),
          oneLine(spellOut(run.request), REQUEST_LENGTH),
        ]);
        const { limit: _limit, trials: _trials, ...choices } = filter;
        const whenEmpty = Object.keys(choices).length > 0 ? "No run matches." : "There are no runs.";
        await printTable(["RUN", "NAME", "STATUS", "COST", "STARTED", "FROM", "REQUEST"], rows, whenEmpty);
      }),
    );
}
