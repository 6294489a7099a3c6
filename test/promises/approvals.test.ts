import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { eventsOf, hub, peers, pipeline, setUp } from "../rig/project.ts";
import { gate, until } from "../rig/server.ts";
import { GATED } from "../rig/tool-server.ts";

const refunder = [call("refund", { amount: 40 }), ({ results }) => `Saw ${results[0]}`];
const withRefund =
  (more = GATED) =>
  ({ tool }) => ({ c: { tools: [tool("refund", more)] } });

test.each([
  ["hub", hub(["a", "c"]), { a: [delegate("c"), "A"] }, ["a", "c"]],
  ["peers", peers(["a", "b", "c"]), { a: [delegate("b"), "A"], b: [delegate("c"), "B"] }, ["a", "b", "c"]],
  ["pipeline", pipeline(["a", "c", "b"]), { a: "A", b: "B" }, ["c"]],
])("B1: %s: a nested approval surfaces at the root and goes on after a restart", async (_name, team, others, path) => {
  const rig = await setUp({
    team,
    agents: withRefund(),
    handlers: { refund: () => ({ receipt: "R-7" }) },
    replies: { ...others, c: refunder },
  });
  const { dept, result } = await rig.run();
  expect(result.status).toBe("waiting");
  expect(result.pending).toMatchObject([{ kind: "approval", path, tool: "refund", arguments: { amount: 40 } }]);
  expect(rig.tools.requests).toEqual([]);
  await dept.close();

  const again = await rig.open();
  expect(await again.pending()).toEqual(result.pending);
  const done = await (await again.approve(result.pending[0].id)).result();
  expect(done).toMatchObject({ status: "completed", pending: [] });
  expect(rig.tools.requests).toHaveLength(1);
  expect(rig.model.callsOf("c")[1].results).toEqual(['{"receipt":"R-7"}']);
  const turns = rig.model.requests.map(({ agent, turn }) => `${agent} ${turn}`);
  expect(new Set(turns).size).toBe(turns.length);
});

test("B3: parallel approvals are each decided alone, once", async () => {
  const rig = await setUp({
    team: hub(["a", "c"]),
    agents: withRefund(),
    replies: {
      a: [{ calls: [delegate("c", "two"), delegate("c", "one")] }, "A"],
      c: [
        ({ brief }) => ({ calls: (brief === "two" ? [1, 2] : [3]).map((amount) => call("refund", { amount })) }),
        "C",
      ],
    },
  });
  const { dept, result } = await rig.run();
  const [one, two, three] = result.pending.toSorted((x, y) => x.arguments.amount - y.arguments.amount).map((p) => p.id);
  expect(new Set([one, two, three]).size).toBe(3);
  await expect(dept.approve(undefined)).rejects.toMatchObject({ code: "not_found" });
  await expect(dept.answer(one, "yes")).rejects.toThrow("dept approve");

  const left = async (run) => (await (await run).result()).pending.map(({ id }) => id);
  expect(await left(dept.approve(three))).toEqual([one, two]);
  expect(await left(dept.deny(two, "Too much"))).toEqual([one]);
  await expect(dept.approve(two)).rejects.toThrow("already been decided (denied)");
  expect(await left(dept.approve(one))).toEqual([]);
  await expect(dept.approve(one)).rejects.toMatchObject({ code: "conflict" });
  expect(rig.tools.requests.map(({ body }) => body.amount)).toEqual([3, 1]);
  expect(rig.model.callsOf("c").at(-1).results[1]).toContain("Too much");
});

test("two processes that approve at once make one call", async () => {
  const rig = await setUp({ agents: withRefund(), replies: { c: refunder } });
  const [{ id }] = (await rig.run()).result.pending;
  const codes = await Promise.all([1, 2, 3].map(async () => (await rig.cli("approve", id)).code));
  expect(codes.sort()).toEqual([0, 2, 2]);
  expect(rig.tools.requests).toHaveLength(1);
});

