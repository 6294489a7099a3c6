import type { JournalEvent } from "../journal/events.ts";
import type { Database } from "./database.ts";
import { limitTo, type Sql, sql } from "./sql.ts";

const PAGE_EVENTS = 100;

/** The cast lets `after` be larger than any event's id can. */
function eventsAfter(run: string, after: number, limit?: number): Sql {
  return sql`
    FROM dept.events WHERE run = (SELECT number FROM dept.runs WHERE id = ${run}) AND id > CAST(${after} AS bigint)
    ORDER BY id ${limitTo(limit)}`;
}

export function createEventReader(db: Database) {
  return {
    async read(run: string, after = 0, limit?: number): Promise<JournalEvent[]> {
      const rows = await db.all<{ json: string }>(sql`SELECT json ${eventsAfter(run, after, limit)}`);
      return rows.map(({ json }) => JSON.parse(json));
    },

    /** Gives as many as fit in `maxBytes`, and at least one. The others are not loaded. */
    async readPage(
      run: string,
      after: number,
      maxBytes: number,
    ): Promise<{ events: JournalEvent[]; hasMore: boolean }> {
      const rows = await db.all<{ json: string | null }>(sql`
        SELECT CASE WHEN row_number() OVER so_far = 1 OR sum(size) OVER so_far <= ${maxBytes}
          THEN (SELECT json FROM dept.events WHERE run = page.run AND id = page.id) END AS json
        FROM (SELECT run, id, octet_length(json) AS size ${eventsAfter(run, after, PAGE_EVENTS + 1)}) AS page
        WINDOW so_far AS (ORDER BY id) ORDER BY id`);
      const events = rows.slice(0, PAGE_EVENTS).flatMap(({ json }) => (json === null ? [] : [JSON.parse(json)]));
      return { events, hasMore: events.length < rows.length };
    },
  };
}
