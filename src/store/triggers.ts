import type { Firing, TriggerState } from "../journal/trigger-store.ts";
import type { Database } from "./database.ts";
import { allOf, type Sql, sql, withoutNul } from "./sql.ts";

const STATE = sql`slug, schedule, timezone, next_at, wake_at, revision, paused_by`;
const FIRING = sql`key, source, at, outcome, reason, note, run`;

const addIfNew = (slug: string): Sql => sql`INSERT INTO dept.triggers (slug) VALUES (${slug}) ON CONFLICT DO NOTHING`;

/** Triggers' states, and the record of what became of their events. */
export function createTriggerStore(db: Database) {
  const selectFirings = (where: Sql): Promise<Firing[]> =>
    db.all<Firing>(sql`SELECT ${FIRING} FROM dept.firings WHERE ${where}`);

  return {
    list: () => db.all<TriggerState>(sql`SELECT ${STATE} FROM dept.triggers`),

    async find(slug: string): Promise<TriggerState | undefined> {
      return (await db.all<TriggerState>(sql`SELECT ${STATE} FROM dept.triggers WHERE slug = ${slug}`))[0];
    },

    /** With null for `by`, it is resumed. */
    async pause(slug: string, by: string | null): Promise<void> {
      await db.write(addIfNew(slug), sql`UPDATE dept.triggers SET paused_by = ${by} WHERE slug = ${slug}`);
    },

    findFiring: async (key: string): Promise<Firing | undefined> => (await selectFirings(sql`key = ${key}`))[0],

    /** Newest first. */
    listFirings: (slug: string, limit: number, before?: number): Promise<Firing[]> =>
      selectFirings(sql`${allOf(sql`slug = ${slug}`, before !== undefined && sql`at < ${before}`)}
        ORDER BY at DESC LIMIT ${limit}`),

    /** One that has started a run stays as it is. */
    async record(slug: string, { key, source, at, outcome, reason, note, run }: Firing): Promise<void> {
      await db.write(sql`
        INSERT INTO dept.firings (slug, ${FIRING})
        VALUES (${slug}, ${key}, ${source}, ${at}, ${outcome}, ${reason}, ${withoutNul(note)}, ${run})
        ON CONFLICT (key) DO UPDATE
        SET outcome = excluded.outcome, reason = excluded.reason, note = excluded.note, run = excluded.run
        WHERE firings.outcome <> 'started'`);
    },
  };
}
