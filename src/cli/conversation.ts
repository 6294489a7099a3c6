import { createInterface } from "node:readline";
import type { RunOptions } from "../engine/start.ts";
import { EXIT } from "./exit-codes.ts";
import { follow } from "./follow.ts";
import type { Invocation } from "./invocation.ts";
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

/** Runs each message in one context, and gives the exit code. */
export async function converse(invocation: Invocation, name: string, options: RunOptions): Promise<number> {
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
    const run = await invocation.operator.runs.start(name, message, { ...options, context });
    context = run.contextId;
    const code = await follow(invocation, run, {});
    if (ENDINGS.includes(code)) return leave(code);
    note("");
  }
}
