// node bench/scale.mjs [build folder] [--store sqlite|postgres]
// Whether memory grows with the runs that a process has driven, and time with those that are stored. Exits 1 on a miss.
import { fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { DatabaseSync } from "@photostructure/sqlite";
import { newDatabase, query, startCluster } from "../test/full/postgres/cluster.mjs";

const FEW = 1000;
const WARM = 5000;
const DRIVEN = 20_000;
const MANY = 100_000;
const AT_ONCE = 50;
const ROUNDS = 101;

const fileAt = (path) => fileURLToPath(new URL(path, import.meta.url));
const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
const { values: flags, positionals } = parseArgs({ options: { store: { type: "string" } }, allowPositionals: true });
const build = resolve(positionals[0] ?? fileAt("../dist"));

function show(label, [before, after], unit, target) {
  const figures = [after, before].map((value) => `${value.toFixed(value < 20 ? 2 : 0)} ${unit}`).join(" against ");
  const isMet = after / before <= target;
  console.log(
    `  ${label}, ${figures}: ${(after / before).toFixed(2)} times  (at most ${target}: ${isMet ? "met" : "MISSED"})`,
  );
  if (!isMet) process.exitCode = 1;
}

async function complete(run) {
  const { status, reason } = await run.result();
  if (status !== "completed") throw new Error(`A run fell short: ${status}, ${reason?.message}`);
}

async function drive(dept, count) {
  let left = count;
  const inTurn = async () => {
    while (left-- > 0) await complete(await dept.run("desk", "Where is my order?"));
  };
  await Promise.all(Array.from({ length: AT_ONCE }, inTurn));
  await dept.idle();
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  return { held: (heapUsed + external) / 2 ** 20, rss: rss / 2 ** 20 };
}

/** Copies each run that was driven, with all its rows, under new ids. */
function copyingSql(copy) {
  const pairs = `JOIN runs old ON old.number = own.run JOIN runs twin ON twin.id = old.id || '${copy}'`;
  const kept = "name, status, cost_usd, started_at, changed_at, last_id";
  const call =
    "message, day, member, agent, own.caller, model, input_tokens, output_tokens, own.cost_usd, estimated, settled";
  const json = "replace(replace(json, old.id, twin.id), old.context, twin.context)";
  return `
    INSERT INTO runs (id, context, ${kept}) SELECT id || '${copy}', context || '${copy}', ${kept} FROM runs ORDER BY number LIMIT ${DRIVEN};
    INSERT INTO contexts SELECT context, name, '{}' FROM runs ORDER BY number DESC LIMIT ${DRIVEN};
    INSERT INTO events SELECT twin.number, own.id, ${json} FROM events own ${pairs};
    INSERT INTO calls SELECT twin.number, ${call} FROM calls own ${pairs};
    INSERT INTO draws SELECT twin.number, key, pool, amount FROM draws own ${pairs};
    INSERT INTO uses SELECT twin.number, thing FROM uses own ${pairs};`;
}

async function fill(address, isPostgres) {
  const scripts = Array.from({ length: MANY / DRIVEN - 1 }, (_, copy) => copyingSql(copy));
  if (isPostgres) {
    for (const script of scripts) await query(address, `ANALYZE; SET search_path = dept; ${script}`);
    return;
  }
  const database = new DatabaseSync(address);
  database.exec(`PRAGMA cache_size = -200000; BEGIN; ${scripts.join("")} COMMIT; PRAGMA wal_checkpoint(TRUNCATE)`);
  database.close();
}

/** Each takes a run that is stored. What it gives back is awaited off the clock. */
const OPERATIONS = {
  "Listing the newest 50": (dept) => dept.runs(),
  "Listing a page further back": (dept, { run_id }) => dept.runs({ before: run_id }),
  "Listing by a status that all have": (dept) => dept.runs({ status: "completed" }),
  "Listing by a status that none has": (dept) => dept.runs({ status: "failed" }),
  "Listing a conversation": (dept, { context_id }) => dept.runs({ context: context_id }),
  "Listing a caller's": (dept) => dept.runs({ caller: "alice" }),
  "Showing a run": async (dept, { run_id }) => complete(await dept.get(run_id)),
  "Starting a run": (dept) => dept.run("desk", "Where is my order?"),
  "A whole run": async (dept) => complete(await dept.run("desk", "Where is my order?")),
};

/** The two stores take turns, so that whatever else the machine does falls on both. */
async function compare(depts) {
  const samples = [];
  for (const [side, dept] of depts.entries()) {
    const runs = await dept.runs({ limit: MANY + 1 });
    if (runs.length !== [FEW, MANY][side]) throw new Error(`A store has ${runs.length} runs`);
    samples.push(Array.from({ length: ROUNDS }, (_, round) => runs[Math.floor((round * runs.length) / ROUNDS)]));
  }
  for (const [label, operation] of Object.entries(OPERATIONS)) {
    const times = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      for (const side of round % 2 ? [0, 1] : [1, 0]) {
        const before = performance.now();
        await operation(depts[side], samples[side][round]);
        times[side].push(performance.now() - before);
        await depts[side].idle();
      }
    }
    show(label, times.map(median), "ms", 2);
  }
}

async function measure(name, port, [small, large]) {
  const { open } = await import(pathToFileURL(join(build, "index.js")));
  const project = {
    model: "lab/bench",
    providers: { lab: { base_url: `http://127.0.0.1:${port}/v1` } },
    prices: { "lab/bench": { input: 1, output: 2 } },
    max_daily_usd: 1000,
  };
  const openOn = (store) => open({ project, agents: { desk: { system_prompt: "You answer." } }, store, env: {} });
  const depts = [await openOn(small), await openOn(large)];
  try {
    const memory = [await drive(depts[1], WARM), await drive(depts[1], DRIVEN - WARM)];
    console.log(`${name}: memory after 20,000 runs against 5,000, ${AT_ONCE} at once`);
    show(
      "Heap and buffers",
      memory.map(({ held }) => held),
      "MB",
      1.1,
    );
    show(
      "Resident",
      memory.map(({ rss }) => rss),
      "MB",
      1.25,
    );

    await drive(depts[0], FEW);
    await fill(large, name === "PostgreSQL");
    // Autovacuum would do this within a minute, and perhaps while the clock runs.
    if (name === "PostgreSQL") for (const address of [small, large]) await query(address, "VACUUM ANALYZE");
    console.log(`${name}: 100,000 runs stored (80,000 of them copies) against 1,000, the median of ${ROUNDS}`);
    await compare(depts);
  } finally {
    await Promise.all(depts.map((dept) => dept.close()));
  }
}

const STORES = {
  async sqlite(port) {
    const dir = mkdtempSync(join(tmpdir(), "dept-bench-"));
    const files = ["small.db", "large.db"].map((file) => join(dir, file));
    await measure("SQLite", port, files).finally(() => rmSync(dir, { recursive: true }));
  },
  async postgres(port) {
    const { url, stop } = await startCluster({ isSynced: true });
    await measure("PostgreSQL", port, [await newDatabase(url), await newDatabase(url)]).finally(stop);
  },
};

if (flags.store && globalThis.gc) {
  const model = fork(fileAt("model.mjs"));
  const [port] = await once(model, "message");
  await STORES[flags.store](port).finally(() => model.disconnect());
} else {
  // A process for each store, so that neither starts with the other's memory.
  for (const store of flags.store ? [flags.store] : Object.keys(STORES)) {
    const args = ["--expose-gc", fileAt("scale.mjs"), build, "--store", store];
    if (spawnSync(process.execPath, args, { stdio: "inherit" }).status !== 0) process.exitCode = 1;
  }
}
