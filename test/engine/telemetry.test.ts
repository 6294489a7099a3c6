import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { parseTraceContext } from "../../src/policy/trace-context.ts";
import { runCli } from "../rig/cli.ts";
import { startCollector } from "../rig/collector.ts";
import { call, delegate } from "../rig/model-server.ts";
import { driver, MODES } from "../rig/modes.ts";
import { eventsOf, hub, setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { never, sendJson, until } from "../rig/server.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";
import { overHttp } from "../server/mcp-client.ts";
import { startMcp } from "../tools/mcp/mock.ts";

const [TRACE, PARENT] = ["1234567890abcdef".repeat(2), "fedcba0987654321"];
const traceparent = `00-${TRACE}-${PARENT}-01`;

async function traced({ telemetry = {}, env = {}, project = {}, answer = undefined, ...rest }) {
  const collector = await startCollector(answer);
  const all = { project: { ...collector.project(telemetry), ...project }, env: { ...collector.env, ...env } };
  const rig = await setUp({ replies: { a: "Done" }, ...rest, ...all });
  /** Closing is what flushes. */
  const runAndClose = async (input = "Go") => {
    const { dept, result } = await rig.run(input);
    await dept.close();
    return result;
  };
  return { ...rig, collector, runAndClose };
}

function expectOneWholeTrace(collector) {
  const spans = collector.spans();
  const ids = new Set(spans.map(({ spanId }) => spanId));
  expect([ids.size, new Set(spans.map(({ traceId }) => traceId)).size]).toEqual([spans.length, 1]);
  expect(spans.filter(({ parentSpanId }) => !ids.has(parentSpanId))).toHaveLength(1);
}

const shop = (more = {}) => ({
  team: hub(["desk", "billing"]),
  agents: (tools) => ({ billing: { tools: [tools.tool("lookup", READ_ONLY)], ...more } }),
  handlers: { lookup: () => "private result for ann@example.com" },
  replies: {
    desk: [delegate("billing", "private brief"), "private answer"],
    billing: [
      { calls: [call("lookup", { of: "private argument" }), call("private_name")] },
      "private reply to ann@example.com",
    ],
  },
});

test("a run is a tree of spans by the GenAI conventions, with metrics, and with nobody's text", async () => {
  const { collector, runAndClose } = await traced(shop());
  const result = await runAndClose("private request");
  const desk = "invoke_workflow team > invoke_agent desk";
  const billing = `${desk} > execute_tool delegate > invoke_agent billing`;
  expect(collector.paths()).toEqual([
    ...["invoke_workflow team", desk, `${desk} > chat small`, `${desk} > chat small`],
    ...[`${desk} > execute_tool delegate`, billing, `${billing} > chat small`, `${billing} > chat small`],
    ...[`${billing} > execute_tool lookup`, `${billing} > execute_tool unknown`],
  ]);
  expect(collector.span("chat small")).toMatchObject({
    kind: 3,
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "lab",
    "gen_ai.request.model": "small",
    "gen_ai.conversation.id": result.context_id,
    "gen_ai.response.finish_reasons": ["tool_call"],
    "gen_ai.usage.input_tokens": 10,
    "gen_ai.usage.output_tokens": 5,
    "server.address": "127.0.0.1",
    "dept.cost_usd": 0.00002,
    "dept.assumed_usd": 0,
    "dept.cost_basis": "counted",
  });
  expect(collector.span("invoke_agent billing")).toMatchObject({ "gen_ai.usage.input_tokens": 20 });
  expect(collector.span("execute_tool unknown")).toMatchObject({ status: { code: 2 }, "error.type": "invalid" });
  expect(collector.span("invoke_workflow team")).toMatchObject({ "dept.cost_usd": result.cost_usd });
  expect(collector.points("gen_ai.client.token.usage")).toMatchObject([
    { "gen_ai.token.type": "input", count: 4, sum: 40 },
    { "gen_ai.token.type": "output", count: 4, sum: 20 },
  ]);
  expect(collector.points("gen_ai.client.operation.duration")).toMatchObject([{ count: 4 }]);
  expect(collector.points("dept.runs")).toMatchObject([{ "dept.status": "completed", asDouble: 1 }]);
  expect(collector.points("dept.cost").map(({ asDouble }) => asDouble)).toEqual([0.00004, 0.00004]);
  expect(collector.text()).not.toMatch(/private|You are/);
});

test.each(MODES)("a run of the mode $mode is one whole trace", async ({ team, script = [], others }) => {
  const replies = { boss: driver(...script), first: "Answer of first", second: "Answer of second", ...others };
  const agents = { boss: { sub_agents: { enabled: true, allowed_agents: ["first", "second"] } } };
  const { collector, runAndClose, model } = await traced({ team: team(["first", "second"]), agents, replies });
  await runAndClose();
  expectOneWholeTrace(collector);
  expect(collector.spans().filter(({ name }) => name === "chat small")).toHaveLength(model.requests.length);
});

test("content is sent when dept.yaml asks, and is cut to a size", async () => {
  const { collector, runAndClose } = await traced({ ...shop(), telemetry: { content: true } });
  await runAndClose(`private request ${"x".repeat(20_000)}`);
  expect(collector.span("execute_tool lookup")).toMatchObject({
    "gen_ai.tool.call.arguments": '{"of":"private argument"}',
    "gen_ai.tool.call.result": expect.stringContaining("private result"),
  });
  const chat = collector.span("chat small");
  const [{ role, parts }] = JSON.parse(chat["gen_ai.input.messages"]);
  expect([role, parts[0].content.length]).toEqual(["user", 8193]);
  expect(JSON.parse(chat["gen_ai.output.messages"])[0].parts).toMatchObject([{ type: "tool_call", name: "delegate" }]);
  expect(collector.span("invoke_agent billing")["gen_ai.system_instructions"]).toContain("You are billing.");
});

test("under a rail, content is only what has passed one, and the answer", async () => {
  const railed = shop({ guardrails: { output: { redact_pii: true } } });
  const { collector, runAndClose } = await traced({ ...railed, telemetry: { content: true } });
  await runAndClose("private request of ann@example.com");
  expect(collector.text().match(/private.\w+|ann@/g)).toEqual(["private reply", "private answer"]);
});

test("a run that waits, is killed and goes on in other processes is one trace, with no span twice", async () => {
  let asked = 0;
  const rig = await traced({
    agents: (tools) => ({ a: { tools: [tools.tool("refund", GATED)] } }),
    replies: { a: [call("refund"), () => (asked++ === 0 ? never : "Done")] },
  });
  const { collector } = rig;
  const { code, json } = await rig.cli("run", "a", "Go", "--json");
  expect([code, collector.spans().length]).toEqual([3, 1]);
  const approving = rig.start("approve", json.pending[0].id);
  await until(() => asked === 1);
  await approving.kill();
  const dept = await rig.open();
  await (await dept.resume(json.run_id)).result();
  await dept.resume(json.run_id);
  await dept.close();

  const a = "run a > invoke_agent a";
  const refund = `${a} > execute_tool refund`;
  expect(collector.paths()).toEqual([
    "run a",
    a,
    ...Array(3).fill(`${a} > chat small`),
    refund,
    `${refund} > wait approval`,
  ]);
  expectOneWholeTrace(collector);
  expect(collector.spans().flatMap((span) => span["error.type"] ?? [])).toEqual(["lost"]);
  expect(collector.points("dept.pendings")).toMatchObject([{ "dept.pending.kind": "approval", asDouble: 1 }]);
  expect(collector.points("dept.pending.duration")).toMatchObject([{ "dept.pending.verdict": "approved", count: 1 }]);
});

test("a retry adds an attempt to the trace, and a fork has its own, without what it copied", async () => {
  let asked = 0;
  const rig = await traced({
    team: MODES[0].team(["a", "b"]),
    replies: { a: "Done", b: () => (asked++ === 0 ? { status: 400, error: "private echo" } : "Done") },
  });
  const { collector } = rig;
  const { dept, result } = await rig.run();
  await (await dept.retry(result.run_id)).result();
  await until(() => collector.spans().length === 8);
  expectOneWholeTrace(collector);
  expect(collector.spans().filter(({ name }) => name === "invoke_agent b")).toMatchObject([
    { status: { code: 2 }, "dept.status": "failed" },
    { status: { code: 0 }, "dept.attempt": 2 },
  ]);
  const fork = await dept.fork(result.run_id, "b");
  await fork.result();
  await dept.close();
  const forked = collector.spans().filter(({ traceId }) => traceId !== collector.spans()[0].traceId);
  expect(forked.map(({ name }) => name)).toEqual(["chat small", "invoke_agent b", "invoke_workflow team"]);
  expect(collector.text()).not.toContain("private");
});

test("trace context comes in by every door, and what is not valid is ignored", async () => {
  const rig = await traced({});
  const server = await startServer(rig, { env: rig.collector.env });
  const token = await server.admit("a");
  const post = async (path, body, headers) => (await server.send("POST", path, { token, body, headers })).json();
  const headers = { traceparent, tracestate: "shop=1, cdn=2" };
  const { run_id } = await post("/api/v1/runs", { name: "a", input: "Go" }, headers);
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text: "Go" }] };
  const rpc = { jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message } };
  await post("/a2a/a", rpc, { ...headers, "a2a-version": "1.0" });
  await post("/v1/chat/completions", { model: "a", messages: [{ role: "user", content: "Go" }] }, headers);
  const { client } = await overHttp(server, "a", token);
  await client.callTool({ name: "a", arguments: { message: "Go" }, _meta: headers });
  await post("/api/v1/runs", { name: "a", input: "Go" }, { traceparent: `00-${TRACE}-${PARENT}-00` });
  await post("/api/v1/runs", { name: "a", input: "Go" }, { traceparent: "nonsense" });
  const dept = await rig.open();
  await until(async () => (await dept.runs({ status: "completed" })).length === 6);
  await server.close();

  const roots = rig.collector.spans().filter(({ name }) => name === "run a");
  const joined = roots.filter((span) => span.traceId === TRACE && span.parentSpanId === PARENT);
  expect(joined.map((span) => span["dept.via"]).sort()).toEqual(["a2a", "api", "chat", "mcp"]);
  // The caller that did not sample has no spans, and is counted all the same.
  expect([roots.length, rig.collector.points("dept.runs")[0].asDouble]).toEqual([5, 6]);
  const [start] = await eventsOf(await dept.get(run_id));
  expect(start.request.trace).toEqual({ traceparent, tracestate: "shop=1,cdn=2" });
});

