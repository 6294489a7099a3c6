import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { setCrashes } from "../quarantine/rig.ts";
import { startServer } from "../rig/serve.ts";
import { gate, listen, sendJson, until } from "../rig/server.ts";
import { setUpApp } from "./rig.ts";

const untilEnded = (dept, id) =>
  until(async () => {
    const result = await (await dept.get(id)).snapshot();
    return result.status !== "working" && result.status !== "waiting" && result;
  });

test("an app takes up a run that a server approved while it was down, and the server leaves it alone", async () => {
  const rig = await setUpApp();
  const first = await rig.openApp();
  const { run_id, pending, last_event_id } = await (await first.run("billing", "Go")).result();
  await first.close();

  const server = await startServer(rig);
  const decided = await server.api("POST", `/pendings/${pending[0].id}/approve`, { body: {} });
  expect(decided.status).toBe(200);
  expect((await server.api("GET", `/runs/${run_id}`)).body).toMatchObject({ status: "working", last_event_id });

  const app = await rig.openApp();
  expect(await untilEnded(app, run_id)).toMatchObject({ status: "completed", output: 'Result: {"refunded":40}' });
  expect(rig.refund).toHaveBeenCalledOnce();
  expect([...server.logs.filter(({ level }) => level === "error"), ...rig.logs]).toEqual([]);
});

test("a run that the command line queues and approves is done by the app, beside a server with no functions", async () => {
  const rig = await setUpApp();
  const server = await startServer(rig);
  const id = (await rig.cli("run", "billing", "Go", "--async")).stdout.trim();
  await until(() => server.logs.some(({ msg }) => msg === "run left for its program"));

  const app = await rig.openApp();
  const pending = await until(async () => (await app.pending(id))[0]);
  expect(await rig.cli("approve", pending.id)).toMatchObject({ code: 0 });
  expect(await untilEnded(app, id)).toMatchObject({ status: "completed" });
  expect(rig.refund).toHaveBeenCalledOnce();
  expect(server.logs.filter(({ level }) => level === "error")).toEqual([]);
});

test("closing lets a function that is writing end, and the next start goes on without calling it again", async () => {
  const rig = await setUpApp({ tool: { approval: "none" } });
  const written = gate();
  rig.refund.mockImplementation(() => written);
  const first = await rig.openApp();
  const { id } = await first.run("billing", "Go");
  await until(() => rig.refund.mock.calls.length === 1);
  const closed = first.close();
  written.open("Done");
  await Promise.all([closed, first.close()]);
  await expect(first.run("billing", "Go")).rejects.toThrow("closed");

  expect(await untilEnded(await rig.openApp(), id)).toMatchObject({ output: "Result: Done" });
  expect(rig.refund).toHaveBeenCalledOnce();
});

test("an app sends the project's notifications", async () => {
  const secret = `whsec_${Buffer.from("a dummy secret for this test").toString("base64")}`;
  const receiver = await listen((_request, response) => sendJson(response, {}));
  const webhooks = [{ url: receiver.url, secret_env: "HOOK_SECRET" }];
  const rig = await setUpApp({ project: { network: { allow_private: [receiver.host] }, webhooks } });
  await expect(rig.openApp()).rejects.toThrow("HOOK_SECRET");

  await (await rig.openApp({ env: { HOOK_SECRET: secret } })).run("billing", "Go");
  const { raw, headers } = await until(() => receiver.requests[0]);
  expect(new Webhook(secret).verify(raw, headers)).toMatchObject({ type: "pending.opened" });
});

test.each([
  [2, { status: "completed" }, 1],
  [6, { status: "failed", set_aside: true }, 0],
])("a run that was at work in %i crashes of the app in a row ends as %j", async (crashes, ending, calls) => {
  const rig = await setUpApp({ tool: { approval: "none" } });
  const { id } = await (await rig.open()).run("billing", "Go", { async: true });
  await setCrashes(rig, crashes);
  expect(await untilEnded(await rig.openApp(), id)).toMatchObject(ending);
  expect(rig.refund).toHaveBeenCalledTimes(calls);
});

test("one key gives one run, in any process, and is refused with another request", async () => {
  const rig = await setUpApp({ tool: { approval: "none" } });
  const [one, other] = [await rig.openApp(), await rig.openApp()];
  const options = { key: "order 7", vars: { a: "1", b: "2" } };
  const runs = await Promise.all([
    one.run("billing", { order: 7, why: "late" }, options),
    other.run("billing", { why: "late", order: 7 }, { key: "order 7", vars: { b: "2", a: "1" } }),
  ]);
  const results = await Promise.all(runs.map((run) => run.result()));
  expect(results).toMatchObject([{ status: "completed" }, { run_id: runs[0].id, status: "completed" }]);

  const flags = ["--input", '{"order": 7, "why": "late"}', "--var", "a=1", "--var", "b=2", "--key", "order 7"];
  expect(JSON.parse((await rig.cli("run", "billing", ...flags, "--json")).stdout).run_id).toBe(runs[0].id);

  const input = { order: 7, why: "late" };
  const file = { name: "a.txt", data: Buffer.from("a") };
  for (const change of [{ vars: {} }, { context: "c" }, { budget: 1 }, { model: "lab/other" }, { files: [file] }]) {
    await expect(one.run("billing", input, { ...options, ...change })).rejects.toMatchObject({ code: "conflict" });
  }
  await expect(one.run("billing", { order: 8 }, options)).rejects.toThrow(`another request.\nIt started ${runs[0].id}`);
  for (const key of ["", " ", 7, "a\nb", "k".repeat(257)]) {
    await expect(one.run("billing", input, { key })).rejects.toThrow("not a valid key");
  }
  expect(await one.runs()).toHaveLength(1);
  expect(rig.refund).toHaveBeenCalledOnce();
});

test("an app fires the project's schedules", async () => {
  const files = { "triggers/often.yaml": { run: "billing", schedule: "* * * * * *", prompt: "Go" } };
  const rig = await setUpApp({ files, tool: { approval: "none" } });
  const dept = await rig.openApp();
  const { caller } = await until(async () => (await dept.runs({ status: "completed" }))[0]);
  expect([caller, rig.refund.mock.calls[0][0]]).toEqual(["trigger:often", { amount: 40 }]);
});

test("a server that leaves a run alone does not forget the crash that it has been in", async () => {
  const rig = await setUpApp();
  const dept = await rig.open();
  await dept.run("billing", "Go", { async: true });
  await setCrashes(rig, 1);
  const server = await startServer(rig);
  await until(() => server.logs.some(({ msg }) => msg === "run left for its program"));
  await server.close();
  await setCrashes(rig, "crashes + 1");
  expect(await dept.runs()).toMatchObject([{ suspect: true }]);
});
