import type { Command } from "commander";
import { DeptError } from "../../definitions/errors.ts";
import type { Dept } from "../../runtime/open.ts";
import type { Run } from "../../runtime/run.ts";
import { EXIT } from "../exit-codes.ts";
import { follow } from "../follow.ts";
import { withDept } from "../invocation.ts";
import { QUIET } from "../options.ts";
import { note, warn } from "../output.ts";
import { report } from "../views/report.ts";

const OUTCOMES = ["done", "failed", "retry"] as const;

/** Exits 0 once the decision is recorded, however the run then fares, unless it is canceled or interrupted. */
function settle(command: Command, id: string, decide: (dept: Dept) => Promise<Run>): Promise<void> {
  return withDept(command, async (dept, { json }) => {
    const { quiet } = command.opts<{ quiet?: boolean }>();
    const pending = (await dept.pending()).find((open) => open.id === id);
    const after = pending && (await (await dept.get(pending.run_id)).snapshot()).last_event_id;
    const run = await decide(dept).catch(async (error) => {
      // A decision that came too late has woken its run, which now follows its rule for an expiry.
      if (error instanceof DeptError && error.code === "conflict") await dept.idle();
      throw error;
    });
    if (!quiet) note(`Recorded for ${id}.`);
    if (!run.isLocal) {
      warn(run.warnings);
      return report(await run.snapshot(), { json, quiet });
    }
    const code = await follow(dept, run, { json, quiet, after });
    if (code === EXIT.canceled || code === EXIT.terminated) process.exitCode = code;
  });
}

export function addDecisions(program: Command): void {
  const add = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument("<id>", "from `dept pending`")
      .option(...QUIET);

  add("approve", "let a gated call be made, once").action((id: string, _flags, command: Command) =>
    settle(command, id, (dept) => dept.approve(id)),
  );
  add("deny", "refuse a gated call, or decline a question")
    .option("--reason <text>", "what the model is told")
    .action((id: string, { reason }: { reason?: string }, command: Command) =>
      settle(command, id, (dept) => dept.deny(id, reason)),
    );
  add("answer", "answer a member's question")
    .argument("<text...>", "the answer")
    .action((id: string, words: string[], _flags, command: Command) =>
      settle(command, id, (dept) => dept.answer(id, words.join(" "))),
    );
  add("resolve", "say what became of a write whose answer was lost")
    .option("--done", "it happened")
    .option("--failed", "it did not happen")
    .option("--retry", "send it again")
    .option("--note <text>", "what the model is told")
    .action((id: string, flags: Record<string, string | undefined>, command: Command) => {
      const [outcome, another] = OUTCOMES.filter((name) => flags[name]);
      if (!outcome || another) {
        throw new DeptError("usage", "Say what became of the write.\nGive one of --done, --failed and --retry.");
      }
      return settle(command, id, (dept) => dept.resolve(id, outcome, flags.note));
    });
}
