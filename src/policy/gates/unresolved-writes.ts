import { listMarks } from "../ledger.ts";
import type { Intent } from "./intent.ts";
import { hashTarget } from "./intent.ts";
import { describeRepeat, type Repeat } from "./past-writes.ts";

const RECENT_WRITES = 50;

/**
 * A customer who gets no answer asks again, and the model may word its write anew. So while an earlier run's write is in
 * doubt, a person decides any other to the same target. Only the newest can be news to them.
 */
export async function findUnresolvedWrite(intent: Intent): Promise<Repeat | undefined> {
  const { run } = intent.task;
  const target = hashTarget(intent);
  const recent = await listMarks(run, { topic: "write", limit: RECENT_WRITES });
  const last = recent.find(({ note, run: id }) => note === target && id !== run.state.start.run_id);
  const pendings = last ? await run.store.pendings({ run: last.run }) : [];
  const doubt = pendings.find(({ kind, tool }) => kind === "outcome_unknown" && tool === intent.tool.name);
  if (!doubt) return undefined;
  const cause = `This may repeat a call of ${doubt.tool} in ${doubt.run_id}, whose outcome is still unknown (${doubt.id}).`;
  return describeRepeat(cause, [], [doubt.id]);
}
