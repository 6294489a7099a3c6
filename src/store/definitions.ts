import type { Pin } from "../definitions/compile/pin.ts";
import type { Database } from "./database.ts";
import { prunedError } from "./errors.ts";
import { sql } from "./sql.ts";

/** The definitions that runs have pinned, by hash. */
export function createDefinitionStore(db: Database) {
  return {
    /** The time keeps it from being pruned before a run has come to use it. */
    async saveDefinition({ hash, json }: Pin): Promise<void> {
      await db.write(sql`
        INSERT INTO dept.definitions VALUES (${hash}, ${json}, ${Date.now()})
        ON CONFLICT (hash) DO UPDATE SET kept_at = excluded.kept_at`);
    },

    async definition(hash: string): Promise<string> {
      const [row] = await db.all<{ json: string }>(sql`SELECT json FROM dept.definitions WHERE hash = ${hash}`);
      if (!row) throw prunedError();
      return row.json;
    },
  };
}
