import type { Command } from "commander";
import { follow } from "../follow.ts";
import { withService } from "../invocation.ts";
import { type FollowFlags, withFollowFlags } from "../options.ts";

const DESCRIPTIONS = {
  resume: "go on with an interrupted run, or a stopped one whose limit is raised",
  retry: "run again what failed in a run, and nothing that succeeded",
};

export function addResume(program: Command): void {
  for (const name of ["resume", "retry"] as const) {
    const command = program
      .command(name)
      .description(DESCRIPTIONS[name])
      .argument("<run>", "the run's id")
      .option("--repin", "move the run to what the files say now")
      .option("--abandon-workspaces", "go on without the files that only another machine has");
    withFollowFlags(command).action(
      (start: string, flags: FollowFlags & { repin?: boolean; abandonWorkspaces?: boolean }) =>
        withService(command, async (invocation) => {
          const { runs } = invocation.operator;
          const { budget, limit: limits, repin, quiet, strict } = flags;
          const id = await runs.expandId(start);
          const { last_event_id: after } = await (await runs.get(id)).snapshot();
          const run = await runs[name](id, { budget, limits, repin, abandon_workspaces: flags.abandonWorkspaces });
          process.exitCode = await follow(invocation, run, { quiet, strict, after });
        }),
    );
  }
}
