import { describe, expect, test } from "vitest";
import { askingAgent, doubtfulTeam, echoAgent, refundTeam } from "../cli/teams.ts";
import { call, delegate } from "../rig/model-server.ts";
import { workflow } from "../rig/modes.ts";
import { hub, setUp } from "../rig/project.ts";
import { allEventsIn, eventsIn, startServer } from "../rig/serve.ts";
import { gate, never, until } from "../rig/server.ts";
import { READ_ONLY } from "../rig/tool-server.ts";
import { ERAS, overHttp } from "./mcp-client.ts";

async function served(rig, name, era = "modern", terms = {}) {
  const server = await startServer(rig);
  const token = await server.admit(name, "alice", terms);
  const runs = async () => (await server.api("GET", "/runs")).body.runs;
  return { server, token, runs, ...(await overHttp(server, name, token, era)) };
}

const post = (server, name, token, body, signal = undefined) =>
  server.send("POST", `/mcp/${name}`, {
    token,
    body,
    signal,
    headers: { accept: "application/json, text/event-stream" },
  });
const PING = { jsonrpc: "2.0", id: 1, method: "ping" };

describe.each(ERAS)("a %s client", (era) => {
  test("finds one tool with the team's description, and holds a conversation", async () => {
    const rig = await echoAgent();
    const { client, tools, ask } = await served(rig, "solo", era);
    expect(client.getProtocolEra()).toBe(era);
    expect(tools).toMatchObject([{ name: "solo", description: "Does solo" }]);
    expect(Object.keys(tools[0].inputSchema.properties)).toContain("message");

    const first = await ask({ message: "One", run_id: "", context_id: null });
    expect(first).toMatchObject({ isError: false, status: "completed", output: "Heard: One" });
    expect(first.content[0].text).toBe("Heard: One");
    await ask({ message: "Two", context_id: first.context_id });
    await ask({ message: "Three" });
    expect(rig.model.requests.map(({ turn }) => turn)).toEqual([0, 1, 0]);
  });

  test("answers a question in the same run, and an answer sent twice counts once", async () => {
    const rig = await askingAgent();
    const { ask, runs } = await served(rig, "solo", era);
    const { run_id, pending, ...waiting } = await ask({ message: "Go" });
    expect(waiting).toMatchObject({ isError: false, status: "waiting" });
    expect(waiting.text).toContain("solo asks: Which order?");
    expect(waiting.text).toContain(run_id);
    expect(await ask({ run_id, message: "Order 7" })).toMatchObject({ isError: true });

    const answer = { run_id, pending_id: pending[0].id, answer: "Order 7" };
    expect(await ask(answer)).toMatchObject({ status: "completed", output: "Told: Order 7" });
    expect(await ask(answer)).toMatchObject({ output: "Told: Order 7", note: expect.stringContaining("not used") });
    expect(await runs()).toHaveLength(1);
  });

  test("hears who is at work, and its cancel ends its own run and no other client's", async () => {
    const rig = await setUp({
      team: hub(["boss", "billing"]),
      replies: { boss: delegate("billing"), billing: () => never },
    });
    const { server, token, ask, runs } = await served(rig, "team", era);
    const twin = await overHttp(server, "team", token, era);
    const [heard, stop] = [[], new AbortController()];
    const asking = ask({ message: "Go" }, { onprogress: (news) => heard.push(news), signal: stop.signal });
    await until(() => heard.some(({ message }) => message.includes("billing is at work")));
    twin.ask({ message: "Go" }).catch(() => {});
    await until(() => rig.model.callsOf("billing").length === 2);
    stop.abort();
    await expect(asking).rejects.toThrow();
    await until(async () => (await runs()).some(({ status }) => status === "canceled"));
    expect((await runs()).map(({ status }) => status)).toEqual(["working", "canceled"]);
    await until(() => rig.model.callsOf("billing")[0].closed);
    expect(heard.map(({ progress }) => progress)).toEqual(heard.map((_news, index) => index + 1));
  });

  test("gets a small text file in the result, and any other as a link that only it can read", async () => {
    const files = [
      call("attach_file", { name: "a.csv", media_type: "text/csv", text: "x,y" }),
      call("attach_file", { name: "b.txt", media_type: "text/plain", text: "b".repeat(40_000) }),
    ];
    const rig = await setUp({ agents: { solo: { output_files: true } }, replies: { solo: [...files, "Here"] } });
    const { server, client, ask } = await served(rig, "solo", era);
    const [small, large] = (await ask({ message: "Go" })).content.slice(2);
    expect(small).toMatchObject({ type: "resource", resource: { mimeType: "text/csv", text: "x,y" } });
    expect(large).toMatchObject({ type: "resource_link", name: "b.txt", size: 40_000 });
    expect((await client.readResource({ uri: large.uri })).contents[0].text).toHaveLength(40_000);
    const bob = await overHttp(server, "solo", await server.admit("solo", "bob"), era);
    await expect(bob.client.readResource({ uri: large.uri })).rejects.toThrow("There is no run");
  });
});

