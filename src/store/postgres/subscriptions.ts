import type { Subscriber, Subscription, SubscriptionStore } from "../../journal/subscription-store.ts";
import { type Database, jsonbOf, STAYS } from "./database.ts";

const COLUMNS = "run, kind, id, settings, told AS delivered, failures";
const ONE = "WHERE run = $1 AND kind = $2 AND id = $3";

export const subscriberOf = ({ kind, id, settings }: Subscriber): object => ({
  kind,
  id,
  settings: JSON.stringify(settings),
});

export function subscriptionsIn(db: Database): SubscriptionStore {
  const select = async (sql: string, ...values: unknown[]): Promise<Subscription[]> =>
    (await db.all<Subscription & { settings: string }>(sql, ...values)).map((row) => ({
      ...row,
      settings: JSON.parse(row.settings),
    }));
  return {
    add: (run, subscriber) => db.call("subscribe", run, jsonbOf(subscriberOf(subscriber))),
    list: (run, kind) =>
      select(`SELECT ${COLUMNS} FROM dept.subscriptions WHERE run = $1 AND kind = $2 ORDER BY id`, run, kind),
    remove: async (run, kind, id) => void (await db.all(`DELETE FROM dept.subscriptions ${ONE}`, run, kind, id)),
    takeDue(kind, limit, holdMs) {
      // As a plain subquery it can be run again for each row, and so pass its limit.
      const sql = `WITH due AS (
                     SELECT run, kind, id FROM dept.subscriptions WHERE news > told AND kind = $1 AND not_before <= dept.now_ms()
                     AND ${STAYS} ORDER BY not_before LIMIT $2 FOR UPDATE SKIP LOCKED)
                   UPDATE dept.subscriptions SET not_before = dept.now_ms() + $3
                   WHERE (run, kind, id) IN (SELECT * FROM due) RETURNING ${COLUMNS}`;
      return select(sql, kind, limit, holdMs);
    },
    async release({ run, kind, id, delivered: told, failures }, notBefore) {
      const sql = `UPDATE dept.subscriptions SET told = $4, failures = $5, not_before = dept.now_ms() + $6 ${ONE}`;
      await db.all(sql, run, kind, id, told, failures, Math.max(0, Math.round(notBefore - Date.now())));
    },
  };
}
