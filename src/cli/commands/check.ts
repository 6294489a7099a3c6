import type { Command } from "commander";
import { formatProblem } from "../../definitions/errors.ts";
import type { TeamReport } from "../../runtime/check.ts";
import { EXIT } from "../exit-codes.ts";
import { globalsOf, loadProject } from "../invocation.ts";
import { note, plural, print, printJson } from "../output.ts";

function describe({ name, kind, members, limits, vars }: TeamReport): string {
  return [
    kind === "department" ? `${name}: a department of ${members.join(", ")}` : `${name}: an agent`,
    `  Limits: ${Object.entries(limits)
      .map((limit) => limit.join("="))
      .join(" ")}`,
    ...(vars.length > 0 ? [`  Vars: ${vars.join(", ")}`] : []),
  ].join("\n");
}

export function addCheck(program: Command): void {
  program
    .command("check")
    .description("check the files, and show the limits in force")
    .argument("[name]", "only this agent or department")
    .action(async (name: string | undefined, _flags, command: Command) => {
      const { checkProject } = await import("../../runtime/check.ts");
      const report = await checkProject(await loadProject(command), name?.normalize());
      const { ok, problems, teams } = report;
      process.exitCode = ok ? EXIT.completed : EXIT.usage;
      for (const problem of problems) note(formatProblem(problem));
      if (globalsOf(command).json) return printJson(report);
      const members = teams.some(({ kind }) => kind === "department") ? "agent" : undefined;
      for (const team of teams) if (team.kind !== members) print(describe(team));
      const errors = problems.filter(({ severity }) => severity === "error").length;
      const counts = `${plural(errors, "error")}, ${plural(problems.length - errors, "warning")}`;
      print(ok ? `Checked ${name ?? plural(teams.length, "file")}: ${counts}.` : `Found ${counts}.`);
    });
}
