import type { Command } from "commander";
import { plural } from "../../base/text.ts";
import { getGlobals, withFolder } from "../invocation.ts";
import { note, oneLine, print, printJson } from "../output.ts";
import { table } from "../table.ts";

export function addAgents(program: Command): void {
  program
    .command("agents")
    .description("list the project's agents and departments")
    .argument("[query...]", "only those that hold all these words")
    .action(async (query: string[], _flags, command: Command) => {
      const { agents, departments, problems } = await withFolder(command, async (folder) => ({
        ...(await folder.search(query.join(" "))),
        problems: folder.catalog.problems,
      }));
      const errors = problems.filter(({ severity }) => severity === "error").length;
      if (errors > 0) note(`warning: The files have ${plural(errors, "error")}. See them with \`dept check\`.`);
      if (getGlobals(command).json) return printJson({ agents, departments });
      if (agents.length + departments.length === 0) {
        return print(query.length > 0 ? "Nothing matches." : "This folder lists none. Start with `dept init`.");
      }
      const agentRows = agents.map((one) => [one.slug, oneLine(one.description ?? "", 70), one.tools.join(", ")]);
      const teamRows = departments.map((one) => [one.slug, one.pattern, one.members.join(", ")]);
      const tables = [
        agents.length > 0 && (await table(["AGENT", "JOB", "TOOLS"], agentRows)),
        departments.length > 0 && (await table(["DEPARTMENT", "PATTERN", "MEMBERS"], teamRows)),
      ];
      print(tables.filter(Boolean).join("\n\n"));
    });
}
