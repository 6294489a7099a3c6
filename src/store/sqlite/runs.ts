import { isDeepStrictEqual } from "node:util";
import type { Pin } from "../../definitions/compile/pin.ts";
import { hasEnded } from "../../journal/events.ts";
import type { Context, Created, NewRun, RunQuery, RunRow } from "../../journal/store.ts";
import { usesIn } from "../changes.ts";
import { hasDied } from "../liveness.ts";
import { assumedOfRun, contextTaken, movedError, prunedError, type StoredRun, toRunRow } from "../rows.ts";
import { append, held } from "./append.ts";
import { allOf, type Conditions, type Database } from "./database.ts";
import { claim, type Holder, isLive, refuseIfMoved } from "./leases.ts";
import { subscribe } from "./subscriptions.ts";

const rowOf = (row: StoredRun & Holder): RunRow => toRunRow(row, isLive(row));

/** The time keeps it from being pruned before a run has come to use it. */
export function keepDefinition(db: Database, { hash, json }: Pin): void {
  const sql = "INSERT INTO definitions VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET kept_at = excluded.kept_at";
  db.run(sql, hash, json, Date.now());
}

export function context(db: Database, id: string): Context | undefined {
  const row = db.get<{ name: string; vars: string }>("SELECT name, vars FROM contexts WHERE id = ?", id);
  return row && { name: row.name, vars: JSON.parse(row.vars) };
}

export function runWith(db: Database, column: "id" | "request_key", value: string): RunRow | undefined {
  return db.all<StoredRun & Holder>(`SELECT *, ${assumedOfRun("")} FROM runs WHERE ${column} = ?`, value).map(rowOf)[0];
}

export function create(db: Database, { start, pin, owner, subscribers = [], copied = [] }: NewRun): Created {
  const { run_id: run, context_id: id, name, vars, at, caller = null, request, fork, files = [] } = start.event;
  const earlier = request?.key === undefined ? undefined : runWith(db, "request_key", request.key);
  if (earlier) return { earlier };
  const known = context(db, id);
  if (known && !isDeepStrictEqual(known, { name, vars })) throw contextTaken(id, known.name, name);
  if (known && db.get("SELECT 1 FROM runs WHERE context = ? AND moved IS NOT NULL", id)) throw movedError();
  if (fork) refuseIfMoved(db, fork.run);
  if (
    (fork && !runWith(db, "id", fork.run)) ||
    files.some((file) => !db.get("SELECT 1 FROM files WHERE id = ?", file.id))
  ) {
    throw prunedError();
  }
  if (!known) db.run("INSERT INTO contexts VALUES (?, ?, ?)", id, name, JSON.stringify(vars));
  if (!db.get("SELECT 1 FROM definitions WHERE hash = ?", pin.hash))
    db.run("INSERT INTO definitions VALUES (?, ?, 0)", pin.hash, pin.json);
  db.run(
    `INSERT INTO runs (id, context, name, caller, request_key, request_digest, status, started_at)
     VALUES (?, ?, ?, ?, ?, ?, '', ?)`,
    ...[run, id, name, caller, request?.key ?? null, request?.digest ?? null, at],
  );
  append(db, { run, epoch: 0 }, [start]);
  if (fork) {
    db.run("INSERT INTO forks VALUES (?, ?, ?, ?)", run, id, fork.run, fork.family);
    // Not through `append`, which would count them in the usage and the pools.
    const { number } = held(db, { run, epoch: 0 });
    for (const { event, json } of copied) db.run("INSERT INTO events VALUES (?, ?, ?)", number, event.id, json);
    for (const thing of copied.flatMap(usesIn)) db.run("INSERT OR IGNORE INTO uses VALUES (?, ?)", number, thing);
    db.run("UPDATE runs SET last_id = last_id + ? WHERE number = ?", copied.length, number);
  }
  for (const subscriber of subscribers) subscribe(db, run, subscriber);
  return { lease: owner && claim(db, run, owner) };
}

