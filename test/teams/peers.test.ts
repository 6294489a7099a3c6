import { expect, onTestFinished, test } from "vitest";
import { createOperator } from "../../src/service/principal.ts";
import { openService } from "../../src/service/service.ts";
import { runWithCut } from "../rig/crash.ts";
import { call, delegate } from "../rig/model-server.ts";
import { hub, membersOf, pipeline, setUp } from "../rig/project.ts";
import { never, until } from "../rig/server.ts";
import { GATED } from "../rig/tool-server.ts";

/** Each pair is [caller, target], and may add the grant's limits. Every target is exposed. */
async function granting(rig, ...pairs) {
  const service = await openService({ dir: rig.dir, env: {} }, () => {});
  onTestFinished(() => service.close());
  const { access } = service.as(createOperator("cli"));
  for (const [agent, name, limits] of pairs) {
    await access.expose({ name, direct_replies: false });
    await access.addGrant(name, { agent, ...limits });
  }
  return access;
}

const relay = ({ results }) => results.join("\n");
const enumOf = ({ body }) => body.tools?.[0].function.parameters.properties.agent.enum;

test("an agent gets `delegate` for exactly the peers that are both exposed and granted to it", async () => {
  const rig = await setUp({
    agents: { hidden: {}, ungranted: {} },
    replies: {
      lead: [{ calls: [delegate("helper"), delegate("hidden"), delegate("ungranted")] }, relay],
      helper: "Helped",
    },
  });
  const access = await granting(rig, ["lead", "helper"], ["lead", "hidden"], ["hidden", "ungranted"]);
  await access.hide("hidden");
  const { dept, result } = await rig.run("Go", { name: "lead" });

  expect(enumOf(rig.model.requests[0])).toEqual(["helper"]);
  expect(result.output).toMatch(/Helped\n.*Choose from: helper\n.*Choose from: helper$/);
  expect(rig.model.callsOf("helper")[0].offered).toEqual([]);
  expect((await dept.usage()).map(({ agent, caller }) => [agent, caller])).toEqual([
    ["helper", "agent:lead"],
    ["lead", null],
  ]);
  expect((await rig.cli("check", "lead")).stdout).toContain("lead may call helper\n  No other call");
});

test("inside a department a grant adds nothing", async () => {
  const rig = await setUp({ team: pipeline(["a", "b"]), replies: { a: "A", b: "B", helper: "Helped" } });
  await granting(rig, ["a", "helper"]);
  await rig.run();
  expect(rig.model.callsOf("a")[0].offered).toEqual([]);
});

test("a revocation holds from the next call of a run that is under way", async () => {
  let access: Awaited<ReturnType<typeof granting>>;
  const revoke = () =>
    access.revokeGrant({ caller: "agent:lead", target: "helper" }).then(() => delegate("helper", "More"));
  const rig = await setUp({ replies: { lead: [delegate("helper"), revoke, relay], helper: "Helped" } });
  access = await granting(rig, ["lead", "helper"]);
  expect((await rig.run()).result.output).toContain("no longer call helper");
  expect(rig.model.callsOf("helper")).toHaveLength(1);
});

test("two agents that are each other's peers stop at the run's limits", async () => {
  const ask = (other) => (request) => delegate(other, `Turn ${request.turn} of ${request.brief}`);
  const rig = await setUp({ replies: { a: ask("b"), b: ask("a") } });
  await granting(rig, ["a", "b"], ["b", "a"]);
  const { result } = await rig.run("Go", { limits: { max_hops: 6 } });
  expect(result.status).toBe("stopped");
  expect(result.tasks.length).toBeLessThanOrEqual(7);
});

test("a peer's work counts against its caller's quota, by reservation", async () => {
  const rig = await setUp({ replies: { lead: [delegate("helper"), "Nothing came"], helper: "Helped" } });
  await granting(rig, ["lead", "helper", { max_daily_usd: 0.001 }]);
  expect((await rig.run()).result).toMatchObject({ status: "stopped", reason: { code: "quota", member: "helper" } });
  expect(rig.model.callsOf("helper")).toEqual([]);
});

test("a peer whose model has no price is refused", async () => {
  const rig = await setUp({
    files: { "departments/support.yaml": pipeline(["first", "last"]) },
    agents: { first: {}, last: { model: "lab/unpriced" } },
    replies: { lead: "Done" },
    project: { providers: { lab: { free: false } } },
  });
  expect((await rig.run()).result.output).toBe("Done");
  await granting(rig, ["lead", "support"]);
  await expect(rig.run()).rejects.toThrow("lab/unpriced has no known price");
});

