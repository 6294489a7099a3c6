import type { Command } from "commander";
import { getMessage, refuse } from "../../base/errors.ts";
import { parseExactly } from "../../base/exact-numbers.ts";
import { MAX_PROMPT_BYTES } from "../../base/input-limits.ts";
import { readTextFile } from "../../base/read-text.ts";
import { follow } from "../follow.ts";
import { withService } from "../invocation.ts";
import { type FollowFlags, pairs, parseCount, QUIET } from "../options.ts";
import { print, printJson, printResult } from "../output.ts";
import { printTable } from "../table.ts";
import { describeTrigger, toFiringRow, toTriggerRow } from "../views/triggers.ts";

interface FireFlags extends Pick<FollowFlags, "quiet" | "strict"> {
  payload?: string;
  header?: Record<string, string>;
  key?: string;
}

async function readPayload(words: string[], file?: string): Promise<unknown> {
  if (file === undefined) return words.length > 0 ? words.join(" ") : undefined;
  if (words.length > 0) refuse("A message and --payload were both given.", "Use one of them.");
  const text = await readTextFile(file, file, MAX_PROMPT_BYTES);
  try {
    return parseExactly(text);
  } catch (error) {
    refuse(`${file} is not JSON: ${getMessage(error)}.`, "Save the body of a delivery in it.");
  }
}

export function addTriggers(program: Command): void {
  const group = program.command("triggers").description("list, fire, pause and resume what starts runs by itself");
  group
    .command("list", { isDefault: true })
    .description("list the triggers, with their next and last times")
    .allowExcessArguments(false)
    .action((_flags, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const triggers = await operator.triggers.list();
        if (json) return printJson({ triggers });
        const header = ["TRIGGER", "RUNS", "ON", "NEXT", "LAST"];
        await printTable(header, triggers.map(toTriggerRow), "There are no triggers. Add a file to triggers/.");
      }),
    );
  group
    .command("show")
    .description("show a trigger, and what became of its events")
    .argument("<name>", "its slug")
    .option("--limit <count>", "how many events", parseCount, 20)
    .action((name: string, { limit }: { limit: number }, command: Command) =>
      withService(command, async ({ operator, json }) => {
        const trigger = await operator.triggers.get(name.normalize(), { limit });
        if (json) return printJson(trigger);
        print(`${describeTrigger(trigger)}\n\n`);
        const rows = trigger.history.map((firing) => toFiringRow(firing, trigger.timezone));
        await printTable(["WHEN", "OUTCOME", "DETAIL"], rows, "Nothing has set it off yet.");
      }),
    );
  group
    .command("fire")
    .description("start a trigger's run now, and follow it")
    .argument("<name>", "its slug")
    .argument("[message...]", "for a chat trigger: the text")
    .option("--payload <file>", "for a webhook: a JSON file with the body")
    .option("--header <name=value>", "for a webhook: a header; repeat it for each", pairs(String))
    .option("--key <key>", "the same key gives the same run")
    .option("--strict", "exit 1 when the run is degraded")
    .option(...QUIET)
    .action(async (name: string, words: string[], flags: FireFlags, command: Command) => {
      const { header: headers, key, quiet, strict } = flags;
      const payload = await readPayload(words, flags.payload);
      await withService(command, async (invocation) => {
        const run = await invocation.operator.triggers.fire(name.normalize(), { payload, headers, key });
        process.exitCode = await follow(invocation, run, { quiet, strict });
      });
    });
  for (const [verb, description, done] of [
    ["pause", "start no run until it is resumed, on any server", "Paused"],
    ["resume", "start runs again, from now", "Resumed"],
  ] as const) {
    group
      .command(verb)
      .description(description)
      .argument("<name>", "its slug")
      .action((name: string, _flags, command: Command) =>
        withService(command, async ({ operator, json }) => {
          const trigger = await operator.triggers[verb](name.normalize());
          printResult(json, trigger, `${done} ${trigger.name}.`);
        }),
      );
  }
}
