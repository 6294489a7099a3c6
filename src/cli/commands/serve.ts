import { once } from "node:events";
import { type Command, InvalidArgumentError, Option } from "commander";
import { EXIT } from "../exit-codes.ts";
import { globalsOf } from "../invocation.ts";
import { parseNumber } from "../options.ts";
import { exactJson, print } from "../output.ts";

interface ServeFlags {
  port: number;
  host: string;
  drainSecs: number;
  logLevel: string;
}

/** Under npx, one Ctrl-C arrives twice. */
const ECHO_MS = 500;

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new InvalidArgumentError("Write a port from 0 to 65535.");
}

export function addServe(program: Command): void {
  program
    .command("serve")
    .description("serve the builder, the API, A2A and MCP, and drive queued and interrupted runs")
    .option("--port <port>", "0 picks a free one", parsePort, 7420)
    .option("--host <host>", "the address to listen on", "127.0.0.1")
    .option("--drain-secs <seconds>", "how long runs may go on after SIGTERM or Ctrl-C", parseNumber, 10)
    .addOption(new Option("--log-level <level>").choices(["debug", "info", "warn", "error", "silent"]).default("info"))
    .action(async ({ drainSecs, ...flags }: ServeFlags, command: Command) => {
      const { dir, json } = globalsOf(command);
      const stopping = new AbortController();
      const stopped = once(stopping.signal, "abort");
      const stop = (): void => {
        if (Date.now() - stopping.signal.reason > ECHO_MS) process.exit(EXIT.terminated);
        stopping.abort(Date.now());
      };
      process.on("SIGTERM", stop).on("SIGINT", stop);
      const { serve } = await import("../../server/serve.ts");
      const { url, adminToken, link, close } = await serve({ dir, ...flags });
      // One line, so that a program can read it while the server runs on.
      if (json) print(exactJson({ url, admin_token: adminToken }));
      else print(`Serving at ${url}\nAdmin token: ${adminToken}\nOpen the page: ${link}`);
      await stopped;
      await close(drainSecs * 1000);
    });
}
