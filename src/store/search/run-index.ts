import type { RunPreview } from "../../journal/store.ts";
import type { Database } from "../database.ts";
import { sql } from "../sql.ts";

/** The full-text index of runs. Its code is loaded at the first use, so a process that only runs teams pays nothing. */
export function createRunIndex(db: Database) {
  return {
    /** For a server to call now and then, so that a search finds little left to index. */
    async indexRunsAtRest(signal?: AbortSignal): Promise<void> {
      await (await import("./indexer.ts")).indexRuns(db, sql`status <> 'working'`, signal);
    },

    async previewRuns(ids: string[]): Promise<Map<string, RunPreview>> {
      return (await import("./read-previews.ts")).readPreviews(db, ids);
    },
  };
}
