import type { Lease } from "../journal/lease.ts";
import type { Mark, MarkQuery, Topic } from "../journal/mark-store.ts";
import type { Database } from "./database.ts";
import type { LeaseStore } from "./lease-store.ts";
import { limitTo, NOTHING, sql } from "./sql.ts";

export function createMarkStore(db: Database, writeAsOwner: LeaseStore["writeAsOwner"]) {
  return {
    /** Newest first, without those that were withdrawn. */
    list({ ledger, topic, digest, limit }: MarkQuery): Promise<Mark[]> {
      const index = digest === undefined ? NOTHING : db.dialect.indexedBy("marks_by_digest");
      const matches = digest === undefined ? sql`digest IS NOT NULL` : sql`digest = ${digest}`;
      return db.all(sql`
        SELECT * FROM dept.marks ${index} WHERE ledger = ${ledger} AND topic = ${topic} AND ${matches}
        ORDER BY place DESC ${limitTo(limit)}`);
    },

    async nextPlace(ledger: string, topic: Topic): Promise<number> {
      const query = sql`SELECT max(place) AS last FROM dept.marks WHERE ledger = ${ledger} AND topic = ${topic}`;
      const [row] = await db.all<{ last: number | null }>(query);
      return (row?.last ?? 0) + 1;
    },

    /** False when the place is taken. This is what puts the writes of runs that share a ledger in one order. */
    async add(lease: Lease, { ledger, topic, place, digest, context, run, call, note }: Mark): Promise<boolean> {
      const insert = sql`
        INSERT INTO dept.marks VALUES (${ledger}, ${topic}, ${place}, ${digest}, ${context}, ${run}, ${call}, ${note})
        ON CONFLICT DO NOTHING RETURNING 1`;
      return (await writeAsOwner(lease, insert)).length > 0;
    },

    /** For a write that had no effect. Its place stays taken. */
    async withdraw(lease: Lease, context: string, call: string): Promise<void> {
      const update = sql`
        UPDATE dept.marks SET digest = NULL
        WHERE context = ${context} AND run = ${lease.run} AND call = ${call} AND topic = 'write'`;
      await writeAsOwner(lease, update);
    },
  };
}
