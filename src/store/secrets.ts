import type { Database } from "./database.ts";
import { oneOf, sql } from "./sql.ts";

/** A secret that has been removed keeps its row, with null, so that no old file or export can bring it back. */
export interface SealedSecret {
  id: string;
  sealed: string | null;
}

export const ALL_SECRETS = sql`SELECT id, sealed FROM dept.secrets ORDER BY id`;

/** What `dept secret set` stores. The store never has the key that opens them. */
export function createSecretStore(db: Database) {
  return {
    list: () => db.all<SealedSecret>(ALL_SECRETS),

    async set(id: string, sealed: string): Promise<void> {
      await db.erase(sql`
        INSERT INTO dept.secrets VALUES (${id}, ${sealed}, dept.now_ms())
        ON CONFLICT (id) DO UPDATE SET sealed = excluded.sealed, changed_at = excluded.changed_at`);
    },

    /** Adds those that it has never held. They count as older than any that was set. */
    async addMissing(secrets: SealedSecret[]): Promise<void> {
      const inserts = secrets.map(
        ({ id, sealed }) => sql`INSERT INTO dept.secrets VALUES (${id}, ${sealed}, 0) ON CONFLICT (id) DO NOTHING`,
      );
      if (inserts.length > 0) await db.write(...inserts);
    },

    async remove(ids: string[]): Promise<void> {
      if (ids.length === 0) return;
      await db.erase(sql`UPDATE dept.secrets SET sealed = NULL, changed_at = dept.now_ms() WHERE id ${oneOf(ids)}`);
    },
  };
}

export type SecretStore = ReturnType<typeof createSecretStore>;
