import { LEDGER_IN_USE } from "../../journal/mark-store.ts";
import { JOIN_OWNERS, SEEMS_LEASED, type Transaction } from "../database.ts";
import { oneOf, type Sql, sql } from "../sql.ts";
import { addUsage, countCalls } from "../usage-totals.ts";
import { distinct, PRUNED_RUNS, tableNamed } from "./tables.ts";

const BATCH_RUNS = 200;
const BATCH_EVENTS = 10_000;

/** Why a run that is old enough stays. */
export type Hold = "unfinished" | "undelivered_news" | "conversation" | "forks";

export interface OldRun {
  number: number;
  id: string;
  context: string;
  last_id: number;
  moved: number | null;
  /** What keeps it, whatever becomes of the runs around it. */
  hold: "unfinished" | "undelivered_news" | "recent" | null;
}

export interface Batch {
  /** The last run that was looked at. */
  last: number;
  runs: OldRun[];
  /** Those that are left with no run. */
  contexts: string[];
  kept: Hold[];
}

/** A run that has moved has ended here, at the time of its move. */
const selectRuns = (cutoff: number, condition: Sql): Sql => sql`
  SELECT number, id, context, last_id, moved, CASE
    WHEN moved = 0 OR moved >= ${cutoff} THEN 'recent'
    WHEN moved IS NOT NULL THEN NULL
    WHEN status IN ('working', 'waiting') OR ${SEEMS_LEASED} THEN 'unfinished'
    WHEN EXISTS (SELECT 1 FROM dept.pendings WHERE run = runs.id AND verdict IS NULL) THEN 'unfinished'
    WHEN changed_at >= ${cutoff} THEN 'recent'
    WHEN EXISTS (SELECT 1 FROM dept.subscriptions WHERE run = runs.id AND news > told) THEN 'undelivered_news'
    WHEN EXISTS (SELECT 1 FROM dept.notifications WHERE run = runs.id AND status = 'waiting') THEN 'undelivered_news'
  END AS hold FROM dept.runs ${JOIN_OWNERS} WHERE ${condition}`;

/** By context, for those that forks have joined to others: all the contexts that are joined to it, and itself. */
async function findLinkedContexts(tx: Transaction, contexts: string[]): Promise<Map<string, string[]>> {
  const kin = new Map<string, string[]>();
  const links = sql`SELECT forks.context AS fork, runs.context AS parent FROM dept.forks JOIN dept.runs ON runs.id = forks.parent`;
  const asked = new Set<string>();
  for (let next = contexts; next.length > 0; next = [...kin.keys()].filter((context) => !asked.has(context))) {
    for (const context of next) asked.add(context);
    const query = sql`${links} WHERE forks.context ${oneOf(next)} UNION ${links} WHERE runs.context ${oneOf(next)}`;
    for (const { fork, parent } of await tx.all<{ fork: string; parent: string }>(query)) {
      const joined = distinct([...(kin.get(fork) ?? [fork]), ...(kin.get(parent) ?? [parent])]);
      for (const context of joined) kin.set(context, joined);
    }
  }
  return kin;
}

/**
 * Looks at the next old runs. A conversation loses only its oldest, and none while one of its runs is unfinished.
 * Contexts that forks have joined go all at once or not at all. `taken` has those of them that earlier batches took.
 */
export async function planBatch(
  tx: Transaction,
  cutoff: number,
  after: number,
  taken: Set<string>,
): Promise<Batch | undefined> {
  const find = (condition: Sql): Promise<OldRun[]> => tx.all(selectRuns(cutoff, condition));
  const old = await find(sql`number > ${after} AND changed_at < ${cutoff} ORDER BY number LIMIT ${BATCH_RUNS}`);
  let events = 0;
  const page = old.filter(({ last_id }) => {
    events += last_id;
    return events - last_id < BATCH_EVENTS;
  });
  const last = page.at(-1)?.number;
  if (last === undefined) return undefined;

  const own = distinct(page.map(({ context }) => context));
  const kin = await findLinkedContexts(tx, own);
  const related = selectRuns(cutoff, sql`context ${oneOf(distinct([...own, ...kin.keys()]))}`);
  const rows = await tx.all<{ context: string; newest: number; kept_from: number | null }>(sql`
    SELECT context, max(number) AS newest,
      min(CASE WHEN hold = 'unfinished' THEN 0 WHEN hold IS NOT NULL THEN number END) AS kept_from
    FROM (${related}) AS related GROUP BY context`);
  const keptFrom = new Map(
    rows.flatMap(({ context, kept_from }) => (kept_from === null ? [] : [[context, kept_from]])),
  );

  const batch: Batch = { last, runs: [], contexts: [], kept: [] };
  for (const run of page.filter(({ context, hold }) => hold !== "recent" && !taken.has(context))) {
    const joined = kin.get(run.context);
    if (run.hold) batch.kept.push(run.hold as Hold);
    else if (joined?.some((context) => keptFrom.has(context))) batch.kept.push("forks");
    else if (run.number > (keptFrom.get(run.context) ?? run.number)) batch.kept.push("conversation");
    else if (!joined) batch.runs.push(run);
    else if (!taken.has(run.context)) {
      for (const context of joined) taken.add(context);
      batch.runs = batch.runs.concat(await find(sql`context ${oneOf(joined)}`));
    }
  }
  const numbers = new Set(batch.runs.map(({ number }) => number));
  batch.contexts = rows.flatMap(({ context, newest }) => (numbers.has(newest) ? context : []));
  return batch;
}