test("a decision from another process reaches a run whose other tasks are still at work", async () => {
  const slow = gate();
  const rig = await setUp({
    team: hub(["a", "b", "c"]),
    agents: withRefund(),
    replies: { a: [{ calls: [delegate("b"), delegate("c")] }, "A"], b: () => slow, c: refunder },
  });
  const dept = await rig.open();
  const run = await dept.run("team", "Go");
  const { id } = await until(async () => (await dept.pending())[0]);

  expect(await rig.cli("approve", id, "--json")).toMatchObject({ code: 0, json: { status: "working" } });
  await until(() => rig.tools.requests.length === 1);
  slow.open("B");
  expect((await run.result()).status).toBe("completed");
});

test("B4: waiting for a person uses no working time", async () => {
  const rig = await setUp({
    team: hub(["a", { alias: "c", timeout_secs: 3 }], { limits: { timeout_secs: 3 } }),
    agents: withRefund(),
    replies: { a: [delegate("c"), "A"], c: refunder },
  });
  const { dept, result } = await rig.run();
  await sleep(3200);
  expect(await (await dept.approve(result.pending[0].id)).result()).toMatchObject({
    status: "completed",
    degraded: false,
  });
});

describe.each([
  ["continue", { status: "completed", output: expect.stringContaining("The approval expired") }],
  ["fail", { status: "failed", reason: { code: "approval_expired" } }],
])("an approval with on_expiry: %s", (on_expiry, ending) => {
  const expiring = { agents: withRefund({ approval: { expires_secs: 1, on_expiry } }), replies: { c: refunder } };

  test("B4: expires by itself in a process that stays open", async () => {
    const rig = await setUp(expiring);
    const { run } = await rig.run();
    await until(async () => ["completed", "failed"].includes((await run.snapshot()).status));
    expect(await run.result()).toMatchObject(ending);
    expect((await eventsOf(run)).find(({ type }) => type === "pending.closed").decision.verdict).toBe("expired");
    expect(rig.tools.requests).toEqual([]);
  });

  test("B4: refuses a late answer, and the run follows its rule", async () => {
    const rig = await setUp(expiring);
    const { run_id } = (await rig.cli("run", "c", "Go", "--json")).json;
    const { events } = (await rig.cli("show", run_id, "--events", "--json")).json;
    await sleep(1100);

    const late = await rig.cli("approve", events.find(({ pending }) => pending).pending.id);
    expect(late).toMatchObject({ code: 2, stderr: expect.stringContaining("has expired") });
    expect((await rig.cli("show", run_id, "--json")).json).toMatchObject(ending);
    expect(rig.tools.requests).toEqual([]);
  });
});

test.each([
  ["hub", hub, [delegate("c"), "A"]],
  ["peers", peers, [delegate("c"), "A"]],
  ["pipeline", pipeline, "A"],
])("B5: %s: a team only tightens a member's rules, and the record names each", async (_name, shape, a) => {
  const rig = await setUp({
    team: shape(["a", { alias: "c", require_approval: ["post"] }], { deny_tools: ["wipe"] }),
    agents: ({ tool }) => ({
      a: { tools: [tool("send")] },
      c: { tools: [tool("wipe"), tool("send", GATED), tool("post")] },
    }),
    replies: { a, c: [{ calls: [call("wipe"), call("send"), call("post")] }, "C"] },
  });
  const { result, events } = await rig.run();

  expect(rig.tools.requests).toEqual([]);
  expect(rig.model.callsOf("c")[0].offered).not.toContain("wipe");
  expect(events.find(({ tool }) => tool === "wipe").result.rule).toBe("deny_tools in departments/team.yaml");
  expect(Object.fromEntries(result.pending.map(({ tool, rule }) => [tool, rule]))).toEqual({
    send: "approval in agents/c.yaml",
    post: "require_approval in departments/team.yaml",
  });
});

test("a member's question is a pending, and its answer goes back to that member", async () => {
  const rig = await setUp({
    team: hub(["a", "c"]),
    agents: { c: { ask_user: true } },
    replies: { a: [delegate("c"), "A"], c: [call("ask_user", { question: "Which order?" }), "C"] },
  });
  const { dept, result } = await rig.run();
  expect(result.pending).toMatchObject([{ kind: "question", member: "c", question: "Which order?" }]);
  await expect(dept.approve(result.pending[0].id)).rejects.toThrow("dept answer");

  expect((await (await dept.answer(result.pending[0].id, "1042")).result()).status).toBe("completed");
  expect(rig.model.callsOf("c")[1].results).toEqual(["1042"]);
});
