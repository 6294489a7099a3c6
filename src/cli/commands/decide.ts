import type { Command } from "commander";
import { refuse } from "../../base/errors.ts";
import type { Choice } from "../../engine/decide.ts";
import type { Pending } from "../../journal/events.ts";
import { collect, QUIET } from "../options.ts";
import { setArguments } from "../set-arguments.ts";
import { settle } from "../settle.ts";

const OUTCOMES = ["done", "failed", "retry"] as const;

/** All the ids are looked up first, so that a mistyped one leaves the others undecided too. */
function decide(command: Command, ids: string[], choice: Choice, settings?: string[]): Promise<void> {
  return settle(command, async ({ pendings }) => {
    const found = new Map<string, Pending>();
    for (const id of ids) {
      const pending = await pendings.findToDecide(id, choice.verdict);
      found.set(pending.id, pending);
    }
    if (settings && found.size > 1) refuse("--set changes one call.", "Give one id, and approve the others after it.");
    return [...found.values()].map(({ id, run_id: run, arguments: args }) => {
      const changed = settings && setArguments(args, settings);
      return { id, run, record: () => pendings.decide(id, { ...choice, arguments: changed }) };
    });
  });
}

export function addDecisions(program: Command): void {
  const add = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument("<id>", "from `dept pending`. Its first few characters will do")
      .option(...QUIET);

  add("approve", "let a gated call be made, once, or a workflow pass its approve step")
    .argument("[more...]", "others, to decide together")
    .option("--set <name=value>", "change an argument first, such as amount=20 or items.0.count=2", collect)
    .action((id: string, more: string[], { set }: { set?: string[] }, command: Command) =>
      decide(command, [id, ...more], { verdict: "approved" }, set),
    );
  add("deny", "refuse a gated call or an approve step, or decline a question or a sign-in")
    .argument("[more...]", "others, to decide together")
    .option("--reason <text>", "what the model is told")
    .action((id: string, more: string[], { reason }: { reason?: string }, command: Command) =>
      decide(command, [id, ...more], { verdict: "denied", text: reason }),
    );
  add("answer", "answer the question of a member or a step")
    .argument("<text...>", "the answer")
    .action((id: string, words: string[], _flags, command: Command) =>
      decide(command, [id], { verdict: "answered", text: words.join(" ") }),
    );
  add("resolve", "say what became of a write whose answer was lost")
    .option("--done", "it happened")
    .option("--failed", "it did not happen")
    .option("--retry", "send it again")
    .option("--note <text>", "what the model is told")
    .action((id: string, flags: Record<string, string | undefined>, command: Command) => {
      const [outcome, another] = OUTCOMES.filter((name) => flags[name]);
      if (!outcome || another) refuse("Say what became of the write.", "Give one of --done, --failed and --retry.");
      return decide(command, [id], { verdict: outcome, text: flags.note });
    });
}
