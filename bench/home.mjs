// node bench/home.mjs [--store sqlite|postgres] [--runs 100000]
// How long `GET /overview` takes over HTTP among many runs, in a usual week and on a very bad day. Exits 1 on a miss.
import { fileURLToPath } from "node:url";
import { connect, listFiles } from "./many-runs.mjs";
import { measureOnManyRuns } from "./on-many-runs.mjs";
import { startServer } from "./server.mjs";

const TARGET_MS = 200;
const ROUNDS = 41;
const DAY_MS = 86_400_000;
const TRIGGERS = 100;
const USERS = 1000;
const PENDINGS_A_RUN = 8;

const series = (count) =>
  `WITH RECURSIVE series (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < ${count})`;
const sumCounts = (groups) => groups.reduce((sum, { count }) => sum + count, 0);

/** People are named, so each pending has to be judged for the reader. */
function listProject() {
  const files = listFiles();
  files["dept.json"].people = { maria: { groups: ["finance"] } };
  for (let n = 1; n <= TRIGGERS; n++) {
    files[`triggers/t${n}.json`] = { run: "support", schedule: "0 0 29 2 *", timezone: "UTC", input: '"Go"' };
  }
  return files;
}

/** Every run that ever went wrong has done so today. Pendings are many times as many, and each has its own starter. */
async function spoilTheDay(db) {
  const [now, day] = [Date.now(), new Date().toISOString().slice(0, 10)];
  const [kind, shard] = db.isPostgres ? [", kind", ", 0"] : ["", ""];
  await db.run(`
    UPDATE runs SET changed_at = ${now} - number WHERE status IN ('failed', 'stopped') OR degraded;
    ${series(PENDINGS_A_RUN - 1)} INSERT INTO pendings (id, run, json, terms, opened_at${kind})
      SELECT id || n, run, json, terms, opened_at${kind} FROM pendings CROSS JOIN series;
    UPDATE pendings SET terms = replace(terms, '"tool":', '"by":["finance"],"started_by":[],"tool":'), starter = 'user of ' || id;
    ${series(USERS)} INSERT INTO pools (pool, total${shard && ", shard"}) SELECT 'usd/${day}/user:' || n, n / 100.0${shard} FROM series;
    ${series(TRIGGERS * 50)} INSERT INTO firings (key, slug, source, at, outcome, reason, note)
      SELECT 'k' || n, 't' || (1 + n % ${TRIGGERS}), 'schedule', ${now} - n, 'refused', 'quota', 'Its quota is used up.' FROM series;
    ${db.isPostgres ? "ANALYZE" : ""}`);
}

async function measure(label, store, count) {
  const server = await startServer(listProject(), { DEPT_STORE: store });
  try {
    const times = [];
    let overview;
    for (let round = 0; round <= ROUNDS; round++) {
      const before = performance.now();
      overview = await (await server.send("GET", "/overview")).json();
      times.push(performance.now() - before);
    }
    const { groups, other_runs } = overview.troubles;
    const [waiting, wrong] = [sumCounts(overview.waiting), sumCounts(groups) + other_runs];
    if (waiting !== count.waiting || Math.abs(wrong - count.wrong) > count.wrong / 100) {
      throw new Error(`It counted ${waiting} and ${wrong}, and the store has ${count.waiting} and ${count.wrong}`);
    }
    // The first request loads code, and meets the server's own start-up work.
    const first = times.shift();
    times.sort((a, b) => a - b);
    const [median, slow] = [0.5, 0.95].map((share) => times[Math.floor(ROUNDS * share)]);
    const figures = `the median ${median.toFixed(0)} ms, the 95th percentile ${slow.toFixed(0)} ms, the first ${first.toFixed(0)} ms`;
    const verdict = `at most ${TARGET_MS}: ${slow <= TARGET_MS ? "met" : "MISSED"}`;
    console.log(`  Home ${label}, with ${waiting} pendings and ${wrong} runs gone wrong: ${figures}  (${verdict})`);
    if (slow > TARGET_MS) process.exitCode = 1;
  } finally {
    await server.stop();
  }
}

/** It changes the store, so it comes after any other benchmark on it. */
export async function measureHome(store) {
  for (const [label, change] of [["in a usual week"], ["on a bad day", spoilTheDay]]) {
    const db = connect(store);
    await change?.(db);
    const [{ waiting, wrong }] = await db.all(`
      SELECT (SELECT count(*) FROM pendings WHERE verdict IS NULL) AS waiting, count(*) AS wrong FROM runs
      WHERE (status IN ('failed', 'stopped') OR degraded) AND changed_at >= ${Date.now() - 7 * DAY_MS}`);
    db.close();
    await measure(label, store, { waiting: Number(waiting), wrong: Number(wrong) });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await measureOnManyRuns(measureHome);
