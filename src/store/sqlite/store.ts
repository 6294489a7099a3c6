import { tidy } from "../../base/money.ts";
import type { Attachment } from "../../journal/events.ts";
import type { Lease } from "../../journal/lease.ts";
import type { Draw, Shortfall, Store, UsageRow } from "../../journal/store.ts";
import { assumedInPool, SLACK, usageIn } from "../rows.ts";
import { accessIn } from "./access.ts";
import { appender, held } from "./append.ts";
import { Database } from "./database.ts";
import { decide, expiredPendings, mail, openPendings, postToTask, requestCancel } from "./inbox.ts";
import { claim, type Holder, hasTurn, isLive, release, renew } from "./leases.ts";
import { marksIn } from "./marks.ts";
import { read, readPage } from "./read.ts";
import { context, countRuns, create, family, forkedFrom, keepDefinition, runs, runWith, unattended } from "./runs.ts";
import { subscriptionsIn } from "./subscriptions.ts";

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
  return {
    access: accessIn(db),
    subscriptions: subscriptionsIn(db),
    marks: marksIn(db),
    create: (run) => db.write(() => create(db, run)),
    claim: (run, owner) => db.write(() => claim(db, run, owner)),
    renew: (owner) => db.write(() => renew(db, owner)),
    release: (lease, unlessMail) => db.write(() => release(db, lease, unlessMail)),
    hasTurn: async (run) => hasTurn(db, run),
    append: appender(db),
    read: async (run, after = 0, limit = -1) => read(db, run, after, limit),
    readPage: async (run, after, maxBytes) => readPage(db, run, after, maxBytes),

    saveDefinition: (pin) => db.write(() => keepDefinition(db, pin)),
    definition: async (hash) => (db.get("SELECT json FROM definitions WHERE hash = ?", hash) as { json: string }).json,
    context: async (id) => context(db, id),
    forkedFrom: async (id) => forkedFrom(db, id),
    family: async (run) => family(db, run),
    run: async (id) => runWith(db, "id", id),
    runByKey: async (key) => runWith(db, "request_key", key),
    runs: async (query) => runs(db, query),
    countRuns: async (query) => countRuns(db, query),
    claimableRuns: async (owner, limit) => unattended(db, owner.id, limit),
    expiredPendings: async () => expiredPendings(db),
    pendings: async (query) => openPendings(db, query),
    pending: async (id) => {
      const row = db.get<{ json: string }>("SELECT json FROM pendings WHERE id = ?", id);
      return row && JSON.parse(row.json);
    },
    usage: async (sinceDay = "") => {
      const sql = `SELECT day, name, member, agent, caller, substr(model, 1, instr(model, '/') - 1) AS provider, model,
                     sum(calls) AS calls, sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens,
                     sum(cost_usd) AS cost_usd, sum(assumed_usd) AS assumed_usd, max(estimated) AS estimated
                   FROM (${usageIn("")}) WHERE day >= ? GROUP BY 1, 2, 3, 4, 5, 7`;
      return db.all<UsageRow>(sql, sinceDay).map((row) => ({ ...row, estimated: Boolean(row.estimated) }));
    },

    saveFile: ({ id, name, media_type, size, sha256, owner }, bytes) =>
      db.write(() => {
        const row = [id, owner, name, media_type, size, sha256, Date.now(), bytes];
        db.run(
          "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET created_at = excluded.created_at",
          ...row,
        );
      }),
    replaceUnusedFile: ({ id, name, media_type, size, sha256 }, bytes) =>
      db.erase(() => {
        const sql = `UPDATE files SET name = ?, media_type = ?, size = ?, sha256 = ?, bytes = ?
                     WHERE id = ? AND NOT EXISTS (SELECT 1 FROM uses WHERE thing = files.id)`;
        return db.run(sql, name, media_type, size, sha256, bytes, id) > 0;
      }),
    file: async (id) => {
      const sql = "SELECT id, name, media_type, size, sha256, owner FROM files WHERE id = ?";
      const row = db.get<Attachment & { owner: string | null }>(sql, id);
      return row && { ...row };
    },
    readFile: async (id) => (db.get("SELECT bytes FROM files WHERE id = ?", id) as { bytes: Uint8Array }).bytes,

    decide: (pending, decision) => db.write(() => decide(db, pending, decision)),
    requestCancel: (run) => db.write(() => requestCancel(db, run)),
    sendToTask: (run, letter) => db.write(() => postToTask(db, run, letter)),
    inbox: async (owner) => mail(db, owner),

    draw: (lease, wanted, options) => db.write(() => draw(db, lease, wanted, options?.dryRun ?? false)),
    refund: (lease, key) =>
      db.write(() => void db.run("DELETE FROM draws WHERE run = ? AND key = ?", held(db, lease).number, key)),
    drawn: async (pool) => tidy(db.get<{ total: number }>("SELECT total FROM pools WHERE pool = ?", pool)?.total ?? 0),
    assumed: async (pool) => tidy(db.get<{ total: number }>(assumedInPool("", "?"), pool)?.total ?? 0),
    hasCallsInFlight: async (pool) => {
      const busy = `SELECT 1 FROM runs WHERE owner = ? AND EXISTS (
                      SELECT 1 FROM draws LEFT JOIN calls ON calls.run = draws.run AND message = key
                      WHERE draws.run = number AND pool = ? AND settled IS NOT 1) LIMIT 1`;
      // One step of the index for each process, however many runs it holds.
      const next = "SELECT owner, machine, pid, lease_until FROM runs WHERE owner > ? ORDER BY owner LIMIT 1";
      for (let holder = db.get<Holder>(next, ""); holder; holder = db.get<Holder>(next, holder.owner)) {
        if (isLive(holder) && db.get(busy, holder.owner, pool)) return true;
      }
      return false;
    },
    close: async () => db.close(),
  };
}
