import { expect, test } from "vitest";
import { openWorker } from "../../src/engine/open.ts";
import { startRun } from "../../src/engine/start.ts";
import { createDept } from "../../src/library/dept.ts";
import { Service } from "../../src/service/service.ts";
import { setUpWith, startMock } from "../a2a/client/mock.ts";
import { call, delegate } from "../rig/model-server.ts";
import { MODES, setUpMode, workflow } from "../rig/modes.ts";
import { hub, setUp } from "../rig/project.ts";
import { gate, never, until } from "../rig/server.ts";
import { GATED } from "../rig/tool-server.ts";
import { setUpCoder } from "../teams/coding-rig.ts";

// Every reply here is scripted.

const forked = async (dept, ...args) => (await dept.fork(...args)).result();
const rest = async (decided) => (await decided).result();
const retell = ({ results }) => results[0];

/** Its model words the refund differently each time, and makes none for the brief "Wait". */
function refunder(terms = {}, more = {}) {
  let count = 0;
  return setUp({
    agents: (tools) => ({ billing: { tools: [tools.tool("refund", terms)] } }),
    replies: {
      billing: [({ brief }) => (brief === "Wait" ? "No" : call("refund", { amount: 60, n: ++count })), retell],
    },
    ...more,
  });
}

test.each(MODES)("$mode: a write is not sent again unasked, and a denial says that it was done", async (mode) => {
  let count = 0;
  const rig = await setUpMode(mode, {
    second: (tools) => ({ tools: [tools.tool("refund")], must_call: ["refund"] }),
    replies: { second: [() => call("refund", { n: ++count }), "Answer of second"] },
  });
  const { dept, run } = await rig.run();
  const { pending } = await forked(dept, run.id, "first");
  expect(pending).toMatchObject([{ kind: "approval", tool: "refund", arguments: { n: 2 } }]);
  expect(pending[0].rule).toContain(`In ${run.id}, second called refund with {"n":1}. It succeeded: {"done":"refund"}`);
  const result = await rest((await rig.open()).deny(pending[0].id));
  expect(result).toMatchObject({ status: "completed", actions: [] });
  expect(rig.model.callsOf("second").at(-1).results[0]).toMatch(/already done.*"done":"refund"/s);
  expect(rig.tools.requests).toHaveLength(1);
});

test("a write that is reused asks nobody, but one that is renamed does", async () => {
  const rig = await setUp({
    team: workflow(
      ["billing", "clerk"],
      [
        { id: "one", member: "billing" },
        { id: "two", member: "billing", depends_on: ["one"], input: '"Wait"' },
        { id: "three", member: "clerk" },
      ],
    ),
    agents: (tools) => ({ billing: { tools: [tools.tool("refund")] } }),
    replies: {
      clerk: "Filed",
      billing: [({ brief, offered }) => (brief === "Wait" ? "No" : call(offered[0], { brief })), "Done"],
    },
  });
  const { dept, run } = await rig.run();
  const fork = await forked(dept, run.id, "two", { brief: "Refund another" });
  expect(fork.actions).toMatchObject([{ task: "one", reused: true }, { task: "two" }]);
  rig.redefine({ agents: (tools) => ({ billing: { tools: [{ ...tools.tool("refund"), name: "repay" }] } }) });
  expect((await forked(await rig.open(), run.id, "one")).pending).toMatchObject([{ tool: "repay" }]);
});

test("the writes of other forks count, and of two at once only one goes unasked", async () => {
  const rig = await refunder();
  const { dept, run } = await rig.run("Wait");
  const twins = await Promise.all([1, 2].map(() => forked(dept, run.id, "billing", { brief: "Refund" })));
  expect(twins.map(({ status }) => status).sort()).toEqual(["completed", "waiting"]);
  const [sender, other] = twins.sort((a, b) => a.status.localeCompare(b.status));
  const { pending } = await forked(dept, other.run_id, "billing");
  expect(pending[0].rule).toContain(sender.run_id);
  expect(rig.tools.requests).toHaveLength(1);
  expect((await rest(dept.approve(pending[0].id))).status).toBe("completed");
  expect(rig.tools.requests).toHaveLength(2);
});