test("a trace context is taken only as W3C writes it", () => {
  const zeros = [`00-${"0".repeat(32)}-${PARENT}-01`, `00-${TRACE}-${"0".repeat(16)}-01`];
  const bad = [
    ...zeros,
    `ff${traceparent.slice(2)}`,
    traceparent.toUpperCase(),
    `${traceparent}-x`,
    `${traceparent}\n`,
    7,
  ];
  expect(bad.flatMap((traceparent) => parseTraceContext({ traceparent }) ?? [])).toEqual([]);
  expect(parseTraceContext({ traceparent: `01${traceparent.slice(2)}-x` })).toEqual({ traceparent });
  for (const tracestate of ["a=1\r\nb: 2", "A=1", "a=é", `a=${"x".repeat(600)}`, "a=1,".repeat(33), {}]) {
    expect(parseTraceContext({ traceparent, tracestate })).toEqual({ traceparent });
  }
});

test.each([true, false])("trace context goes to remote agents and MCP servers if enabled is %s", async (enabled) => {
  const [far, mcp] = await Promise.all([traced({}), startMcp()]);
  const server = await startServer(far, { env: far.collector.env });
  const host = new URL(server.url).host;
  const remote = { card_url: `${server.url}/a2a/a/.well-known/agent-card.json`, auth_ref: "far" };
  const credential_slots = [{ ref: "far", env: "FAR_TOKEN", allowed_hosts: [host] }];
  const { collector, runAndClose } = await traced({
    telemetry: { enabled },
    env: { FAR_TOKEN: await server.admit("a") },
    project: { network: { allow_private: [host, mcp.host] }, mcp_servers: { s: mcp.http } },
    team: hub(["desk", "far"]),
    agents: { desk: { mcp_servers: ["s"] }, far: { system_prompt: undefined, remote, credential_slots } },
    replies: { desk: [{ calls: [call("s__t"), delegate("far")] }, "Done"] },
  });
  expect(await runAndClose()).toMatchObject({ status: "completed", degraded: false });
  await server.close();
  const [tool, agent] = ["execute_tool s__t", "invoke_agent far"].map(collector.span);
  expect(collector.spans().length).toBe(enabled ? 7 : 0);
  expect(mcp.calls()[0]._meta?.traceparent).toBe(tool && `00-${tool.traceId}-${tool.spanId}-01`);
  expect(far.collector.span("run a").parentSpanId).toBe(agent?.spanId);
});

