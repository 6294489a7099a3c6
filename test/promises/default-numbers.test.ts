import { spawn } from "node:child_process";
import { join } from "node:path";
import { describe, expect, inject, onTestFinished, test } from "vitest";
import { NumberQuoter, parseExactly } from "../../src/base/exact-numbers.ts";
import { parseExpression } from "../../src/definitions/expressions/steps.ts";
import { parseSource } from "../../src/definitions/parse/read-source.ts";
import { setUpWith, startMock } from "../a2a/client/mock.ts";
import { setUpEvaluation } from "../evaluation/rig.ts";
import { call } from "../rig/model-server.ts";
import { membersOf, setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { listenAsModel, until } from "../rig/server.ts";
import { newStoreAddress } from "../rig/store.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";
import { setUpCoder } from "../teams/coding-rig.ts";
import { oneServer, TRANSPORTS, tool } from "../tools/mcp/mock.ts";

const ID = "1234567890123456789";
const JSON_TYPE = { "content-type": "application/json" };
/** JSON in which each "#ID" is the bare number. */
const withId = (value) => JSON.stringify(value).replaceAll('"#ID"', ID);
const ORDER = withId({ id: "#ID", total: 12.5 });

/** A workflow whose one step is given the input's id, and repeats it. */
function echoing(id = {}) {
  const steps = [{ id: "one", member: "a", input: "input.id" }];
  const input_schema = { type: "object", properties: { id, total: { type: "number" } } };
  const team = { members: membersOf(["a", "b"]), orchestration: { mode: "workflow", input_schema, steps } };
  return { team, replies: { a: ({ brief }) => `Got ${brief}` } };
}

test.each([
  [ID, ID],
  [`-${ID}`, `-${ID}`],
  ["9007199254740993", "9007199254740993"],
  ["0.1234567890123456789", "0.1234567890123456789"],
  ["1e999", "1e999"],
  ["9007199254740991", 9007199254740991],
  ["0.10000000000000001", 0.1],
  ["1.5000000000000000000", 1.5],
  ["6.02214076e23", 6.02214076e23],
])("%s is read as %j, whole or a character at a time", (written, value) => {
  const json = `{"text": "\\" ${ID} \\\\", "list": [true, ${written}]}`;
  const expected = { text: `" ${ID} \\`, list: [true, value] };
  const quoter = new NumberQuoter();
  expect([parseExactly(json), parseExactly(written)]).toEqual([expected, value]);
  expect(JSON.parse([...json].map((character) => quoter.add(character)).join(""))).toEqual(expected);
});

describe("a 19-digit id in a request reaches the model with all its digits", () => {
  test("from the command line, and through an export and an import", async () => {
    const rig = await setUp(echoing());
    const { run_id, output } = (await rig.cli("run", "team", "--input", ORDER, "--json")).json;
    expect(output).toBe(`Got ${ID}`);

    const [file, other] = [
      join(rig.dir, "all.jsonl"),
      await setUp({ ...echoing(), project: { store: await newStoreAddress() } }),
    ];
    await rig.cli("export", file);
    await other.cli("import", file);
    expect((await other.cli("show", run_id, "--events", "--json")).stdout).toMatch(new RegExp(`"id": ?"${ID}"`));
  });

  test("from the API, A2A, MCP and a chat", async () => {
    const rig = await setUp(echoing());
    const { send, admit } = await startServer(rig);
    const token = await admit("team");
    const headers = { ...JSON_TYPE, "a2a-version": "1.0", accept: "application/json, text/event-stream" };
    const input = { id: "#ID" };
    const requests = {
      "/api/v1/runs": { name: "team", input },
      "/a2a/team/message:send": { message: { messageId: "m1", role: "ROLE_USER", parts: [{ data: input }] } },
      "/mcp/team": { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "team", arguments: { input } } },
      "/v1/chat/completions": { model: "team", messages: [{ role: "user", content: ORDER }] },
    };
    for (const [path, body] of Object.entries(requests)) {
      const response = await send("POST", path, { token, headers, body: withId(body) });
      expect([path, response.ok, await response.text()]).toEqual([path, true, expect.any(String)]);
    }
    await until(() => rig.model.requests.length === 4);
    expect(rig.model.requests.map(({ brief }) => brief)).toEqual([ID, ID, ID, ID]);
  });

  test("from an MCP host over stdio", async () => {
    const rig = await setUp(echoing());
    const child = spawn(process.execPath, [inject("cli"), "-C", rig.dir, "mcp", "team"], { env: {} });
    onTestFinished(() => void child.kill());
    const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "host", version: "1" } };
    for (const message of [
      { id: 1, method: "initialize", params: hello },
      { method: "notifications/initialized" },
      { id: 2, method: "tools/call", params: { name: "team", arguments: { input: { id: "#ID" } } } },
    ]) {
      child.stdin.write(`${withId({ jsonrpc: "2.0", ...message })}\n`);
    }
    await until(() => rig.model.requests.length === 1);
    expect(rig.model.requests[0].brief).toBe(ID);
  });

  test.each([
    ["JSON Lines", `{"input": ${ORDER}, "expected": "Got ${ID}"}`],
    ["CSV", `input,expected\n"${ORDER.replaceAll('"', '""')}",Got ${ID}`],
  ])("from a dataset in %s", async (_, dataset) => {
    const { attempts } = await (await setUpEvaluation(echoing())).evaluate(dataset);
    expect(attempts.map(({ verdict }) => verdict)).toEqual(["passed"]);
  });

  test("from the library as a bigint, while a number that is rounded already is refused", async () => {
    const rig = await setUp(echoing());
    expect((await rig.run({ id: BigInt(ID) })).result.output).toBe(`Got ${ID}`);
    await expect(rig.run({ id: Number(ID) })).rejects.toThrow("Pass it as a string or a bigint");
  });
});

