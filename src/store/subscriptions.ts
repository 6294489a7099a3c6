import type { Subscriber, Subscription } from "../journal/subscription-store.ts";
import { type Database, HAS_NOT_MOVED } from "./database.ts";
import { type Sql, sql } from "./sql.ts";

type Kind = Subscriber["kind"];
type StoredSubscription = Omit<Subscription, "settings"> & { settings: string };

/** The column `told` is the last event that was delivered, and `news` the last that is to be. */
const COLUMNS = sql`run, kind, id, settings, told AS delivered, failures`;

const decode = (row: StoredSubscription): Subscription => ({ ...row, settings: JSON.parse(row.settings) });
const matching = (run: string, kind: Kind, id: string): Sql => sql`run = ${run} AND kind = ${kind} AND id = ${id}`;

export function createSubscriptionStore(db: Database) {
  const { forUpdate, skipLocked, indexedBy } = db.dialect;
  return {
    /** It is notified of what happens from now on. One with the same id gets the new settings. */
    async add(run: string, { kind, id, settings }: Subscriber): Promise<void> {
      await db.write(sql`
        INSERT INTO dept.subscriptions (run, kind, id, settings, told)
        SELECT id, ${kind}, ${id}, ${JSON.stringify(settings)}, last_id FROM dept.runs WHERE id = ${run} ${forUpdate}
        ON CONFLICT (run, kind, id) DO UPDATE SET settings = excluded.settings, failures = 0, not_before = 0`);
    },

    async list(run: string, kind: Kind): Promise<Subscription[]> {
      const query = sql`SELECT ${COLUMNS} FROM dept.subscriptions WHERE run = ${run} AND kind = ${kind} ORDER BY id`;
      return (await db.all<StoredSubscription>(query)).map(decode);
    },

    async remove(run: string, kind: Kind, id: string): Promise<void> {
      await db.write(sql`DELETE FROM dept.subscriptions WHERE ${matching(run, kind, id)}`);
    },

    /** Takes some that have a notification due, and keeps every other process off them for `holdMs`. */
    async takeDue(kind: Kind, limit: number, holdMs: number): Promise<Subscription[]> {
      const due = sql`
        SELECT run, kind, id FROM dept.subscriptions ${indexedBy("due_subscriptions")}
        WHERE news > told AND kind = ${kind} AND not_before <= dept.now_ms() AND ${HAS_NOT_MOVED} ORDER BY not_before`;
      // Most polls find nothing, and need no lock.
      if ((await db.all(sql`${due} LIMIT 1`)).length === 0) return [];
      // A plain subquery can be run again for each row, and so pass its limit.
      const taken = await db.write<StoredSubscription>(sql`
        WITH due AS MATERIALIZED (${due} LIMIT ${limit} ${skipLocked})
        UPDATE dept.subscriptions SET not_before = dept.now_ms() + ${holdMs}
        WHERE (run, kind, id) IN (SELECT run, kind, id FROM due) RETURNING ${COLUMNS}`);
      return taken.map(decode);
    },

    /** Stores `delivered` and `failures`. It is not due again before `notBefore`, by this process's clock. */
    async release({ run, kind, id, delivered, failures }: Subscription, notBefore: number): Promise<void> {
      const waitMs = Math.max(0, Math.round(notBefore - Date.now()));
      await db.write(sql`
        UPDATE dept.subscriptions SET told = ${delivered}, failures = ${failures}, not_before = dept.now_ms() + ${waitMs}
        WHERE ${matching(run, kind, id)}`);
    },
  };
}
