import { type Command, InvalidArgumentError } from "commander";
import { type DaemonFlags, waitForStop, withDaemonFlags } from "../daemon.ts";
import { getGlobals } from "../invocation.ts";
import { exactJson, print } from "../output.ts";

interface ServeFlags extends DaemonFlags {
  port: number;
  host: string;
  queueOnly?: boolean;
}

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new InvalidArgumentError("Write a port from 0 to 65535.");
}

export function addServe(program: Command): void {
  const command = program
    .command("serve")
    .description("serve the builder, the API, A2A and MCP, and drive queued and interrupted runs")
    .option("--port <port>", "0 picks a free one", parsePort, 7420)
    .option("--host <host>", "the address to listen on", "127.0.0.1")
    .option("--queue-only", "drive no run here, and leave them all to `dept worker`");
  withDaemonFlags(command).action(async ({ drainSecs, ...flags }: ServeFlags) => {
    const { dir, json } = getGlobals(command);
    const stopped = waitForStop();
    const { serve } = await import("../../server/serve.ts");
    const { url, adminToken, link, close } = await serve({ dir, ...flags });
    // One line, so that a program can read it while the server runs on.
    if (json) print(exactJson({ url, admin_token: adminToken }));
    else print(`Serving at ${url}\nAdmin token: ${adminToken}\nOpen the page: ${link}`);
    await stopped;
    await close(drainSecs * 1000);
  });
}
