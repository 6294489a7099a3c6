// What one caller's flood does to another's runs, and 5,000 runs at once. Each is one `dept serve` on a synced store.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { query, startCluster } from "../test/full/postgres/cluster.mjs";
import { HUB } from "./hub-team.mjs";
import { projectAt } from "./measure.mjs";
import { startServer } from "./server.mjs";

const [port, store, scenario] = process.argv.slice(2);
const SAMPLES = 101;
const BETWEEN_SAMPLES_MS = 100;

const project = projectAt(port, scenario === "fast" ? "bench" : "paced");
const files = {
  "dept.json": { ...project, prices: { ...project.prices, ...projectAt(port, "brief").prices } },
  ...Object.fromEntries(Object.entries(HUB.agents).map(([slug, agent]) => [`agents/${slug}.json`, agent])),
  "departments/hub.json": HUB.departments.hub,
  "agents/brief.json": { system_prompt: "You answer in one word.", model: "lab/brief" },
};
const cluster = store === "postgres" ? await startCluster({ isSynced: true }) : undefined;
const server = await startServer(files, cluster ? { DEPT_STORE: cluster.url } : {});

const atOnce = (count, work) => Promise.all(Array.from({ length: count }, work));
const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

async function complete(start, more) {
  const { status, degraded, reason } = await start("?wait=1", more);
  if (status !== "completed" || degraded) throw new Error(`A run fell short: ${status}, ${reason?.message}`);
}

async function timeRuns(start) {
  const times = [];
  while (times.length < SAMPLES) {
    const before = performance.now();
    await complete(start);
    times.push(performance.now() - before);
    await sleep(BETWEEN_SAMPLES_MS);
  }
  return times;
}

/** The noisy caller waits for each of its runs. The quiet one's are timed from the moment that the flood is sent. */
async function flood() {
  const [quiet, noisy] = [await server.starterOf("brief", "quiet"), await server.starterOf("hub", "noisy")];
  await atOnce(20, async () => {
    for (let run = 0; run < 20; run++) await complete(quiet);
  });
  const idle = await timeRuns(quiet);
  let isOver = false;
  const floods = {
    context: () => atOnce(500, () => complete(noisy, { context: "one" })),
    slow: () => atOnce(1000, () => complete(noisy)),
    fast: () =>
      atOnce(500, async () => {
        while (!isOver) await complete(noisy);
      }),
  };
  const [cpuBefore, before] = [server.readCpuMs(), performance.now()];
  floods[scenario]().catch((error) => isOver || Promise.reject(error));
  const times = await timeRuns(quiet);
  isOver = true;
  const cpuShare = (server.readCpuMs() - cpuBefore) / (performance.now() - before);
  return { idleMs: median(idle), floodMs: median(times), worstMs: Math.max(...times), cpuShare };
}

async function countAtWork() {
  const count = (runs) => `SELECT count(*) AS runs FROM ${runs} WHERE owner IS NOT NULL`;
  if (cluster) return Number((await query(cluster.url, count("dept.runs")))[0].runs);
  const database = new DatabaseSync(join(server.dir, ".dept/dept.db"), { readOnly: true, timeout: 10_000 });
  const { runs } = database.prepare(count("runs")).get();
  database.close();
  return runs;
}

async function crowd() {
  const start = await server.starterOf("hub");
  const before = performance.now();
  let mostAtWork = 0;
  const counting = setInterval(async () => (mostAtWork = Math.max(await countAtWork(), mostAtWork)), 1000);
  await atOnce(5000, () => complete(start)).finally(() => clearInterval(counting));
  return { mostAtWork, seconds: (performance.now() - before) / 1000, peakMb: (await server.memory()).peakMb };
}

try {
  console.log(JSON.stringify(await (scenario === "crowd" ? crowd() : flood())));
} finally {
  await server.stop();
  await cluster?.stop();
}
