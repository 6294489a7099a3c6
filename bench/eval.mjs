// Runs `dept eval` on a hub that delegates once, so that each case is three model calls, each drawn from the budget.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const [size, cli = fileURLToPath(new URL("../dist/cli.js", import.meta.url))] = process.argv.slice(2);
const PEAK = "data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))";
const rows = Array.from({ length: Number(size) }, (_, index) => `Refund order ${index},Refunded.,billing`);
const delegation = { calls: [{ tool: "delegate", arguments: { agent: "billing", goal: "Refund it." } }] };
const files = {
  "dept.json": { model: "scripted/bench", prices: { "scripted/bench": { input: 1, output: 2 } } },
  "scripted/bench.json": { replies: { desk: [delegation, "Refunded."], billing: ["Done."] } },
  "agents/desk.json": { system_prompt: "You pass work on." },
  "agents/billing.json": { system_prompt: "You refund." },
  "departments/support.json": {
    members: ["desk", "billing"].map((alias) => ({ alias, agent: alias, use_when: `${alias} is needed` })),
    topology: { pattern: "hub-orchestrator", hub: "desk" },
  },
  "cases.csv": ["input,expected,route", ...rows].join("\n"),
};

const dir = mkdtempSync(join(tmpdir(), "dept-bench-"));
for (const [file, content] of Object.entries(files)) {
  mkdirSync(dirname(join(dir, file)), { recursive: true });
  writeFileSync(join(dir, file), typeof content === "string" ? content : JSON.stringify(content));
}
const args = ["--import", PEAK, cli, "eval", "support", "cases.csv", "--budget", "100", "--json", "--quiet"];
const before = performance.now();
const { stdout, stderr } = spawnSync(process.execPath, args, { cwd: dir, env: {}, encoding: "utf8" });
const seconds = (performance.now() - before) / 1000;
rmSync(dir, { recursive: true });
if (JSON.parse(stdout).arms?.[0].passed !== rows.length) throw new Error(`Not every case passed: ${stdout}${stderr}`);
console.log(JSON.stringify({ seconds, peakMb: Number(stderr) / 1024 }));
