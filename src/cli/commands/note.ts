import type { Command } from "commander";
import { QUIET } from "../options.ts";
import { settleTask } from "../settle.ts";

export function addNote(program: Command): void {
  program
    .command("note")
    .description("send a note to one task at work, which reads it before its next reply")
    .argument("<run>", "the run's id")
    .argument("<task>", "its id from `dept show`, or its member's alias")
    .argument("<text...>", "the note")
    .option(...QUIET)
    .action((run: string, task: string, words: string[], _flags, command: Command) =>
      settleTask(command, run, task, ({ runs }, id) => runs.note(id, task, words.join(" "))),
    );
}