test("an OTEL_ endpoint alone turns nothing on, and no library is loaded", async () => {
  const collector = await startCollector();
  const preload = `import { createRequire } from "node:module";
    const { cache } = createRequire(import.meta.url);
    process.on("exit", () => console.error("loaded:", Object.keys(cache).some((file) => file.includes("@opentelemetry"))));`;
  const rig = await setUp({ replies: { a: "Done" }, files: { "preload.mjs": preload } });
  const NODE_OPTIONS = `--import=${pathToFileURL(join(rig.dir, "preload.mjs"))}`;
  const run = () =>
    runCli(rig.dir, ["run", "a", "Go"], { env: { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, NODE_OPTIONS } });
  expect([(await run()).stderr, collector.requests]).toEqual([expect.stringContaining("loaded: false"), []]);
  rig.redefine({ project: { telemetry: { enabled: true } } });
  expect((await run()).stderr).toContain("loaded: true");
  expect(collector.requests.map(({ path, headers }) => `${path} ${headers["content-type"]}`).sort()).toEqual([
    "/v1/metrics application/x-protobuf",
    "/v1/traces application/x-protobuf",
  ]);
  expect(collector.text()).toContain("invoke_agent a");
});

test("the OTEL_ variables are read from .env too", async () => {
  const lines = ["OTEL_SERVICE_NAME=shop", "OTEL_EXPORTER_OTLP_HEADERS=x-key=a%20b=", "OTEL_METRICS_EXPORTER=none"];
  const { collector, runAndClose } = await traced({ files: { ".env": lines.join("\r\n") } });
  await runAndClose();
  expect(collector.requests).toMatchObject([{ path: "/v1/traces", headers: { "x-key": "a b=" } }]);
  expect(collector.text()).toContain('{"key":"service.name","value":{"stringValue":"shop"}}');
});

