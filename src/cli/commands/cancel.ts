import type { Command } from "commander";
import { withDept } from "../invocation.ts";
import { QUIET } from "../options.ts";
import { print, printJson, warn } from "../output.ts";
import { settle } from "../settle.ts";
import { summaryOf } from "../views/report.ts";

export function addCancel(program: Command): void {
  program
    .command("cancel")
    .description("stop a run and all its tasks, for good")
    .argument("<run>", "the run's id")
    .option("--task <task>", "stop only this task: its id from `dept show`, or its member's alias")
    .option(...QUIET)
    .action((run: string, { task }: { task?: string }, command: Command) => {
      if (task !== undefined) return settle(command, { id: task, run }, (dept) => dept.cancelTask(run, task));
      return withDept(command, async (dept, { json }) => {
        const result = await dept.cancel(run);
        if (result.status !== "canceled") warn(["The run had already ended, so nothing was canceled."]);
        if (json) printJson(result);
        else print(summaryOf(result));
      });
    });
}