test("an approval covers only the writes that were known, and the first run keeps its own pending", async () => {
  const rig = await refunder(GATED);
  const { dept, run, result } = await rig.run();
  const [asked] = (await forked(dept, run.id, "billing")).pending;
  expect(asked.rule).toBe("approval in agents/billing.yaml");
  expect((await rest(dept.approve(result.pending[0].id))).status).toBe("completed");
  expect((await rest(dept.approve(asked.id))).pending[0].rule).toContain(run.id);
  expect(rig.tools.requests).toHaveLength(1);
});

test("the first run asks again when a fork has sent the write that it waits with", async () => {
  const rig = await refunder(GATED);
  const { dept, run, result } = await rig.run();
  const fork = await forked(dept, run.id, "billing");
  await rest(dept.approve(fork.pending[0].id));
  const [asked] = (await rest(dept.approve(result.pending[0].id))).pending;
  expect(asked.rule).toContain(`repeating a write of its fork. In ${fork.run_id}, billing called refund`);
  expect((await rest(dept.deny(asked.id))).output).toContain("was already done");
  expect(rig.tools.requests).toHaveLength(1);
});

test("a retried first run does not send, unasked, the ungated write that its fork made", async () => {
  let isDown = true;
  const billing = [() => (isDown ? { status: 400 } : call("refund")), retell];
  const rig = await refunder({}, { replies: { billing } });
  const { dept, run } = await rig.run();
  isDown = false;
  const fork = await forked(dept, run.id, "billing");
  const [asked] = (await rest(dept.retry(run.id))).pending;
  expect([asked.rule, rig.tools.requests.length]).toEqual([expect.stringContaining(fork.run_id), 1]);
  expect((await rest(dept.approve(asked.id))).status).toBe("completed");
  expect(rig.tools.requests).toHaveLength(2);
});

test("a write that was under way at a kill -9 may have been made", async () => {
  const rig = await refunder({}, { handlers: { refund: () => never } });
  const first = rig.start("run", "billing", "Go");
  await until(() => rig.tools.requests.length > 0);
  const dept = await rig.open();
  const [{ run_id }] = await dept.runs();
  await expect(dept.fork(run_id, "billing")).rejects.toThrow("is at work");
  await first.kill();
  const { pending } = await forked(dept, run_id, "billing");
  expect(pending[0].rule).toContain("Its outcome is unknown.");
  expect((await rest(dept.deny(pending[0].id))).output).toContain("may already have been done");
  expect(rig.tools.requests).toHaveLength(1);
});

test("forking gives no new max_amount, however often it is done", async () => {
  const input_schema = { type: "object", properties: { amount: { type: "number" }, n: { type: "number" } } };
  const rig = await refunder({ max_amount: 100, input_schema });
  const { dept, run } = await rig.run();
  const fork = await forked(dept, run.id, "billing");
  expect(fork.output).toContain("60 of 100 is used in this context");
  const later = await forked(dept, fork.run_id, "billing");
  expect(later.output).toContain("60 of 100");
  expect(rig.tools.requests).toHaveLength(1);
});

test("a person's step that follows the task asks again", async () => {
  const steps = [
    { id: "draft", member: "writer" },
    { id: "sign", approve: "Send it?", depends_on: ["draft"] },
    { id: "send", member: "sender", depends_on: ["sign"] },
  ];
  const rig = await setUp({ team: workflow(["writer", "sender"], steps), replies: { writer: "Text", sender: "Sent" } });
  const { dept, run, result } = await rig.run();
  await rest(dept.approve(result.pending[0].id));
  for (const task of ["draft", "sign"])
    expect((await forked(dept, run.id, task)).pending).toMatchObject([{ step: "sign" }]);
  expect((await forked(dept, run.id, "send")).output).toBe("Sent");
});

test("the fork of a trial keeps its terms", async () => {
  const rig = await refunder();
  const worker = await openWorker({ dir: rig.dir, env: {} });
  const trial = { of: "test", reach: "reads", stubs: { refund: "Stubbed" } } as const;
  const { run_id } = await rest(startRun(worker, "billing", "Go", {}, { trial }));
  expect((await forked(createDept(new Service(worker)), run_id, "billing").finally(() => worker.close())).output).toBe(
    "Stubbed",
  );
  expect(rig.tools.requests).toEqual([]);
});

