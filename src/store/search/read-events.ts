import type { JournalEvent } from "../../journal/events.ts";
import type { Reader } from "../database.ts";
import { sql } from "../sql.ts";

const BATCH_BYTES = 2 * 2 ** 20;
const BATCH_EVENTS = 1000;

export interface EventPlace {
  /** The run's number. */
  run: number;
  id: number;
  bytes: number;
}

function* splitIntoBatches(places: EventPlace[]): Iterable<EventPlace[]> {
  let [batch, bytes]: [EventPlace[], number] = [[], 0];
  for (const place of places) {
    if (batch.length === BATCH_EVENTS || (batch.length > 0 && bytes + place.bytes > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(place);
    bytes += place.bytes;
  }
  if (batch.length > 0) yield batch;
}

/** Reads events of many runs, in order and a few megabytes at a time. It leaves out what has been pruned meanwhile. */
export async function* readEvents(db: Reader, places: EventPlace[]): AsyncIterable<[run: number, JournalEvent]> {
  for (const batch of splitIntoBatches(places)) {
    const wanted = db.dialect.eachOf(batch.map(({ run, id }) => ({ run, id })));
    const rows = await db.all<{ run: number; json: string | null }>(sql`
      SELECT wanted.run, (SELECT json FROM dept.events WHERE events.run = wanted.run AND events.id = wanted.id) AS json
      FROM (SELECT CAST(value ->> 'run' AS bigint) AS run, CAST(value ->> 'id' AS int) AS id FROM ${wanted}) AS wanted
      ORDER BY wanted.run, wanted.id`);
    for (const { run, json } of rows) if (json !== null) yield [run, JSON.parse(json)];
  }
}
