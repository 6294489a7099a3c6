import { once } from "node:events";
import { createServer, request } from "node:http";
import { TaskState } from "@a2a-js/sdk";
import { expect, onTestFinished, test } from "vitest";
import { askingAgent, echoAgent, refundTeam } from "../../cli/teams.ts";
import { call } from "../../rig/model-server.ts";
import { setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { never, until } from "../../rig/server.ts";
import { AT_ONCE, all, answerOf, CARD, olderClient, olderSaying, peerOf, rpcOf, saying } from "./clients.ts";

const echoOrHang = () =>
  setUp({ replies: { solo: ({ brief }) => (brief.includes("Hang") ? never : `Heard: ${brief}`) } });
const cardAt = (server, name, headers) => server.send("GET", `/a2a/${name}/${CARD}`, { token: null, headers });

test.each(["JSONRPC", "HTTP+JSON"])(
  "I1: the official 1.x client sends, streams, gets and cancels over %s",
  async (binding) => {
    const rig = await echoOrHang();
    const server = await startServer(rig);
    const peer = await peerOf(server, "solo", await server.admit("solo"), binding);

    const task = await peer.send("Hello", { messageId: "m1" });
    expect(task).toMatchObject({
      status: { state: "TASK_STATE_COMPLETED" },
      history: [{ messageId: "m1", role: "ROLE_USER", parts: [{ text: "Hello" }] }],
    });
    expect(answerOf(task)).toBe("Heard: Hello");
    expect(await peer.get(task.id)).toEqual(task);
    expect((await peer.get(task.id, { historyLength: 0 })).history).toBeUndefined();

    const events = await all(peer.stream("Again"));
    expect(events[0].task.status.state).toBe("TASK_STATE_WORKING");
    expect(events.slice(-2)).toMatchObject([
      { artifactUpdate: { artifact: { parts: [{ text: "Heard: Again" }] }, lastChunk: true } },
      { statusUpdate: { status: { state: "TASK_STATE_COMPLETED" } } },
    ]);

    const { id, status } = await peer.send("Hang", AT_ONCE);
    expect(status.state).toBe("TASK_STATE_WORKING");
    await until(() => rig.model.requests.length === 3);
    expect((await peer.cancel(id)).status.state).toBe("TASK_STATE_CANCELED");
    expect((await peer.cancel(id)).status.state).toBe("TASK_STATE_CANCELED");
    await until(() => rig.model.requests[2].closed);
    expect((await peer.list({ status: TaskState.TASK_STATE_CANCELED })).tasks).toMatchObject([{ id }]);

    await expect(peer.cancel(task.id)).rejects.toMatchObject({ name: "TaskNotCancelableError" });
    await expect(peer.get("run_0")).rejects.toMatchObject({ name: "TaskNotFoundError" });
    await expect(peer.send("More", { taskId: task.id })).rejects.toMatchObject({ name: "UnsupportedOperationError" });
    await expect(all(peer.subscribe(task.id))).rejects.toMatchObject({ name: "UnsupportedOperationError" });
  },
);

test("I1: the official 0.3 client sends, streams, gets and cancels, all in its own shapes", async () => {
  const server = await startServer(await echoOrHang());
  const client = await olderClient(server.url, "solo", await server.admit("solo"));

  const task = await client.sendMessage(olderSaying("Hello"));
  expect(task).toMatchObject({
    kind: "task",
    status: { state: "completed" },
    history: [{ kind: "message", role: "user" }],
    artifacts: [{ parts: [{ kind: "text", text: "Heard: Hello" }] }],
  });
  expect(await client.getTask({ id: task.id })).toEqual(task);

  const events = await all(client.sendMessageStream(olderSaying("Again")));
  expect(events[0].kind).toBe("task");
  expect(events.at(-2).kind).toBe("artifact-update");
  expect(events.filter(({ final }) => final)).toEqual([events.at(-1)]);

  const { id } = await client.sendMessage(olderSaying("Hang", { configuration: { blocking: false } }));
  const stream = client.resubscribeTask({ id });
  expect((await stream.next()).value).toMatchObject({ kind: "task", status: { state: "working" } });
  expect((await client.cancelTask({ id })).status.state).toBe("canceled");
  expect((await all(stream)).at(-1)).toMatchObject({ status: { state: "canceled" }, final: true });
});

test("I1: in 0.3 a stream that ends at a question says so, and a send blocks unless told not to", async () => {
  const server = await startServer(await askingAgent());
  const token = await server.admit("solo");
  const client = await olderClient(server.url, "solo", token);
  const last = (await all(client.sendMessageStream(olderSaying("Go")))).at(-1);
  expect(last).toMatchObject({ status: { state: "input-required" }, final: true });

  const answer = olderSaying("Order 7", { taskId: last.taskId, configuration: { historyLength: 1 } });
  expect((await rpcOf(server, "solo", token, null)("message/send", answer)).result).toMatchObject({
    status: { state: "completed" },
    history: [{ parts: [{ text: "Order 7" }] }],
  });
});

test("I1: a version that is not offered gets the version error, and none means 0.3", async () => {
  const rig = await echoAgent();
  const server = await startServer(rig);
  const token = await server.admit("solo");
  const send = (version) => rpcOf(server, "solo", token, version)("SendMessage", saying("Hello"));
  expect(await send("2.0")).toMatchObject({ id: 7, error: { code: -32009 } });
  expect((await send(null)).error).toEqual({ code: -32601, message: expect.stringContaining("A2A-Version: 1.0") });
  const rest = await server.send("POST", "/a2a/solo/message:send", { token, body: saying("Hello") });
  expect([rest.status, (await rest.json()).error.details[0].reason]).toEqual([400, "VERSION_NOT_SUPPORTED"]);
  expect(rig.model.requests).toEqual([]);

  expect(answerOf((await send("1.0.1")).result.task)).toBe("Heard: Hello");
  expect((await server.send("GET", "/a2a/solo/tasks?A2A-Version=1.0", { token })).status).toBe(200);
});

test("I1: the card is public once exposed, can be cached, and tells nothing of prompts, members or tools", async () => {
  const rig = await refundTeam();
  const server = await startServer(rig);
  const [hidden, unknown] = [await cardAt(server, "team"), await cardAt(server, "nobody")];
  expect([hidden.status, await hidden.text()]).toEqual([404, await unknown.text()]);

  await server.admit("team");
  const response = await cardAt(server, "team", { "a2a-version": "1.0" });
  const card = await response.json();
  expect(card.supportedInterfaces.map((one) => `${one.protocolBinding} ${one.protocolVersion} ${one.url}`)).toEqual(
    ["JSONRPC 1.0", "HTTP+JSON 1.0", "JSONRPC 0.3"].map((way) => `${way} ${server.url}/a2a/team`),
  );
  expect(card.securitySchemes.bearer.httpAuthSecurityScheme.scheme).toBe("Bearer");
  const both = await (await cardAt(server, "team")).json();
  expect(both).toMatchObject({ ...card, url: `${server.url}/a2a/team`, security: [{ bearer: [] }] });
  expect(JSON.stringify(both)).not.toMatch(new RegExp(`You are|boss|billing|refund|${rig.tools.host}|lab/`));

  expect(response.headers.get("cache-control")).toBe("max-age=60");
  const held = { "if-none-match": response.headers.get("etag") };
  expect((await cardAt(server, "team", { ...held, "a2a-version": "1.0" })).status).toBe(304);
  expect((await cardAt(server, "team", held)).status).toBe(200);
});

test("I4: with no public_url the card gives the address that was asked, whatever is said to be forwarded", async () => {
  const server = await startServer(await echoAgent());
  await server.admit("solo");
  const forwarded = { "x-forwarded-host": "other.test", "x-forwarded-proto": "https", forwarded: "host=other.test" };
  expect((await (await cardAt(server, "solo", forwarded)).json()).url).toBe(`${server.url}/a2a/solo`);
});

test.each([
  ["keeps", (path) => path],
  ["takes off", (path) => path.replace("/agents/v1", "")],
])("I4: a client with only the card of a proxy that %s its prefix calls through it", async (_how, rewrite) => {
  const seen = [];
  const proxy = createServer((incoming, outgoing) => {
    seen.push(`${incoming.method} ${incoming.url}`);
    const { host: _host, ...headers } = incoming.headers;
    const options = { path: rewrite(incoming.url), method: incoming.method, headers };
    incoming.pipe(
      request(server.url, options, (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers))),
    );
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  const url = `http://127.0.0.1:${proxy.address().port}/agents/v1`;
  const server = await startServer(await echoAgent({ project: { server: { public_url: url } } }));
  const token = await server.admit("solo");

  for (const binding of ["JSONRPC", "HTTP+JSON"]) {
    expect(answerOf(await (await peerOf({ url }, "solo", token, binding)).send("Hello"))).toBe("Heard: Hello");
  }
  expect(seen.filter((line) => line.startsWith("POST"))).toEqual([
    "POST /agents/v1/a2a/solo",
    "POST /agents/v1/a2a/solo/message:send",
  ]);
  const card = await (await cardAt(server, "solo")).text();
  expect(card).not.toContain(`${server.url}/`);
  const forwarded = { "x-forwarded-host": "other.test", "x-forwarded-proto": "https", forwarded: "host=other.test" };
  expect(await (await cardAt(server, "solo", forwarded)).text()).toBe(card);
});

test("files and data go both ways in both versions, and a link is passed on but never fetched", async () => {
  const attach = (file) => call("attach_file", file);
  const rig = await setUp({
    agents: { solo: { output_files: true, output_schema: { type: "object" } } },
    replies: {
      solo: [
        () => ({
          calls: [
            attach({ name: "in.png" }),
            attach({ name: "far.txt", media_type: "text/plain", url: `${rig.tools.url}/far` }),
          ],
        }),
        '{"count": 2}',
      ],
    },
  });
  const server = await startServer(rig);
  const token = await server.admit("solo");
  const raw = Buffer.from([0, 255, 254, 1]).toString("base64");
  const [mediaType, url] = ["image/png", `${rig.tools.url}/linked`];

  const peer = await peerOf(server, "solo", token);
  const task = await peer.send([{ raw, filename: "in.png", mediaType }, { url }, { data: { order: 7 } }]);
  expect(task.artifacts.map(({ parts }) => parts)).toEqual([
    [{ raw, filename: "in.png", mediaType }],
    [{ url: `${rig.tools.url}/far`, filename: "far.txt", mediaType: "text/plain" }],
    [{ data: { count: 2 }, mediaType: "application/json" }],
  ]);
  expect(rig.model.requests[0].raw).toContain(url);
  expect(rig.model.requests[0].raw).toContain(`base64,${raw}`);
  expect(task.history[0].parts[0].text).toContain('{"order":7}');

  const file = { bytes: raw, name: "in.png", mimeType: mediaType };
  const old = await (await olderClient(server.url, "solo", token)).sendMessage(olderSaying([{ kind: "file", file }]));
  expect(old.artifacts.map(({ parts }) => parts[0])).toMatchObject([
    { file },
    { kind: "file" },
    { data: { count: 2 } },
  ]);
  expect(rig.tools.requests).toEqual([]);
});
