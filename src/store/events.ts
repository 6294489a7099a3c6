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
  async function read(run: string, after = 0, limit?: number): Promise<JournalEvent[]> {
    const rows = await db.all<{ json: string }>(sql`SELECT json ${eventsAfter(run, after, limit)}`);
    return rows.map(({ json }) => JSON.parse(json));
  }

  /** Gives as many as fit in `maxBytes`, and at least one. */
  async function readPage(run: string, after: number, maxBytes: number) {
    // An event comes with its size if it would fit behind others as large. So most pages take one query, and little
    // is loaded in vain.
    const isLikelyToFit = sql`octet_length(json) * (id - CAST(${after} AS bigint)) <= ${maxBytes}`;
    const rows = await db.all<{ size: number; json: string | null }>(sql`
      SELECT octet_length(json) AS size, CASE WHEN ${isLikelyToFit} THEN json END AS json
      ${eventsAfter(run, after, PAGE_EVENTS + 1)}`);
    let bytes = 0;
    const page = rows.slice(0, PAGE_EVENTS).filter(({ size }, index) => {
      bytes += size;
      return index === 0 || bytes <= maxBytes;
    });
    const loaded = page.flatMap(({ json }): JournalEvent[] => (json === null ? [] : [JSON.parse(json)]));
    const events = loaded.length === page.length ? loaded : await read(run, after, page.length);
    return { events, hasMore: page.length < rows.length };
  }

  return { read, readPage };
}
