import { createInterface } from "node:readline";
import type { Dept } from "../engine/open.ts";
import { describeMissingKeys, preflight, refuseAll } from "../engine/preflight.ts";
import type { Project } from "../engine/project.ts";
import type { RunOptions } from "../engine/start.ts";
import { EXIT } from "./exit-codes.ts";
import { follow } from "./follow.ts";
import { note } from "./output.ts";
import { paint } from "./terminal.ts";

/** A failed or stopped run does not end a conversation: the next message may do better. */
const ENDINGS: number[] = [EXIT.waiting, EXIT.canceled, EXIT.terminated];

/** Gives the message, or the exit code when the person leaves. Lines that are pasted together are one message. */
function readMessage(history: string[]): Promise<string | number> {
  const prompt = paint("cyan", "› ");
  const editor = createInterface({ input: process.stdin, output: process.stderr, prompt, history });
  const lines: string[] = [];
  let leaving: number = EXIT.completed;
  return new Promise((resolve) => {
    editor.on("line", (line) => lines.push(line) === 1 && setImmediate(() => editor.close()));
    editor.on("SIGINT", () => {
      leaving = EXIT.canceled;
      editor.close();
    });
    editor.once("close", () => {
      if (lines.length === 0 || editor.line) process.stderr.write("\n");
      resolve(lines.length === 0 || leaving === EXIT.canceled ? leaving : [...lines, editor.line].join("\n").trim());
    });
    editor.prompt();
  });
}

/** Says what the first run would lack, before anyone has typed a message. A context may bring its own vars. */
export async function refuseEarly(project: Project, name: string, options: RunOptions): Promise<void> {
  const { team, vars } = await project.loadTeam(name.normalize());
  const { errors, missingKeys } = await preflight(project, team, { model: options.model });
  const missing = options.context ? [] : vars.filter((needed) => !options.vars?.[needed]);
  const flags = missing.map((needed) => `The run needs a value for ${needed}.\nPass --var ${needed}=<value>.`);
  refuseAll([...errors, ...describeMissingKeys(missingKeys), ...flags]);
}

/** Runs each message in one context, and gives the exit code. */
export async function converse(dept: Dept, name: string, options: RunOptions): Promise<number> {
  const history: string[] = [];
  let { context } = options;
  const leave = (code: number): number => {
    if (context) note(`Go on with this conversation by adding --context ${context}`);
    return code;
  };
  note(`Talking to ${name}. Ctrl-D or /exit leaves.\n\n`);
  for (;;) {
    const message = await readMessage(history);
    if (typeof message === "number") return leave(message);
    if (message === "/exit") return leave(EXIT.completed);
    if (message === "") continue;
    const run = await dept.run(name, message, { ...options, context });
    context = run.contextId;
    const code = await follow(dept, run, {});
    if (ENDINGS.includes(code)) return leave(code);
    note("");
  }
}
