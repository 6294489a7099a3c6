import type { JournalEvent, Outcome } from "../journal/events.ts";
import type { Firing } from "../journal/trigger-store.ts";
import type { Database } from "./database.ts";
import { oneOf, type Sql, sql } from "./sql.ts";

/** Runs of one team that ended badly in one way. `cause` is null for those that ended before causes were kept. */
export interface TroubleRow {
  name: string;
  status: "failed" | "stopped" | "completed";
  cause: string | null;
  count: number;
  first_started_at: number;
  last_at: number;
  /** The newest of them. */
  run: string;
}

/** Pendings of one team that have the same terms. */
export interface WaitingRow {
  name: string;
  /** The fields of a pending that say who may decide it, as JSON. */
  terms: string;
  /** Their one starter, if that is one of the people who were asked about. */
  person: string | null;
  count: number;
  since: number;
  /** The oldest of them, and its run. */
  id: string;
  run: string;
}

type HeldRow = { name: string; count: number; since: number; run: string };
type MissRow = { slug: string; count: number; last_at: number; started_at: number | null };
type UndeliveredRow = { channel: string; count: number; last_at: number; error: string };

/** It is no test or evaluation, and has not moved to another store. */
const IS_REAL = sql`runs.is_trial = false AND runs.moved IS NULL`;
/** It is written as its index is. */
const IS_TROUBLED = sql`(runs.status IN ('failed', 'stopped') OR runs.degraded)`;
const wentWell = (table: Sql): Sql => sql`${table}.status = 'completed' AND NOT ${table}.degraded`;

