import type { RunStarted } from "../journal/events.ts";
import type { RunState } from "../journal/state.ts";
import type { Store } from "../store/store.ts";
import { markOnce } from "./ledger.ts";
import type { LiveRun } from "./task.ts";

// Within a run, the fold passes the mark of outside text from task to task. Between runs, the store keeps it.

const marked = new WeakSet<RunState>();

/** The first outside text that was read in a context, or in a shared folder, by any run but this one. */
export async function readOutsideMark(store: Store, ledger: string, except?: string): Promise<string | undefined> {
  return (await store.marks.list({ ledger, topic: "outside" })).findLast(({ run }) => run !== except)?.note;
}

/** The outside text that a run has had from its start. Every task of a later run may be shown what an earlier one read. */
export async function findInheritedText(store: Store, start: RunStarted): Promise<string | undefined> {
  return start.outside ?? readOutsideMark(store, start.context_id, start.run_id);
}

/** Says what outside text a model may have seen. `own` is what it has met in this run. */
export async function findOutsideText({ store, state }: LiveRun, own?: string): Promise<string | undefined> {
  return own ?? findInheritedText(store, state.start);
}

/** Call before the text is recorded, so that no crash leaves it in a context that is not marked. */
export async function markContext(run: LiveRun, source: string): Promise<void> {
  if (marked.has(run.state)) return;
  await markOnce(run, { ledger: run.state.start.context_id, topic: "outside", digest: "", call: "", note: source });
  marked.add(run.state);
}
