import { expect, onTestFinished, test, vi } from "vitest";
import { openWorker } from "../../src/engine/open.ts";
import { startRun } from "../../src/engine/start.ts";
import { echoAgent, refundTeam } from "../cli/teams.ts";
import { runCli } from "../rig/cli.ts";
import { call } from "../rig/model-server.ts";
import { makeFolder, setUp, writeFiles } from "../rig/project.ts";
import { allEventsIn, spawnServer, startServer } from "../rig/serve.ts";
import { gate, never, until } from "../rig/server.ts";
import { GATED } from "../rig/tool-server.ts";

const start = async (server, name, query = "") =>
  (await server.api("POST", `/runs${query}`, { body: { name, input: "Go" } })).body;
const statusOf = async (server, { run_id }) => (await server.api("GET", `/runs/${run_id}`)).body.status;

test("C4: after a kill the active run goes on unaided, the waiting one waits, and the ended ones stay ended", async () => {
  let isKilled = false;
  const rig = await setUp({
    agents: ({ tool }) => ({ active: { tools: [tool("email")] }, waiting: { tools: [tool("pay", GATED)] } }),
    replies: {
      active: [call("email"), () => (isKilled ? "Done" : never)],
      waiting: [call("pay")],
      canceled: () => never,
      finished: "Done",
    },
  });
  const first = await spawnServer(rig);
  const runs = [await start(first, "active"), await start(first, "waiting", "?wait=1"), await start(first, "canceled")];
  runs.push(await start(first, "finished", "?wait=1"));
  await until(() => rig.model.callsOf("active")[1] && rig.model.callsOf("canceled")[0]);
  await first.api("POST", `/runs/${runs[2].run_id}/cancel`);
  await first.kill();
  isKilled = true;
  const before = rig.model.requests.length;

  const second = await startServer(rig);
  await until(async () => (await statusOf(second, runs[0])) === "completed");
  const resumed = await Promise.all(runs.map(({ run_id }) => second.api("POST", `/runs/${run_id}/resume?wait=1`)));
  expect(resumed.map(({ body }) => body.status)).toEqual(["completed", "waiting", "canceled", "completed"]);
  expect(rig.model.requests.slice(before).map(({ agent }) => agent)).toEqual(["active"]);
  expect(rig.tools.requests.map(({ path }) => path)).toEqual(["/email"]);
  for (const line of first.output.stderr.trim().split("\n")) expect(JSON.parse(line)).toHaveProperty("msg");
});

test("it picks up a queued run, and one whose key it lacks once .env has it", async () => {
  const slot = ({ host }) => ({ ref: "shop", env: "SHOP_TOKEN", allowed_hosts: [host] });
  const rig = await echoAgent({
    agents: (tools) => ({
      solo: { tools: [tools.tool("look", { action: { auth_ref: "shop" } })], credential_slots: [slot(tools)] },
    }),
  });
  const server = await startServer(rig);
  const { json: queued } = await rig.cli("run", "solo", "Later", "--async", "--json");
  expect((await until(() => server.logs.find(({ run }) => run === queued.run_id))).error).toContain(
    "SHOP_TOKEN is not set",
  );
  writeFiles(rig.dir, { ".env": "SHOP_TOKEN=dummy-token" });
  await until(async () => (await statusOf(server, queued)) === "completed");
  expect(server.logs.filter(({ level }) => level === "error")).toHaveLength(1);
});

test("a run that was dropped while the store failed goes on once the store works again", async () => {
  const worker = await openWorker({ dir: (await setUp({ replies: { solo: "Done" } })).dir, env: {} });
  onTestFinished(() => worker.store.jobs.stop().then(() => worker.close()));
  for (const write of ["append", "release"])
    vi.spyOn(worker.store, write).mockRejectedValueOnce(new Error("Disk full"));
  const run = await startRun(worker, "solo", "Go", {});
  await expect(run.result()).rejects.toThrow("Disk full");
  await worker.releaseDropped();
  expect(await worker.store.jobs.take("run", 9, [])).toMatchObject([{ subject: run.id }]);
  expect((await run.result()).output).toBe("Done");
});

test("an approval that expired while no process was open is acted on", async () => {
  const rig = await refundTeam({ refund: { approval: { expires_secs: 0.5 } } });
  const { dept, result } = await rig.run();
  await dept.close();
  const server = await startServer(rig);
  await until(async () => (await statusOf(server, result)) === "completed");
  expect(rig.model.callsOf("billing")[1].results[0]).toContain("expired");
});

test("changed files serve new runs and leave those in flight alone", async () => {
  const held = gate();
  const says = ({ body }) => body.messages[0].content;
  const rig = await setUp({
    agents: ({ tool }) => ({ solo: { tools: [tool("look")] } }),
    replies: { solo: [() => held.then(() => call("look")), says], added: "New" },
  });
  const server = await startServer(rig);
  const logged = (words) => until(() => server.logs.find(({ msg }) => msg.includes(words)));
  const early = await start(server, "solo");
  await until(() => rig.model.requests[0]);
  rig.redefine({
    agents: ({ tool }) => ({ solo: { system_prompt: "You are solo. Changed.", tools: [tool("look")] } }),
  });
  await logged("files reloaded");
  held.open();

  expect((await server.api("GET", `/runs/${early.run_id}?wait=1`)).body).toMatchObject({
    output: expect.stringMatching(/^You are solo\.\n/),
    definition_changed: true,
  });
  expect((await start(server, "solo", "?wait=1")).output).toMatch(/^You are solo\. Changed\.\n/);
});

test("on SIGTERM it starts no more runs, lets those at work finish with their streams, and exits 0", async () => {
  const held = gate();
  const rig = await setUp({ replies: { solo: () => held.then(() => "Done") } });
  const server = await spawnServer(rig, "--drain-secs", "80");
  expect((await server.send("GET", "/readyz", { token: null })).status).toBe(200);
  const stream = await server.send("GET", `/api/v1/runs/${(await start(server, "solo")).run_id}/events`);
  const exited = server.kill("SIGTERM");
  await until(async () => (await server.send("GET", "/readyz")).status === 503);

  expect((await server.send("GET", "/healthz", { token: null })).status).toBe(200);
  expect(await start(server, "solo")).toMatchObject({ status: 503, code: "unavailable" });
  held.open();
  expect((await allEventsIn(stream)).at(-1).data.outcome.output).toBe("Done");
  expect((await exited).code).toBe(0);
});

test("a run that outlasts the drain is left for the next start, and its client is told that it is interrupted", async () => {
  const rig = await setUp({ replies: { solo: () => (rig.model.requests.length > 1 ? "Done" : never) } });
  const first = await startServer(rig);
  const waited = start(first, "solo", "?wait=1");
  await until(() => rig.model.requests[0]);
  await first.close(10);
  expect(await waited).toMatchObject({ status: "working", interrupted: true });
  const second = await startServer(rig);
  await until(async () => (await statusOf(second, await waited)) === "completed");
});

test("what stops it from starting gets exit 2 and a remedy", async () => {
  const rig = await echoAgent();
  const { port } = new URL((await startServer(rig)).url);
  const refusals = await Promise.all([
    rig.cli("serve", "--port", port),
    runCli(rig.dir, ["serve", "--port", "0"], { env: { DEPT_ADMIN_TOKEN: "admin" } }),
    runCli(makeFolder({ "notes.txt": "No project" }), ["serve", "--port", "0"]),
  ]);
  expect(refusals).toMatchObject(
    ["another --port", "too short", "dept init"].map((remedy) => ({
      code: 2,
      stderr: expect.stringContaining(remedy),
    })),
  );
});
