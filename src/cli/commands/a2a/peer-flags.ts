import type { Command } from "commander";

export interface PeerFlags {
  as?: string;
  tokenEnv?: string;
}

/** A command whose first argument is a peer. */
export function peerCommand(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .argument("<name|url>", "an agent or a department of this project, or the URL of a remote agent or its card")
    .option("--as <agent>", "for a name: the agent that calls, under its own grants and quota")
    .option("--token-env <VAR>", "for a URL: the variable that holds a bearer token for that host");
}
