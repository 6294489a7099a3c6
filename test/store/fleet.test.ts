import { expect, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { allEventsIn, startServer } from "../rig/serve.ts";
import { gate, never, until } from "../rig/server.ts";
import { endLeases } from "../rig/store.ts";
import { GATED } from "../rig/tool-server.ts";

// It runs on SQLite in `npm test`, and on PostgreSQL in `npm run test:full`.

async function startWorker(rig, ...flags) {
  const worker = rig.start("worker", "--json", ...flags);
  await until(() => worker.output.stdout.includes("\n"));
  return worker;
}

const payer = (more, handlers) =>
  setUp({
    agents: ({ tool }) => ({ a: { tools: [tool("pay", more)] } }),
    replies: { a: [call("pay"), "Paid"] },
    handlers,
  });
const startOn = async (server) => (await server.api("POST", "/runs", { body: { name: "a", input: "Go" } })).body.run_id;
const restOf = async (server, run) => (await server.api("GET", `/runs/${run}?wait=true`)).body;

test("a worker does the work, and any server in front streams, approves and cancels any run", async () => {
  const rig = await payer(GATED);
  const [front, other] = await Promise.all([1, 2].map(() => startServer(rig, { queueOnly: true })));
  const [approved, canceled] = [await startOn(front), await startOn(front)];
  const streamed = other.send("GET", `/api/v1/runs/${approved}/events`).then(allEventsIn);
  expect(rig.model.requests).toEqual([]);
  const worker = await startWorker(rig);
  expect((await streamed).map(({ data }) => data.type)).toContain("pending.opened");

  await restOf(front, canceled);
  expect((await other.api("POST", `/runs/${canceled}/cancel`)).body.status).toBe("canceled");
  const [pending] = (await restOf(other, approved)).pending;
  await other.api("POST", `/pendings/${pending.id}/approve`);
  expect(await restOf(front, approved)).toMatchObject({ status: "completed", output: "Paid" });
  expect(rig.tools.requests).toHaveLength(1);
  const { code, stderr } = await worker.kill("SIGTERM");
  expect([code, stderr.match(/run taken up/g).length]).toEqual([0, 3]);
});

test("a killed worker's run goes on in another, and a worker takes no more than it may", async () => {
  const rig = await setUp({ replies: { a: () => (rig.model.requests.length === 1 ? never : "Done") } });
  const front = await startServer(rig, { queueOnly: true });
  const runs = [await startOn(front), await startOn(front)];
  const doomed = await startWorker(rig, "--max-runs", "1");
  await until(() => rig.model.requests.length === 1);
  await startWorker(rig);
  expect((await restOf(front, runs[1])).output).toBe("Done");
  await doomed.kill();
  expect((await restOf(front, runs[0])).output).toBe("Done");
  expect(doomed.output.stderr.match(/run taken up/g)).toHaveLength(1);
});

test("C3: an owner that is frozen with a write in flight loses the run, and a person settles the write", async () => {
  const answer = gate();
  const rig = await payer({ approval: "none" }, { pay: () => answer });
  const front = await startServer(rig, { queueOnly: true });
  const run = await startOn(front);
  const frozen = await startWorker(rig);
  await until(() => rig.tools.requests.length === 1);
  frozen.child.kill("SIGSTOP");
  await endLeases(rig);
  await startWorker(rig);
  const [pending] = (await restOf(front, run)).pending;
  expect(pending.kind).toBe("outcome_unknown");

  answer.open("Paid at last");
  frozen.child.kill("SIGCONT");
  await until(() => frozen.output.stderr.includes("run at rest"));
  await front.api("POST", `/pendings/${pending.id}/resolve`, { body: { outcome: "done" } });
  expect((await restOf(front, run)).output).toBe("Paid");
  const events = await allEventsIn(await front.send("GET", `/api/v1/runs/${run}/events`));
  expect(events.filter(({ data }) => data.type === "run.ended")).toHaveLength(1);
  expect(JSON.stringify(events)).not.toContain("Paid at last");
  expect(rig.tools.requests).toHaveLength(1);
});

test("C3: a tool that outlasts a lease does not get its run taken from a healthy owner", async () => {
  const answer = gate();
  const rig = await payer({ approval: "none" }, { pay: () => answer });
  const front = await startServer(rig);
  const run = await startOn(front);
  await until(() => rig.tools.requests.length === 1);
  const dept = await rig.open();
  // Each time, the lease has run out as it would with no renewal, and the owner's next one restores it.
  for (let period = 0; period < 3; period++) {
    await endLeases(rig);
    await until(async () => !(await dept.runs())[0].interrupted);
    expect((await dept.resume(run)).isLocal).toBe(false);
  }
  answer.open("Done");
  expect((await restOf(front, run)).output).toBe("Paid");
  expect(rig.tools.requests).toHaveLength(1);
});

test("a day's cap holds across processes", async () => {
  const usage = { prompt_tokens: 0, completion_tokens: 1000 };
  const rig = await setUp({
    agents: { a: { max_output_tokens: 1000 } },
    project: { max_daily_usd: 0.0071 },
    replies: { a: { text: "Done", usage } },
  });
  const servers = await Promise.all([1, 2, 3].map(() => startServer(rig)));
  const results = await Promise.all(
    [...servers, ...servers, ...servers].map(async (server) => restOf(server, await startOn(server))),
  );
  expect(results.filter(({ status }) => status === "completed")).toHaveLength(3);
  expect(rig.model.requests).toHaveLength(3);
});
