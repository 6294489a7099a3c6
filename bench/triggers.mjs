// What `dept serve` costs while 1,000 schedules wait for their times, and with none.
import { setTimeout as sleep } from "node:timers/promises";
import { startCluster } from "../test/full/postgres/cluster.mjs";
import { projectAt } from "./measure.mjs";
import { startServer } from "./server.mjs";

const SETTLE_MS = 20_000;
/** Long enough to hold every periodic task. */
const WATCH_MS = 60_000;
const TARGET = 1;

async function measureIdle(count, store) {
  const month = ((new Date().getMonth() + 6) % 12) + 1;
  const triggers = Array.from({ length: count }, (_, index) => [
    `triggers/t${index}.json`,
    { run: "solo", schedule: `${index % 60} ${index % 24} 1 ${month} *`, timezone: "Europe/Berlin", prompt: "Report." },
  ]);
  const server = await startServer({
    "dept.json": { ...projectAt(1, "bench"), store },
    "agents/solo.json": { description: "Reports", system_prompt: "Report." },
    ...Object.fromEntries(triggers),
  });
  try {
    const listed = (await (await server.send("GET", "/triggers")).json()).triggers;
    if (listed.filter(({ next_at }) => next_at).length !== count) throw new Error("Not every trigger has a next time.");
    await sleep(SETTLE_MS);
    const before = server.readCpuMs();
    await sleep(WATCH_MS);
    return (100 * (server.readCpuMs() - before)) / WATCH_MS;
  } finally {
    await server.stop();
  }
}

const cluster = await startCluster({ isSynced: true });
try {
  for (const [name, store] of [["SQLite"], ["PostgreSQL", cluster.url]]) {
    const none = await measureIdle(0, store);
    const many = await measureIdle(1000, store);
    console.log(`On ${name}: an idle server's CPU, over a minute`);
    console.log(`  With no trigger: ${none.toFixed(2)} % of a core`);
    console.log(`  With 1,000: ${many.toFixed(2)} % of a core  (under ${TARGET}: ${many < TARGET ? "met" : "MISSED"})`);
    if (many >= TARGET) process.exitCode = 1;
  }
} finally {
  await cluster.stop();
}
