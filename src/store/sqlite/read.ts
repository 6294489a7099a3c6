import type { JournalEvent } from "../../journal/events.ts";
import { PAGE_EVENTS } from "../rows.ts";
import type { Database } from "./database.ts";

const AFTER = "FROM events WHERE run = (SELECT number FROM runs WHERE id = ?) AND id > ? ORDER BY id LIMIT ?";

export function read(db: Database, run: string, after: number, limit: number): JournalEvent[] {
  return db.all<{ json: string }>(`SELECT json ${AFTER}`, run, after, limit).map(({ json }) => JSON.parse(json));
}

export function readPage(
  db: Database,
  run: string,
  after: number,
  maxBytes: number,
): { events: JournalEvent[]; hasMore: boolean } {
  const sizes = db.all<{ size: number }>(`SELECT octet_length(json) AS size ${AFTER}`, run, after, PAGE_EVENTS + 1);
  let [count, bytes] = [0, 0];
  for (const { size } of sizes.slice(0, PAGE_EVENTS)) {
    bytes += size;
    if (count > 0 && bytes > maxBytes) break;
    count += 1;
  }
  return { events: count > 0 ? read(db, run, after, count) : [], hasMore: count < sizes.length };
}
