import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { openWorker } from "../../../src/engine/open.ts";
import { recordTest } from "../../../src/quality/testing/record.ts";
import { setUpEvaluation } from "../../evaluation/rig.ts";
import { startCollector } from "../../rig/collector.ts";
import { runWithCut } from "../../rig/crash.ts";
import { call } from "../../rig/model-server.ts";
import { membersOf, setUp, writeFiles } from "../../rig/project.ts";
import { sendJson } from "../../rig/server.ts";
import { GATED, READ_ONLY } from "../../rig/tool-server.ts";
import { assistant, served, user } from "../../server/chat-client.ts";
import { testsOf } from "../../testing/rig.ts";
import { DESTRUCTIVE, tool as mcpTool, said, startMcp } from "../../tools/mcp/mock.ts";
import { briefsOf, fields, statusesOf } from "./workflow.ts";

const ask = (id, tool, more) => ({ id, member: "clerk", tool, ...more });
const after = (...depends_on) => ({ depends_on });
const rest = async (run) => (await run).result();
const bodiesOf = (rig, tool) => rig.tools.callsOf(tool).map(({ body }) => body);
const sendRaw = (text) => (_request, response) =>
  response.writeHead(200, { "content-type": "application/json" }).end(text);
/** Answers with each status in turn, and then succeeds. */
const failWith =
  (...statuses) =>
  (_request, response) =>
    statuses.length > 0 ? sendJson(response, { error: "No" }, statuses.shift()) : undefined;

/** `tools` has what to add to each of the clerk's tools. The project has a model only if there are `replies`. */
function setUpClerk(steps, tools, { clerk, team, output, replies, project, ...more } = {}) {
  return setUp({
    team: {
      members: membersOf([...new Set(["clerk", ...Object.keys(replies ?? {})])]),
      orchestration: { mode: "workflow", steps, output },
      ...team,
    },
    agents: ({ tool }) => ({ clerk: { tools: Object.entries(tools).map((one) => tool(...one)), ...clerk } }),
    project: { ...(!replies && { model: undefined }), ...project },
    replies,
    ...more,
  });
}

test("a workflow of tool steps runs with no model, and needs only the keys of the tools that it calls", async () => {
  const rig = await setUpClerk(
    [
      ask("find", "orders", { input: { customer: "input.text" } }),
      ask("ship", "ship", { ...after("find"), for_each: "steps.find.output.filter(o, o.paid)", input: "item" }),
      ask("never", "ship", { ...after("find"), when: "size(steps.find.output) > 5" }),
    ],
    { orders: READ_ONLY, ship: {}, unused: { action: { auth_ref: "other" } } },
    {
      clerk: { credential_slots: [{ ref: "other", env: "OTHER_KEY", allowed_hosts: ["127.0.0.1"] }] },
      handlers: { orders: sendRaw('[{"id":12345678901234567890,"paid":true},{"id":2,"paid":false}]') },
      output: "steps.ship.output",
    },
  );
  const { result } = await rig.run("Ada");

  expect(result).toMatchObject({ status: "completed", degraded: false, output: [{ done: "ship" }], cost_usd: 0 });
  expect(statusesOf(result).never).toBe("skipped");
  expect(bodiesOf(rig, "orders")).toEqual([{ customer: "Ada" }]);
  expect(bodiesOf(rig, "ship")).toEqual([{ id: "12345678901234567890", paid: true }]);
  expect(result.actions.map(({ tool, outcome }) => [tool, outcome])).toEqual([
    ["orders", "succeeded"],
    ["ship", "succeeded"],
  ]);
  expect(rig.model.requests).toEqual([]);
});

test("a result larger than a model's page is whole, and the next step's model gets only what is mapped", async () => {
  const pulls = Array.from({ length: 300 }, (_, number) => ({ title: `PR ${number}`, body: "x".repeat(2000) }));
  const summary = { id: "sum", member: "writer", ...after("fetch"), input: "steps.fetch.output.map(p, p.title)" };
  const rig = await setUpClerk(
    [ask("fetch", "pulls"), summary],
    { pulls: READ_ONLY },
    { handlers: { pulls: () => pulls }, replies: { writer: "Done" } },
  );

  expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: false });
  expect(briefsOf(rig, "writer")).toEqual([JSON.stringify(pulls.map(({ title }) => title))]);
});

