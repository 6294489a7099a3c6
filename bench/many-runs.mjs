// Fills a store with the runs of 90 days. One run of each team and ending is really driven, on scripted replies. The
// others are copies of all its rows, each with its own ids, time, caller, customer, request, answer and tool arguments.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { DatabaseSync } from "@photostructure/sqlite";
import { open } from "dept-agents";
import { query } from "../test/full/postgres/cluster.mjs";
import { createTexts } from "./shop-texts.mjs";

const DAY_MS = 86_400_000;
const DAYS = 90;
const BATCH = 5000;
const TEAMS = ["support", "billing", "returns", "shipping"];
/** Null is the operator. */
const CALLERS = ["storefront", "storefront", "storefront", "mobile-app", "trigger:helpdesk", "trigger:mail", null];
/** It has one run in 2,000, all of `support`. */
export const SMALL_CALLER = "boutique";
export const FIRST_ORDER = 50_000_000;

/** Only the last week's runs still wait. */
function chooseEnding(chance, age) {
  if (chance < 0.03) return "failed";
  if (chance < 0.04) return "stopped";
  if (chance < 0.06) return "degraded";
  return chance < 0.16 && age < 7 * DAY_MS ? "waiting" : "completed";
}

/** The project, as `startServer` takes it. */
export function listFiles(port = 9) {
  const tool = (name, more) => ({
    name,
    input_schema: { type: "object", additionalProperties: true },
    action: { type: "http", method: "POST", url: `http://127.0.0.1:${port}/${name}` },
    approval: "none",
    ...more,
  });
  const tools = [
    tool("look_up", { annotations: { readOnlyHint: true } }),
    tool("refund", { approval: "human" }),
    tool("label"),
  ];
  return {
    "dept.json": {
      model: "lab/bench",
      providers: { lab: { base_url: `http://127.0.0.1:${port}/v1` } },
      prices: { "lab/bench": { input: 1, output: 2 } },
      network: { allow_private: [`127.0.0.1:${port}`] },
      max_daily_usd: 100,
    },
    ...Object.fromEntries(
      TEAMS.map((team) => [`agents/${team}.json`, { system_prompt: `You are the ${team} desk.`, tools }]),
    ),
  };
}

/** Their texts are marks, which the copies replace. */
async function driveSamples(store) {
  const service = createServer((request, response) => {
    response.writeHead(request.url === "/label" ? 422 : 200, { "content-type": "application/json" });
    response.end('{"status":"shipped"}');
  });
  await once(service.listen(0, "127.0.0.1"), "listening");
  let ending;
  const model = {
    scripted: true,
    async stream({ turn }) {
      const usage = { input_tokens: 1500, output_tokens: 120 };
      const tool = { waiting: "refund", degraded: "label" }[ending] ?? "look_up";
      const call = { type: "call", id: "", tool, input: '{"order":"@ORDER@","email":"@EMAIL@"}' };
      if (turn === 0) return { parts: [call], finish: "stop", usage };
      if (ending === "failed") return { parts: [], finish: "filtered", usage };
      return { parts: [{ type: "text", text: "@ANSWER@" }], finish: "stop", usage };
    },
  };
  const files = listFiles(service.address().port);
  const agents = Object.fromEntries(TEAMS.map((team) => [team, files[`agents/${team}.json`]]));
  const dept = await open({ project: files["dept.json"], agents, store, env: {}, models: { "lab/bench": model } });
  const samples = {};
  try {
    for (const team of TEAMS) {
      for (ending of ["completed", "failed", "stopped", "degraded", "waiting"]) {
        const limits = ending === "stopped" ? { max_turns: 1 } : undefined;
        const run = await dept.run(team, "@REQUEST@", { vars: { customer: "@CUSTOMER@" }, limits });
        const { status, degraded, pending, started_at } = await run.result();
        if ((degraded ? "degraded" : status) !== ending) throw new Error(`A sample is ${status}, and not ${ending}`);
        samples[`${team} ${ending}`] = { id: run.id, pending: pending[0]?.id ?? "@NONE@", at: Date.parse(started_at) };
      }
    }
  } finally {
    await dept.close();
    service.close();
  }
  return samples;
}

function* planRuns(samples, count) {
  const { random, pick, write } = createTexts();
  const now = Date.now() - 60_000;
  for (let index = 0; index < count; index++) {
    const age = Math.floor((DAYS * DAY_MS * (count - 1 - index)) / count);
    const isSmall = index % 2000 === 1000;
    const [team, caller] = isSmall ? ["support", SMALL_CALLER] : [pick(TEAMS), pick(CALLERS)];
    const sample = samples[`${team} ${chooseEnding(random(), age)}`];
    const digits = createHash("sha256").update(String(index)).digest("hex");
    const order = String(FIRST_ORDER + index);
    yield {
      place: index + 1,
      sample: sample.id,
      old_pending: sample.pending,
      new_id: `run_${digits.slice(0, 20)}`,
      new_pending: sample.pending.replace(/(?<=_)\w+/, (old) => digits.slice(20, 20 + old.length)),
      new_context: caller ? `${caller}/${team}/ticket-${index}` : `ctx_${digits.slice(40, 60)}`,
      new_caller: caller,
      shift: now - age - sample.at,
      new_day: new Date(now - age).toISOString().slice(0, 10),
      order_id: order,
      ...write(order),
    };
  }
}