test.each([
  [{ OTEL_SDK_DISABLED: "TRUE" }, []],
  [{ OTEL_TRACES_SAMPLER: "always_off" }, ["/v1/metrics"]],
  [{ OTEL_TRACES_SAMPLER: "parentbased_traceidratio", OTEL_TRACES_SAMPLER_ARG: "0" }, ["/v1/metrics"]],
  [{ OTEL_TRACES_SAMPLER: "traceidratio", OTEL_TRACES_SAMPLER_ARG: "1" }, ["/v1/metrics", "/v1/traces"]],
])("with %j, it sends %j", async (env, paths) => {
  const { collector, runAndClose } = await traced({ env });
  await runAndClose();
  expect(collector.requests.map(({ path }) => path).sort()).toEqual(paths);
});

test("a busy collector is tried again, and a run with more spans than the queue holds loses none", async () => {
  let asked = 0;
  const answer = (_request, response) => asked++ === 0 && sendJson(response, {}, 503, { "retry-after": "0" });
  const { collector, run } = await traced({ ...shop(), answer, env: { OTEL_BSP_MAX_QUEUE_SIZE: "3" } });
  await run();
  await until(() => collector.spans().length === 10);
  expectOneWholeTrace(collector);
});

test.each([
  ["never answers", { answer: () => never }, "no answer in time"],
  [
    "asks for a long pause",
    { answer: (_, response) => sendJson(response, {}, 429, { "retry-after": "900" }) },
    "HTTP 429",
  ],
  ["wants gRPC", { env: { OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" } }, "only over HTTP"],
])("a collector that %s costs a command only a warning", async (_, { env = {}, ...more }: { env?: object }, cause) => {
  // The command would outlast the test if it waited for this.
  const rig = await traced({ ...more, env: { OTEL_EXPORTER_OTLP_TIMEOUT: "3600000", ...env } });
  expect(await rig.cli("run", "a", "Go")).toMatchObject({
    code: 0,
    stdout: "Done\n",
    stderr: expect.stringContaining(cause),
  });
});

test.each([
  ["http/json", JSON.stringify({ partialSuccess: { rejectedSpans: "2", errorMessage: "private" } })],
  ["http/protobuf", Buffer.from([0x0a, 2, 0x08, 2])],
])("spans that a collector rejects in a success over %s are warned of, and not sent again", async (protocol, body) => {
  const env = { OTEL_EXPORTER_OTLP_PROTOCOL: protocol, OTEL_METRICS_EXPORTER: "none" };
  const { cli, collector } = await traced({ env, answer: (_request, response) => response.writeHead(200).end(body) });
  expect((await cli("run", "a", "Go")).stderr).toContain("did not take some traces (it rejected 2)");
  expect(collector.requests).toMatchObject([{ headers: { "user-agent": expect.stringMatching(/^dept-agents\//) } }]);
});