/**
 * A family of forks goes whole, and a trial's day is named after its run, so those pools end with it. Every other lives
 * on, even a context's: a new conversation under the same name gets no new allowance.
 */
function endsWith(pool: string, runs: Set<string>): boolean {
  const [kind, subject = ""]: string[] = pool.startsWith("[") ? JSON.parse(pool) : [];
  return kind !== "context" && runs.has(subject);
}

/** An export has the calls and `past_usage`, from which an import makes the totals again. */
async function keepUsage(tx: Transaction, numbers: number[]): Promise<void> {
  for (const statement of countCalls(sql`run ${oneOf(numbers)}`)) await tx.all(statement);
  await tx.all(addUsage("past_usage", sql`dept.calls CROSS JOIN dept.runs WHERE calls.run ${oneOf(numbers)}`));
}

/** The usage, and the total of every pool that lives on, are the same afterwards. */
export async function deleteBatch(tx: Transaction, { runs, contexts }: Batch, cutoff: number): Promise<void> {
  const numbers = runs.map(({ number }) => number);
  const ids = runs.map(({ id }) => id);
  await keepUsage(tx, numbers);
  const used = sql`SELECT DISTINCT thing FROM dept.uses WHERE run ${oneOf(numbers)}`;
  // No run is about to use these for the first time, so they need no grace.
  await tx.all(
    sql`UPDATE dept.files SET created_at = 0 WHERE created_at > 0 AND created_at < ${cutoff} AND id IN (${used})`,
  );
  const drawn = await tx.all<{ pool: string; amount: number }>(
    sql`SELECT pool, sum(amount) AS amount FROM dept.draws WHERE run ${oneOf(numbers)} GROUP BY pool`,
  );
  const usedLedgers = await tx.all<{ thing: string }>(sql`${used} AND thing LIKE ${`${LEDGER_IN_USE}%`}`);
  await tx.all(sql`DELETE FROM dept.contexts WHERE id ${oneOf(contexts)}`);
  for (const table of ["workspaces", "workspace_objects"]) {
    await tx.all(sql`DELETE FROM ${tableNamed(table)} WHERE context ${oneOf(contexts)}`);
  }
  await tx.all(sql`DELETE FROM dept.runs WHERE number ${oneOf(numbers)}`);
  await tx.all(sql`DELETE FROM dept.run_texts WHERE number ${oneOf(numbers)}`);
  for (const table of ["pendings", "late_answers", "inbox", "subscriptions", "notifications", "forks"]) {
    await tx.all(sql`DELETE FROM ${tableNamed(table)} WHERE run ${oneOf(ids)}`);
  }
  await tx.all(sql`DELETE FROM dept.memories WHERE kept_at IS NULL AND run ${oneOf(ids)}`);
  for (const table of ["events", "outlines", "calls", "uses", "draws"]) {
    await tx.all(sql`DELETE FROM ${tableNamed(table)} WHERE run ${oneOf(numbers)}`);
  }

  // An edited chat may go on in the ledger of a context that is gone.
  const ledgers = usedLedgers.map(({ thing }) => thing.slice(LEDGER_IN_USE.length));
  await tx.all(sql`
    DELETE FROM dept.marks WHERE (context ${oneOf(contexts)} OR ledger ${oneOf(ledgers)})
      AND NOT EXISTS (SELECT 1 FROM dept.contexts WHERE id = marks.context)
      AND NOT EXISTS (SELECT 1 FROM dept.uses WHERE thing = ${LEDGER_IN_USE} || marks.ledger)`);
  const gone = new Set(ids);
  const ended = drawn.flatMap(({ pool }) => (endsWith(pool, gone) ? pool : []));
  const carried = drawn.flatMap((draw) => (endsWith(draw.pool, gone) ? [] : { run: PRUNED_RUNS, key: "", ...draw }));
  const addUp = "ON CONFLICT (run, key, pool) DO UPDATE SET amount = draws.amount + excluded.amount";
  await tx.insert("draws", carried, addUp);
  await tx.all(sql`DELETE FROM dept.pools WHERE pool ${oneOf(ended)}`);
  await tx.all(sql`DELETE FROM dept.assumed_totals WHERE pool ${oneOf(ended)}`);
}