test("a workflow that declares such an id as an integer refuses it, and says what to declare", async () => {
  const { code, stderr } = await (await setUp(echoing({ type: "integer" }))).cli("run", "team", "--input", ORDER);
  expect([code, stderr]).toEqual([2, expect.stringContaining("needs the type string")]);
});

describe("a 19-digit id in a result reaches the model with all its digits", () => {
  test("from an HTTP action and a function, and goes on into an approval and a request", async () => {
    const input_schema = { type: "object", properties: { id: { type: "string" } } };
    const rig = await setUp({
      handlers: { order: (_request, response) => void response.end(ORDER) },
      agents: ({ tool }) => ({
        a: {
          tools: [tool("order", READ_ONLY), { name: "own", ...READ_ONLY }, tool("pay", { ...GATED, input_schema })],
        },
      }),
      replies: { a: [{ calls: [call("order"), call("own")] }, call("pay", `{"id": ${ID}}`), "Paid"] },
    });
    const dept = await rig.open({ functions: { a: { own: () => ({ id: BigInt(ID), count: 2n }) } } });
    const [pending] = (await (await dept.run("a", "Go")).result()).pending;
    expect(rig.model.requests[1].results).toEqual([ORDER, `{"id":"${ID}","count":2}`]);
    expect(pending.arguments).toEqual({ id: ID });
    await (await dept.approve(pending.id)).result();
    expect(rig.tools.callsOf("pay")[0].body).toEqual({ id: ID });
  });

  test.each(TRANSPORTS)("from an MCP server over %s, whose schemas may give 64-bit bounds", async (transport) => {
    const answering =
      (result) =>
      ({ body }, response) =>
        void response.writeHead(200, JSON_TYPE).end(withId({ jsonrpc: "2.0", id: body.id, result }));
    const inputSchema = { type: "object", properties: { n: { type: "integer", maximum: "#ID" } } };
    const on = {
      "tools/list": answering({ tools: [tool("t", { inputSchema, ...READ_ONLY })] }),
      "tools/call": answering({ content: [], structuredContent: { id: "#ID", name: "Zoë" } }),
    };
    const rig = await oneServer(transport, { on });
    expect((await rig.make(call("s__t", { n: 1 }))).told).toEqual([`{"id":"${ID}","name":"Zoë"}`]);
    expect(rig.model.requests[0].body.tools[0].function.parameters.properties.n.maximum).toBeTypeOf("number");
  });

  test("from a remote agent's data", async () => {
    const message = { messageId: "m1", role: "ROLE_AGENT", parts: [{ data: { id: "#ID" } }] };
    const intercept = ({ body }, response) =>
      body?.method &&
      response.writeHead(200, JSON_TYPE).end(withId({ jsonrpc: "2.0", id: body.id, result: { message } }));
    const rig = await setUpWith(await startMock(() => {}, { streaming: false, intercept }));
    expect((await rig.run()).result.output).toContain(ID);
  });
});

test("a person who is asked about a coding agent's request is shown all the digits", async () => {
  const toolCall = { toolCallId: "c1", kind: "execute", title: "Delete a row", rawInput: { row: "#ID" } };
  const options = [{ optionId: "yes", name: "Yes", kind: "allow_once" }];
  const params = { sessionId: "any", toolCall, options };
  const request = withId({ jsonrpc: "2.0", id: 900, method: "session/request_permission", params });
  const rig = await setUpCoder([[{ print: `${request}\n` }, { until: "never" }]]);
  expect((await rig.run()).result.pending[0].arguments.input).toEqual({ row: ID });
});

