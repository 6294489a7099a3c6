import { setTimeout as sleep } from "node:timers/promises";
import type { RunHandle } from "../../engine/handle.ts";
import type { CallerResult } from "../../service/caller-view.ts";
import { toFault } from "../http/faults.ts";
import type { HttpContext } from "../http/site.ts";

/** The latest request to wait for each run. A retry takes the place of the attempt before it. */
const waiters = new Map<string, HttpContext>();

/**
 * Cancels a run that is at work when its client hangs up, unless another request has come for it within `graceMs`.
 * A run that waits costs nothing, and one whose server is stopping goes on at the next start.
 */
export function stopWhenLeft(c: HttpContext, run: RunHandle<CallerResult, unknown>, graceMs: number): void {
  const { connection } = c.var;
  const { service } = c.var.site;
  const leave = async (): Promise<void> => {
    const { isCut } = connection;
    if (isCut && graceMs > 0) await sleep(graceMs, undefined, { ref: false });
    if (waiters.get(run.id) !== c) return;
    waiters.delete(run.id);
    if (isCut && !service.isStopping && (await run.snapshot()).status === "working") await run.cancel();
  };
  waiters.set(run.id, c);
  connection.onEnd(() => void leave().catch((error) => toFault(c, error)));
}
