// Where one contender's CPU and memory go in the hub's runs: `node bench/compare/profile.mjs deptLibrary`.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { CONTENDERS, startTrials } from "./trials.mjs";

const options = { runs: { type: "string", default: "400" }, functions: { type: "string", default: "0" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [name = "dept"] = positionals;
const runs = Number(values.runs);
const functions = Number(values.functions);
if (!Object.hasOwn(CONTENDERS, name) || !Number.isInteger(runs) || runs < 1 || !Number.isInteger(functions)) {
  console.error(`Usage: profile.mjs [${Object.keys(CONTENDERS).join(" | ")}] [--runs N] [--functions N]`);
  process.exit(2);
}

const sources = new Map();

/** The bundler leaves a comment above each source file's code. */
function sourceOf({ url, lineNumber }) {
  if (!sources.has(url)) sources.set(url, readFileSync(new URL(url), "utf8").split("\n"));
  const region = sources.get(url).findLast((line, at) => at <= lineNumber && line.startsWith("//#region "));
  return region?.slice("//#region ".length) ?? url;
}

/** Undefined for a function of Node's or V8's that counts for its caller. */
function partOf(frame) {
  const { url, functionName } = frame;
  if (/^\((garbage collector|program|idle)\)$/.test(functionName)) return functionName;
  if (url.startsWith("node:internal/webstreams")) return "Node's web streams";
  if (!url.startsWith("file:")) return undefined;
  const file = url.includes("/node_modules/") || !url.includes("/dist/") ? url : sourceOf(frame);
  const library = /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(file)?.[1];
  return library ?? /^src\/[^/]+/.exec(file)?.[0] ?? "the benchmark";
}

function shares({ nodes, samples }, labelOf) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const labels = new Map();
  const visit = ({ id, callFrame, children = [] }, above) => {
    labels.set(id, labelOf(callFrame) ?? above);
    for (const child of children) visit(byId.get(child), labels.get(id));
  };
  visit(nodes[0], "Node's own");
  const busy = samples.map((id) => labels.get(id)).filter((label) => label !== "(idle)");
  const counts = [...Map.groupBy(busy, (label) => label)].map(([label, { length }]) => [label, length / busy.length]);
  return counts.sort((a, b) => b[1] - a[1]);
}

function show(rows) {
  for (const [label, share] of rows) console.log(`${(100 * share).toFixed(1).padStart(6)}%  ${label}`);
}

function showMemory({ resident, spaces }) {
  const mb = (bytes) => `${(bytes / 2 ** 20).toFixed(0)} MB`;
  const sum = (some) => some.reduce((total, space) => total + space.physical_space_size, 0);
  const heap = sum(spaces);
  const young = sum(spaces.filter((space) => space.space_name.startsWith("new_")));
  const parts = `V8's young generation ${mb(young)}, the rest of its heap ${mb(heap - young)}, all else ${mb(resident - heap)}`;
  console.log(`Resident at the end: ${parts}`);
}

const dir = mkdtempSync(join(tmpdir(), "dept-profile-"));
const { trial, stop } = await startTrials();
try {
  const profileTo = join(dir, "profile.json");
  const { cpuMs, peakMb } = await trial(name, { work: "hub", warmUp: 100, runs, atOnce: 100, profileTo });
  const profile = JSON.parse(readFileSync(profileTo, "utf8"));
  console.log(`${CONTENDERS[name][0]}: ${cpuMs.toFixed(1)} ms of CPU a run, ${peakMb.toFixed(0)} MB at the peak`);
  showMemory(profile.memory);
  console.log("Shares of the main thread's busy time, after the warm-up");
  show(shares(profile, partOf).filter(([, share]) => share >= 0.005));
  const functionOf = (frame) => {
    const part = partOf(frame);
    return part?.startsWith("(") ? part : part && `${part}: ${frame.functionName || `line ${frame.lineNumber + 1}`}`;
  };
  if (functions > 0) console.log("By function");
  show(shares(profile, functionOf).slice(0, functions));
} finally {
  stop();
  rmSync(dir, { recursive: true });
}