test("a remote agent is sent a task again only when a person says so", async () => {
  const mock = await startMock((task) => task.finish(`Booking ${mock.tasks.length}`));
  const { dept, run } = await (await setUpWith(mock)).run();
  const [asked] = (await forked(dept, run.id, "far")).pending;
  expect(asked.rule).toContain("It succeeded: Booking 1");
  expect((await rest(dept.deny(asked.id))).output).toBe("Booking 1");
  const [again] = (await forked(dept, run.id, "far")).pending;
  expect((await rest(dept.approve(again.id))).output).toBe("Booking 2");
});

test("an approval that is given while the run is at work is asked again too", async () => {
  const held = gate();
  let isHeld = false;
  const rig = await setUp({
    team: hub(["desk", "billing", "slow"]),
    agents: (tools) => ({ billing: { tools: [tools.tool("refund", GATED)] } }),
    replies: {
      desk: [{ calls: [delegate("billing"), delegate("slow")] }, "Done"],
      billing: [call("refund"), retell],
      slow: async () => (isHeld ? held.then(() => "Late") : "Soon"),
    },
  });
  const { dept, run, result } = await rig.run();
  isHeld = true;
  const fork = await dept.fork(run.id, "desk");
  const askedIn = async () => (await dept.pending()).find(({ run_id }) => run_id === fork.id);
  await until(askedIn);
  const { id } = await askedIn();
  await rest(dept.approve(result.pending[0].id));
  await dept.approve(id);
  held.open();
  expect((await fork.result()).pending[0].rule).toContain(run.id);
  expect(rig.tools.requests).toHaveLength(1);
});

test("a retry asks before it sends a remote task that another run of the family sent", async () => {
  const mock = await startMock((task) =>
    mock.tasks.length === 1 ? task.set("failed", "Full") : task.finish("Booked"),
  );
  const rig = await setUpWith(mock, {
    team: hub(["desk", "far", "clerk"]),
    replies: { desk: [delegate("far"), delegate("clerk"), "Done"], clerk: "Filed" },
  });
  const { dept, run } = await rig.run();
  const fork = await forked(dept, run.id, "clerk");
  const [asked] = (await rest(dept.retry(fork.run_id))).pending;
  expect([asked.rule, mock.tasks.length]).toEqual([expect.stringContaining(run.id), 1]);
  expect(await rest(dept.approve(asked.id))).toMatchObject({ status: "completed", degraded: false });
  const [again] = (await rest(dept.retry(run.id))).pending;
  expect(again.rule).toContain("It succeeded: Booked");
  expect(await rest(dept.deny(again.id))).toMatchObject({ status: "completed", degraded: false });
  expect(mock.tasks).toHaveLength(2);
});

test("and before it prompts a coding agent again", async () => {
  const rig = await setUpCoder([[{ end: { stopReason: "refusal" } }], [{ say: "Coded" }]], {
    team: hub(["desk", "coder", "clerk"]),
    replies: { desk: [delegate("coder"), delegate("clerk"), "Done"], clerk: "Filed" },
  });
  const { dept, run } = await rig.run();
  const [asked] = (await rest(dept.retry((await forked(dept, run.id, "clerk")).run_id))).pending;
  expect([asked.rule, rig.prompts().length]).toEqual([expect.stringContaining(run.id), 1]);
  expect(await rest(dept.approve(asked.id))).toMatchObject({ status: "completed", degraded: false });
  expect(rig.prompts()).toHaveLength(2);
});

test("a fork asks before it prompts a coding agent, which gets a session and a workspace of its own", async () => {
  const rig = await setUpCoder([[{ say: "One" }], [{ say: "Two" }]]);
  const { dept, run } = await rig.run();
  const [asked] = (await forked(dept, run.id, "coder")).pending;
  expect(rig.prompts()).toHaveLength(1);
  expect((await rest(dept.approve(asked.id))).output).toBe("Two");
  expect(new Set(rig.sent("session/new").map(({ cwd }) => cwd)).size).toBe(2);
});
