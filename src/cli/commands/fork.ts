import type { Command } from "commander";
import { MAX_PROMPT_BYTES } from "../../base/input-limits.ts";
import { readText } from "../../base/read-text.ts";
import { plural } from "../../base/text.ts";
import { follow } from "../follow.ts";
import { withService } from "../invocation.ts";
import { type FollowFlags, withFollowFlags } from "../options.ts";
import { note } from "../output.ts";

interface ForkFlags extends FollowFlags {
  at: string;
  brief?: string;
  model?: string;
}

export function addFork(program: Command): void {
  const command = program
    .command("fork")
    .description("run again from one task, as a new run that reuses what did not depend on it")
    .argument("<run>", "the run's id")
    .requiredOption("--at <task>", "the task's id from `dept show`, or its member's alias")
    .option("--brief <text>", "the task's new brief, or - to read it from stdin")
    .option("--model <provider/model>", "the model for every member, from that task on");
  withFollowFlags(command).action(async (id: string, flags: ForkFlags) => {
    const { at, model, budget, limit: limits, quiet, strict } = flags;
    const brief = flags.brief === "-" ? await readText(process.stdin, "The brief", MAX_PROMPT_BYTES) : flags.brief;
    await withService(command, async (invocation) => {
      const { runs } = invocation.operator;
      const run = await runs.fork(await runs.expandId(id), at, { brief, model, budget, limits });
      const { forked_from: from, tasks } = await run.snapshot();
      const reused = tasks.filter((task) => task.reused).length;
      if (!quiet) note(`Forked from ${id} at ${from?.task}, with ${plural(reused, "task")} reused.`);
      process.exitCode = await follow(invocation, run, { quiet, strict, after: 1 + (from?.reused_events ?? 0) });
    });
  });
}
