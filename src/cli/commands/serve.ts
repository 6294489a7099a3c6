import { once } from "node:events";
import { type Command, InvalidArgumentError, Option } from "commander";
import { ECHO_MS, EXIT } from "../exit-codes.ts";
import { getGlobals } from "../invocation.ts";
import { parseCount, parseNumber } from "../options.ts";
import { exactJson, print } from "../output.ts";

const SPIN_MS = 30_000;

interface DaemonFlags {
  drainSecs: number;
  logLevel: string;
  maxRuns?: number;
}

function withDaemonFlags(command: Command): Command {
  return command
    .option("--max-runs <count>", "queue any further run while this many are at work (default: 10000)", parseCount)
    .option("--drain-secs <seconds>", "how long runs may still start new work after SIGTERM or Ctrl-C", parseNumber, 0)
    .addOption(
      new Option("--log-level <level>", "the least that is logged, on stderr")
        .choices(["debug", "info", "warn", "error", "silent"])
        .default("info"),
    );
}

/** Resolves at the first SIGTERM or Ctrl-C. A second one ends the process at once. */
function waitForStop(): Promise<unknown> {
  const stopping = new AbortController();
  const stop = (): void => {
    if (performance.now() - stopping.signal.reason > ECHO_MS) process.exit(EXIT.terminated);
    stopping.abort(performance.now());
  };
  process.on("SIGTERM", stop).on("SIGINT", stop);
  return once(stopping.signal, "abort");
}

/** A frozen server does nothing for anyone. Once it has exited, its supervisor can start another. */
async function exitWhenFrozen(): Promise<void> {
  (await import("../../service/quarantine/watchdog.ts")).startWatchdog({ spinMs: SPIN_MS });
}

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
    const { url, adminToken, link, isEmpty, close } = await serve({ dir, ...flags });
    await exitWhenFrozen();
    // One line, so that a program can read it while the server runs on.
    if (json) print(exactJson({ url, admin_token: adminToken }));
    else print(`Serving at ${url}\nAdmin token: ${adminToken}\nOpen the page: ${link}`);
    if (isEmpty && !json) print("This folder has no team yet. That link leads you from a model's key to a first run.");
    await stopped;
    await close(drainSecs * 1000);
  });
}

export function addWorker(program: Command): void {
  const worker = program.command("worker").description("drive queued and interrupted runs, with no server");
  withDaemonFlags(worker).action(async ({ drainSecs, ...flags }: DaemonFlags) => {
    const { dir, json } = getGlobals(worker);
    const stopped = waitForStop();
    const { startWorker } = await import("../../service/daemon.ts");
    const close = await startWorker({ dir, ...flags });
    await exitWhenFrozen();
    print(json ? exactJson({ pid: process.pid }) : "Waiting for runs.");
    await stopped;
    await close(drainSecs * 1000);
  });
}
