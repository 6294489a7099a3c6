import type { Command } from "commander";
import { formatProblem, refuse } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { EXIT } from "../exit-codes.ts";
import { getGlobals, withFolder } from "../invocation.ts";
import { note, print, printJson } from "../output.ts";
import { describeBriefly, describeFully, describeProxies } from "../views/team.ts";
import { listTriggerLines } from "../views/triggers.ts";

export function addCheck(program: Command): void {
  program
    .command("check")
    .description("check the files; with a name, report what that team can reach and cost")
    .argument("[name]", "only this agent or department")
    .option("--mermaid", "print the team's picture, as a Mermaid flowchart")
    .action(async (name: string | undefined, { mermaid }: { mermaid?: boolean }, command: Command) => {
      if (mermaid && name === undefined) {
        refuse("--mermaid draws one team.", "Name it, as in `dept check support --mermaid`.");
      }
      const report = await withFolder(command, (folder) => folder.check(name?.normalize()));
      const { ok, problems, teams, proxy } = report;
      process.exitCode = ok ? EXIT.completed : EXIT.usage;
      for (const problem of problems) note(formatProblem(problem));
      if (getGlobals(command).json) return printJson(report);
      if (mermaid) return teams[0] && print(teams[0].mermaid);
      const members = teams.some(({ kind }) => kind === "department") ? "agent" : undefined;
      const describe = name === undefined ? describeBriefly : describeFully;
      for (const team of teams) if (team.kind !== members) print(describe(team));
      const triggers = name === undefined ? teams.flatMap((team) => team.triggers) : [];
      for (const trigger of triggers) print(listTriggerLines(trigger).join("\n"));
      if (proxy) print(describeProxies(proxy));
      const errors = problems.filter(({ severity }) => severity === "error").length;
      const counts = `${plural(errors, "error")}, ${plural(problems.length - errors, "warning")}`;
      print(ok ? `Checked ${name ?? plural(teams.length + triggers.length, "file")}: ${counts}.` : `Found ${counts}.`);
    });
}
