import type { Command } from "commander";
import { warnIfNoProject, withDept } from "../invocation.ts";
import { print, printJson } from "../output.ts";
import { pendingBlock } from "../views/report.ts";

export function addPending(program: Command): void {
  program
    .command("pending")
    .description("list what waits for a person")
    .argument("[run]", "only this run's")
    .action((run: string | undefined, _flags, command: Command) =>
      withDept(command, async (dept, { json }) => {
        const pending = await dept.pending(run);
        if (pending.length === 0) await warnIfNoProject(command);
        if (json) printJson({ pending });
        else print(pending.map((one) => pendingBlock(one, `Run: ${one.run_id}`)).join("\n\n") || "Nothing is waiting.");
      }),
    );
}
