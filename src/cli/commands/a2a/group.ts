import type { Command } from "commander";
import { addCallers } from "./callers.ts";
import { addExposure } from "./exposure.ts";
import { addPeerCommands } from "./peer-commands.ts";
import { addStatus } from "./status.ts";

export function addA2a(program: Command): void {
  const a2a = program.command("a2a").description("expose teams to other agents, and call theirs");
  for (const add of [addExposure, addCallers, addStatus, addPeerCommands]) add(a2a);
}