/** Counts for the overview. Each comes from an index of the few rows that matter, and none from a journal. */
export function createOverviewReader(db: Database) {
  const { indexedBy, rowOrder } = db.dialect;

  return {
    /** Newest first. A run is left out once a retry or a fork of it has gone well. */
    listTroubles: (since: number) =>
      db.scan<TroubleRow>(sql`
        SELECT troubles.*, (SELECT id FROM dept.runs WHERE number = newest) AS run FROM (
          SELECT name, status, cause, count(*) AS count, min(started_at) AS first_started_at, max(changed_at) AS last_at,
            max(number) AS newest
          FROM dept.runs ${indexedBy("troubled_runs")}
          WHERE ${IS_TROUBLED} AND changed_at >= ${since} AND ${IS_REAL} AND NOT EXISTS (
            SELECT 1 FROM dept.forks CROSS JOIN dept.runs AS fork
            WHERE forks.parent = runs.id AND fork.id = forks.run AND ${wentWell(sql`fork`)})
          GROUP BY name, status, cause
        ) AS troubles ORDER BY last_at DESC`),

    /** Reads one event, from the end of the journal. */
    async readEnding(run: string): Promise<Outcome | undefined> {
      const [row] = await db.all<{ json: string }>(sql`
        SELECT json FROM dept.events WHERE run = (SELECT number FROM dept.runs WHERE id = ${run})
          AND json LIKE '%"type":"run.ended"%' ORDER BY id DESC LIMIT 1`);
      const event: JournalEvent | undefined = row && JSON.parse(row.json);
      return event?.type === "run.ended" ? event.outcome : undefined;
    },

    /** Whether a later run of the same team has gone well. */
    async hasRecovered({ name, run }: TroubleRow): Promise<boolean> {
      const later = await db.scan(sql`
        SELECT 1 FROM dept.runs ${indexedBy("runs_by_name")}
        WHERE name = ${name} AND number > (SELECT number FROM dept.runs WHERE id = ${run})
          AND ${wentWell(sql`runs`)} AND ${IS_REAL} LIMIT 1`);
      return later.length > 0;
    },

    /** Oldest first. Only the starters among `people`, which are folded names, get groups of their own. */
    listWaiting: (people: string[]) =>
      db.scan<WaitingRow>(sql`
        SELECT name, waiting.terms, person, count, since, id, run FROM (
          SELECT name, coalesce(terms, json) AS terms,
            CASE WHEN ${people.length > 0 ? sql`starter ${oneOf(people)}` : sql`false`} THEN starter END AS person, count(*) AS count, min(coalesce(opened_at, changed_at)) AS since,
            min(pendings.${rowOrder}) AS oldest
          FROM dept.pendings ${indexedBy("open_pendings")} CROSS JOIN dept.runs
          WHERE runs.id = run AND verdict IS NULL AND coalesce(expires_at > dept.now_ms(), true) AND ${IS_REAL}
          GROUP BY 1, 2, 3
        ) AS waiting CROSS JOIN dept.pendings WHERE pendings.${rowOrder} = oldest ORDER BY since, oldest`),

    /** By team, the runs that have work to do and that a process could not go on with, as for want of a key. */
    listHeld: () =>
      db.scan<HeldRow>(sql`
        SELECT name, count, since, (SELECT id FROM dept.runs WHERE number = oldest) AS run FROM (
          SELECT name, count(*) AS count, min(changed_at) AS since, min(number) AS oldest
          FROM dept.runs ${indexedBy("runs_by_status")}
          WHERE status = 'working' AND obstacle IS NOT NULL AND owner IS NULL AND ${IS_REAL} GROUP BY name
        ) AS held ORDER BY since`),

    async findLastStart(): Promise<number | undefined> {
      const query = sql`SELECT started_at FROM dept.runs WHERE is_trial = false ORDER BY number DESC LIMIT 1`;
      return (await db.scan<{ started_at: number }>(query))[0]?.started_at;
    },

    /** What each caller has drawn, with the reservations of calls under way. `dayPool` is the pool of the whole day. */
    listDrawn: (dayPool: string) =>
      db.scan<{ caller: string; usd: number }>(sql`
        SELECT substr(pool, 16) AS caller, sum(total) AS usd FROM dept.pools
        WHERE substr(pool, 1, 15) = ${`${dayPool}/`} GROUP BY pool`),

    /**
     * By trigger, newest first, the events that started no run for a reason that is not among `meant`. An occurrence is
     * made up for by any later run of its trigger. A delivery is not, since its payload was its own.
     */
    listMisses(slugs: string[], since: number, meant: string[]): Promise<MissRow[]> {
      return db.scan<MissRow>(sql`
        WITH starts AS MATERIALIZED (
          SELECT slug, (SELECT max(at) FROM dept.firings WHERE slug = missing.slug AND outcome = 'started') AS started_at
          FROM (SELECT DISTINCT slug FROM dept.firings WHERE slug ${oneOf(slugs)} AND ${isMiss(since, meant)}) AS missing
        )
        SELECT starts.slug, count(*) AS count, max(at) AS last_at, started_at FROM starts CROSS JOIN dept.firings
        WHERE firings.slug = starts.slug AND ${isMiss(since, meant)} AND (source <> 'schedule' OR at > coalesce(started_at, 0))
        GROUP BY starts.slug, started_at ORDER BY last_at DESC`);
    },

    async findMiss(slug: string, at: number, meant: string[]): Promise<Pick<Firing, "outcome" | "note"> | undefined> {
      const query = sql`SELECT outcome, note FROM dept.firings WHERE slug = ${slug} AND ${isMiss(at, meant)} ORDER BY at LIMIT 1`;
      return (await db.all<Firing>(query))[0];
    },

    /** By channel, with the newest one's error. */
    listUndelivered: (since: number) =>
      db.scan<UndeliveredRow>(sql`
        SELECT channel, count, last_at, (SELECT error FROM dept.notifications WHERE number = newest) AS error FROM (
          SELECT channel, count(*) AS count, max(created_at) AS last_at, max(number) AS newest
          FROM dept.notifications ${indexedBy("troubled_notifications")}
          WHERE error IS NOT NULL AND status <> 'sent' AND created_at >= ${since} GROUP BY channel
        ) AS undelivered ORDER BY last_at DESC`),
  };
}

function isMiss(since: number, meant: string[]): Sql {
  return sql`outcome IN ('refused', 'skipped') AND at >= ${since} AND source <> 'manual' AND NOT coalesce(reason, '') ${oneOf(meant)}`;
}
