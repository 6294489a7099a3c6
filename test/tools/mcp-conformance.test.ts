import { expect, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { sendJson } from "../rig/server.ts";
import { oneServer, said, tool } from "./mcp/mock.ts";

const offeredBy = async (rig) => (await rig.make()) && rig.model.requests[0].offered;
const refuse = ({ body }, response) =>
  sendJson(response, { jsonrpc: "2.0", id: body.id, error: { code: -32602, message: "Bad cursor" } });

const FIRST = { tools: [tool("a")], nextCursor: "2" };
const LAST = { tools: [tool("t")], nextCursor: "" };

test.each([
  ["leads to a page", { tools: [tool("z")] }, ["s__a", "s__t", "s__z"]],
  ["leads back to the first page", FIRST, ["s__a", "s__t"]],
  ["is refused", undefined, ["s__a", "s__t"]],
])("an empty cursor that %s loses no tool", async (_what, after, offered) => {
  const list = (request, response) =>
    ({ first: FIRST, 2: LAST, "": after })[request.body.params.cursor ?? "first"] ?? refuse(request, response);
  expect(await offeredBy(await oneServer("http", { on: { "tools/list": list } }))).toEqual(offered);
});

test("a 2026 server gets the arguments that it marks as headers, and a tool with an unsound mark is left out", async () => {
  const marked = (name, type = "string") => ({ type, "x-mcp-header": name });
  const withProperties = (name, properties) => tool(name, { inputSchema: { type: "object", properties } });
  const tools = [
    withProperties("t", { region: marked("Region"), "x-mcp-header": { type: "string" } }),
    withProperties("spaced", { a: marked("A B") }),
    withProperties("twice", { a: marked("A"), b: marked("a") }),
    withProperties("number", { a: marked("A", "number") }),
    withProperties("listed", { a: { type: "array", items: marked("A") } }),
  ];
  const complete = (result) => () => ({ resultType: "complete", ttlMs: 0, cacheScope: "private", ...result });
  const on = {
    "server/discover": complete({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} } }),
    "tools/list": complete({ tools }),
    "tools/call": complete(said("Done")),
  };
  const rig = await oneServer("http", { on });
  expect((await rig.make(call("s__t", { region: "west" }))).told).toEqual(["Done"]);
  expect(rig.model.requests[0].offered).toEqual(["s__t"]);
  expect(rig.mcp.got("tools/call")[0].headers["mcp-param-region"]).toBe("west");
});

test("a tool that can be called only as a task is left out", async () => {
  const initialize = ({ body }) => ({
    protocolVersion: body.params.protocolVersion,
    capabilities: { tools: {}, tasks: { requests: { tools: { call: {} } } } },
    serverInfo: { name: "mock", version: "1" },
  });
  const tools = [
    tool("t", { execution: { taskSupport: "optional" } }),
    tool("long", { execution: { taskSupport: "required" } }),
  ];
  expect(await offeredBy(await oneServer("http", { tools, on: { initialize } }))).toEqual(["s__t"]);
});

test("a schema in an unknown dialect refuses the call", async () => {
  const tools = [tool("t", { inputSchema: { $schema: "https://example.com/own", type: "object" } })];
  const rig = await oneServer("http", { tools });
  expect((await rig.make()).told[0]).toContain("does not support its dialect");
  expect(rig.mcp.calls()).toEqual([]);
});

test.each([
  ["0", "did t", 2],
  ["3600", "asks for a wait of 3600 s", 1],
])("a read that is told to retry after %s s heeds that", async (secs, told, calls) => {
  const limited = (_request, response) =>
    rig.mcp.calls().length === 1 ? sendJson(response, {}, 429, { "retry-after": secs }) : undefined;
  const use = { tools: [{ name: "t", read_only: true }] };
  const rig = await oneServer("http", { on: { "tools/call": limited }, use });
  expect((await rig.make()).told[0]).toContain(told);
  expect(rig.mcp.calls()).toHaveLength(calls);
});