/** The agent "team" has the department "support" as a peer, one of whose aliases it shares. */
async function withDepartment(support, replies = {}) {
  const rig = await setUp({
    files: { "departments/support.yaml": support },
    agents: ({ tool }) => ({ desk: {}, billing: { tools: [tool("refund", GATED), tool("wipe")] } }),
    replies: {
      team: [({ brief }) => delegate("support", brief), ({ results }) => `Lead: ${results[0]}`],
      desk: [({ brief }) => delegate("support.team", brief), ({ results }) => `Desk: ${results[0].split("\n")[1]}`],
      billing: [({ brief }) => ({ calls: [call("refund", { id: brief }), call("wipe")] }), "Refunded"],
      ...replies,
    },
  });
  await granting(rig, ["team", "support"]);
  return rig;
}

const SUPPORT = hub(["desk", { alias: "team", agent: "billing" }], { deny_tools: ["wipe"] });

test("a department is a peer too: it keeps its rules, and a cut after any event repeats nothing", async () => {
  const rig = await withDepartment(SUPPORT);
  const wasMade = (pending) => rig.tools.requests.some(({ body }) => body.id === pending.arguments.id);
  const paths = new Set();
  const onApprove = ({ path }) => paths.add(path.join(" > "));
  let lastId = 0;
  for (let wasCut = true; wasCut; ) {
    const cut = await runWithCut(rig, ++lastId, { wasMade, onApprove }, `${lastId}`);
    expect(cut.result).toMatchObject({
      degraded: false,
      output: expect.stringMatching(/^Lead: support: completed.*\nDesk: Refunded$/),
    });
    expect(rig.tools.requests.map(({ path }) => path)).toEqual(Array(lastId).fill("/refund"));
    wasCut = cut.wasCut;
  }
  expect([...paths]).toEqual(["team > support > desk > support.team"]);
  expect((await rig.cli("check", "team")).stdout).toContain("support is a department that runs desk");
});

test.each([
  ["max_budget_usd", 0.001, 1],
  ["max_tokens", 100, 100_000],
  ["max_hops", 0, 1],
  ["max_depth", 0, 1],
])("a peer department keeps its own %s, and the run goes on once it is raised", async (setting, low, high) => {
  const desk = ({ results }) => (results[0]?.includes("completed") ? "Settled" : delegate("support.team"));
  const rig = await withDepartment(
    { ...SUPPORT, limits: { [setting]: low } },
    { desk, team: (r) => (r.turn ? "Lead" : delegate("support")), billing: "Refunded" },
  );
  const { dept, result } = await rig.run("Go", { name: "team" });
  expect(result).toMatchObject({ status: "completed", degraded: true });
  expect(result.tasks[1]).toMatchObject({
    member: "support",
    status: "stopped",
    reason: { setting: `support.${setting}` },
  });
  expect(rig.model.callsOf("billing")).toEqual([]);
  const retried = await dept.retry(result.run_id, { limits: { [`support.${setting}`]: high } });
  expect((await retried.result()).tasks.map(({ status }) => status)).toEqual(Array(4).fill("completed"));
});

test("a peer workflow takes its goal as its input, and a goal that does not fit is told why", async () => {
  const input_schema = { type: "object", properties: { order: { type: "number" } }, required: ["order"] };
  const steps = [
    { id: "look", member: "desk", input: "input.order" },
    { id: "pay", member: "billing", depends_on: ["look"] },
  ];
  const rig = await withDepartment(
    { members: membersOf(["desk", "billing"]), orchestration: { mode: "workflow", input_schema, steps } },
    {
      team: [delegate("support", "Order 7"), delegate("support", '{"order": 7}'), relay],
      desk: ({ brief }) => `Saw ${brief}`,
      billing: ({ brief }) => brief,
    },
  );
  const { result } = await rig.run("Go", { name: "team" });
  expect(rig.model.callsOf("team")[0].raw).toContain("Its goal must be JSON");
  expect(rig.model.callsOf("team")[1].results[0]).toMatch(/does not meet the input of support.*order/);
  expect(result.output).toMatch(/<request>\n{\s*"order": ?7\s*}\n<\/request>[\s\S]*Saw 7/);
});

test("a cancel reaches into a peer department", async () => {
  const rig = await withDepartment(SUPPORT, { billing: () => never });
  const run = await (await rig.open()).run("team", "Go");
  const request = await until(() => rig.model.callsOf("billing")[0]);
  expect((await run.cancel()).tasks.map(({ status }) => status)).toEqual(Array(4).fill("canceled"));
  await until(() => request.closed);
});
