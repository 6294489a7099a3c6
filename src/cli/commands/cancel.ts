import type { Command } from "commander";
import { withDept } from "../invocation.ts";
import { print, printJson } from "../output.ts";
import { summaryOf } from "../views/report.ts";

export function addCancel(program: Command): void {
  program
    .command("cancel")
    .description("stop a run and all its tasks, for good")
    .argument("<run>", "the run's id")
    .action((id: string, _flags, command: Command) =>
      withDept(command, async (dept, { json }) => {
        const result = await dept.cancel(id);
        if (json) printJson(result);
        else print(summaryOf(result));
      }),
    );
}
