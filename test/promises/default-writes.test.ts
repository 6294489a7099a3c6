import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Project } from "../../src/engine/project.ts";
import { Worker } from "../../src/engine/worker.ts";
import { DeptError } from "../../src/index.ts";
import { createDept } from "../../src/library/dept.ts";
import { Service } from "../../src/service/service.ts";
import { openStore } from "../../src/store/open.ts";
import { isSend, setUpWith, startMock } from "../a2a/client/mock.ts";
import { runWithCut } from "../rig/crash.ts";
import { call, delegate } from "../rig/model-server.ts";
import { hub, pipeline, setUp } from "../rig/project.ts";
import { gate, never, sendJson, until } from "../rig/server.ts";
import { newStoreAddress } from "../rig/store.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";
import { upkeepOf } from "../store/upkeep-rig.ts";
import { tool as mcpTool, oneServer } from "../tools/mcp/mock.ts";
import { answerWith, billing, causesOf, inOrder, ORDER, pruneBefore, refund, rest, together } from "./default-rig.ts";

const IDEMPOTENT = { annotations: { idempotentHint: true } };
const keysOf = ({ tools }) => new Set(tools.requests.map(({ headers }) => headers["idempotency-key"]));

test.each([500, 503, 507, 302])(
  "PR1: a write that is answered %i is an unknown outcome, and keeps its amount",
  async (status) => {
    const handlers = { refund: answerWith(status) };
    const rig = await billing({ max_amount: 100 }, [refund(100), refund(100, "B")], { handlers });
    const { dept, result } = await rig.run();
    expect(result.pending).toMatchObject([
      { kind: "outcome_unknown", rule: expect.stringContaining(`HTTP ${status}`) },
    ]);

    await rest(dept.resolve(result.pending[0].id, "done"));
    expect(rig.told()[0]).toMatch(/100 of 100 is used/);
    expect(rig.paid()).toEqual([100]);
  },
);

test("a status in no_effect is a plain failure: the amount comes back, and the same write may be sent again", async () => {
  const statuses = [503, 429, 200];
  const handlers = { refund: (_, response) => sendJson(response, {}, statuses.shift()) };
  const terms = { max_amount: 100, action: { no_effect: [503] } };
  const rig = await billing(terms, [refund(100), refund(100), refund(100)], { handlers });
  expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: false });
  expect(rig.paid()).toEqual([100, 100, 100]);
});

test.each([[[503, 503, 503]], [[500, 400, 400]]])(
  "PR2: an idempotent write that is answered %j has one key, and then an unknown outcome",
  async (statuses) => {
    const left = [...statuses];
    const handlers = { refund: (_, response) => sendJson(response, {}, left.shift()) };
    const rig = await billing(IDEMPOTENT, [refund(100), refund(100)], { handlers });
    expect((await rig.run()).result.pending).toMatchObject([{ kind: "outcome_unknown" }]);
    expect([rig.paid().length, keysOf(rig).size]).toEqual([3, 1]);
  },
);

test("a 5xx from an MCP server or a remote agent is an unknown outcome too", async () => {
  const on = { "tools/call": (_, response) => sendJson(response, {}, 503, { "retry-after": "1" }) };
  const mcp = await oneServer("http", { on, use: { approval: "none" } });
  const intercept = (request, response) => isSend(request) && response.writeHead(503).end();
  const peer = await startMock(() => {}, { intercept });
  const results = [await mcp.make(), await (await setUpWith(peer)).run()].map(({ result }) => result.pending);

  const unknown = [{ kind: "outcome_unknown", rule: expect.stringContaining("HTTP 503") }];
  expect(results).toMatchObject([unknown, unknown]);
  expect([mcp.mcp.calls().length, peer.requests.filter(isSend).length]).toEqual([1, 1]);
});

