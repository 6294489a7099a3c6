import { execFileSync, fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";

const REPEATS = 3;
const AT_ONCE = 100;

const fileAt = (path) => fileURLToPath(new URL(path, import.meta.url));
const node = (script, ...args) => execFileSync(process.execPath, [fileAt(script), ...args], { encoding: "utf8" });
const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

const model = fork(fileAt("model.mjs"));
const [port] = await once(model, "message");

/** Each figure's median, over new processes. */
function sample(script, ...args) {
  const samples = Array.from({ length: REPEATS }, () => JSON.parse(node(script, port, ...args)));
  return Object.fromEntries(Object.keys(samples[0]).map((key) => [key, median(samples.map((one) => one[key]))]));
}

function show(label, value, unit, target) {
  const verdict = target === undefined ? "" : `  (at most ${target}: ${value <= target ? "met" : "MISSED"})`;
  console.log(`  ${label}: ${value.toFixed(value < 20 ? 2 : 0)} ${unit}${verdict}`);
  if (value > target) process.exitCode = 1;
}

function hub(runs, mode) {
  const { calls, seconds, cpuMs, peakMb, storeBytes } = sample("hub.mjs", runs, AT_ONCE, mode);
  console.log(`A hub of three specialists: ${runs} runs, ${AT_ONCE} at once, ${mode}, ${calls} model calls`);
  show("CPU", cpuMs / calls, "ms a call", 6);
  show("Peak memory", peakMb, "MB", 350);
  show("Throughput", runs / seconds, "runs a second");
  show("Store", storeBytes / runs / 1024, "KiB a run");
}

function growth(shape, title) {
  const [small, large] = [100, 1000].map((size) => sample("graphs.mjs", shape, size));
  console.log(`${title}: 1,000 against 100`);
  for (const [label, key, unit, per] of [
    ["Time", "seconds", "s", 1],
    ["CPU", "cpuMs", "s", 1000],
    ["Store", "storeBytes", "MiB", 1024 ** 2],
  ]) {
    const figures = [large, small].map((one) => `${(one[key] / per).toFixed(2)} ${unit}`).join(" against ");
    show(`${label}, ${figures}`, large[key] / small[key], "times", 12);
  }
}

function refusals() {
  console.log("Refusals, from opening the project");
  for (const [label, shape, size] of [
    ["10,000 steps", "chain", 10_000],
    ["100,000 items", "items", 100_000],
    ["An expression of 200,000 characters", "expression", 200_000],
  ]) {
    const { seconds, cpuMs, openSeconds, openCpuMs } = sample("graphs.mjs", shape, size, "refused");
    show(`${label} (CPU ${(openCpuMs + cpuMs).toFixed(0)} ms)`, (openSeconds + seconds) * 1000, "ms");
  }
}

function graphs() {
  growth("chain", "A chain of steps");
  growth("fan", "A fan of steps and their join");
  growth("items", "A for_each");
  refusals();
}

function serve() {
  const streaming = sample("serve.mjs", "streaming");
  console.log(`dept serve: 1,000 runs of the hub on a paced model, with ${streaming.mostOpen} streams open at once`);
  show("Peak memory", streaming.peakMb, "MB", 600);
  console.log("  No event was lost or doubled");
  show("Time, of which the model's pace is 30", streaming.seconds, "s");
  for (const [scenario, title, target] of [
    ["waiting", "10,000 runs that wait for approval", 20],
    ["stalled", "100 readers that stop, each about 30 MB behind"],
  ]) {
    const { rssMb, heldMb } = sample("serve.mjs", scenario);
    console.log(`dept serve: what is added by ${title}`);
    show("Resident", rssMb, "MB", target);
    show("Heap and buffers", heldMb, "MB", target);
  }
}

function fleet() {
  for (const store of ["sqlite", "postgres"]) {
    for (const [flood, title] of [
      ["context", "500 slow runs in one context"],
      ["slow", "1,000 slow runs"],
      ["fast", "runs on a model with no delay"],
    ]) {
      const { idleMs, floodMs, worstMs, cpuShare } = JSON.parse(node("fleet.mjs", port, store, flood));
      console.log(`On ${store}: a quiet caller's run, while another sends ${title}`);
      show(`The median, ${floodMs.toFixed(1)} ms against ${idleMs.toFixed(1)} ms`, floodMs / idleMs, "times", 2);
      show("The longest", worstMs, "ms", 1000);
      show("The server's CPU meanwhile", cpuShare * 100, "% of a core");
    }
    const { seconds, mostAtWork, peakMb } = JSON.parse(node("fleet.mjs", port, store, "crowd"));
    console.log(`On ${store}: 5,000 runs of the hub sent at once, on a paced model. All completed.`);
    show("Most at work at one time", mostAtWork, "runs");
    show("Time, of which the model's pace is 30", seconds, "s");
    show("Peak memory", peakMb, "MB");
  }
}

function web() {
  const figures = sample("web.mjs");
  console.log(`The page, in Chromium with no GPU: a run of ${figures.events} events`);
  show("Opening its team", figures.teamMs, "ms", 1000);
  show("Opening its timeline", figures.timelineMs, "ms", 1000);
  show("A frame while the timeline scrolls, the median", figures.medianFrameMs, "ms");
  show("A frame while the timeline scrolls, the 95th percentile", figures.slowFrameMs, "ms", 34);
  console.log("The page: the first load of each view, gzipped");
  for (const [view, kb] of Object.entries(figures)) if (view.startsWith("/")) show(view, kb, "KB", 400);
}

function knowledge() {
  for (const files of [500, 2000]) {
    const figures = JSON.parse(node("knowledge.mjs", files));
    console.log(`Knowledge: ${figures.passages} passages in ${files} files`);
    show("A search, the median", figures.searchMs, "ms", 50);
    show("A search, the 95th percentile", figures.slowSearchMs, "ms");
    show("The first index", figures.indexMs, "ms");
    show("A search after one file has changed", figures.oneChangedMs, "ms");
  }
}

function catalog() {
  console.log("A catalog of 1,000 agents");
  show("Loading it", JSON.parse(node("catalog.mjs")).seconds * 1000, "ms", 1000);
}

function context() {
  for (const team of ["hub", "pipeline"]) {
    const args = ["--expose-gc", fileAt("context.mjs"), port, team];
    const { early, late } = JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
    console.log(`A ${team} in one context: runs 401 to 500 against 101 to 200`);
    for (const [label, key, unit] of [
      ["CPU a run", "cpuMs", "ms"],
      ["Events read a run", "events", "events"],
      ["Bytes read a run", "kib", "KiB"],
      ["Heap afterwards", "heapMb", "MB"],
    ]) {
      const figures = [late, early].map((one) => `${one[key].toFixed(0)} ${unit}`).join(" against ");
      show(`${label}, ${figures}`, late[key] / early[key], "times", 1.25);
    }
  }
}

function evaluation() {
  const [small, large] = [1000, 10_000].map((cases) => JSON.parse(node("eval.mjs", cases)));
  console.log("dept eval: a hub that delegates once, 4 cases at once");
  show("1,000 cases", small.seconds, "s", 60);
  show("10,000 cases", large.seconds, "s");
  const peaks = [large, small].map(({ peakMb }) => `${peakMb.toFixed(0)} MB`).join(" against ");
  show(`Peak memory, ${peaks}`, large.peakMb / small.peakMb, "times", 1.5);
}

/** With no variables, since NODE_EXTRA_CA_CERTS alone can add 100 ms to the start of any Node program. */
function timeOf(...args) {
  const times = Array.from({ length: 21 }, () => {
    const before = performance.now();
    execFileSync(process.execPath, args, { env: {} });
    return performance.now() - before;
  });
  return median(times);
}

function startUp() {
  console.log("Start-up");
  show("dept --version", timeOf(fileAt("../dist/cli.js"), "--version"), "ms", 150);
  show("Node alone", timeOf("-e", "0"), "ms");
}

function hubs() {
  hub(100, "unwatched");
  hub(1000, "unwatched");
  hub(1000, "watched");
}

function sizing(runs) {
  const figures = JSON.parse(node("sizing.mjs", port, runs));
  console.log(`On PostgreSQL: ${runs} runs of the hub at once, on a paced model and under a daily cap`);
  show("Time, of which the model's pace is 30", figures.seconds, "s");
  show("Peak memory", figures.peakMb, "MB");
  show("Dept's CPU", figures.cpuMs, "ms a run");
  show("The database's CPU", figures.databaseCpuMs, "ms a run");
  show("Commits", figures.commits, "a run");
  show("Write-ahead log", figures.walKib, "KiB a run");
  show("Store", figures.storeKib, "KiB a run");
}

/** A part that prints its own figures, and exits 1 on a miss. */
const apart =
  (script, ...nodeFlags) =>
  () => {
    const { status } = spawnSync(process.execPath, [...nodeFlags, fileAt(script)], { stdio: "inherit" });
    if (status !== 0) process.exitCode = status ?? 1;
  };

console.log(
  `Node ${process.version}, ${availableParallelism()} cores. Replies are scripted. The journal is on and synced.`,
);
const PARTS = {
  hub: hubs,
  graphs,
  context,
  serve,
  fleet,
  web,
  knowledge,
  catalog,
  eval: evaluation,
  "start-up": startUp,
  sizing: () => [1000, 5000].forEach(sizing),
  pacing: apart("pacing.mjs"),
  cap: apart("shared-cap.mjs"),
  triggers: apart("triggers.mjs"),
  scale: apart("scale.mjs"),
  memory: apart("memory.mjs", "--expose-gc"),
  recall: apart("recall.mjs"),
  search: apart("search.mjs"),
  reports: apart("reports.mjs"),
  peers: apart("compare/run.mjs"),
};
try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) PARTS[name]();
} finally {
  model.disconnect();
}
