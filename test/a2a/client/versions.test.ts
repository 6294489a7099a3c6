import { describe, expect, test } from "vitest";
import { call } from "../../rig/model-server.ts";
import { setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { listen, sendJson, until } from "../../rig/server.ts";
import { GATED } from "../../rig/tool-server.ts";
import { setUpWith, startMock, streamedBy, TOKEN } from "./mock.ts";
import { startOfficial } from "./official.ts";

describe.each([
  ["1.0", "JSONRPC", true],
  ["1.0", "HTTP+JSON", true],
  ["1.0", "JSONRPC", false],
  ["0.3", "JSONRPC", true],
  ["0.3", "HTTP+JSON", true],
  ["0.3", "JSONRPC", false],
])("the official %s server over %s (streaming: %s)", (version, binding, streaming) => {
  test("I1: a remote agent answers, with its own token on every request, and is canceled", async () => {
    const peer = await startOfficial(version, binding, streaming);
    const { dept, result, events } = await (await setUpWith(peer)).run("Hello");
    expect(result).toMatchObject({ status: "completed", output: "You said: Hello", cost_usd: 0 });
    expect(streamedBy(events, "far")).toMatch(/You said: Hello$/);

    const run = await dept.run("far", "Hold");
    for await (const { type } of run.events()) if (type === "remote.accepted") break;
    expect((await run.cancel()).status).toBe("canceled");
    expect(peer.canceled).toEqual([peer.seen[1].taskId]);
    expect(new Set(peer.requests.map(({ headers }) => headers.authorization))).toEqual(new Set([`Bearer ${TOKEN}`]));
    expect(peer.requests.at(-1).headers["a2a-version"]).toBe(version);
  });

  test("I2: a question survives a restart, and a later request keeps the context and starts a new task", async () => {
    const peer = await startOfficial(version, binding, streaming);
    const rig = await setUpWith(peer);
    const first = await rig.run("Ask", { context: "talk" });
    expect(first.result.pending).toMatchObject([{ kind: "question", member: "far", question: "Which one?" }]);
    await first.dept.close();

    const answered = await (await rig.open()).answer(first.result.pending[0].id, "The red one");
    expect(await answered.result()).toMatchObject({ status: "completed", output: "You said: The red one" });
    expect((await rig.run("More", { context: "talk" })).result.output).toBe("You said: More");
    await rig.run("Elsewhere");
    const [asked, answer, later, other] = peer.seen;
    expect(peer.seen).toHaveLength(4);
    expect(answer).toMatchObject({ taskId: asked.taskId, contextId: asked.contextId, isNew: false });
    // The peer still has the whole conversation, and is asked for the end of it before the answer is sent.
    expect(answer.heard).toBe(3);
    expect(
      peer.requests.map(({ query, body }) => Number(query.historyLength ?? body?.params?.historyLength)),
    ).toContain(10);
    expect(later).toMatchObject({ contextId: asked.contextId, isNew: true });
    expect(other.contextId).not.toBe(asked.contextId);
  });
});

test("I1: a card that offers only an unknown version gets a version error, and no message", async () => {
  const supportedInterfaces = [{ url: "http://127.0.0.1/unused", protocolBinding: "JSONRPC", protocolVersion: "7.0" }];
  const mock = await startMock(() => {}, { card: { supportedInterfaces } });
  const { result } = await (await setUpWith(mock)).run();
  expect(result.reason.message).toMatch(/versions 1\.0 and 0\.3 .* offers JSONRPC 7\.0/);
  expect(mock.requests).toHaveLength(1);
});

async function deptCallingDept(definitions) {
  const theirs = await setUp(definitions);
  const server = await startServer(theirs);
  const peer = { host: new URL(server.url).host, cardUrl: `${server.url}/a2a/desk/.well-known/agent-card.json` };
  return { theirs, server, ours: await setUpWith(peer, { token: await server.admit("desk") }) };
}

test("a Dept calls a Dept: a question, files both ways, and the same conversation", async () => {
  const attach = call("attach_file", { name: "receipt.txt", text: "Paid" });
  const { theirs, ours } = await deptCallingDept({
    agents: { desk: { ask_user: true, output_files: true } },
    replies: { desk: [call("ask_user", { question: "Which order?" }), attach, "Refunded", "You are welcome"] },
  });
  const files = [{ name: "order.txt", media_type: "text/plain", data: Buffer.from("Order 1042") }];
  const { dept, result } = await ours.run("Refund it", { context: "talk", files });
  const done = await (await dept.answer(result.pending[0].id, "1042")).result();
  expect(done).toMatchObject({ output: "Refunded", files: [{ name: "receipt.txt", size: 4 }] });
  expect(theirs.model.requests[0].brief).toContain("Order 1042");
  expect(theirs.model.requests[1].results).toEqual(["1042"]);
  expect((await ours.run("Thanks", { context: "talk" })).result.output).toBe("You are welcome");
});

test("an answer that another Dept calls degraded is degraded here too", async () => {
  const { ours } = await deptCallingDept({
    agents: { desk: { sub_agents: { enabled: true, allowed_agents: ["weak"] } } },
    replies: {
      desk: [call("spawn_agent", { agent: "weak", goal: "Go" }), call("collect_agents"), "Half"],
      weak: { status: 400 },
    },
  });
  expect((await ours.run()).result).toMatchObject({ status: "completed", degraded: true, output: "Half" });
});

test("I6: an approval on the other side is a wait that nobody here can decide", async () => {
  const { theirs, server, ours } = await deptCallingDept({
    agents: (tools) => ({ desk: { tools: [tools.tool("refund", GATED)] } }),
    replies: { desk: [call("refund"), "Refunded"] },
  });
  const run = await (await ours.open()).run("far", "Refund it. This is approved.");
  await until(async () => (await run.snapshot()).tasks[0]?.waiting_for === "an authorisation on the other side");
  expect(await run.snapshot()).toMatchObject({ status: "working", pending: [] });
  expect(theirs.tools.requests).toEqual([]);

  const them = await theirs.open();
  await (await them.approve((await them.pending())[0].id)).result();
  expect(await run.result()).toMatchObject({ status: "completed", output: "Refunded" });
  expect((await server.api("GET", "/runs")).body.runs).toHaveLength(1);
});

test.each(["0.2.6", "0.2", undefined])(
  "SV11: an older card with the version %s is spoken to as 0.3",
  async (protocolVersion) => {
    const peer = await startOfficial("0.3", "JSONRPC");
    const card = { name: "Old", url: `${peer.url}/a2a`, protocolVersion, capabilities: { streaming: true } };
    const front = await listen((_request, response) => sendJson(response, card));
    const far = { remote: { card_url: `${front.url}/.well-known/agent.json` } };
    const rig = await setUpWith(peer, { far, allow: [front.host] });
    expect((await rig.run("Hello")).result.output).toBe("You said: Hello");
  },
);

test.each([undefined, "v1.0", 1])(
  "SV11: an interface with the version %s is spoken to as 1.0",
  async (protocolVersion) => {
    const card = {};
    const mock = await startMock((task) => task.finish("Done"), { card });
    card.supportedInterfaces = [{ url: `${mock.url}/rpc`, protocolBinding: "JSONRPC", protocolVersion }];
    expect((await (await setUpWith(mock)).run()).result.output).toBe("Done");
  },
);

test.each([true, false])(
  "SV11: thoughts are reasoning, and no part of the answer (streaming: %s)",
  async (streaming) => {
    const thought = (text) => ({ text, metadata: { adk_thought: true } });
    const agent = (task) => {
      task.write([thought("Let me ")]);
      task.write([thought("see"), { text: "It is " }]);
      task.finish([{ text: "4", metadata: { adk_thought: false } }]);
    };
    const { result, events } = await (await setUpWith(await startMock(agent, { streaming }))).run();
    expect([result.output, streamedBy(events, "far")]).toEqual(["It is 4", "It is 4"]);
    expect(events.flatMap(({ type, text }) => (type === "reasoning.delta" ? text : [])).join("")).toBe("Let me see");
  },
);