test("a result that was cut degrades the run, and JSON past the limits fails the step", async () => {
  const rig = await setUpClerk(
    [ask("cut", "log"), ask("deep", "nest", { on_failure: "continue" })],
    { log: { ...READ_ONLY, action: { max_response_bytes: 100 } }, nest: READ_ONLY },
    { handlers: { log: () => "x".repeat(500), nest: sendRaw(`${"[".repeat(40)}${"]".repeat(40)}`) } },
  );
  const { result } = await rig.run();

  expect(result.gaps.map(({ code, message }) => `${code}: ${message}`)).toEqual([
    expect.stringMatching(/^incomplete: .*nest, and its result is nested more than 32 levels deep/),
    expect.stringMatching(/^result_lost: The step cut got only the start of what log gave/),
  ]);
});

test("equal writes are all sent: by items, by rounds, and by the context's next run", async () => {
  const rig = await setUpClerk(
    [ask("each", "ping", { for_each: "[1, 2]" }), ask("poll", "ping", { repeat: { until: "round == 2" } })],
    { ping: {} },
  );
  const { dept, result } = await rig.run();
  expect((await rest(dept.run("team", "Go", { context: result.context_id }))).status).toBe("completed");
  expect(new Set(rig.tools.requests.map(({ headers }) => headers["idempotency-key"])).size).toBe(8);
});

test("outside text travels through a step's output, and holds only the writes that come after it", async () => {
  const gatedByDefault = { approval: undefined };
  const rig = await setUpClerk(
    [
      ask("fetch", "page"),
      { id: "sum", member: "writer", ...after("fetch") },
      ask("direct", "post", { ...after("fetch"), input: { text: "steps.fetch.output.done" } }),
      ask("relayed", "post", { ...after("sum"), input: { text: "steps.sum.output" } }),
      ask("apart", "post", { input: { text: '"Started"' } }),
    ],
    { page: READ_ONLY, post: gatedByDefault },
    { replies: { writer: "Summary" } },
  );
  const { dept, result } = await rig.run();

  expect(result.pending.map((one) => [one.arguments.text, one.causes[0].code])).toEqual([
    ["page", "outside_text"],
    ["Summary", "outside_text"],
  ]);
  expect(result.pending[0].rule).toContain("what clerk got from page");
  expect(bodiesOf(rig, "post")).toEqual([{ text: "Started" }]);
  await rest(dept.approve(result.pending[0].id));
  expect((await rest(dept.approve(result.pending[1].id))).status).toBe("completed");
  expect(bodiesOf(rig, "post")).toHaveLength(3);
});

test("every item of a gated step is asked about at once, and a denial is not retried", async () => {
  const each = { for_each: "[1, 2, 3]", input: { n: "item" }, retries: 2, on_failure: "continue" };
  const rig = await setUpClerk([ask("pay", "pay", each)], { pay: GATED }, { team: { limits: { max_concurrent: 1 } } });
  const { dept, result } = await rig.run();
  const [first, second, third] = result.pending;
  await rest(dept.approve(first.id));
  await rest(dept.approve(third.id));
  const end = await rest(dept.deny(second.id, "Too much"));

  expect(end).toMatchObject({ status: "completed", degraded: true, output: [{ done: "pay" }, null, { done: "pay" }] });
  expect(end.tasks[1].reason).toMatchObject({ code: "denied", message: expect.stringContaining("Too much") });
  expect(bodiesOf(rig, "pay")).toEqual([{ n: 1 }, { n: 3 }]);
});