export function connect(store) {
  if (store.startsWith("postgres")) {
    const run = (sql) => query(store, `SET search_path = dept; SET synchronous_commit = off; SET jit = off; ${sql}`);
    return { isPostgres: true, run, all: run, close() {} };
  }
  const database = new DatabaseSync(store);
  database.exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000");
  return { run: (sql) => database.exec(sql), all: (sql) => database.prepare(sql).all(), close: () => database.close() };
}

const quote = (value) => (typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value));

function rewrite(column) {
  const pairs = [
    ["old.id", "new_id"],
    ["old.context", "new_context"],
    ["old_pending", "new_pending"],
    ["'@ORDER@'", "order_id"],
    ["'@EMAIL@'", "email"],
    ["'@CUSTOMER@'", "customer"],
    ["'@REQUEST@'", "request"],
    ["'@ANSWER@'", "answer"],
    [`'"vars":{'`, `coalesce('"caller":"' || new_caller || '","sent_vars":["customer"],', '') || '"vars":{'`],
  ];
  return pairs.reduce((text, [from, to]) => `replace(${text}, ${from}, ${to})`, column);
}

/** By table: how a sample's rows are found, and the columns that change. Null leaves one to its default. */
const COPIES = {
  runs: [
    "own.id = old.id",
    {
      number: "last_number + place",
      id: "new_id",
      context: "new_context",
      caller: "new_caller",
      started_at: "own.started_at + shift",
      changed_at: "own.changed_at + shift",
      job: null,
    },
  ],
  contexts: ["own.id = old.context", { id: "new_context", vars: rewrite("own.vars") }],
  events: ["own.run = old.number", { run: "last_number + place", json: rewrite("own.json") }],
  calls: ["own.run = old.number", { run: "last_number + place", day: "new_day", caller: "new_caller" }],
  draws: ["own.run = old.number", { run: "last_number + place", pool: "'usd/' || new_day" }],
  uses: ["own.run = old.number", { run: "last_number + place" }],
  pendings: [
    "own.run = old.id",
    {
      number: null,
      job: null,
      id: "new_pending",
      run: "new_id",
      json: rewrite("own.json"),
      opened_at: "own.opened_at + shift",
    },
  ],
};

async function copySamples(db, last) {
  for (const [table, [isOfSample, changes]] of Object.entries(COPIES)) {
    const [row] = await db.all(`SELECT * FROM ${table} LIMIT 1`);
    const columns = Object.keys(row).filter((column) => changes[column] !== null);
    const values = columns.map((column) => changes[column]?.replace("last_number", last) ?? `own.${column}`);
    await db.run(`
      INSERT INTO ${table} (${columns}) ${db.isPostgres ? "OVERRIDING SYSTEM VALUE" : ""} SELECT ${values}
      FROM planned CROSS JOIN runs old CROSS JOIN ${table} own WHERE old.id = sample AND ${isOfSample}`);
  }
}

/**
 * `store` is the path of a new SQLite file, or the address of an empty database. Serve it with `listFiles()`. Gives how
 * long it took to index the runs for search, as a migration or an import does.
 */
export async function fillStore(store, count = 100_000) {
  const samples = await driveSamples(store);
  const last = Object.keys(samples).length;
  const db = connect(store);
  await db.run(`CREATE TABLE planned (
    place int, sample text, old_pending text, new_id text, new_pending text, new_context text, new_caller text, shift bigint,
    new_day text, order_id text, customer text, email text, request text, answer text)`);
  let rows = [];
  for (const run of planRuns(samples, count)) {
    rows.push(`(${Object.values(run).map(quote)})`);
    if (rows.length < BATCH && run.place < count) continue;
    await db.run(`INSERT INTO planned VALUES ${rows}`);
    rows = [];
  }
  if (db.isPostgres) await db.run("ANALYZE");
  await copySamples(db, last);
  await db.run(`
    DROP TABLE planned;
    DELETE FROM contexts WHERE id IN (SELECT context FROM runs WHERE number <= ${last});
    DELETE FROM pendings WHERE run IN (SELECT id FROM runs WHERE number <= ${last});
    ${["events", "calls", "uncounted_calls", "draws", "uses"].map((table) => `DELETE FROM ${table} WHERE run <= ${last};`).join("")}
    DELETE FROM runs WHERE number <= ${last};
    ${db.isPostgres ? `ALTER TABLE runs ALTER number RESTART ${last + count + 1}; ANALYZE` : ""}`);
  db.close();

  // A server does both of these as runs end.
  const dept = await open({ project: {}, store, env: {} });
  await dept.usage();
  const before = performance.now();
  await dept.runs({ search: "order", limit: 1 });
  const indexSeconds = (performance.now() - before) / 1000;
  await dept.close();
  if (db.isPostgres) await query(store, "VACUUM ANALYZE");
  return { indexSeconds };
}
