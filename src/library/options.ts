import type { OpenOptions as ProjectOptions } from "../engine/open.ts";

export interface OpenOptions extends ProjectOptions {
  /** Until it is closed, does all that `dept serve` does by itself: takes up runs, fires triggers and sends notifications. */
  work?: boolean;
  /** With `work`: queues any further run while this many are at work. Default: 10,000. */
  maxRuns?: number;
  /** With `work`: the least that is logged. Default: "warn". */
  logLevel?: "debug" | "info" | "warn" | "error" | "silent";
  /** With `work`: takes the log's JSON lines. Default: stderr. */
  logTo?: { write(line: string): void };
  /** @internal The folder of the built web UI. */
  pageDir?: string;
}

export interface CloseOptions {
  /** With `work`: how long runs may still start new work. Default: 0. */
  drainSecs?: number;
}
