import type { Command } from "commander";
import { warnIfNoProject, withService } from "../invocation.ts";
import { printResult } from "../output.ts";
import { pendingBlock } from "../views/report.ts";

export function addPending(program: Command): void {
  program
    .command("pending")
    .description("list what waits for a person")
    .argument("[run]", "only this run's")
    .action((run: string | undefined, _flags, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const pending = await operator.pendings.listAll(run && (await operator.runs.expandId(run)));
        if (pending.length === 0) await warnIfNoProject(operator);
        const blocks = pending.map((one) => pendingBlock(one, `Run: ${one.run_id}`));
        printResult(json, { pending }, blocks.join("\n\n") || "Nothing is waiting.");
      }),
    );
}
