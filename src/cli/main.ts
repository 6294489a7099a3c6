#!/usr/bin/env node
import { type Command, CommanderError } from "commander";
import { DeptError, getMessage } from "../base/errors.ts";
import { EXIT } from "./exit-codes.ts";
import { note, printJson } from "./output.ts";
import { newProgram } from "./program.ts";

const program = newProgram();

function asDeptError(error: unknown): unknown {
  if (!(error instanceof CommanderError)) return error;
  const path = ["dept"];
  let command: Command | undefined = program;
  for (const word of program.args) {
    command = command?.commands.find((known) => known.name() === word);
    if (command) path.push(word);
  }
  const cause = error.code === "commander.help" ? "Name a command." : error.message.replace(/^error: /, "");
  return new DeptError("usage", cause, `See \`${path.join(" ")} --help\`.`);
}

function fail(thrown: unknown): number {
  if (thrown instanceof CommanderError && thrown.exitCode === 0) return EXIT.completed;
  const error = asDeptError(thrown);
  const { code, problems } = error instanceof DeptError ? error : { code: "internal", problems: [] };
  note(code === "definition" ? getMessage(error) : `error: ${getMessage(error)}`);
  if (process.env.DEPT_DEBUG && error instanceof Error) note(error.stack ?? "");
  if (process.argv.includes("--json")) printJson({ error: { code, message: getMessage(error), problems } });
  return code === "store" || code === "internal" ? EXIT.failed : EXIT.usage;
}

// A reader that has seen enough, such as `head`, must not end a run that is at work.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", ({ code }: NodeJS.ErrnoException) => {
    if (code !== "EPIPE") process.exitCode = EXIT.failed;
  });
}

await program.parseAsync().catch((error) => {
  process.exitCode = fail(error);
});
