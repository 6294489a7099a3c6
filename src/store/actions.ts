import type { Database } from "./database.ts";
import { sql } from "./sql.ts";

const KEPT_MS = 86_400_000;

/** `sealed` is null until the request that has the claim is answered. */
export interface Action {
  claim: string;
  sealed: string | null;
}

/** The requests that came with an idempotency key in the last day, and their answers. */
export function createActionStore(db: Database) {
  const select = (id: string) => sql`SELECT claim, sealed FROM dept.actions WHERE id = ${id}`;
  return {
    /** Gives the action as it stands, which has this `claim` only if there was none before. */
    async claim(id: string, claim: string): Promise<Action | undefined> {
      const [action] = await db.write<Action>(
        sql`DELETE FROM dept.actions WHERE at < dept.now_ms() - ${KEPT_MS}`,
        sql`INSERT INTO dept.actions VALUES (${id}, ${claim}, dept.now_ms(), NULL) ON CONFLICT (id) DO NOTHING`,
        select(id),
      );
      return action;
    },
    find: async (id: string): Promise<Action | undefined> => (await db.all<Action>(select(id)))[0],
    answer: (id: string, sealed: string) => db.write(sql`UPDATE dept.actions SET sealed = ${sealed} WHERE id = ${id}`),
    release: (id: string, claim: string) =>
      db.write(sql`DELETE FROM dept.actions WHERE id = ${id} AND claim = ${claim}`),
  };
}
