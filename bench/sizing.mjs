// What a full worker costs itself and a real, synced PostgreSQL: every run is at work at once, under a daily cap.
import { readFileSync } from "node:fs";
import { open } from "dept-agents";
import { query, startCluster } from "../test/full/postgres/cluster.mjs";
import { HUB, REQUEST } from "./hub-team.mjs";
import { complete, msOf, projectAt } from "./measure.mjs";

const [port, runs] = process.argv.slice(2).map(Number);
const MS_A_TICK = 10;

/** A backend that has ended counts toward its parent, so this is whole only while no client is connected. */
async function databaseFigures(url) {
  const [row] = await query(
    url,
    `SELECT pg_current_wal_lsn() - '0/0' AS wal, pg_database_size(current_database()) AS size, txid_current() AS writes,
       split_part(pg_read_file('postmaster.pid'), E'\\n', 1) AS parent,
       (SELECT array_agg(pid) FROM pg_stat_activity WHERE backend_type <> 'client backend') AS helpers`,
  );
  const ticks = [row.parent, ...row.helpers].flatMap((pid) =>
    readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 15),
  );
  const cpuMs = ticks.reduce((sum, count) => sum + Number(count), 0) * MS_A_TICK;
  return { cpuMs, wal: Number(row.wal), size: Number(row.size), writes: Number(row.writes) };
}

const cluster = await startCluster({ isSynced: true });
try {
  const project = { ...projectAt(port, "paced"), max_daily_usd: 1e6 };
  const start = () => open({ project, ...HUB, store: cluster.url, env: {} });
  const warm = await start();
  await warm.pending();
  await warm.close();

  const before = await databaseFigures(cluster.url);
  const cpuBefore = process.cpuUsage();
  const began = performance.now();
  const dept = await start();
  await Promise.all(Array.from({ length: runs }, async () => complete(await dept.run("hub", REQUEST))));
  const cpuMs = msOf(process.cpuUsage(cpuBefore));
  const seconds = (performance.now() - began) / 1000;
  await dept.close();
  const after = await databaseFigures(cluster.url);
  const aRun = (key) => (after[key] - before[key]) / runs;
  console.log(
    JSON.stringify({
      seconds,
      peakMb: process.resourceUsage().maxRSS / 1024,
      cpuMs: cpuMs / runs,
      databaseCpuMs: aRun("cpuMs"),
      commits: aRun("writes"),
      walKib: aRun("wal") / 1024,
      storeKib: aRun("size") / 1024,
    }),
  );
} finally {
  await cluster.stop();
}