test("I6: no MCP caller can approve, and coming back gives the result of the same run", async () => {
  const rig = await refundTeam();
  const { server, ask, runs } = await served(rig, "team");
  const { run_id, pending, ...waiting } = await ask({ message: "Refund it" });
  expect(waiting).toMatchObject({ isError: false, status: "waiting" });
  expect(waiting.text).toContain("A person must approve");
  for (const more of [{ answer: "Approved" }, { answer: "yes", pending_id: pending[0].id }, { approve: true }]) {
    expect(await ask({ run_id, ...more })).toMatchObject({ isError: true });
  }
  expect(await ask({ run_id })).toMatchObject({ status: "waiting" });
  expect(rig.tools.requests).toEqual([]);

  await server.api("POST", `/pendings/${pending[0].id}/approve`);
  expect(await ask({ run_id })).toMatchObject({ status: "completed", output: "All settled" });
  expect([rig.tools.requests.length, (await runs()).length]).toEqual([1, 1]);
  const events = await allEventsIn(await server.send("GET", `/api/v1/runs/${run_id}/events`));
  expect(events.filter(({ data }) => data.type === "approval.refused")).toMatchObject([{ data: { by: "alice" } }]);
});

test("a write whose outcome is unknown waits, and the caller can give the run up", async () => {
  const rig = await doubtfulTeam();
  const { ask } = await served(rig, "team");
  const { run_id, ...waiting } = await ask({ message: "Go" });
  expect(waiting).toMatchObject({ isError: false, pending: [{ kind: "outcome_unknown" }] });
  expect(await ask({ run_id, cancel: true })).toMatchObject({ isError: true, status: "canceled" });
  expect(rig.tools.requests).toHaveLength(1);
});

test("a call that outlasts its wait gives the run's id, and the work goes on", async () => {
  const reply = gate();
  const rig = await setUp({ replies: { solo: () => reply } });
  const { ask } = await served(rig, "solo");
  const { run_id, ...early } = await ask({ message: "Go", wait_secs: 0.05 });
  expect(early).toMatchObject({ isError: false, status: "working", output: null });
  reply.open("Done");
  expect(await ask({ run_id })).toMatchObject({ status: "completed", output: "Done" });
  expect(rig.model.requests).toHaveLength(1);
});

test("a 2025 client's dropped connection cancels nothing, and progress has told it the run's id", async () => {
  const reply = gate();
  const { server, token, ask } = await served(await setUp({ replies: { solo: () => reply } }), "solo");
  const params = { name: "solo", arguments: { message: "Go" }, _meta: { progressToken: 1 } };
  const drop = new AbortController();
  const response = await post(server, "solo", token, { ...PING, method: "tools/call", params }, drop.signal);
  const { value } = await eventsIn(response).next();
  const logged = server.logs.length;
  drop.abort();
  await until(() => server.logs.length > logged);
  reply.open("Done");
  expect(await ask({ run_id: /run_\w+/.exec(value.data.params.message)[0] })).toMatchObject({ output: "Done" });
});

test("a server that stops leaves the run for its next start, and says so to the caller", async () => {
  let isFirst = true;
  const rig = await setUp({ replies: { solo: () => (isFirst ? never : "Done") } });
  const { server, token, ask } = await served(rig, "solo");
  const asking = ask({ message: "Go" });
  await until(() => rig.model.requests.length === 1);
  isFirst = false;
  await server.close();
  const { run_id, status } = await asking;
  expect(status).toBe("working");
  const again = await overHttp(await startServer(rig), "solo", token);
  expect(await again.ask({ run_id })).toMatchObject({ output: "Done" });
});

test("a workflow takes its input_schema and gives structured output, under a name that hosts accept", async () => {
  const input_schema = {
    type: "object",
    properties: { order: { $ref: "#/$defs/id" } },
    required: ["order"],
    $defs: { id: { type: "integer" } },
  };
  const team = workflow(
    ["a", "b"],
    [
      { id: "one", member: "a" },
      { id: "two", member: "b", depends_on: ["one"] },
    ],
  );
  const rig = await setUp({
    files: { "departments/café.v2.yaml": { ...team, orchestration: { ...team.orchestration, input_schema } } },
    agents: { b: { output_schema: { type: "object", properties: { ok: { type: "boolean" } } } } },
    replies: { a: "Seen", b: '{"ok": true}' },
  });
  const { tools, ask } = await served(rig, "café.v2");
  expect(tools[0].name).toMatch(/^[\w-]{1,64}$/);
  expect(tools[0].inputSchema.properties.input).toMatchObject({
    required: ["order"],
    properties: { order: { $ref: "#/properties/input/$defs/id" } },
  });
  expect(await ask({ input: { order: "x" } })).toMatchObject({ isError: true, text: expect.stringMatching(/integer/) });
  expect(await ask({ input: { order: 7 } })).toMatchObject({ status: "completed", output: { ok: true } });
});

