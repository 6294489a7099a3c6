import type { Command } from "commander";
import { DeptError, refuse } from "../../base/errors.ts";
import { readText } from "../../base/read-text.ts";
import { getGlobals, withFolder } from "../invocation.ts";
import { printJson, printResult } from "../output.ts";
import { printTable } from "../table.ts";

const MAX_SECRET_BYTES = 16 * 1024;
const SOURCES: Record<string, string | undefined> = {
  needs_sign_in: "needs a sign-in",
  unreadable: "unreadable: stored under another key",
};

/** It is never an argument, which the shell's history and the list of processes would show. */
async function readSecret(label: string): Promise<string> {
  if (!process.stdin.isTTY) return readText(process.stdin, "The secret", MAX_SECRET_BYTES);
  const { password } = await import("@clack/prompts");
  const typed = await password({ message: `The secret for ${label}`, output: process.stderr });
  if (typeof typed === "symbol") throw new DeptError("usage", "Nothing was stored.");
  return typed ?? "";
}

export function addSecret(program: Command): void {
  const group = program.command("secret").description("store a key for one agent, encrypted");
  const forSlot = (name: string, description: string): Command =>
    group
      .command(name)
      .description(description)
      .argument("<agent>", "its slug")
      .argument("<slot>", "the ref of one of its credential slots")
      // Commander would repeat an extra argument in its error, and that may be the secret.
      .allowExcessArguments();
  forSlot("set", "ask for the value, or read it from stdin").action(
    async (agent: string, slot: string, _flags, command: Command) => {
      if (command.args.length > 2) {
        refuse("A secret is not taken as an argument.", "Leave it out and type it when asked, or pipe it in.");
      }
      const found = await withFolder(command, async (folder) => {
        const owned = folder.findSlot(agent, slot);
        await folder.setSecret(owned, await readSecret(`${agent}/${slot}`));
        return owned;
      });
      const hosts = found.allowed_hosts?.join(", ") ?? "programs that dept.yaml gives it to";
      const { json } = getGlobals(command);
      printResult(json, { agent, slot, source: "stored" }, `Stored for ${agent}. It goes only to ${hosts}.`);
    },
  );
  forSlot("remove", "forget a stored key").action(async (agent: string, slot: string, _flags, command: Command) => {
    await withFolder(command, async (folder) => folder.removeSecret(agent, slot));
    printResult(getGlobals(command).json, { agent, slot, removed: true }, `Removed the secret ${agent}/${slot}.`);
  });
  group
    .command("list")
    .description("say where each slot's key comes from, without its value")
    .action(async (_flags, command: Command) => {
      const slots = await withFolder(command, async (folder) => folder.listSlots());
      if (getGlobals(command).json) return printJson({ slots });
      const rows = slots.map(({ agent, slot, source, env, hosts }) => [
        agent,
        slot,
        source === "variable" ? `${env}` : (SOURCES[source] ?? source.replace("_", " ")),
        hosts.join(", "),
      ]);
      await printTable(["AGENT", "SLOT", "KEY", "HOSTS"], rows, "No agent has a credential slot.");
    });
}
