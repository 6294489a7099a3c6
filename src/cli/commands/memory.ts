import { type Command, InvalidArgumentError } from "commander";
import { DeptError } from "../../base/errors.ts";
import type { Memory, MemoryFilter } from "../../service/operations/memories.ts";
import { warnIfNoProject, withService } from "../invocation.ts";
import { pairs, parseCount } from "../options.ts";
import { print, printJson, printResult } from "../output.ts";
import { printTable } from "../table.ts";

type Flags = Pick<MemoryFilter, "agent" | "caller" | "run"> & { var?: Record<string, string> };

export const countMemories = (count: number): string => `${count} ${count === 1 ? "memory" : "memories"}`;

/** Otherwise the last would stand, and the first customer would seem to be erased too. */
function parseVar(text: string, given: Record<string, string> = {}): Record<string, string> {
  const vars = pairs(String)(text, given);
  if (Object.keys(vars).length > Object.keys(given).length) return vars;
  throw new InvalidArgumentError("That var is given twice. Use one command for each value.");
}

function withFilter(command: Command): Command {
  return command
    .argument("[ids...]", "only the memories with these ids")
    .option("--agent <slug>", "only this agent's")
    .option("--var <name=value>", "only those kept for this value, such as customer_id=7", parseVar)
    .option("--caller <name>", "only those of this token's name, or of trigger:<slug>")
    .option("--run <id>", "only those that this run wrote");
}

function toFilter<Given extends Flags>(ids: string[], { var: vars, ...flags }: Given) {
  return { ...flags, ...(vars && { vars }), ...(ids.length > 0 && { ids }) };
}

function toRow({ id, agent, caller, vars, run_id, created_at, outside, text }: Memory): string[] {
  const values = Object.entries(vars).map(([name, value]) => `${name}=${value}`);
  const source = outside ? `${run_id} (outside text)` : run_id;
  return [id, agent, caller ?? "-", values.join(" ") || "-", created_at.slice(0, 10), source, text];
}

export function addMemory(program: Command): void {
  const group = program.command("memory").description("see and erase what agents remember");
  withFilter(group.command("list").description("list memories, newest first"))
    .option("-n, --limit <count>", "how many", parseCount, 50)
    .option("--before <id>", "only those older than this one")
    .action((ids: string[], flags: Flags, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const { memories, next } = await operator.memories.list(toFilter(ids, flags));
        if (memories.length === 0) await warnIfNoProject(operator);
        if (json) return printJson({ memories, next });
        const header = ["MEMORY", "AGENT", "CALLER", "FOR", "DATE", "SOURCE", "TEXT"];
        await printTable(header, memories.map(toRow), "No memory matches.");
        if (next) print(`There are more. Add --before ${next}`);
      }),
    );
  withFilter(group.command("forget").description("erase the memories that `list` shows with the same filter"))
    .option("--all", "erase every memory")
    .action((ids: string[], flags: Flags, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const erased = await operator.memories.forget(toFilter(ids, flags));
        const wanted = new Set(ids).size;
        if (erased < wanted) {
          const summary = `${erased === 0 ? "No memory matches" : `Erased ${erased} of those ${wanted}. The rest match no memory`}.`;
          throw new DeptError("not_found", summary, "See `dept memory list`.");
        }
        if (erased === 0) await warnIfNoProject(operator);
        printResult(json, { erased }, erased > 0 ? `Erased ${countMemories(erased)}.` : "No memory matches.");
      }),
    );
}