test("a cap holds across items, and arguments that break the schema are never sent", async () => {
  const pay = { max_amount: 100, input_schema: fields({ amount: { type: "number" } }) };
  const each = { for_each: '[60, 60, "much", "40"]', input: { amount: "item" }, on_failure: "continue", retries: 1 };
  const rig = await setUpClerk([ask("pay", "pay", { ...each, max_concurrent: 1 })], { pay });
  const { result } = await rig.run();

  expect(bodiesOf(rig, "pay")).toEqual([{ amount: 60 }, { amount: 40 }]);
  expect(result.tasks.flatMap(({ reason }) => reason?.message ?? [])).toEqual([
    expect.stringMatching(/refused.*max_amount.*so 60 is too much\.$/),
    expect.stringMatching(/refused.*do not match the schema.*number\.$/),
  ]);
});

test("requires is met only by a matching call in a step that this one depends on", async () => {
  const input_schema = fields({ order: { type: "string" } });
  const refund = (id, order) =>
    ask(id, "refund", { ...after("look"), input: { order: `"${order}"` }, on_failure: "continue" });
  const rig = await setUpClerk(
    [
      ask("beside", "lookup", { input: { order: '"B"' } }),
      ask("look", "lookup", { input: { order: '"A"' } }),
      refund("a", "A"),
      refund("b", "B"),
    ],
    { lookup: { ...READ_ONLY, input_schema }, refund: { input_schema, requires: ["lookup"] } },
    { team: { limits: { max_concurrent: 1 } } },
  );
  const { result } = await rig.run();

  expect(bodiesOf(rig, "refund")).toEqual([{ order: "A" }]);
  expect(result.tasks.at(-1).reason.message).toContain('no step before this one has called lookup with {"order":"B"}');
});

test("rails read a step's arguments and its result", async () => {
  const go = { on_failure: "continue" };
  const rig = await setUpClerk(
    [
      ask("who", "customer"),
      ask("leak", "post", { ...go, input: { text: '"Write to ada@example.com"' } }),
      ask("rude", "customer", { ...go, input: { name: '"You fool"' } }),
      ask("secret", "plans", go),
      ask("broken", "broken", go),
    ],
    { customer: READ_ONLY, plans: READ_ONLY, broken: READ_ONLY, post: {} },
    {
      clerk: {
        guardrails: { input: { deny: ["fool"] }, output: { redact_pii: true, deny: ["top secret"], max_length: 5 } },
      },
      handlers: {
        customer: sendRaw('{"mail":"ada\\u0040example.com","card":4242424242424242,"orders":3}'),
        plans: () => ({ text: "top\nsecret" }),
        broken: (_request, response) => sendJson(response, { error: "ada@example.com is unknown" }, 404),
      },
      output: "[steps.who.output, steps.broken.reason]",
    },
  );
  const { result } = await rig.run();

  expect(result.output).toEqual([{ mail: "[email]", card: "[card]", orders: 3 }, expect.not.stringContaining("ada@")]);
  expect(Object.fromEntries(result.tasks.map(({ task, reason }) => [task, reason?.code]))).toEqual({
    leak: "tool_refused",
    rude: "guardrail",
    secret: "guardrail",
    broken: "tool_failed",
  });
  expect([bodiesOf(rig, "post"), bodiesOf(rig, "customer")]).toEqual([[], [{}]]);
});

test("retries repeats a read, and a write that the service refused", async () => {
  const rig = await setUpClerk(
    [ask("read", "read", { retries: 1 }), ask("write", "write", { retries: 1 })],
    { read: READ_ONLY, write: {} },
    { handlers: { read: failWith(404), write: failWith(409) } },
  );

  expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: false });
  expect([bodiesOf(rig, "read").length, bodiesOf(rig, "write").length]).toEqual([2, 2]);
});

test("a write that failed and may have had its effect is not retried, and `dept retry` asks first", async () => {
  const rig = await setUpClerk([ask("pay", "pay", { retries: 3 })], { pay: {} }, { handlers: { pay: failWith(300) } });
  const { dept, result } = await rig.run();
  expect(result.reason).toMatchObject({
    code: "tool_failed",
    message: expect.stringContaining("may have had its effect"),
  });

  const { pending } = await rest(dept.retry(result.run_id));
  expect(pending).toMatchObject([{ kind: "approval", causes: [{ code: "repeat" }] }]);
  expect(bodiesOf(rig, "pay")).toHaveLength(1);
  expect(await rest(dept.approve(pending[0].id))).toMatchObject({
    status: "completed",
    degraded: false,
    output: { done: "pay" },
  });
});

