import type { Subscriber, Subscription, SubscriptionStore } from "../../journal/subscription-store.ts";
import { type Database, STAYS } from "./database.ts";

type Row = Omit<Subscription, "settings"> & { settings: string };

const COLUMNS = "run, kind, id, settings, told AS delivered, failures";
const DUE = `FROM subscriptions INDEXED BY due_subscriptions WHERE news > told AND kind = ? AND not_before <= ? AND ${STAYS}`;

const fromRow = (row: Row): Subscription => ({ ...row, settings: JSON.parse(row.settings) });

export function subscribe(db: Database, run: string, { kind, id, settings }: Subscriber): void {
  const sql = `INSERT INTO subscriptions (run, kind, id, settings, told) SELECT id, ?, ?, ?, last_id FROM runs WHERE id = ?
               ON CONFLICT DO UPDATE SET settings = excluded.settings, failures = 0, not_before = 0`;
  db.run(sql, kind, id, JSON.stringify(settings), run);
}

export function subscriptionsIn(db: Database): SubscriptionStore {
  const one = "WHERE run = ? AND kind = ? AND id = ?";
  return {
    add: (run, subscriber) => db.write(() => subscribe(db, run, subscriber)),
    list: async (run, kind) =>
      db
        .all<Row>(`SELECT ${COLUMNS} FROM subscriptions WHERE run = ? AND kind = ? ORDER BY id`, run, kind)
        .map(fromRow),
    remove: (run, kind, id) => db.write(() => void db.run(`DELETE FROM subscriptions ${one}`, run, kind, id)),
    async takeDue(kind, limit, holdMs) {
      // Most looks find nothing, and need no lock.
      if (!db.get(`SELECT 1 ${DUE} LIMIT 1`, kind, Date.now())) return [];
      const sql = `UPDATE subscriptions SET not_before = ? WHERE rowid IN (SELECT rowid ${DUE} ORDER BY not_before LIMIT ?)
                   RETURNING ${COLUMNS}`;
      return db.write(() => db.all<Row>(sql, Date.now() + holdMs, kind, Date.now(), limit).map(fromRow));
    },
    release: ({ run, kind, id, delivered: told, failures }, notBefore) =>
      db.write(() => {
        const sql = `UPDATE subscriptions SET told = ?, failures = ?, not_before = ? ${one}`;
        db.run(sql, told, failures, notBefore, run, kind, id);
      }),
  };
}