export function forkedFrom(db: Database, context: string): RunRow | undefined {
  const fork = db.get<{ parent: string }>("SELECT parent FROM forks WHERE context = ?", context);
  return fork && runWith(db, "id", fork.parent);
}

export function family(db: Database, first: string): string[] {
  const forks = db.all<{ run: string }>("SELECT run FROM forks WHERE family = ? ORDER BY rowid", first);
  return [first, ...forks.map(({ run }) => run)];
}

const ASKS = "SELECT 1 FROM pendings WHERE run = runs.id AND verdict IS NULL AND json ->> 'kind' = 'question'";

/** An index gives its rows in order only for one value. */
function among(column: string, values?: string[]): Record<string, string | undefined> {
  if (values?.length === 1) return { [`${column} = ?`]: values[0] };
  return { [`${column} IN (SELECT value FROM json_each(?))`]: values && JSON.stringify(values) };
}

/** SQLite has no statistics here, so it is told which filter is likely to leave the fewest runs. */
function sourceOf({ context, digest, status, degraded, caller, names, byChange }: Omit<RunQuery, "limit">): string {
  const states = [status ?? []].flat();
  const indexes = {
    runs_by_digest: digest !== undefined,
    runs_in_order_by_context: context !== undefined,
    runs_by_status: states.length > 0 && !states.some(hasEnded),
    runs_by_change: byChange && caller !== undefined && names?.length === 1,
    degraded_runs: degraded,
    runs_by_caller: caller !== undefined && (states.length !== 1 || states[0] === "completed"),
  };
  const isRare = states.length === 1 && states[0] !== "completed";
  const index =
    Object.entries(indexes).find(([, fits]) => fits)?.[0] ??
    (isRare ? "runs_by_status" : names?.length === 1 && "runs_by_name");
  return index ? `runs INDEXED BY ${index}` : "runs";
}

function conditionsOf(query: Omit<RunQuery, "limit">): Conditions {
  const order = query.byChange ? "changed_at, number" : "number";
  return allOf({
    ...among("status", query.status && [query.status].flat()),
    ...among("name", query.names),
    [`degraded = ${query.degraded ? 1 : 0} AND ?`]: query.degraded === undefined ? undefined : 1,
    "context = ?": query.context,
    "caller = ?": query.caller,
    "request_digest = ?": query.digest,
    "changed_at >= ?": query.changedSince,
    "changed_at <= ?": query.changedUntil,
    [`EXISTS (${ASKS}) = ?`]: query.hasQuestion === undefined ? undefined : Number(query.hasQuestion),
    [`(${order}) < (SELECT ${order} FROM runs WHERE id = ?)`]: query.before,
  });
}

export function runs(db: Database, query: RunQuery): RunRow[] {
  const { where, values } = conditionsOf(query);
  const sql = `SELECT *, ${assumedOfRun("")} FROM ${sourceOf(query)} WHERE ${where} ORDER BY ${query.byChange ? "changed_at DESC, " : ""}number DESC LIMIT ?`;
  return db.all<StoredRun & Holder>(sql, ...values, query.limit).map(rowOf);
}

export function countRuns(db: Database, query: Omit<RunQuery, "limit">): number {
  const { where, values } = conditionsOf(query);
  return (
    db.get<{ total: number }>(`SELECT count(*) AS total FROM ${sourceOf(query)} WHERE ${where}`, ...values)?.total ?? 0
  );
}

export function unattended(db: Database, owner: string, limit: number): string[] {
  const holders = db.all<Holder>("SELECT owner, machine, pid FROM runs WHERE owner IS NOT NULL GROUP BY owner");
  const dead = holders.flatMap((holder) => (hasDied(holder) ? [holder.owner] : []));
  const sql = `SELECT id FROM runs INDEXED BY runs_by_status WHERE status = 'working' AND moved IS NULL AND owner IS NOT ?
               AND (owner IS NULL OR lease_until <= ? OR owner IN (SELECT value FROM json_each(?))) ORDER BY number LIMIT ?`;
  return db.all<{ id: string }>(sql, owner, Date.now(), JSON.stringify(dead), limit).map(({ id }) => id);
}
