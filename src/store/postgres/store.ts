import { tidy } from "../../base/money.ts";
import { type Lease, LeaseLost } from "../../journal/lease.ts";
import type { Draw, Shortfall, Store, StoredFile } from "../../journal/store.ts";
import { assumedInPool, CANCEL, SLACK } from "../rows.ts";
import { accessIn } from "./access.ts";
import { Appender } from "./append.ts";
import { Database } from "./database.ts";
import { decide, expiredPendings, mail, openPendings, postToTask } from "./inbox.ts";
import { claim, hasCallsInFlight, hasTurn, renew, unattended } from "./leases.ts";
import { marksIn } from "./marks.ts";
import { countRuns, create, family, forkedFrom, read, readPage, runs, runWith, usage } from "./runs.ts";
import { subscriptionsIn } from "./subscriptions.ts";

export async function openPostgresStore(address: string): Promise<Store> {
  const db = await Database.open(address);
  const appender = new Appender(db);
  /** It comes after all that the owner has appended, as it does on SQLite. */
  const asOwner = async <Result>(lease: Lease, name: string, ...values: unknown[]): Promise<Result> => {
    await appender.settled(lease);
    const result = await db.call<Result | null>(name, lease.run, lease.epoch, ...values);
    if (result === null) throw new LeaseLost(lease.run);
    return result;
  };
  const draw = async (lease: Lease, { key, amount, pools }: Draw, dryRun: boolean): Promise<Shortfall | undefined> => {
    const [names, caps] = [pools.map(({ pool }) => pool), pools.map(({ limit }) => limit + SLACK)];
    const { short, used = 0 } = await asOwner<{ short?: number; used?: number }>(
      lease,
      "draw",
      key,
      amount,
      names,
      caps,
      dryRun,
    );
    const pool = short === undefined ? undefined : pools[short];
    return pool && { ...pool, used };
  };
  const jsonIn = async (sql: string, key: string): Promise<string | undefined> =>
    (await db.get<{ json: string }>(sql, key))?.json;

  return {
    access: accessIn(db),
    subscriptions: subscriptionsIn(db),
    marks: marksIn(db, appender),
    create: (run) => create(db, run),
    claim: (run, owner) => claim(db, run, owner),
    renew: (owner) => renew(db, owner),
    release: (lease, unlessMail) => asOwner(lease, "release", unlessMail),
    hasTurn: (run) => hasTurn(db, run),
    append: (lease, events) => appender.append(lease, events),
    read: (run, after = 0, limit) => read(db, run, after, limit),
    readPage: (run, after, maxBytes) => readPage(db, run, after, maxBytes),

    async saveDefinition({ hash, json }) {
      const sql = "INSERT INTO dept.definitions VALUES ($1, $2, $3) ON CONFLICT (hash) DO UPDATE SET kept_at = $3";
      await db.all(sql, hash, json, Date.now());
    },
    definition: async (hash) => (await jsonIn("SELECT json FROM dept.definitions WHERE hash = $1", hash)) as string,
    async context(id) {
      const row = await db.get<{ name: string; vars: string }>(
        "SELECT name, vars FROM dept.contexts WHERE id = $1",
        id,
      );
      return row && { name: row.name, vars: JSON.parse(row.vars) };
    },
    run: (id) => runWith(db, "id", id),
    forkedFrom: (context) => forkedFrom(db, context),
    family: (run) => family(db, run),
    runByKey: (key) => runWith(db, "request_key", key),
    runs: (query) => runs(db, query),
    countRuns: (query) => countRuns(db, query),
    claimableRuns: (owner, limit) => unattended(db, owner, limit),
    expiredPendings: () => expiredPendings(db),
    pendings: (query) => openPendings(db, query),
    async pending(id) {
      const json = await jsonIn("SELECT json FROM dept.pendings WHERE id = $1", id);
      return json && JSON.parse(json);
    },
    usage: (sinceDay = "") => usage(db, sinceDay),

    async saveFile({ id, owner, name, media_type, size, sha256 }, bytes) {
      const sql = `INSERT INTO dept.files VALUES ($1, $2, $3, $4, $5, $6, dept.now_ms(), $7)
                   ON CONFLICT (id) DO UPDATE SET created_at = excluded.created_at`;
      await db.all(sql, id, owner, name, media_type, size, sha256, bytes);
    },
    async replaceUnusedFile({ id, name, media_type, size, sha256 }, bytes) {
      const sql = `UPDATE dept.files SET name = $2, media_type = $3, size = $4, sha256 = $5, bytes = $6
                   WHERE id = $1 AND NOT EXISTS (SELECT FROM dept.uses WHERE thing = $1) RETURNING 1`;
      return (await db.all(sql, id, name, media_type, size, sha256, bytes)).length > 0;
    },
    file: (id) =>
      db.get<StoredFile>("SELECT id, name, media_type, size, sha256, owner FROM dept.files WHERE id = $1", id),
    readFile: async (id) =>
      (await db.get<{ bytes: Uint8Array }>("SELECT bytes FROM dept.files WHERE id = $1", id))?.bytes as Uint8Array,

    decide: (pending, decision) => decide(db, pending, decision),
    requestCancel: (run) => db.call("post", run, CANCEL, JSON.stringify({ kind: "cancel" })),
    sendToTask: (run, letter) => postToTask(db, run, letter),
    inbox: (owner) => mail(db, owner),

    draw: (lease, wanted, options) => draw(lease, wanted, options?.dryRun ?? false),
    refund: async (lease, key) => void (await draw(lease, { key, amount: 0, pools: [] }, false)),
    assumed: async (pool) => tidy((await db.get<{ total: number }>(assumedInPool("dept.", "$1"), pool))?.total ?? 0),
    async drawn(pool) {
      const row = await db.get<{ sum: number | null }>("SELECT sum(total) FROM dept.pools WHERE pool = $1", pool);
      return tidy(row?.sum ?? 0);
    },
    hasCallsInFlight: (pool) => hasCallsInFlight(db, pool),
    close: () => appender.settled().then(() => db.close()),
  };
}
