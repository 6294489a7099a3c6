import type { Command } from "commander";
import { withService } from "../invocation.ts";
import { QUIET } from "../options.ts";
import { printResult, warn } from "../output.ts";
import { settleTask } from "../settle.ts";
import { formatSummary } from "../views/report.ts";

export function addCancel(program: Command): void {
  program
    .command("cancel")
    .description("stop a run and all its tasks, for good")
    .argument("<run>", "the run's id")
    .option("--task <task>", "stop only this task: its id from `dept show`, or its member's alias")
    .option(...QUIET)
    .action((run: string, { task }: { task?: string }, command: Command) => {
      if (task !== undefined) return settleTask(command, run, task, ({ runs }, id) => runs.cancelTask(id, task));
      return withService(command, async ({ operator, json }) => {
        const result = await operator.runs.cancel(await operator.runs.expandId(run));
        if (result.status !== "canceled") warn(["The run had already ended, so nothing was canceled."]);
        printResult(json, result, formatSummary(result));
      });
    });
}