test("PR3: of fifty equal writes in one reply, one is sent, and the model is told so", async () => {
  const reordered = call("refund", { amount: 5, order: "A" });
  const calls = Array.from({ length: 50 }, (_, at) => (at % 2 ? reordered : refund(5)));
  const rig = await billing({ max_amount: 5 }, [together(...calls)]);
  const { result } = await rig.run();

  expect(result).toMatchObject({ status: "completed", degraded: false, actions: [{ outcome: "succeeded" }] });
  expect(rig.paid()).toEqual([5]);
  expect(rig.told().filter((text) => /^\[Not sent again.*\n\{"done":"refund"\}$/.test(text))).toHaveLength(49);
});

test.each([
  ["approve", [5]],
  ["deny", []],
])("a person is asked once about equal writes in one reply, and their %s holds for all", async (verb, paid) => {
  const rig = await billing(GATED, [together(refund(5), refund(5), refund(5))]);
  const { dept, result } = await rig.run();
  expect(result.pending).toHaveLength(1);
  await dept.close();
  expect((await rest((await rig.open())[verb](result.pending[0].id))).status).toBe("completed");
  expect(rig.paid()).toEqual(paid);
});

test("a customer who wants a second identical order gets it: the model asks again, and a person agrees", async () => {
  const rig = await billing({}, [refund(5), refund(5), refund(5)]);
  const { dept, result } = await rig.run();
  expect([causesOf(result), rig.paid()]).toEqual([["repeat"], [5]]);
  expect(result.pending[0].rule).toMatch(/asks for it again.*It succeeded/);

  await rest(dept.approve(result.pending[0].id));
  expect([rig.paid(), keysOf(rig).size]).toEqual([[5, 5], 2]);
});

test("a person decides a repeat when another write came between", async () => {
  const rig = await billing({}, [refund(5), refund(7), refund(5)]);
  const { dept, result } = await rig.run();
  expect(causesOf(result)).toEqual(["repeat"]);
  await rest(dept.deny(result.pending[0].id));
  expect(rig.told()[0]).toMatch(/already done.*"done":"refund"/s);
  expect(rig.paid()).toEqual([5, 7]);
});

test("a person decides a repeat of an earlier run's write, and another context is not held back", async () => {
  const rig = await billing({}, [refund(5), "Done", refund(5), refund(5)]);
  const first = await rig.run("Go", { context: "ann" });
  const { result } = await rig.run("Again", { context: "ann" });
  expect(result.pending[0].rule).toContain(`An earlier run made the same write. In ${first.run.id}`);
  expect((await rig.run("Go", { context: "bob" })).result.status).toBe("completed");
  expect(rig.paid()).toEqual([5, 5]);
});

test("two members that make the same write at once send it once", async () => {
  const rig = await setUp({
    team: hub(["boss", "one", "two"]),
    agents: ({ tool }) => ({ one: { tools: [tool("refund")] }, two: { tools: [tool("refund")] } }),
    replies: {
      boss: [together(delegate("one"), delegate("two")), "Done"],
      one: [refund(5), "Done"],
      two: [refund(5), "Done"],
    },
  });
  expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: false });
  expect(rig.tools.requests).toHaveLength(1);
});

test("a person decides an equal request under another member's key", async () => {
  const withKey = (tools, env) => ({
    tools: [tools.tool("refund", { action: { auth_ref: "shop" } })],
    credential_slots: [{ ref: "shop", env, allowed_hosts: [tools.host] }],
  });
  const rig = await setUp({
    team: pipeline(["one", "two"]),
    env: { ONE: "key-of-one", TWO: "key-of-two" },
    agents: (tools) => ({ one: withKey(tools, "ONE"), two: withKey(tools, "TWO") }),
    replies: { one: [refund(5), "Done"], two: [refund(5)] },
  });
  expect((await rig.run()).result.pending[0].rule).toContain("with another key");
});

test("wherever the journal is cut, equal writes are sent once", async () => {
  for (let lastId = 1, wasCut = true; wasCut; lastId++) {
    const rig = await setUp({
      team: pipeline(["billing", "clerk"]),
      agents: ({ tool }) => ({ billing: { tools: [tool("refund")] } }),
      replies: { billing: [together(refund(5), refund(5)), refund(7), "Done"], clerk: "Filed" },
    });
    const paid = () => rig.tools.requests.map(({ body }) => body.amount);
    const cut = await runWithCut(rig, lastId, { wasMade: (pending) => paid().includes(pending.arguments.amount) });
    expect([lastId, cut.result.status, paid()]).toEqual([lastId, "completed", [5, 7]]);
    wasCut = cut.wasCut;
  }
});

test.each([
  ["a repeatable tool", { repeatable: true }],
  ["an idempotent PUT", { ...IDEMPOTENT, action: { method: "PUT" } }],
  ["a read that polls", READ_ONLY],
])("%s is sent as often as it is called", async (_what, terms) => {
  let count = 0;
  const rig = await billing(terms, [refund(1), refund(1), refund(2), refund(1)], {
    handlers: { refund: () => ++count },
  });
  expect((await rig.run()).result.status).toBe("completed");
  expect(rig.paid()).toEqual([1, 1, 2, 1]);
});

