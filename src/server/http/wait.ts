import type { RunResult } from "../../engine/result.ts";
import type { Run } from "../../engine/run.ts";
import type { Caller } from "../../service/caller.ts";
import type { Exchange } from "../site.ts";
import { holdToGrant, RECHECK_MS } from "./auth.ts";

/** Waits for the run to come to rest, but only while the request would still be let in. The run goes on either way. */
export async function restOf(c: Exchange, run: Run, caller?: Caller): Promise<RunResult> {
  if (caller) holdToGrant(c, caller, (await caller.find(run.id)).name);
  let timer: NodeJS.Timeout | undefined;
  const refused = new Promise<never>((_resolve, reject) => {
    timer = setInterval(() => c.var.recheck?.().catch(reject), RECHECK_MS);
  });
  const result = await Promise.race([run.result(), refused]).finally(() => clearInterval(timer));
  await c.var.recheck?.();
  return result;
}
