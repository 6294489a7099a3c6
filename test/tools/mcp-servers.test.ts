// biome-ignore-all lint/suspicious/noTemplateCurlyInString: These are what users write.
import { expect, test } from "vitest";
import { check } from "../definitions/formats.ts";
import { call } from "../rig/model-server.ts";
import { pipeline } from "../rig/project.ts";
import { never, sendJson } from "../rig/server.ts";
import { oneServer, said } from "./mcp/mock.ts";

const env = { OURS: "dummy-value-of-ours" };

test("SV4: a server's headers go with every request, and the keys in them are masked", async () => {
  const headers = { Authorization: "Bearer ${OURS}", "X-Api-Key": "dummy-written-key", "X-Team": "${TEAM:-shop}" };
  const on = {
    "tools/call": ({ headers }) => said([headers.authorization, headers["x-api-key"], headers["x-team"]].join()),
  };
  const { make, mcp } = await oneServer("http", { env, server: { headers }, on });
  expect((await make()).told).toEqual(["Bearer [secret],[secret],shop"]);
  const sent = { authorization: `Bearer ${env.OURS}`, "x-api-key": "dummy-written-key", "x-team": "shop" };
  for (const request of mcp.requests) expect(request.headers).toMatchObject(sent);
});

test("SV10: a program is given the variable that its env names, which is masked", async () => {
  const declared = { A: "${OURS}", B: "db://${env:OURS}/x", C: "${UNSET:-plain}", D: "$${OURS} $OURS", E: "${PATH}" };
  const on = { "tools/call": () => said(`${env.OURS} ${process.env.PATH}`) };
  const { make, mcp } = await oneServer("stdio", { env, server: { env: declared }, on });
  expect((await make()).told).toEqual([`[secret] ${process.env.PATH}`]);
  const given = { A: env.OURS, B: `db://${env.OURS}/x`, C: "plain", D: "${OURS} $OURS", E: process.env.PATH };
  expect(mcp.processes()[0].body.env).toMatchObject(given);
});

test.each([
  ["stdio", "env"],
  ["http", "headers"],
])("SV10: over %s, a variable in %s that is not set is named before anything starts", async (transport, key) => {
  const { make, mcp } = await oneServer(transport, { server: { [key]: { A: "${OURS}" } } });
  await expect(make()).rejects.toThrow("OURS is not set");
  expect(mcp.requests).toEqual([]);
});

test("dept check says what would reach a server as plain text, or cannot be sent", async () => {
  const mcp_servers = {
    a: { command: "x", args: ["${OWN}", "${KEY}"], env: { OWN: "${input:token}" }, headers: {}, unsandboxed: true },
    b: { url: "https://mcp.example.com", headers: { "Mcp-Session-Id": "1", Host: "x" } },
  };
  const { problems } = await check({
    "dept.yaml": { mcp_servers },
    "agents/a.yaml": "system_prompt: Work.\nmodel: ollama/any",
  });
  expect(problems.map(({ message }) => message)).toEqual([
    "Dept does not fill in KEY in an argument.",
    "${input:token} names no variable, so the server is given it as it is.",
    'A server with a command has no "headers".',
    "The protocol sets the Mcp-Session-Id header itself.",
    "Dept sets the Host header itself.",
  ]);
});

test("SV8: a model sees the structured result, unless the text says the same", async () => {
  const texts = (...all) => all.map((text) => ({ type: "text", text }));
  const cases = [
    [texts("2 items"), { items: ["a", "b"] }, '2 items\n{"items":["a","b"]}'],
    [texts("Found:", '{"b": 2, "a": 1}'), { a: 1, b: 2 }, 'Found:\n{"b": 2, "a": 1}'],
    [texts("The whole file"), { content: "The whole file" }, "The whole file"],
    [texts('{"id":1}', '{"id":2}'), { result: [{ id: 1 }, { id: 2 }] }, '{"id":1}\n{"id":2}'],
    [texts('{"id":1}'), { id: 1, more: true }, '{"id":1}\n{"id":1,"more":true}'],
    [[], { items: [] }, '{"items":[]}'],
  ];
  const answer = ({ body }) => {
    const [content, structuredContent] = cases[body.params.arguments.at];
    return { content, structuredContent };
  };
  const { make } = await oneServer("http", { on: { "tools/call": answer } });
  const { told } = await make(...cases.map((_one, at) => call("s__t", { at })));
  expect(told).toEqual(cases.map((one) => one[2]));
});

test("SV8: a tool step's output is the structured result, whatever the text says", async () => {
  const answer = () => ({ content: [{ type: "text", text: "2 items" }], structuredContent: { items: ["a", "b"] } });
  const steps = [{ id: "list", member: "a", tool: "s__t" }];
  const team = pipeline(["a", "b"], { orchestration: { mode: "workflow", steps, output: "steps.list.output.items" } });
  const { make } = await oneServer("http", { team, on: { "tools/call": answer } });

  expect((await make()).result).toMatchObject({ status: "completed", output: ["a", "b"] });
});

const withStatus = (status, body) => (_request, response) => sendJson(response, body ?? { error: "No" }, status);

test.each([
  ["500", withStatus(500)],
  ["403", withStatus(403)],
  ["200 and a null id", withStatus(200, { jsonrpc: "2.0", id: null, error: { code: -32600, message: "No" } })],
  ["a page", (_request, response) => void response.writeHead(200, { "content-type": "text/html" }).end("<p>No")],
  ["a closed connection", (_request, response) => void response.destroy()],
  ["silence", () => never, { start_timeout_secs: 14 }],
])("SV9: a server that answers server/discover with %s is asked to initialize", async (_what, answer, server) => {
  const { make, mcp } = await oneServer("http", { server, on: { "server/discover": answer } });
  expect((await make()).told).toEqual(["did t"]);
  expect([mcp.got("server/discover").length, mcp.got("initialize").length]).toEqual([1, 1]);
});

test("SV9: a newer server's passing failure is not hidden by its refusal of initialize", async () => {
  const on = { "server/discover": withStatus(500), initialize: withStatus(400) };
  const { make, mcp } = await oneServer("http", { on });
  expect((await make()).result.reason.message).toContain("HTTP 500");
  expect(mcp.got("server/discover")).toHaveLength(3);
});
