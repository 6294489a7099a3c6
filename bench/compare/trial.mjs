// One contender doing one kind of work, in a process of its own.
// A contender exports `hub`, `pipeline` or `loop`. Each takes {url, store, variant} and gives {run, close?}, and
// `run(question, onText)` gives the answer.
import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { CLERK, HUB, questionOf, replyOf, SPECIALISTS, STAGES } from "./script.mjs";

const { file, variant, work, port, store, warmUp = 0, runs = 1, atOnce = 1, profileTo } = JSON.parse(process.argv[2]);

// Uploads are turned off in each contender. Should a new version add one, the trial ends before it is dialed.
const { connect } = Socket.prototype;
Socket.prototype.connect = function (...args) {
  const [target] = args.flat();
  if (target.host === "127.0.0.1" && Number(target.port) === port) return connect.apply(this, args);
  console.error(`${file} tried to dial ${target.host ?? target}.\nTurn off whatever does that.`);
  process.exit(1);
};

const contender = await (await import(file))[work]({ url: `http://127.0.0.1:${port}/v1`, store, variant });
const LAST_DESK = { hub: HUB, pipeline: STAGES.at(-1), loop: CLERK };

async function runChecked(order) {
  let streamed = 0;
  const answer = await contender.run(questionOf(order), (text) => {
    streamed += text.length;
  });
  if (answer !== replyOf(LAST_DESK[work], order)) throw new Error(`Order ${order} got the wrong answer: ${answer}`);
  if (work !== "hub") return;
  const whole = [HUB, ...SPECIALISTS, HUB].reduce((sum, desk) => sum + replyOf(desk, order).length, 0);
  if (streamed !== whole) throw new Error(`Order ${order} streamed ${streamed} characters, of ${whole}`);
}

let started = 0;
async function runUpTo(count) {
  const inTurn = async () => {
    while (started < count) await runChecked(started++);
  };
  await Promise.all(Array.from({ length: atOnce }, inTurn));
}

async function startProfile() {
  const [{ Session }, v8] = await Promise.all([import("node:inspector/promises"), import("node:v8")]);
  const session = new Session();
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.start");
  return async () => {
    const memory = { resident: process.memoryUsage.rss(), spaces: v8.getHeapSpaceStatistics() };
    writeFileSync(profileTo, JSON.stringify({ ...(await session.post("Profiler.stop")).profile, memory }));
  };
}

await runUpTo(warmUp);
const saveProfile = profileTo && (await startProfile());
const cpuBefore = process.cpuUsage();
const before = performance.now();
await runUpTo(warmUp + runs);
const { user, system } = process.cpuUsage(cpuBefore);
const seconds = (performance.now() - before) / 1000;
const answeredAt = Date.now();
await saveProfile?.();
await contender.close?.();
const peakMb = process.resourceUsage().maxRSS / 1024;
console.log(JSON.stringify({ rate: runs / seconds, cpuMs: (user + system) / 1000 / runs, peakMb, answeredAt }));
