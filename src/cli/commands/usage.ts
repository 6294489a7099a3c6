import { type Command, InvalidArgumentError } from "commander";
import { withDept } from "../invocation.ts";
import { print, printJson, usd } from "../output.ts";
import { table } from "../table.ts";

function parseDay(text: string): string {
  if (new Date(text).toJSON()?.slice(0, 10) === text) return text;
  throw new InvalidArgumentError("Write a day as YYYY-MM-DD.");
}

export function addUsage(program: Command): void {
  program
    .command("usage")
    .description("show calls, tokens and cost by UTC day, team, member and model")
    .option("--since <day>", "from this day on, as YYYY-MM-DD", parseDay)
    .action(({ since }: { since?: string }, command: Command) =>
      withDept(command, async (dept, { json }) => {
        const usage = await dept.usage(since);
        const cost_usd = Number(usage.reduce((sum, row) => sum + row.cost_usd, 0).toFixed(9));
        if (json) return printJson({ usage, cost_usd });
        if (usage.length === 0) return print("No model has been called.");
        const rows = usage.map((row) => [
          ...[row.day, row.name, row.member, row.model, row.calls, row.input_tokens, row.output_tokens],
          `${usd(row.cost_usd)}${row.estimated ? " (estimated)" : ""}`,
        ]);
        print(await table(["DAY", "NAME", "MEMBER", "MODEL", "CALLS", "INPUT", "OUTPUT", "COST"], rows));
        print(`Total: ${usd(cost_usd)}`);
      }),
    );
}
