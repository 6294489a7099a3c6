import { hasEnded, type RunStatus } from "../journal/events.ts";
import type { NewNotification } from "../journal/notifications.ts";
import type { Firing, Timing, TriggerState } from "../journal/trigger-store.ts";
import type { Database } from "./database.ts";
import { saveNotifications } from "./notifications.ts";
import { allOf, limitTo, type Sql, sql, withoutNul } from "./sql.ts";

const STATE = sql`slug, schedule, timezone, next_at, wake_at, revision, paused_by`;
const FIRING = sql`key, source, at, outcome, reason, note, run`;

const addIfNew = (slug: string): Sql => sql`INSERT INTO dept.triggers (slug) VALUES (${slug}) ON CONFLICT DO NOTHING`;

const insertFiring = (
  slug: string,
  { key, source, at, outcome, reason, note, run }: Firing,
  when = sql`true`,
): Sql => sql`
  INSERT INTO dept.firings (slug, ${FIRING})
  SELECT ${slug}, ${key}, ${source}, ${at}, ${outcome}, ${reason}, ${withoutNul(note)}, ${run} WHERE ${when}`;

type OpenRun = { id: string; status: RunStatus; started_at: number };

export interface FiringQuery {
  limit: number;
  before?: number;
  outcome?: Firing["outcome"];
  source?: Firing["source"];
}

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
    listFirings(slug: string, { limit, before, outcome, source }: FiringQuery): Promise<Firing[]> {
      const where = allOf(
        sql`slug = ${slug}`,
        before !== undefined && sql`at < ${before}`,
        outcome && sql`outcome = ${outcome}`,
        source && sql`source = ${source}`,
      );
      return selectFirings(sql`${where} ORDER BY at DESC LIMIT ${limit}`);
    },

    /** Oldest first. */
    listQueued: (slug: string, limit?: number): Promise<{ at: number }[]> =>
      db.all(
        sql`SELECT at FROM dept.firings WHERE slug = ${slug} AND outcome = 'queued' ORDER BY at ${limitTo(limit)}`,
      ),

    /** One of its last few runs that has not ended. */
    async findOpenRun(slug: string): Promise<OpenRun | undefined> {
      const last = sql`SELECT run FROM dept.firings WHERE slug = ${slug} AND outcome = 'started' ORDER BY at DESC LIMIT 10`;
      const runs = await db.all<OpenRun>(sql`SELECT id, status, started_at FROM dept.runs WHERE id IN (${last})`);
      return runs.find(({ status }) => !hasEnded(status));
    },

    /** One that has started a run stays as it is. */
    async record(slug: string, firing: Firing, missed: NewNotification[]): Promise<void> {
      await db.write(
        sql`${insertFiring(slug, firing)} ON CONFLICT (key) DO UPDATE
          SET outcome = excluded.outcome, reason = excluded.reason, note = excluded.note, run = excluded.run
          WHERE firings.outcome <> 'started'`,
        ...saveNotifications(missed),
      );
    },

    async skipQueued(slug: string, reason: string, note: string): Promise<void> {
      await db.write(sql`
        UPDATE dept.firings SET outcome = 'skipped', reason = ${reason}, note = ${note}
        WHERE slug = ${slug} AND outcome = 'queued'`);
    },

    /** Moves a schedule on, together with what that has put on record. It does nothing if another has moved it since `from`. */
    async advance(
      { slug, revision }: TriggerState,
      to: Timing,
      firings: Firing[],
      missed: NewNotification[] = [],
    ): Promise<void> {
      const isOwn = sql`slug = ${slug} AND revision = ${revision}`;
      const isUnchanged = sql`EXISTS (SELECT 1 FROM dept.triggers WHERE ${isOwn})`;
      await db.write(
        addIfNew(slug),
        sql`SELECT 1 FROM dept.triggers WHERE slug = ${slug} ${db.dialect.forUpdate}`,
        ...firings.map((firing) => sql`${insertFiring(slug, firing, isUnchanged)} ON CONFLICT DO NOTHING`),
        ...saveNotifications(missed, isUnchanged),
        sql`UPDATE dept.triggers SET schedule = ${to.schedule}, timezone = ${to.timezone}, next_at = ${to.next_at},
          wake_at = ${to.wake_at}, revision = revision + 1 WHERE ${isOwn}`,
      );
    },

    /** Gives its schedule a new job. */
    async wake(slug: string): Promise<void> {
      await db.write(sql`UPDATE dept.triggers SET wake_at = wake_at WHERE slug = ${slug}`);
    },

    /** The time by which jobs fall due. */
    readClock: async (): Promise<number> =>
      (await db.all<{ now: number }>(sql`SELECT dept.now_ms() AS now`))[0]?.now as number,
  };
}
