// node bench/recall.mjs [--store sqlite|postgres] [--customers 1000,10,1]
// How long a call of `recall` takes among 100,000 memories of made-up words. Exits 1 on a miss.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { open } from "dept-agents";
import { newDatabase, startCluster } from "../test/full/postgres/cluster.mjs";
import { complete } from "./measure.mjs";

const MEMORIES = 100_000;
const VOCABULARY = 30_000;
const SEARCHES = 200;
const TARGET_MS = 50;

const { values: flags } = parseArgs({ options: { store: { type: "string" }, customers: { type: "string" } } });
// A customer can have 10,000, so the second layout is ten who are full. Only an import can make the third.
const layouts = (flags.customers ?? "1000,10,1").split(",").map(Number);
const dir = mkdtempSync(join(tmpdir(), "dept-bench-"));
mkdirSync(join(dir, "agents"));
writeFileSync(join(dir, "agents", "desk.yaml"), "system_prompt: You remember.\nmemory: {per: [customer]}\n");
const cli = fileURLToPath(new URL("../dist/cli.js", import.meta.url));
const runCli = (DEPT_STORE, ...args) =>
  execFileSync(process.execPath, [cli, "-C", dir, ...args], { env: { DEPT_STORE }, encoding: "utf8", stdio: "pipe" });

let seed = 1;
const random = () => {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
};
/** As in real text, a word is about as common as one over its rank. The commonest is in more than half of the memories. */
function word() {
  const digits = Math.floor(VOCABULARY ** random())
    .toString(16)
    .padStart(4, "0");
  return `${[...digits]
    .map((digit) => "bcdfghjklmnpqrtv"[Number.parseInt(digit, 16)])
    .reverse()
    .join("")}on`;
}
const words = (length) => Array.from({ length }, word).join(" ");

/** `reply` gives the call of each turn, or nothing to end the task. */
function openDesk(store, reply) {
  const model = {
    scripted: true,
    async stream(request) {
      const [tool, args] = reply(request) ?? [];
      const part = tool ? { type: "call", id: "", tool, input: JSON.stringify(args) } : { type: "text", text: "Done" };
      return { parts: [part], finish: "stop" };
    },
  };
  const project = { model: "bench/scripted", prices: { "bench/scripted": { input: 0, output: 0 } } };
  return open({ dir, store, env: {}, models: { "bench/scripted": model }, project });
}

const runFor = async (dept, customer) =>
  complete(await dept.run("desk", "Go", { vars: { customer: String(customer) } }));

/** An export's header, and a real memory of each customer, of which the others are made. */
async function exportSamples() {
  const dept = await openDesk("samples.db", ({ turn }) => (turn === 0 ? ["remember", { text: "Sample" }] : undefined));
  for (let customer = 0; customer < Math.max(...layouts); customer++) await runFor(dept, customer);
  await dept.close();
  runCli("samples.db", "export", join(dir, "samples.jsonl"));
  const [header, ...records] = readFileSync(join(dir, "samples.jsonl"), "utf8").trim().split("\n").map(JSON.parse);
  return { header, samples: records.filter(({ type }) => type === "memory") };
}

function fill(store, { header, samples }, customers) {
  const memories = Array.from({ length: MEMORIES }, (_, index) => {
    const id = `mem_${index.toString(16).padStart(20, "0")}`;
    return { ...samples[index % customers], id, digest: id, text: words(15) };
  });
  const text = [header, ...memories].map((record) => `${JSON.stringify(record)}\n`).join("");
  const end = { type: "end", sha256: createHash("sha256").update(text).digest("hex") };
  writeFileSync(join(dir, "memories.jsonl"), text + JSON.stringify(end));
  runCli(store, "import", join(dir, "memories.jsonl"));
}

/** Each time runs from the end of the model's reply to its next request: the whole call, with its journal. */
async function measure(store, customers) {
  const times = [];
  let repliedAt;
  let found = 0;
  const dept = await openDesk(store, ({ turn, messages }) => {
    if (turn === 1) {
      times.push(performance.now() - repliedAt);
      found += Number(messages.at(-1).results[0].text.includes("\n- mem_"));
      return undefined;
    }
    const query = words(4);
    repliedAt = performance.now();
    return ["recall", { query }];
  });
  for (let search = 0; search < SEARCHES; search++) await runFor(dept, Math.floor(random() * customers));
  await dept.close();
  if (found < SEARCHES * 0.9) throw new Error(`Only ${found} of ${SEARCHES} searches found anything`);
  times.sort((a, b) => a - b);
  return [0.5, 0.95].map((share) => times[Math.floor(SEARCHES * share)]);
}

let cluster;
try {
  const exported = await exportSamples();
  for (const kind of flags.store ? [flags.store] : ["sqlite", "postgres"]) {
    if (kind === "postgres") cluster = await startCluster({ isSynced: true });
    console.log(`${cluster ? "PostgreSQL" : "SQLite"}: a recall of four words among 100,000 memories`);
    for (const customers of layouts) {
      const store = cluster ? await newDatabase(cluster.url) : `${customers}.db`;
      fill(store, exported, customers);
      const [median, slow] = await measure(store, customers);
      const figures = `the median ${median.toFixed(1)} ms, the 95th percentile ${slow.toFixed(1)} ms`;
      const verdict =
        customers === 1 ? "ten times the limit" : `at most ${TARGET_MS}: ${slow <= TARGET_MS ? "met" : "MISSED"}`;
      console.log(`  ${MEMORIES / customers} for each customer: ${figures}  (${verdict})`);
      if (customers > 1 && slow > TARGET_MS) process.exitCode = 1;
    }
  }
} finally {
  await cluster?.stop();
  rmSync(dir, { recursive: true });
}