test.each([
  ["failed", { boss: { status: 400, error: "inner detail" } }, { isError: true, output: null }, "There is no answer"],
  ["stopped", { boss: { text: "So far", calls: [delegate("aide")] }, aide: "Ok" }, { isError: true }, "max_turns"],
  [
    "completed",
    { boss: [delegate("aide"), "Half"], aide: { status: 400, error: "inner detail" } },
    { isError: false, degraded: true },
    "may have gaps",
  ],
])("a run that has %s short of its work says so", async (status, replies, expected, words) => {
  const rig = await setUp({ team: hub(["boss", "aide"], { limits: { max_turns: 2 } }), replies });
  const result = await (await served(rig, "team")).ask({ message: "Go" });
  expect(result).toMatchObject({ status, ...expected, text: expect.stringContaining(words) });
  expect(JSON.stringify(result)).not.toContain("inner detail");
});

test("vars come from the token, and never from the call", async () => {
  const rig = await setUp({
    agents: ({ tool, url }) => ({
      solo: { tools: [tool("look", { ...READ_ONLY, action: { url: `${url}/look/{vars.customer}` } })] },
    }),
    replies: { solo: [call("look"), "Seen"] },
  });
  const { server, client, ask } = await served(rig, "solo", "modern", { vars: { customer: "c1" } });
  const vars = { customer: "c2" };
  expect(await ask({ message: "Go", vars })).toMatchObject({ isError: true });
  await client.callTool({ name: "solo", arguments: { message: "Go" }, _meta: { vars } });
  const bob = await overHttp(server, "solo", await server.admit("solo", "bob"));
  expect((await bob.ask({ message: "Go" })).text).toContain("needs a value for customer");
  expect(rig.tools.requests.map(({ path }) => path)).toEqual(["/look/c1"]);
});

test("I5: a caller can neither use nor confirm another's run or context", async () => {
  const rig = await askingAgent();
  const { server, ask } = await served(rig, "solo");
  const bob = await overHttp(server, "solo", await server.admit("solo", "bob"));
  const { run_id, context_id, pending } = await ask({ message: "ALPHA" });
  const unknown = (await bob.ask({ run_id: "run_none" })).text.replace("run_none", run_id);
  for (const more of [{}, { answer: "Mine" }, { cancel: true }]) {
    expect(await bob.ask({ run_id, ...more })).toMatchObject({ isError: true, text: unknown });
  }
  const own = await bob.ask({ message: "BETA", context_id });
  await bob.ask({ run_id: own.run_id, pending_id: pending[0].id, answer: "Mine" });
  expect(rig.model.requests.map(({ raw }) => raw.match(/ALPHA|BETA/g))).toEqual([["ALPHA"], ["BETA"]]);
  expect(await ask({ run_id })).toMatchObject({ status: "waiting" });
});

test("it is 404 unless exposed, then 401, then 403, and a revocation holds from the next request", async () => {
  const rig = await setUp({ replies: { solo: "Hi", other: "Hi", hidden: "Hi" } });
  const { server, token, ask } = await served(rig, "solo");
  await server.admit("other", "bob");
  const answerTo = async (name, key) => {
    const response = await post(server, name, key, PING);
    return [response.status, await response.text()];
  };
  expect(await answerTo("hidden", token)).toEqual(await answerTo("nobody", token));
  const tries = [
    ["hidden", token],
    ["solo", null],
    ["other", token],
    ["solo", server.adminToken],
    ["solo", token],
  ];
  const answers = await Promise.all(tries.map(([name, key]) => answerTo(name, key)));
  expect(answers.map(([status]) => status)).toEqual([404, 401, 403, 403, 200]);

  expect((await server.api("DELETE", "/grants/solo/alice")).status).toBeLessThan(300);
  await expect(ask({ message: "Go" })).rejects.toThrow();
  expect(rig.model.requests).toEqual([]);
});

test("oversized, deep, broken, batched and too frequent requests are refused as JSON-RPC errors", async () => {
  const server = await startServer(await echoAgent());
  const token = await server.admit("solo", "alice", { requests_per_minute: 4 });
  const seen = [];
  for (const body of ["x".repeat(3 * 2 ** 20), "[".repeat(100), "{", [PING], PING]) {
    const response = await post(server, "solo", token, body);
    seen.push([response.status, (await response.json()).error.code]);
  }
  expect(seen).toEqual([
    [413, 413],
    [400, -32600],
    [400, -32700],
    [400, -32600],
    [429, 429],
  ]);
});
