import type { Pending } from "../journal/events.ts";
import type { PendingQuery } from "../journal/store.ts";
import { type Database, HAS_NOT_MOVED } from "./database.ts";
import { allOf, limitTo, oneOf, sql } from "./sql.ts";

export function createPendingReader(db: Database) {
  const { indexedBy, rowOrder } = db.dialect;

  /** The row of a call's unknown outcome names its attempt. Other rows need no second query. */
  async function toPending({ json }: { json: string }): Promise<Pending> {
    const { attempt, ...pending }: Pending & { attempt?: string } = JSON.parse(json);
    if (attempt === undefined) return pending;
    const query = sql`SELECT answer FROM dept.late_answers WHERE run = ${pending.run_id} AND attempt = ${attempt}`;
    const [late] = await db.all<{ answer: string }>(query);
    return late ? { ...pending, late_answer: late.answer } : pending;
  }

  return {
    async pending(id: string): Promise<Pending | undefined> {
      const [row] = await db.all<{ json: string }>(sql`SELECT json FROM dept.pendings WHERE id = ${id}`);
      return row && toPending(row);
    },

    /** Those that a person can still decide, oldest first. */
    async pendings({ run, after, caller, names, limit }: PendingQuery): Promise<Pending[]> {
      const where = allOf(
        sql`verdict IS NULL AND coalesce(expires_at > dept.now_ms(), true) AND ${HAS_NOT_MOVED}`,
        run !== undefined && sql`run = ${run}`,
        after !== undefined && sql`${rowOrder} > (SELECT ${rowOrder} FROM dept.pendings WHERE id = ${after})`,
        caller !== undefined && sql`(SELECT caller FROM dept.runs WHERE id = run) = ${caller}`,
        names && sql`(SELECT name FROM dept.runs WHERE id = run) ${oneOf(names)}`,
      );
      const read = run === undefined ? db.scan : db.all;
      const rows = await read<{ json: string }>(sql`
        SELECT json FROM dept.pendings ${indexedBy("open_pendings")} WHERE ${where} ORDER BY ${rowOrder} ${limitTo(limit)}`);
      return Promise.all(rows.map(toPending));
    },

    /** By id. Format 1 did not record it, and there it is when its run last came to rest. */
    async readOpeningTimes(ids: string[]): Promise<Map<string, string>> {
      if (ids.length === 0) return new Map();
      const rows = await db.all<{ id: string; at: number }>(sql`
        SELECT id, coalesce(opened_at, (SELECT changed_at FROM dept.runs WHERE runs.id = run)) AS at
        FROM dept.pendings WHERE id ${oneOf(ids)}`);
      return new Map(rows.map(({ id, at }) => [id, new Date(at).toISOString()]));
    },

    /** The one thing that an owner may write after it has lost a run. It changes nothing there, and is only shown. */
    async saveLateAnswer(run: string, attempt: string, answer: string): Promise<void> {
      await db.write(sql`
        INSERT INTO dept.late_answers SELECT id, ${attempt}, ${answer} FROM dept.runs WHERE id = ${run} ON CONFLICT DO NOTHING`);
    },
  };
}
