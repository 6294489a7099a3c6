import type { Database } from "./database.ts";
import { sql } from "./sql.ts";

const TABLES = { run: sql`dept.runs`, pending: sql`dept.pendings` };

export type IdKind = keyof typeof TABLES;

export function createIdReader(db: Database) {
  return {
    /** The ids that start so, in order. They end in hexadecimal digits, so a range of the index holds them all. */
    async listIds(kind: IdKind, prefix: string, limit: number): Promise<string[]> {
      const rows = await db.all<{ id: string }>(sql`
        SELECT id FROM ${TABLES[kind]} WHERE id >= ${prefix} AND id < ${`${prefix}g`}
        AND substr(id, 1, length(${prefix})) = ${prefix} ORDER BY id LIMIT ${limit}`);
      return rows.map(({ id }) => id);
    },
  };
}
