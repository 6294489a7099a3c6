import type { RunResult } from "../engine/result.ts";

export const EXIT = {
  completed: 0,
  failed: 1,
  usage: 2,
  waiting: 3,
  stopped: 4,
  canceled: 130,
  terminated: 143,
} as const;

/** A run that is still working was left by its process before it had an answer. */
export function getExitCode({ status, degraded }: RunResult, strict = false): number {
  return status === "working" || (status === "completed" && degraded && strict) ? EXIT.failed : EXIT[status];
}

/** Under npx, one Ctrl-C arrives twice within this time: from the terminal, and passed on by npm. */
export const ECHO_MS = 500;
