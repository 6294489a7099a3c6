import { expect, test } from "vitest";
import { call, delegate } from "../../rig/model-server.ts";
import { hub, peers } from "../../rig/project.ts";
import { gate, never, until } from "../../rig/server.ts";
import { GATED } from "../../rig/tool-server.ts";
import { isSend, setUpWith, startMock } from "./mock.ts";

const statesOf = ({ tasks }) => tasks.map(({ state }) => state);

test("D1: a cancel reaches a model stream, a tool, a queued child, an approval and a remote task", async () => {
  const mock = await startMock((task) => task.write("So far."));
  const leaves = ["gated", "far", "talker", "fetcher", "queued"];
  const rig = await setUpWith(mock, {
    team: peers(["top", "middle", ...leaves], { limits: { max_concurrent: 3 } }),
    agents: (tools) => ({ gated: { tools: [tools.tool("pay", GATED)] }, fetcher: { tools: [tools.tool("slow")] } }),
    handlers: { slow: () => never },
    replies: {
      top: delegate("middle"),
      middle: { calls: leaves.slice(0, 4).map((leaf) => delegate(leaf)) },
      gated: call("pay"),
      fetcher: { calls: [call("slow"), delegate("queued")] },
      talker(_request, stream) {
        stream.text("Talking");
        return never;
      },
    },
  });
  const dept = await rig.open();
  const run = await dept.run("team", "Go");
  await until(async () => {
    const { pending, tasks } = await run.snapshot();
    const isOpen = rig.tools.requests.length > 0 && rig.model.callsOf("talker").length > 0 && mock.tasks.length > 0;
    return isOpen && pending.length > 0 && tasks.length === 7;
  });
  const [approval] = await dept.pending();
  const calls = rig.model.requests.length;
  const result = await run.cancel();

  expect(result.tasks.map(({ status }) => status)).toEqual(Array(7).fill("canceled"));
  expect(statesOf(mock)).toEqual(["canceled"]);
  await until(() => [...rig.model.requests, ...rig.tools.requests, ...mock.requests].every(({ closed }) => closed));
  await expect(dept.approve(approval.id)).rejects.toThrow(/void/);
  mock.tasks[0].finish("Too late");
  await dept.close();
  expect(await (await (await rig.open()).resume(run.id)).result()).toMatchObject({ status: "canceled" });
  expect(rig.model.requests).toHaveLength(calls);
  expect(rig.model.callsOf("queued")).toEqual([]);
  expect(rig.tools.callsOf("pay")).toEqual([]);
});

test("a cancel reaches the remote task of a run that is parked on its question", async () => {
  const mock = await startMock((task) => task.set("input_required", "Sure?"));
  const rig = await setUpWith(mock);
  const { dept, run } = await rig.run();
  await dept.close();
  expect((await (await rig.open()).cancel(run.id)).status).toBe("canceled");
  expect(statesOf(mock)).toEqual(["canceled"]);
});

test("a cancel reaches the remote task of a run whose process has died", async () => {
  const mock = await startMock(() => {});
  const rig = await setUpWith(mock);
  const first = rig.start("run", "far", "Go");
  await until(() => first.output.stderr.includes("task-1"));
  await first.kill();
  const dept = await rig.open();
  expect((await dept.cancel((await dept.runs())[0].run_id)).status).toBe("canceled");
  expect(statesOf(mock)).toEqual(["canceled"]);
});

test("a cancel that cannot be delivered still ends the run, which says what may be left", async () => {
  const mock = await startMock((task) => task.set("input_required", "Sure?"));
  const rig = await setUpWith(mock);
  const { run } = await rig.run();
  const result = await (await rig.open({ env: {} })).cancel(run.id);
  expect(result).toMatchObject({
    status: "canceled",
    actions: [{ outcome: "unknown", arguments: { task_id: "task-1" } }],
  });
  expect(statesOf(mock)).toEqual(["input_required"]);
});

test("a task that is canceled before the peer has named its task waits for that name, to cancel it", async () => {
  const canceling = gate();
  const mock = await startMock(() => {}, { intercept: (request) => isSend(request) && canceling });
  const dept = await (await setUpWith(mock)).open();
  const run = await dept.run("far", "Go");
  await until(() => mock.requests.some(isSend));
  const canceled = dept.cancelTask(run.id, "far");
  for await (const { type } of run.events()) if (type === "task.canceling") canceling.open(false);
  await canceled;
  expect(statesOf(mock)).toEqual(["canceled"]);
});

test("a timeout cancels the remote task, and keeps its partial work", async () => {
  const mock = await startMock((task) => task.write("So far."));
  const rig = await setUpWith(mock);
  const { result } = await rig.run("Go", { limits: { timeout_secs: 2 } });
  expect(result).toMatchObject({
    status: "stopped",
    reason: { code: "timeout_secs" },
    output: "So far.",
    partial: true,
  });
  expect(statesOf(mock)).toEqual(["canceled"]);
});

test.each([
  ["works", () => {}],
  ["waits for an answer", (task) => task.set("input_required", "Sure?")],
])("a sibling's failure cancels a remote task that %s", async (_state, agent) => {
  const mock = await startMock(agent);
  const rig = await setUpWith(mock, {
    team: hub(["lead", "far", { alias: "weak", on_failure: "fail" }]),
    replies: {
      lead: { calls: [delegate("far"), delegate("weak")] },
      weak: () => until(() => mock.tasks.length > 0).then(() => ({ status: 400 })),
    },
  });
  expect((await rig.run()).result).toMatchObject({ status: "failed", pending: [] });
  expect(statesOf(mock)).toEqual(["canceled"]);
});
