import { type Lease, LeaseLost } from "../../journal/lease.ts";
import type { Mark, MarkStore } from "../../journal/mark-store.ts";
import type { Appender } from "./append.ts";
import { allOf, type Database } from "./database.ts";

export function marksIn(db: Database, appender: Appender): MarkStore {
  /** Runs `change` after all that the owner has appended, and says whether it touched a row. `own` is the fence. */
  async function changeAsOwner(lease: Lease, change: string, ...values: unknown[]): Promise<boolean> {
    await appender.settled(lease);
    const sql = `WITH own AS (SELECT id FROM dept.runs WHERE id = $1 AND epoch = $2 FOR SHARE), changed AS (${change} RETURNING 1)
                 SELECT EXISTS (SELECT FROM own) AS held, EXISTS (SELECT FROM changed) AS changed`;
    const row = await db.get<{ held: boolean; changed: boolean }>(sql, lease.run, lease.epoch, ...values);
    if (!row?.held) throw new LeaseLost(lease.run);
    return row.changed;
  }

  return {
    list({ ledger, topic, digest, limit }) {
      const { where, values } = allOf({ "ledger = ?": ledger, "topic = ?": topic, "digest = ?": digest });
      const sql = `SELECT * FROM dept.marks WHERE ${where} AND digest IS NOT NULL ORDER BY place DESC LIMIT $${values.length + 1}`;
      return db.all<Mark>(sql, ...values, limit);
    },
    async nextPlace(ledger, topic) {
      const sql = "SELECT max(place) AS last FROM dept.marks WHERE ledger = $1 AND topic = $2";
      return ((await db.get<{ last: number | null }>(sql, ledger, topic))?.last ?? 0) + 1;
    },
    add(lease, { ledger, topic, place, digest, context, call, note }) {
      const insert = "INSERT INTO dept.marks SELECT $3, $4, $5, $6, $7, id, $8, $9 FROM own ON CONFLICT DO NOTHING";
      return changeAsOwner(lease, insert, ledger, topic, place, digest, context, call, note);
    },
    async withdraw(lease, context, call) {
      const update = `UPDATE dept.marks SET digest = NULL FROM own
                      WHERE context = $3 AND run = own.id AND call = $4 AND topic = 'write'`;
      await changeAsOwner(lease, update, context, call);
    },
  };
}
