// node --expose-gc bench/context.mjs <port> <hub|pipeline>
// What a run costs early and late in one context of 500 runs. Summaries fall due in a cycle, so each figure covers 100 runs.
import { HUB, REQUEST } from "./hub-team.mjs";
import { complete, measure, msOf } from "./measure.mjs";

const [port, name] = process.argv.slice(2);
const RUNS = 500;
const SPAN = 100;
const pipeline = { members: HUB.departments.hub.members, topology: { pattern: "pipeline" } };

// Each event that is read from the store is parsed once.
const read = { events: 0, bytes: 0 };
const { parse } = JSON;
JSON.parse = (text, reviver) => {
  if (typeof text === "string" && /^\{"id":\d/.test(text)) {
    read.events += 1;
    read.bytes += text.length;
  }
  return parse(text, reviver);
};

const spans = [];
await measure(port, { agents: HUB.agents, departments: { ...HUB.departments, pipeline } }, async (dept) => {
  for (let done = 0; done < RUNS; done += SPAN) {
    Object.assign(read, { events: 0, bytes: 0 });
    const before = process.cpuUsage();
    for (let run = 0; run < SPAN; run++) await complete(await dept.run(name, REQUEST, { context: "long" }));
    const cpuMs = msOf(process.cpuUsage(before)) / SPAN;
    gc();
    const heapMb = process.memoryUsage().heapUsed / 1024 ** 2;
    spans.push({ cpuMs, events: read.events / SPAN, kib: read.bytes / 1024 / SPAN, heapMb });
  }
});
// The first span also warms the process up.
console.log(JSON.stringify({ early: spans[1], late: spans.at(-1) }));
