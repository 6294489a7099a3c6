import { DeptError } from "../../base/errors.ts";
import type { JournalEvent } from "../../journal/events.ts";
import { getKindForStarter } from "../../journal/events.ts";
import { encodeOutline, findUses } from "../changes.ts";
import type { Row, Transaction } from "../database.ts";
import { encodeCause, encodeTerms } from "../grouping.ts";
import { indexText } from "../memories/search.ts";
import { ENQUEUE_ALL } from "../queued-runs.ts";
import { indexRuns } from "../search/indexer.ts";
import { oneOf, sortedJson, sql } from "../sql.ts";
import { countCalls, IS_SETTLED } from "../usage-totals.ts";
import { BY_NUMBER, getTable, KINDS, type Kind, type StoreRecord } from "./records.ts";
import { distinct, PRUNED_RUNS, tableNamed } from "./tables.ts";

const LEFT_UNSENT = "It was still waiting when this copy was made, and was left to the store that it came from.";
const LEFT_FIRING = {
  outcome: "skipped",
  reason: "moved",
  note: "It was left to the store that this one is a copy of.",
};
const BATCH_ROWS = 500;
const BATCH_BYTES = 4 * 1024 * 1024;
/** A new store may have been given its secrets before the import. */
const KEEP_NEWER_SECRET = `ON CONFLICT (id) DO UPDATE SET sealed = excluded.sealed, changed_at = excluded.changed_at
  WHERE excluded.changed_at > secrets.changed_at`;

async function* groupIntoBatches(records: AsyncIterable<StoreRecord>): AsyncIterable<{ kind: Kind; rows: Row[] }> {
  let batch: { kind: Kind; rows: Row[]; bytes: number } | undefined;
  for await (const { type, ...row } of records) {
    if (batch && (batch.kind !== type || batch.rows.length === BATCH_ROWS || batch.bytes > BATCH_BYTES)) {
      yield batch;
      batch = undefined;
    }
    batch ??= { kind: type, rows: [], bytes: 0 };
    batch.rows.push(row);
    batch.bytes += "json" in row ? row.json.length : "bytes" in row ? row.bytes.length : 0;
  }
  if (batch) yield batch;
}

/** Two histories are never mixed: their conversations, callers and sums could contradict each other. */
async function refuseUnlessEmpty(tx: Transaction): Promise<void> {
  for (const table of distinct(["runs", ...KINDS.filter((kind) => kind !== "secret").map(getTable)])) {
    if ((await tx.all(sql`SELECT 1 FROM ${tableNamed(table)} LIMIT 1`)).length === 0) continue;
    const remedy = "Set `store` or DEPT_STORE to a new database or a new file.";
    throw new DeptError("conflict", `This store has ${table} of its own, so nothing was imported.`, remedy);
  }
}

async function withRunNumbers(tx: Transaction, rows: Row[]): Promise<Row[]> {
  const ids = distinct(rows.map(({ run }) => String(run)));
  const query = sql`SELECT id, number FROM dept.runs WHERE id ${oneOf(ids)}`;
  const runs = await tx.all<{ id: string; number: number }>(query);
  const numbers = new Map(runs.map(({ id, number }) => [id, number]));
  return rows.map((row) => ({ ...row, run: numbers.get(String(row.run)) ?? null }));
}

