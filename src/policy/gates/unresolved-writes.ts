import { listMarks } from "../ledger.ts";
import type { Intent } from "./intent.ts";
import { hashTarget } from "./intent.ts";
import { describeRepeat, type Repeat } from "./past-writes.ts";

const RECENT_WRITES = 50;

/**
 * A customer who gets no answer asks again, and the model may word its write differently. So while the outcome of an
 * earlier run's write is unknown, a person decides on any other write to the same target.
 */
export async function findUnresolvedWrite(intent: Intent): Promise<Repeat | undefined> {
  const { run } = intent.task;
  const target = hashTarget(intent);
  const recent = await listMarks(run, { topic: "write", limit: RECENT_WRITES });
  const last = recent.find(({ note, run: id }) => note === target && id !== run.state.start.run_id);
  const pendings = last ? await run.store.pendings({ run: last.run }) : [];
  const open = pendings.find(({ kind, tool }) => kind === "outcome_unknown" && tool === intent.tool.name);
  if (!open) return undefined;
  const cause = `This may repeat a call of ${open.tool} in ${open.run_id}, whose outcome is still unknown (${open.id}).`;
  return describeRepeat(cause, [], [open.id]);
}