test.each([
  ["done", "completed", 1],
  ["failed", "failed", 1],
  ["retry", "completed", 2],
])(
  "an unknown outcome waits whatever `retries` says, and resolved as %s the run has %s",
  async (verdict, status, sends) => {
    const rig = await setUpClerk(
      [ask("pay", "pay", { retries: 3 })],
      { pay: {} },
      { handlers: { pay: failWith(500) } },
    );
    const { dept, result } = await rig.run();

    expect(result.pending).toMatchObject([{ kind: "outcome_unknown", tool: "pay" }]);
    expect((await rest(dept.resolve(result.pending[0].id, verdict))).status).toBe(status);
    expect(bodiesOf(rig, "pay")).toHaveLength(sends);
  },
);

test("a crash after any event loses no write and repeats none", async () => {
  const steps = [
    ask("list", "list"),
    ask("pay", "pay", { ...after("list"), for_each: "steps.list.output", input: { n: "item" } }),
  ];
  const rig = await setUpClerk(
    steps,
    { list: READ_ONLY, pay: { approval: { when: "args.n == 2" }, input_schema: fields({ n: { type: "number" } }) } },
    { handlers: { list: () => [1, 2] } },
  );
  let cuts = 0;
  for (let wasCut = true; wasCut; ) {
    const before = bodiesOf(rig, "pay").length;
    const paid = () =>
      bodiesOf(rig, "pay")
        .slice(before)
        .map(({ n }) => n);
    const run = await runWithCut(rig, ++cuts, { wasMade: (pending) => paid().includes(pending.arguments.n) });
    expect([run.result.status, paid().sort()], `cut after ${cuts}`).toEqual(["completed", [1, 2]]);
    wasCut = run.wasCut;
  }
  expect(cuts).toBeGreaterThan(18);
});

test("a fork reuses earlier steps and asks before a write. Only an identical write's result stands for a denied one", async () => {
  const summaries = ["First", "Second"];
  const rig = await setUpClerk(
    [
      ask("fetch", "page"),
      { id: "sum", member: "writer", ...after("fetch") },
      ask("send", "post", { ...after("sum"), input: { text: "steps.sum.output" } }),
    ],
    { page: READ_ONLY, post: {} },
    { replies: { writer: () => summaries.shift() }, handlers: { post: () => ({ id: 7 }) } },
  );
  const { dept, result } = await rig.run();
  const deny = async (task) => rest(dept.deny((await rest(dept.fork(result.run_id, task))).pending[0].id));

  expect(await deny("send")).toMatchObject({ status: "completed", output: { id: 7 } });
  expect(await deny("sum")).toMatchObject({ status: "failed", reason: { code: "denied" } });
  expect(rig.tools.requests).toHaveLength(2);
  await expect(dept.fork(result.run_id, "send", { brief: "Other" })).rejects.toThrow(
    "calls a tool, so it has no brief",
  );
});

test("a step calls a function and the workspace's tools, and reads a long file whole", async () => {
  const rows = Array.from({ length: 6000 }, (_, id) => ({ id }));
  const rig = await setUpClerk(
    [
      ask("make", "rows"),
      ask("save", "write_file", {
        ...after("make"),
        input: { path: '"rows.json"', content: "steps.make.output.json" },
      }),
      ask("load", "read_file", { ...after("save"), input: { path: '"rows.json"' } }),
    ],
    {},
    { clerk: { tools: [{ name: "rows", ...READ_ONLY }, { name: "unused" }], workspace: { access: "write" } } },
  );
  const dept = await rig.open({ functions: { clerk: { rows: () => ({ json: JSON.stringify(rows) }) } } });

  expect(await rest(dept.run("team", "Go"))).toMatchObject({ status: "completed", degraded: false, output: rows });
});

