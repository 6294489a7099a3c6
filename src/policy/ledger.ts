import type { RunStarted } from "../journal/events.ts";
import { type Mark, type MarkQuery, splitLedger } from "../journal/mark-store.ts";
import type { Store } from "../store/store.ts";
import type { LiveRun, TaskView } from "./task.ts";

const ledgers = new WeakMap<RunStarted, Promise<string>>();

async function findFirstContext(store: Store, context: string): Promise<string> {
  const forked = await store.forkedFrom(context);
  return forked ? findLedgerOfRun(store, forked.run_id) : context;
}

/**
 * The name under which a run's context keeps its caps, writes and denials. A fork and a regenerated chat have a context
 * of their own, and the ledger of the one that they came from.
 */
export function findLedger(store: Store, start: RunStarted): Promise<string> {
  const ledger =
    ledgers.get(start) ?? (start.ledger ? Promise.resolve(start.ledger) : findFirstContext(store, start.context_id));
  ledgers.set(start, ledger);
  return ledger;
}

export async function readStart(store: Store, run: string): Promise<RunStarted> {
  return (await store.read(run, 0, 1))[0] as RunStarted;
}

async function findLedgerOfRun(store: Store, run: string): Promise<string> {
  return findLedger(store, await readStart(store, run));
}

/** The ledger of a context's next run. */
export async function findNextLedger(store: Store, context: string): Promise<string> {
  const [last] = await store.runs({ context, limit: 1 });
  return last ? findLedgerOfRun(store, last.run_id) : context;
}

export async function findLedgers({ store, state }: TaskView["run"]): Promise<ReturnType<typeof splitLedger>> {
  return splitLedger(await findLedger(store, state.start));
}

/** All that counts for a run, newest first. */
export async function listMarks(run: TaskView["run"], query: Omit<MarkQuery, "ledger">): Promise<Mark[]> {
  const lists = (await findLedgers(run)).map((ledger) => run.store.marks.list({ ...query, ledger }));
  return (await Promise.all(lists)).flat();
}

/** Adds a mark, unless the ledger has one with this digest. */
export async function markOnce(
  { store, journal, state }: LiveRun,
  mark: Omit<Mark, "place" | "run" | "context"> & Partial<Pick<Mark, "context">>,
): Promise<void> {
  const { ledger, topic, digest } = mark;
  const { run_id: run, context_id: context } = state.start;
  for (;;) {
    const place = await store.marks.nextPlace(ledger, topic);
    if ((await store.marks.list({ ledger, topic, digest, limit: 1 })).length > 0) return;
    if (await store.marks.add(journal.lease, { context, ...mark, place, run })) return;
  }
}
