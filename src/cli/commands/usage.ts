import { type Command, InvalidArgumentError } from "commander";
import { USAGE_KEYS, type UsageKey } from "../../service/usage.ts";
import { withService } from "../invocation.ts";
import { formatCost, print, printJson } from "../output.ts";
import { table } from "../table.ts";

function parseDay(text: string): string {
  if (new Date(text).toJSON()?.slice(0, 10) === text) return text;
  throw new InvalidArgumentError("Write a day as YYYY-MM-DD.");
}

function parseKeys(text: string): UsageKey[] {
  const keys = text.split(",").map((key) => USAGE_KEYS.find((known) => known === key.trim()));
  if (keys.every((key) => key !== undefined)) return keys;
  throw new InvalidArgumentError(`Choose from ${USAGE_KEYS.join(", ")}, with commas between.`);
}

export function addUsage(program: Command): void {
  program
    .command("usage")
    .description("show calls, tokens and cost")
    .option("--since <day>", "from this UTC day on, as YYYY-MM-DD", parseDay)
    .option("--until <day>", "up to and including this UTC day", parseDay)
    .option("--by <keys>", `what to group by, from: ${USAGE_KEYS.join(", ")}`, parseKeys)
    .action(({ by, ...days }: { since?: string; until?: string; by?: UsageKey[] }, command: Command) =>
      withService(command, async ({ operator, json }) => {
        if (json) return printJson(await operator.usage.sum(by ?? USAGE_KEYS, days));
        const calls = await operator.usage.list(days);
        if (calls.length === 0) return print("No model has been called.");
        const hasCallers = calls.some(({ caller }) => caller !== null);
        const keys = by ?? ["day", ...(hasCallers ? (["caller"] as const) : []), "name", "member", "model"];
        const { usage, cost_usd, assumed_usd } = await operator.usage.sum(keys, days);
        const rows = usage.map((row) => [
          ...keys.map((key) => row[key] ?? "(operator)"),
          row.calls,
          row.input_tokens,
          row.output_tokens,
          `${formatCost(row.cost_usd, row.assumed_usd)}${row.unpriced ? " (unpriced)" : ""}`,
        ]);
        print(await table([...keys.map((key) => key.toUpperCase()), "CALLS", "INPUT", "OUTPUT", "COST"], rows));
        print(`Total: ${formatCost(cost_usd, assumed_usd)}`);
      }),
    );
}