test("an MCP tool that its server calls read-only can be polled, and a workspace's file written twice", async () => {
  const tools = [mcpTool("t", { annotations: { readOnlyHint: true } })];
  const write = call("write_file", { path: "a.txt", content: "A" });
  const replies = { a: inOrder(call("s__t"), write, call("s__t"), write) };
  const rig = await oneServer("http", { tools, replies, agent: { workspace: { access: "write" } } });
  const { result } = await rig.run();
  expect([result.status, result.actions.length, rig.mcp.calls().length]).toEqual(["completed", 4, 2]);
});

test("a remote agent is sent the same brief once, and then only on a person's word", async () => {
  const peer = await startMock((task) => task.finish("Booked"));
  const again = delegate("far", "Book a room");
  const far = { approval: "none" };
  const rig = await setUpWith(peer, {
    far,
    team: hub(["boss", "far"]),
    replies: { boss: [again, again, again, "Done"] },
  });
  const { dept, result } = await rig.run();
  expect(rig.model.requests.at(-1).results[0]).toMatch(/was not sent this task again.*Booked/s);
  expect([causesOf(result), peer.messages.length]).toEqual([["repeat"], 1]);
  await rest(dept.approve(result.pending[0].id));
  expect(peer.messages).toHaveLength(2);
});

test("PR5: of a run and its fork that are approved at the same instant, one writes", async () => {
  for (let round = 0; round < 10; round++) {
    let count = 0;
    const rig = await setUp({
      agents: ({ tool }) => ({ billing: { tools: [tool("refund", GATED)] } }),
      replies: { billing: [() => refund(5, "A", round % 2 ? { note: `${++count}` } : {}), "Done"] },
    });
    const { dept, run, result } = await rig.run();
    const other = await rig.open();
    const fork = await rest(other.fork(run.id, "billing"));
    const both = await Promise.all([rest(dept.approve(result.pending[0].id)), rest(other.approve(fork.pending[0].id))]);
    expect(both.flatMap(causesOf)).toEqual(["repeat,gate"]);
    expect(rig.tools.requests).toHaveLength(1);
  }
});

test.each([
  ["is refused", [refund(5)], [400], true],
  ["is refused, and is then corrected", [refund(500), refund(5)], [400, 200], false],
  ["is refused, and another order's succeeds", [refund(5), refund(5, "B")], [400, 200], true],
  ["succeeds, and the next is refused", [refund(5), refund(6)], [200, 400], true],
  [
    "is refused, and another payment's succeeds",
    ["pi_1", "pi_2"].map((of) => call("refund", { of })),
    [400, 200],
    true,
  ],
  ["trips a rail", [refund(5, "A", { note: "Falcon" })], [], true],
  ["trips a rail, and is then reworded", [refund(5, "A", { note: "Falcon" }), refund(5)], [200], false],
])("when a write %s, degraded says so", async (_what, replies, statuses, degraded) => {
  const handlers = { refund: (_, response) => sendJson(response, {}, statuses.shift()) };
  const agent = { guardrails: { output: { deny: ["Falcon"] } } };
  const { result } = await (
    await billing({ input_schema: { additionalProperties: true } }, replies, { handlers, agent })
  ).run();
  expect(result).toMatchObject({ status: "completed", degraded, gaps: degraded ? [{ code: "write_failed" }] : [] });
});