test("a plan cannot hold a tool step: its member's model is briefed, and nothing is called", async () => {
  const step = { id: "pay", member: "clerk", goal: "Pay", tool: "pay", input: { amount: "5" } };
  const rig = await setUp({
    team: {
      members: membersOf(["boss", "clerk"]),
      orchestration: { mode: "orchestrator", planner: "boss", style: "dynamic" },
    },
    agents: ({ tool }) => ({ clerk: { tools: [tool("pay")] } }),
    replies: { boss: [call("submit_plan", { steps: [step] }), "Done"], clerk: "I will not" },
  });
  await rig.run();

  expect([briefsOf(rig, "clerk"), rig.tools.requests]).toEqual([["Pay"], []]);
});

test("`dept test` stubs a tool step and checks its call, and a recording notices changed arguments", async () => {
  const steps = (text) => [ask("fetch", "page"), ask("send", "post", { ...after("fetch"), input: { text } })];
  const rig = await setUpClerk(steps("steps.fetch.output.done"), { page: READ_ONLY, post: {} });
  const { result } = await rig.run();
  const worker = await openWorker({ dir: rig.dir, env: {} });
  onTestFinished(() => worker.close());
  const recorded = parse(readFileSync(join(rig.dir, await recordTest(worker, result.run_id)), "utf8"));
  const tools = { page: { result: { done: "stubbed" } }, post: { result: { id: 1 } } };
  const expected = { output: { id: 1 }, max_model_calls: 0, calls: [{ tool: "post", arguments: { text: "stubbed" } }] };
  writeFiles(rig.dir, {
    "tests/written.yaml": { run: "team", tests: [{ name: "Posts", input: "Go", tools, expect: expected }] },
  });
  const listFailures = async () => (await testsOf(rig.dir)).map(({ failures }) => failures[0]?.check);

  expect(recorded.tests[0].tools.post).toMatchObject([{ when: { text: "page" } }]);
  expect(await listFailures()).toEqual([undefined, undefined]);
  rig.redefine({
    team: { members: membersOf(["clerk"]), orchestration: { mode: "workflow", steps: steps('"other"') } },
  });
  expect(await listFailures()).toEqual(["tools", "calls"]);
  expect(rig.tools.requests).toHaveLength(2);
});

test("an MCP tool is called and gated, and its server is not started for another tool's step", async () => {
  const mcp = await startMcp([mcpTool("list"), mcpTool("drop", DESTRUCTIVE)], {
    "tools/call": () => said('{"rows":[1]}'),
  });
  const rig = await setUpClerk(
    [
      ask("first", "rows"),
      ask("list", "db__list", after("first")),
      ask("drop", "db__drop", { ...after("list"), input: { ids: "steps.list.output.rows" } }),
    ],
    {},
    {
      clerk: { tools: [{ name: "rows", ...READ_ONLY }], mcp_servers: ["db"] },
      project: { network: { allow_private: [mcp.host] }, mcp_servers: { db: mcp.http } },
    },
  );
  const dept = await rig.open({ functions: { clerk: { rows: () => mcp.requests.length } } });
  const { pending, tasks } = await rest(dept.run("team", "Go"));

  expect(tasks[0].output).toBe(0);
  expect(pending).toMatchObject([{ kind: "approval", tool: "db__drop", arguments: { ids: [1] } }]);
  await expect(dept.note(pending[0].run_id, "drop", "Careful")).rejects.toThrow("no model would read a note");
  expect(await rest(dept.approve(pending[0].id))).toMatchObject({ status: "completed", output: { rows: [1] } });
});

test("a regenerated chat gets the first result of a step's write, and the next message writes again", async () => {
  let posts = 0;
  const rig = await setUpClerk([ask("send", "post")], { post: {} }, { handlers: { post: () => ({ id: ++posts }) } });
  const { say } = await served(rig, "team");
  const tell = async (...messages) => (await say(messages, { user: "ada" })).content;
  const start = [user("One"), assistant(await tell(user("One")))];

  expect([await tell(...start, user("Two")), await tell(...start, user("Two"))]).toEqual(['{"id":2}', '{"id":2}']);
  expect(posts).toBe(2);
});

