import { isDeepStrictEqual } from "node:util";
import { DeptError } from "../../definitions/errors.ts";
import type { Pin } from "../../definitions/pin.ts";
import type { RunStatus } from "../../journal/events.ts";
import type { Draw, Lease, RunRow, Shortfall, Store, UsageRow } from "../../journal/store.ts";
import { append, held } from "./append.ts";
import { Database } from "./database.ts";
import { decide, mail, openPendings, postToTask, requestCancel } from "./inbox.ts";
import { claim, type Holder, hasTurn, isLive, release, renew } from "./leases.ts";

/** Sums of floats drift, and a cap of 0.3 must admit 0.1 and 0.2. */
const SLACK = 1e-9;

interface StoredRun extends Holder {
  id: string;
  context: string;
  name: string;
  status: RunStatus;
  degraded: number;
  cost_usd: number;
  started_at: number;
}

function toRunRow(row: StoredRun): RunRow {
  return {
    run_id: row.id,
    context_id: row.context,
    name: row.name,
    status: row.status,
    degraded: row.degraded === 1,
    cost_usd: row.cost_usd,
    started_at: new Date(row.started_at).toISOString(),
    owned: isLive(row),
  };
}

function draw(db: Database, lease: Lease, { key, amount, pools }: Draw, dryRun: boolean): Shortfall | undefined {
  const { number } = held(db, lease);
  for (const { pool, limit } of pools) {
    const sql = `SELECT total - coalesce((SELECT amount FROM draws WHERE run = ? AND key = ? AND pool = pools.pool), 0)
                 AS used FROM pools WHERE pool = ?`;
    const used = db.get<{ used: number }>(sql, number, key, pool)?.used ?? 0;
    if (used + amount > limit + SLACK) return { pool, limit, used };
  }
  if (dryRun) return undefined;
  db.run("DELETE FROM draws WHERE run = ? AND key = ?", number, key);
  for (const { pool } of pools) db.run("INSERT INTO draws VALUES (?, ?, ?, ?)", number, key, pool, amount);
  return undefined;
}

export async function openSqliteStore(file: string): Promise<Store> {
  const db = await Database.open(file);
  const keepDefinition = ({ hash, json }: Pin): void => {
    if (db.get("SELECT 1 FROM definitions WHERE hash = ?", hash)) return;
    db.run("INSERT INTO definitions VALUES (?, ?)", hash, json);
  };
  const context = (id: string): Awaited<ReturnType<Store["context"]>> => {
    const row = db.get<{ name: string; vars: string }>("SELECT name, vars FROM contexts WHERE id = ?", id);
    return row && { name: row.name, vars: JSON.parse(row.vars) };
  };

  return {
    create: (start, pin, owner) =>
      db.write(() => {
        const { run_id: run, context_id: id, name, vars, at } = start.event;
        const known = context(id);
        if (known && !isDeepStrictEqual(known, { name, vars })) {
          const cause = `The context ${id} was started with ${known.name === name ? "other vars" : `"${known.name}"`}.`;
          throw new DeptError("conflict", `${cause}\nA context keeps its team and its vars: start a new one.`);
        }
        if (!known) db.run("INSERT INTO contexts VALUES (?, ?, ?)", id, name, JSON.stringify(vars));
        keepDefinition(pin);
        db.run("INSERT INTO runs (id, context, name, status, started_at) VALUES (?, ?, ?, '', ?)", run, id, name, at);
        append(db, { run, epoch: 0 }, [start]);
        return owner && claim(db, run, owner);
      }),
    claim: (run, owner) => db.write(() => claim(db, run, owner)),
    renew: (owner) => db.write(() => renew(db, owner)),
    release: (lease, unlessMail) => db.write(() => release(db, lease, unlessMail)),
    hasTurn: async (run) => hasTurn(db, run),
    append: (lease, events) => db.write(() => append(db, lease, events)),
    read: async (run, after = 0) => {
      const sql = "SELECT json FROM events WHERE run = (SELECT number FROM runs WHERE id = ?) AND id > ? ORDER BY id";
      return db.all<{ json: string }>(sql, run, after).map(({ json }) => JSON.parse(json));
    },

    keepDefinition: (pin) => db.write(() => keepDefinition(pin)),
    definition: async (hash) => (db.get("SELECT json FROM definitions WHERE hash = ?", hash) as { json: string }).json,
    context: async (id) => context(id),
    run: async (id) => db.all<StoredRun>("SELECT * FROM runs WHERE id = ?", id).map(toRunRow)[0],
    runs: async ({ limit, status, context, before }) => {
      const filters = Object.entries({
        "status = ?": status,
        "context = ?": context,
        "number < (SELECT number FROM runs WHERE id = ?)": before,
      }).filter((filter): filter is [string, string] => filter[1] !== undefined);
      const where = filters.map(([sql]) => sql).join(" AND ") || "1";
      const values = filters.map(([, value]) => value);
      const sql = `SELECT * FROM runs WHERE ${where} ORDER BY number DESC LIMIT ?`;
      return db.all<StoredRun>(sql, ...values, limit).map(toRunRow);
    },
    pendings: async (run) => openPendings(db, run),
    pending: async (id) => {
      const row = db.get<{ json: string }>("SELECT json FROM pendings WHERE id = ?", id);
      return row && JSON.parse(row.json);
    },
    usage: async (sinceDay = "") => {
      const sql = `SELECT day, name, member, model, count(*) AS calls, sum(input_tokens) AS input_tokens,
                     sum(output_tokens) AS output_tokens, sum(calls.cost_usd) AS cost_usd, max(estimated) AS estimated
                   FROM calls JOIN runs ON runs.number = calls.run WHERE day >= ? GROUP BY 1, 2, 3, 4`;
      return db.all<UsageRow>(sql, sinceDay).map((row) => ({ ...row, estimated: Boolean(row.estimated) }));
    },

    decide: (pending, decision) => db.write(() => decide(db, pending, decision)),
    requestCancel: (run) => db.write(() => requestCancel(db, run)),
    postToTask: (run, letter) => db.write(() => postToTask(db, run, letter)),
    mail: async (owner) => mail(db, owner),

    draw: (lease, wanted, options) => db.write(() => draw(db, lease, wanted, options?.dryRun ?? false)),
    refund: (lease, key) =>
      db.write(() => void db.run("DELETE FROM draws WHERE run = ? AND key = ?", held(db, lease).number, key)),
    hasCallsInFlight: async () => {
      const sql = `SELECT * FROM runs WHERE owner IS NOT NULL AND EXISTS (
                     SELECT 1 FROM draws LEFT JOIN calls ON calls.run = draws.run AND message = key
                     WHERE draws.run = number AND pool LIKE 'usd/%' AND settled IS NOT 1)`;
      return db.all<Holder>(sql).some(isLive);
    },
    close: async () => db.close(),
  };
}