function toStored(tx: Transaction, isMove: boolean, kind: Kind, row: Row): Row {
  switch (kind) {
    case "file":
    case "workspace_object":
      return { ...row, bytes: Buffer.from(String(row.bytes), "base64") };
    case "pending": {
      const pending = JSON.parse(String(row.json));
      const kind = tx.dialect.hasPendingDetails && { kind: getKindForStarter(pending) };
      return { ...row, ...kind, ...encodeTerms(pending) };
    }
    case "context":
    case "identity":
      return { ...row, vars: sortedJson(JSON.parse(String(row.vars))) };
    // The store that a copy came from went on delivering what was due.
    case "subscription":
      return isMove ? row : { ...row, told: Math.max(Number(row.news), Number(row.told)) };
    case "notification":
      if (isMove) return row;
      return {
        ...row,
        shown: row.revision ?? 0,
        ...(row.status === "waiting" && { status: "failed", error: LEFT_UNSENT }),
      };
    case "memory": {
      const { vars: _vars, text: _text, ...rest } = row;
      return rest;
    }
    // It went on running its schedules too, so they count from now.
    case "trigger":
      return isMove ? row : { ...row, schedule: null, next_at: null, wake_at: null };
    case "firing":
      return isMove || row.outcome !== "queued" ? row : { ...row, ...LEFT_FIRING };
    case "pool":
      return { ...row, run: PRUNED_RUNS, key: "" };
    default:
      return row;
  }
}

type StoredEvent = { run: number; id: number; json: string };

async function indexEvents(tx: Transaction, rows: StoredEvent[]): Promise<void> {
  const events = rows.map((row) => ({ ...row, event: JSON.parse(row.json) }));
  const uses = events.flatMap((one) => findUses(one).map((thing) => ({ run: one.run, thing })));
  await tx.insert("uses", uses, "ON CONFLICT DO NOTHING");
  const outlines = events.map((one) => ({ run: one.run, id: one.id, json: encodeOutline(one) ?? null }));
  await tx.insert(
    "outlines",
    outlines.filter(({ json }) => json),
  );
}

/** A run's later ending replaces the cause of an earlier one, as it did when they were appended. */
async function restoreCauses(tx: Transaction, rows: StoredEvent[]): Promise<void> {
  for (const { run, json } of rows.filter(({ json }) => json.includes('"run.ended"'))) {
    const event: JournalEvent = JSON.parse(json);
    const cause = event.type === "run.ended" && encodeCause(event.outcome);
    if (cause) await tx.all(sql`UPDATE dept.runs SET cause = ${cause} WHERE number = ${run}`);
  }
}

async function addMemoryTexts(tx: Transaction, rows: Row[]): Promise<void> {
  const query = sql`SELECT id, number FROM dept.memories WHERE id ${oneOf(rows.map(({ id }) => String(id)))}`;
  const numbers = new Map((await tx.all<{ id: string; number: number }>(query)).map(({ id, number }) => [id, number]));
  const texts = rows.map(({ id, scope, vars = null, text = null }) => ({
    number: numbers.get(String(id)) ?? null,
    vars,
    text,
    terms: indexText(String(scope), String(text)),
  }));
  await tx.insert("memory_texts", texts);
}

/** Call it in one transaction. No worker can then take a run up before its conversation and its pools are there. */
export async function importRecords(
  tx: Transaction,
  records: AsyncIterable<StoreRecord>,
  isMove: boolean,
): Promise<void> {
  await refuseUnlessEmpty(tx);
  for await (const { kind, rows } of groupIntoBatches(records)) {
    const stored = BY_NUMBER.includes(kind)
      ? await withRunNumbers(tx, rows)
      : rows.map((row) => toStored(tx, isMove, kind, row));
    await tx.insert(getTable(kind), stored, kind === "secret" ? KEEP_NEWER_SECRET : undefined);
    if (kind === "event") await indexEvents(tx, stored as StoredEvent[]);
    if (kind === "event") await restoreCauses(tx, stored as StoredEvent[]);
    if (kind === "memory") await addMemoryTexts(tx, rows);
  }
  await tx.all(sql`INSERT INTO dept.usage_totals SELECT * FROM dept.past_usage`);
  for (const statement of countCalls(IS_SETTLED)) await tx.all(statement);
  await indexRuns({
    ...tx,
    async write(...statements) {
      for (const statement of statements) await tx.all(statement);
    },
  });
  for (const statement of ENQUEUE_ALL) await tx.all(statement);
}