test("an evaluation makes a step's reads and holds back its writes, and merges no such team", async () => {
  const rig = await setUpEvaluation({
    team: {
      members: membersOf(["clerk"]),
      orchestration: {
        mode: "workflow",
        steps: [ask("fetch", "page"), ask("send", "post")],
        output: "steps.fetch.output.done",
      },
    },
    agents: ({ tool }) => ({ clerk: { tools: [tool("page", READ_ONLY), tool("post")] } }),
    project: { model: undefined },
  });
  const cases = [{ input: "Go", expected: "page" }];

  expect((await rig.evaluate(cases)).attempts).toMatchObject([{ verdict: "passed" }]);
  expect(rig.tools.requests.map(({ path }) => path)).toEqual(["/page"]);
  await expect(rig.evaluate(cases, { against: ["merged"] })).rejects.toThrow("a step calls a tool with no model");
});

test("a trace has a span for the step, and under it one for the call", async () => {
  const collector = await startCollector();
  const rig = await setUpClerk(
    [ask("fetch", "page")],
    { page: READ_ONLY },
    { project: collector.project(), env: collector.env },
  );
  await (await rig.run()).dept.close();

  expect(collector.paths().at(-1)).toBe("invoke_workflow team > step page > execute_tool page");
});

test("a next page that was not read degrades the run, unless the action has paging", async () => {
  const pages = ({ url }, response) =>
    sendJson(response, [{ url }], 200, url.includes("page=2") ? {} : { link: '<?page=2>; rel="next"' });
  const list = (paging) => ({ action: { method: "GET", paging } });
  const names = ["unset", "first", "all"];
  const rig = await setUpClerk(
    names.map((name) => ask(name, name)),
    { unset: list(), first: list("none"), all: list({ by: "link" }) },
    {
      handlers: Object.fromEntries(names.map((name) => [name, pages])),
      output: "[size(steps.unset.output), size(steps.first.output), size(steps.all.output)]",
    },
  );

  expect((await rig.run()).result).toMatchObject({
    output: [1, 1, 2],
    degraded: true,
    gaps: [
      { task: "unset", code: "result_lost", message: expect.stringMatching(/first page of unset.*`paging: none`/) },
    ],
  });
});

test("a step that needs a field of a lost answer fails, and is not sent without it", async () => {
  const reply = ask("reply", "reply", { ...after("post"), input: { thread: "steps.post.output.id" } });
  const confirm = { tool: "look", done_when: 'result.done == "look"' };
  const rig = await setUpClerk(
    [ask("post", "post"), reply],
    { post: { confirm }, look: READ_ONLY, reply: {} },
    { handlers: { post: failWith(502) } },
  );
  const { result } = await rig.run();

  expect(statusesOf(result)).toEqual({ post: "completed", reply: "failed" });
  expect(result.reason.message).toContain('the output of post is text and not JSON, so it has no field "id"');
  expect(bodiesOf(rig, "reply")).toEqual([]);
});

test.each([
  ["steps.fetch.output.is_opne", "failed"],
  ["steps.fetch.output.is_open", "completed"],
  ["has(steps.fetch.output.label) && steps.fetch.output.label == 1", "skipped"],
  ["steps.fetch.output.owner.is_bot", "skipped"],
])("a field that a tool did not give never passes for false: %s leaves a step %s", async (when, status) => {
  const rig = await setUpClerk(
    [ask("fetch", "fetch"), ask("close", "close", { ...after("fetch"), when })],
    { fetch: READ_ONLY, close: {} },
    { handlers: { fetch: () => ({ is_open: true, owner: null }) } },
  );
  const { result } = await rig.run();

  expect(statusesOf(result)).toEqual({ fetch: "completed", close: status });
  expect(String(result.reason?.message).includes("is_opne is not there")).toBe(status === "failed");
});
