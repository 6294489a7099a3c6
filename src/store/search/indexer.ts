// A run pays for the index only by clearing `is_indexed` in a row that it writes anyway. Its events are read later, in
// batches: by a server now and then, and by every search before it looks, so that none misses a run.
import { setImmediate as breathe } from "node:timers/promises";
import type { Flag, Reader } from "../database.ts";
import { oneOf, raw, type Sql, sql } from "../sql.ts";
import { NO_PREVIEW, previewRun } from "./preview.ts";
import { type EventPlace, readEvents } from "./read-events.ts";
import { INDEXED_EVENTS, RunTerms } from "./texts.ts";

const BATCH_RUNS = 100;
const BATCH_EVENTS = 10_000;
/** Other work gets a turn this often. */
const TURN_MS = 5;
/** No request is larger than a few megabytes. Any other event that is could be what kills a run's process. */
const MAX_EVENT_BYTES = 4 * 2 ** 20;

/** It may hold for an event that only quotes such a type. An outline spares reading a large one. */
const MAY_BE_INDEXED = raw(
  INDEXED_EVENTS.map((type) => `coalesce(outlines.json, events.json) LIKE '%"type":"${type}"%'`).join(" OR "),
);

export interface IndexTables extends Reader {
  write(...statements: Sql[]): Promise<unknown>;
}

interface StaleRun {
  number: number;
  id: string;
  last_id: number;
  indexed_id: number;
  is_trial: Flag;
  terms: string | null;
  preview: string | null;
}

/** A run at work stays marked, and is passed over while it has nothing new. */
async function findStale(db: Reader, chosen: Sql, after: number): Promise<StaleRun[]> {
  const runs = await db.all<StaleRun>(sql`
    SELECT runs.number, id, last_id, coalesce(indexed_id, 0) AS indexed_id, is_trial, terms, preview
    FROM dept.runs ${db.dialect.indexedBy("unindexed_runs")} LEFT JOIN dept.run_texts ON run_texts.number = runs.number
    WHERE is_indexed = false AND runs.number > ${after} AND ${chosen}
      AND (status <> 'working' OR last_id > coalesce(indexed_id, 0))
    ORDER BY runs.number LIMIT ${BATCH_RUNS}`);
  let events = 0;
  return runs.filter(({ last_id, indexed_id }) => {
    const fits = events < BATCH_EVENTS;
    events += last_id - indexed_id;
    return fits;
  });
}

async function listNewEvents(db: Reader, runs: StaleRun[]): Promise<EventPlace[]> {
  const places = await db.all<EventPlace>(sql`
    SELECT events.run, events.id, octet_length(events.json) AS bytes
    FROM dept.events LEFT JOIN dept.outlines ON outlines.run = events.run AND outlines.id = events.id
    WHERE events.run ${oneOf(runs.map(({ number }) => number))}
      AND events.id > ${Math.min(...runs.map(({ indexed_id }) => indexed_id))}
      AND (events.id = 1 OR octet_length(events.json) <= ${MAX_EVENT_BYTES} AND (${MAY_BE_INDEXED}))
    ORDER BY events.run, events.id`);
  const byNumber = new Map(runs.map((run) => [run.number, run]));
  return places.filter(({ run, id }) => {
    const { indexed_id, last_id } = byNumber.get(run) as StaleRun;
    return id > indexed_id && id <= last_id;
  });
}

/** Of two processes that index one run, the one that has read further wins. A run that has been pruned gets no row. */
async function indexBatch(db: IndexTables, runs: StaleRun[]): Promise<void> {
  const texts = new Map(runs.map((run) => [run.number, { ...run, terms: new RunTerms(run.terms) }]));
  const unmarkedTrials: string[] = [];
  let turnBegan = performance.now();
  for await (const [number, event] of readEvents(db, await listNewEvents(db, runs))) {
    if (performance.now() - turnBegan > TURN_MS) turnBegan = await breathe().then(() => performance.now());
    const text = texts.get(number);
    text?.terms.addEvent(event);
    if (!text || event.type !== "run.started") continue;
    text.preview = JSON.stringify(previewRun(event));
    // An export and the stores of format 1 say so only in the event.
    if (event.trial && !text.is_trial) unmarkedTrials.push(text.id);
  }
  const rows = [...texts.values()].map(({ id, last_id, preview, terms }) => {
    return { id, last_id, preview: preview ?? JSON.stringify(NO_PREVIEW), terms: String(terms) };
  });
  const { eachOf, holdOffPruning, skipLocked } = db.dialect;
  const isWhole = sql`status <> 'working' AND last_id = (SELECT indexed_id FROM dept.run_texts WHERE number = runs.number)`;
  await db.write(
    holdOffPruning,
    sql`
      INSERT INTO dept.run_texts (number, indexed_id, preview, terms)
      SELECT runs.number, CAST(value ->> 'last_id' AS int), value ->> 'preview', value ->> 'terms'
      FROM ${eachOf(rows)} CROSS JOIN dept.runs WHERE runs.id = value ->> 'id' ORDER BY runs.number
      ON CONFLICT (number) DO UPDATE SET indexed_id = excluded.indexed_id, terms = excluded.terms
      WHERE run_texts.indexed_id < excluded.indexed_id`,
    sql`UPDATE dept.runs SET is_trial = true WHERE id ${oneOf(unmarkedTrials)}`,
    sql`
      UPDATE dept.runs SET is_indexed = true WHERE number IN (
        SELECT number FROM dept.runs WHERE number ${oneOf([...texts.keys()])} AND ${isWhole} ${skipLocked})`,
  );
}

/** The newest batch on each connection. Batches take turns, or searches that come at once would all do the same ones. */
const newestBatches = new WeakMap<IndexTables, Promise<unknown>>();

/** Gives the number of the last run in the batch, or nothing when none was left. */
function indexNextBatch(db: IndexTables, chosen: Sql, after: number): Promise<number | undefined> {
  const work = async (): Promise<number | undefined> => {
    const runs = await findStale(db, chosen, after);
    if (runs.length > 0) await indexBatch(db, runs);
    return runs.at(-1)?.number;
  };
  const batch = (newestBatches.get(db) ?? Promise.resolve()).then(work, work);
  newestBatches.set(db, batch);
  return batch;
}

/** Brings the index up to date for the runs that `chosen` holds for. It can be stopped at any point, and begun again. */
export async function indexRuns(db: IndexTables, chosen: Sql = sql`true`, signal?: AbortSignal): Promise<void> {
  let after: number | undefined = 0;
  while (after !== undefined && !signal?.aborted) after = await indexNextBatch(db, chosen, after);
}