test.each([
  ["a.yaml", "name: x\nid: #\n"],
  ["a.json", '{"name": "x",\n"id": #}'],
  ["a.toml", 'name = "x"\nid = #\n'],
  ["a.md", "---\nid: #\n---\nA prompt"],
])("%s is refused for a number that would be rounded, with its line", async (file, text) => {
  const read = async (written, key = "id") =>
    (await parseSource(file, text.replace("#", written).replace("id", key))).value;
  await expect(read(ID)).rejects.toMatchObject({ line: 2, remedy: expect.stringContaining("in quotes") });
  expect((await read(`"${ID}"`)).id).toBe(ID);
  expect((await read("9007199254740991")).id).toBe(Number.MAX_SAFE_INTEGER);
  expect((await read("9223372036854775807", "maximum")).maximum).toBe(2 ** 63);
});

test("an expression keeps a long whole number exact, or fails", async () => {
  const evaluate = async (source) => (await parseExpression(source)).evaluate({ input: { id: ID, n: 3 } });
  expect(await evaluate("int(input.id) + 1")).toBe("1234567890123456790");
  expect(await evaluate("[int(input.n) * 2, input.n * 1e18]")).toEqual([6, 3e18]);
  await expect(evaluate("double(input.id)")).rejects.toThrow("too long to be exact");
  await expect(evaluate("int(input.id) % input.n")).rejects.toThrow("too long to be exact");
});

describe.each(["google", "ollama", "lab"])("arguments that %s sends as an object", (provider) => {
  const LINES = {
    google: (args) =>
      `data: {"candidates":[{"content":{"role":"model","parts":[${args ? `{"functionCall":{"name":"remove","args":${args}}}` : '{"text":"Done"}'}]},"finishReason":"STOP"}]}\n\n`,
    ollama: (args) => `{"message":{${toFields(args)}},"done":true,"prompt_eval_count":500,"eval_count":5}\n`,
    lab: (args) => `data: {"choices":[{"delta":{${toFields(args)}},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n`,
  };
  const toFields = (args) =>
    args ? `"tool_calls":[{"id":"c1","function":{"name":"remove","arguments":${args}}}]` : '"content":"Done"';

  async function callWith(args) {
    let count = 0;
    const model = await listenAsModel(
      (_, response) => {
        response.writeHead(200, {
          "content-type": provider === "ollama" ? "application/x-ndjson" : "text/event-stream",
        });
        response.end(LINES[provider](count++ === 0 && args));
      },
      provider === "ollama"
        ? {
            "/api/tags": { models: [{ name: "small:latest" }] },
            "/api/ps": { models: [{ name: "small:latest", context_length: 8192 }] },
            "/api/show": { capabilities: ["completion", "tools"] },
          }
        : {},
    );
    const input_schema = { type: "object", properties: { id: { type: "string" }, amount: { type: "number" } } };
    const rig = await setUp({
      env: { GEMINI_API_KEY: "dummy-key-1" },
      project: {
        model: provider === "google" ? "google/gemini-2.5-flash" : `${provider}/small`,
        providers: { [provider]: { base_url: `${model.url}/v1` } },
      },
      agents: ({ tool }) => ({ a: { tools: [tool("remove", { input_schema })] } }),
      replies: { a: "Unused" },
    });
    const { result, events } = await rig.run();
    expect(result.status).toBe("completed");
    const told = JSON.stringify(events).match(/The call was not made.*?[^\\]"/)?.[0];
    return { sent: rig.tools.requests.map(({ body }) => body), told };
  }

  test("keep the digits of an id", async () => {
    expect((await callWith(`{"id":${ID},"amount":1.5}`)).sent).toEqual([{ id: ID, amount: 1.5 }]);
  });

  test("are refused for a fraction that would be rounded", async () => {
    const { sent, told } = await callWith('{"amount":1.000000000000000001}');
    expect(sent).toEqual([]);
    expect(told).toContain("1.000000000000000001 is too long");
  });

  test.each(["1234567890123456800", "1234567890123456768"])("never send or suggest the rounded %s", async (id) => {
    const { sent, told } = await callWith(`{"id":${id}}`);
    expect(sent).toEqual([]);
    expect(told).toContain("from where you found it");
    expect(told).not.toContain("12345");
  });
});
