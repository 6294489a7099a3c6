import { once } from "node:events";
import { type Command, Option } from "commander";
import { ECHO_MS, EXIT } from "./exit-codes.ts";
import { parseCount, parseNumber } from "./options.ts";

export interface DaemonFlags {
  drainSecs: number;
  logLevel: string;
  maxRuns?: number;
}

export function withDaemonFlags(command: Command): Command {
  return command
    .option("--max-runs <count>", "take up no queued run while this many are at work (default: 2000)", parseCount)
    .option("--drain-secs <seconds>", "how long runs may still start new work after SIGTERM or Ctrl-C", parseNumber, 0)
    .addOption(
      new Option("--log-level <level>", "the least that is logged, on stderr")
        .choices(["debug", "info", "warn", "error", "silent"])
        .default("info"),
    );
}

/** Resolves at the first SIGTERM or Ctrl-C. A second one ends the process at once. */
export function waitForStop(): Promise<unknown> {
  const stopping = new AbortController();
  const stop = (): void => {
    if (Date.now() - stopping.signal.reason > ECHO_MS) process.exit(EXIT.terminated);
    stopping.abort(Date.now());
  };
  process.on("SIGTERM", stop).on("SIGINT", stop);
  return once(stopping.signal, "abort");
}
