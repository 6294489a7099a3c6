// The benchmarks that need a store of many runs share its filling, which takes longer than they do.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { newDatabase, startCluster } from "../test/full/postgres/cluster.mjs";
import { fillStore } from "./many-runs.mjs";

/** Reads `--store` and `--runs`, and gives `measure` each filled store, with the figures of its filling. */
export async function measureOnManyRuns(measure) {
  const { values: flags } = parseArgs({ options: { store: { type: "string" }, runs: { type: "string" } } });
  const count = Number(flags.runs ?? 100_000);
  const dir = mkdtempSync(join(tmpdir(), "dept-bench-"));
  let cluster;
  try {
    for (const kind of flags.store ? [flags.store] : ["sqlite", "postgres"]) {
      if (kind === "postgres") cluster = await startCluster({ isSynced: true });
      console.log(`${cluster ? "PostgreSQL" : "SQLite"}: ${count.toLocaleString("en")} runs, over HTTP`);
      const store = cluster ? await newDatabase(cluster.url) : join(dir, "dept.db");
      await measure(store, await fillStore(store, count));
    }
  } finally {
    await cluster?.stop();
    rmSync(dir, { recursive: true });
  }
}
