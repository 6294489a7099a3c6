import type { Command } from "commander";
import { refuse } from "../../base/errors.ts";
import type { Decision } from "../../journal/events.ts";
import { QUIET } from "../options.ts";
import { settle } from "../settle.ts";

const OUTCOMES = ["done", "failed", "retry"] as const;

const decide = (command: Command, id: string, decision: Decision): Promise<void> =>
  settle(command, { id }, ({ pendings }) => pendings.decide(id, decision));

export function addDecisions(program: Command): void {
  const add = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument("<id>", "from `dept pending`")
      .option(...QUIET);

  add("approve", "let a gated call be made, once, or a workflow pass its approve step").action(
    (id: string, _flags, command: Command) => decide(command, id, { verdict: "approved" }),
  );
  add("deny", "refuse a gated call or an approve step, or decline a question or a sign-in")
    .option("--reason <text>", "what the model is told")
    .action((id: string, { reason }: { reason?: string }, command: Command) =>
      decide(command, id, { verdict: "denied", text: reason }),
    );
  add("answer", "answer the question of a member or a step")
    .argument("<text...>", "the answer")
    .action((id: string, words: string[], _flags, command: Command) =>
      decide(command, id, { verdict: "answered", text: words.join(" ") }),
    );
  add("resolve", "say what became of a write whose answer was lost")
    .option("--done", "it happened")
    .option("--failed", "it did not happen")
    .option("--retry", "send it again")
    .option("--note <text>", "what the model is told")
    .action((id: string, flags: Record<string, string | undefined>, command: Command) => {
      const [outcome, another] = OUTCOMES.filter((name) => flags[name]);
      if (!outcome || another) refuse("Say what became of the write.", "Give one of --done, --failed and --retry.");
      return decide(command, id, { verdict: outcome, text: flags.note });
    });
}
