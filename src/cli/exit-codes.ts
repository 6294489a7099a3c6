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
export function exitCodeOf({ status, degraded }: RunResult, strict = false): number {
  return status === "working" || (status === "completed" && degraded && strict) ? EXIT.failed : EXIT[status];
}
