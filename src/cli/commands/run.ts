import type { Command } from "commander";
import { getMessage, refuse } from "../../base/errors.ts";
import { parseExactly } from "../../base/exact-numbers.ts";
import { isRecord, MAX_PROMPT_BYTES } from "../../base/input-limits.ts";
import { readText, readTextFile } from "../../base/read-text.ts";
import { follow } from "../follow.ts";
import { getGlobals, withFolder, withService } from "../invocation.ts";
import { collect, type FollowFlags, pairs, withFollowFlags } from "../options.ts";
import { note, print, printJson, warn } from "../output.ts";
import { canAsk } from "../terminal.ts";
import { readUpload } from "../uploads.ts";

interface RunFlags extends FollowFlags {
  input?: string;
  inputFile?: string;
  attach?: string[];
  var?: Record<string, string>;
  context?: string;
  model?: string;
  async?: boolean;
  key?: string;
}

function parseJson(text: string, label: string): unknown {
  try {
    return parseExactly(text);
  } catch (error) {
    const remedy = `Write it as JSON, such as {"order": 1042}, or give plain text as the prompt.`;
    refuse(`${label} is not JSON: ${getMessage(error)}.`, remedy);
  }
}

async function readData({ input, inputFile }: RunFlags): Promise<unknown> {
  if (input !== undefined && inputFile !== undefined) {
    refuse("--input and --input-file were both given.", "Use one of them.");
  }
  if (inputFile === undefined) return input === undefined ? undefined : parseJson(input, "--input");
  const text = await readTextFile(inputFile, inputFile, MAX_PROMPT_BYTES);
  return /\.json$/i.test(inputFile) ? parseJson(text, inputFile) : text;
}

/** A prompt goes before a text file's contents, and beside JSON's fields as `text`. */
async function readInput(words: string[], flags: RunFlags): Promise<unknown> {
  const typed = words.length === 0 ? undefined : words.join(" ");
  const prompt = typed === "-" ? await readText(process.stdin, "The prompt", MAX_PROMPT_BYTES) : typed;
  const data = await readData(flags);
  if (prompt === undefined || data === undefined) return prompt ?? data;
  if (typeof data === "string") return `${prompt}\n\n${data}`;
  if (isRecord(data) && data.text === undefined) return { text: prompt, ...data };
  refuse("A prompt can be added only to a JSON object with no `text`.", "Give one or the other.");
}

export function addRun(program: Command): void {
  const command = program
    .command("run")
    .description("run an agent or a department")
    .argument("<name>", "its slug")
    .argument("[prompt...]", "the request, or - to read it from stdin; with none, a conversation in the terminal")
    .option("--input <json>", "the request as JSON")
    .option("--input-file <file>", "the request from a file: JSON if it ends in .json, else text")
    .option("--attach <file>", "a file that goes with the request; repeat it for each", collect)
    .option("--var <name=value>", "a value for {vars.name}; repeat it for each", pairs(String))
    .option("--context <id>", "go on with this conversation, or start one under this name")
    .option("--model <provider/model>", "the model for every member")
    .option("--key <key>", "the same key gives the same run, so the command is safe to repeat")
    .option("--async", "only queue the run, for a server or a worker");
  withFollowFlags(command).action(async (name: string, words: string[], flags: RunFlags) => {
    const input = await readInput(words, flags);
    const { var: vars, context, model, budget, limit: limits, quiet, strict } = flags;
    const options = { vars, context, model, budget, limits, async: flags.async };
    const { json } = getGlobals(command);
    if (input === undefined) {
      if (flags.async || flags.attach || flags.key !== undefined || !canAsk({ json, quiet })) {
        refuse("There is no request.", "Give a prompt, - to read it from stdin, or --input.");
      }
      const { converse } = await import("../conversation.ts");
      await withFolder(command, (folder) => folder.requireRunnable(name.normalize(), options));
      return withService(command, async (invocation) => {
        process.exitCode = await converse(invocation, name, options);
      });
    }
    const files = await Promise.all((flags.attach ?? []).map(readUpload));
    await withService(command, async (invocation) => {
      const run = await invocation.operator.runs.start(name, input, { ...options, files, key: flags.key });
      if (flags.async) {
        warn(run.warnings);
        if (!quiet) note(`Queued for \`dept serve\` or \`dept worker\`. Or drive it with \`dept resume ${run.id}\`.`);
        return json ? printJson(await run.snapshot()) : print(run.id);
      }
      process.exitCode = await follow(invocation, run, { quiet, strict });
    });
  });
}