test.each([
  ["done", "succeeded", /5 of 5 is used/],
  ["failed", "failed", /^\{"done"/],
])(
  "PR25: a write that a cancel cuts short reaches the inbox, and can be resolved as %s",
  async (verdict, outcome, told) => {
    const answers = [never];
    const handlers = { refund: () => answers.shift() };
    const rig = await billing({ max_amount: 5 }, [refund(5), refund(5)], { handlers });
    const dept = await rig.open();
    const run = await dept.run("billing", "Go", { context: "ann" });
    await until(() => rig.paid().length > 0);
    const canceled = await run.cancel();
    const pending = [{ kind: "outcome_unknown", tool: "refund", arguments: { amount: 5 } }];
    expect(canceled).toMatchObject({ status: "canceled", pending, actions: [{ outcome: "unknown" }] });
    expect(await dept.pending()).toMatchObject(pending);

    const [{ id }] = canceled.pending;
    await expect(dept.resolve(id, "retry")).rejects.toThrow(/has ended.*--done or --failed/s);
    const settled = await rest((await rig.open()).resolve(id, verdict));
    expect(settled).toMatchObject({
      status: "canceled",
      reason: { code: "canceled" },
      pending: [],
      actions: [{ outcome }],
    });
    expect([await dept.pending(), (await dept.runs())[0].status]).toEqual([[], "canceled"]);
    await expect(dept.resolve(id, "done")).rejects.toThrow(/already been decided/);
    await rig.run("Again", { context: "ann" });
    expect(rig.told()[0]).toMatch(told);
    expect(rig.model.requests.at(-1).raw).toContain("was cut short, and a person confirmed");
  },
);

test("an unknown outcome stays in the inbox when its run is canceled", async () => {
  const rig = await billing(ORDER, [refund(5)], { handlers: { refund: answerWith(500) } });
  const { dept, run } = await rig.run();
  await run.cancel();
  expect((await rig.cli("pending")).stdout).toMatch(/--done, or --failed\n/);
  const rule = expect.stringContaining("HTTP 500");
  expect(await dept.pending()).toMatchObject([{ kind: "outcome_unknown", rule, request: { method: "POST" } }]);
});

test("a context's record of writes goes through an export, outlasts its pruned runs, and ends with it", async () => {
  const rig = await billing({}, [refund(5), "Done", "Done", refund(5), "Done", refund(5)]);
  await rig.run("Refund", { context: "ann" });
  await sleep(20);
  const between = Date.now();
  await rig.run("Thanks", { context: "ann" });
  const [file, DEPT_STORE] = [join(rig.dir, "export.jsonl"), (await newStoreAddress()) ?? "other.db"];
  await (await upkeepOf(rig)).exportTo(file);
  const there = await upkeepOf(rig, DEPT_STORE);
  await there.importFrom(file);
  expect(await pruneBefore(there, between)).toMatchObject({ runs: 1 });

  const dept = await rig.open({ env: { DEPT_STORE } });
  const again = await rest(dept.run("billing", "Refund", { context: "ann" }));
  expect(again.pending[0].rule).toMatch(/^The pruned run .* made the same write/);
  await rest(dept.deny(again.pending[0].id));
  await dept.idle();
  await there.prune();
  expect((await rest(dept.run("billing", "Refund", { context: "ann" }))).status).toBe("completed");
  expect(rig.paid()).toEqual([5, 5]);
});

test("a run is not pruned while the outcome of one of its writes is unknown", async () => {
  const rig = await billing({}, [refund(5)], { handlers: { refund: answerWith(500) } });
  const { dept, run } = await rig.run();
  const { pending } = await run.cancel();
  const { prune } = await upkeepOf(rig);
  expect(await prune()).toMatchObject({ runs: 0 });
  await dept.resolve(pending[0].id, "done");
  expect(await prune()).toMatchObject({ runs: 1 });
});

test("an MCP server's internal error leaves a write in doubt", async () => {
  const error = { code: -32603, message: "Internal error" };
  const on = { "tools/call": ({ body }, response) => sendJson(response, { jsonrpc: "2.0", id: body.id, error }) };
  expect((await (await oneServer("http", { on })).make()).result.pending).toMatchObject([{ kind: "outcome_unknown" }]);
});

test("while a write's outcome is unknown, a follow-up cannot make it in other words", async () => {
  const replies = [refund(100, "A", { note: "Broken" }), refund(100, "A", { note: "It is broken" })];
  const rig = await billing({}, replies, { handlers: { refund: answerWith(500) } });
  const [{ id }] = (await rig.run("Go", { context: "ann" })).result.pending;
  expect((await rig.run("Well?", { context: "ann" })).result.pending[0].rule).toContain(`still unknown (${id})`);
  expect(rig.paid()).toEqual([100]);
});

test("a crash just after the later of two equal writes was let through leaves neither waiting for the other", async () => {
  const [hasReplied, isLetThrough] = [gate(), gate()];
  const rig = await setUp({
    team: hub(["boss", "one", "two"]),
    agents: ({ tool }) => ({ one: { tools: [tool("refund")] }, two: { tools: [tool("refund")] } }),
    replies: {
      boss: [together(delegate("one"), delegate("two")), "Done"],
      one: [() => isLetThrough.then(() => refund(5)), "Done"],
      two: [refund(5), "Done"],
    },
  });
  const project = await Project.load({ dir: rig.dir, env: {} });
  const store = await openStore(rig.dir, project.catalog.project.value.store);
  const append = async (lease, events) => {
    await store.append(lease, events);
    if (events.some(({ event }) => event.type === "model.replied" && event.member === "one")) hasReplied.open();
  };
  const add = async (...args) => {
    await store.marks.add(...args);
    isLetThrough.open();
    await hasReplied;
    throw new DeptError("store", "The process dies here");
  };
  const doomed = createDept(new Service(new Worker(project, { ...store, append, marks: { ...store.marks, add } })));
  const run = await doomed.run("team", "Go");
  await expect(run.result()).rejects.toThrow("dies here");
  await doomed.close();
  expect((await rest((await rig.open()).resume(run.id))).status).toBe("completed");
  expect(rig.tools.requests).toHaveLength(1);
});
