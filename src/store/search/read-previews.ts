import type { RunPreview } from "../../journal/store.ts";
import type { Reader } from "../database.ts";
import { oneOf, sql } from "../sql.ts";
import { NO_PREVIEW, previewRun } from "./preview.ts";
import { type EventPlace, readEvents } from "./read-events.ts";

/** By run id. It writes nothing: a run that is not indexed yet has its first event read. */
export async function readPreviews(db: Reader, ids: string[]): Promise<Map<string, RunPreview>> {
  const size = sql`SELECT octet_length(json) FROM dept.events WHERE run = runs.number AND events.id = 1`;
  const rows = await db.all<EventPlace & { run_id: string; preview: string | null }>(sql`
    SELECT runs.id AS run_id, preview, runs.number AS run, 1 AS id, CASE WHEN preview IS NULL THEN (${size}) END AS bytes
    FROM dept.runs LEFT JOIN dept.run_texts ON run_texts.number = runs.number WHERE runs.id ${oneOf(ids)}`);
  const previews = new Map<string, RunPreview>(
    rows.map(({ run_id, preview }) => [run_id, preview === null ? NO_PREVIEW : JSON.parse(preview)]),
  );
  const unindexed = rows.filter(({ preview }) => preview === null);
  for await (const [, event] of readEvents(db, unindexed)) {
    if (event.type === "run.started") previews.set(event.run_id, previewRun(event));
  }
  return previews;
}
