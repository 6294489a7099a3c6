import { expect, test } from "vitest";
import { askingAgent, refundTeam } from "../../cli/teams.ts";
import { setUp } from "../../rig/project.ts";
import { spawnServer, startServer } from "../../rig/serve.ts";
import { listen, until } from "../../rig/server.ts";
import { contentsOf } from "../../rig/store.ts";
import { startTools } from "../../rig/tool-server.ts";
import { answerOf, olderClient, olderSaying, peerOf, rpcOf, saying, wordsOf } from "./clients.ts";

// An agent with no tools has the rig's tool server for its receiver.
async function refundTeamWithReceiver(handlers) {
  const receiver = await startTools(handlers);
  const rig = await refundTeam({ project: ({ host }) => ({ network: { allow_private: [host, receiver.host] } }) });
  return { ...rig, shop: rig.tools, tools: receiver };
}

const pushTo = (config) => ({ configuration: { taskPushNotificationConfig: config } });
const heard = (rig, name, count) => until(() => rig.tools.callsOf(name).length >= count && rig.tools.callsOf(name));

async function approveAll(server) {
  for (const { id } of (await server.api("GET", "/pendings")).body.pending) {
    await server.api("POST", `/pendings/${id}/approve?wait=true`);
  }
}

test("a wait and the end are pushed in order with the config's credentials, and a failure is tried again", async () => {
  const hook = (_request, response) => void (rig.tools.callsOf("hook").length === 1 && response.writeHead(503).end());
  const rig = await refundTeamWithReceiver({ hook });
  const server = await startServer(rig);
  const peer = await peerOf(server, "team", await server.admit("team"));
  const authentication = { scheme: "Bearer", credentials: "receiver-key" };
  const { id } = await peer.send("Go", pushTo({ url: `${rig.tools.url}/hook`, token: "mine", authentication }));
  await approveAll(server);

  const calls = await heard(rig, "hook", 3);
  expect(calls.map(({ body }) => `${body.task.id} ${body.task.status.state}`)).toEqual(
    ["AUTH_REQUIRED", "AUTH_REQUIRED", "COMPLETED"].map((state) => `${id} TASK_STATE_${state}`),
  );
  expect(answerOf(calls[2].body.task)).toBe("All settled");
  expect(calls[2].headers).toMatchObject({
    authorization: "Bearer receiver-key",
    "x-a2a-notification-token": "mine",
    "content-type": "application/a2a+json",
  });
  const stored = await contentsOf(rig);
  expect(JSON.stringify([server.logs, stored])).not.toContain("receiver-key");
});

test("a push cannot be aimed at a private host that a tool uses", async () => {
  const rig = await refundTeamWithReceiver();
  const server = await startServer(rig);
  const peer = await peerOf(server, "team", await server.admit("team"));
  await expect(peer.send("Go", pushTo({ url: `${rig.shop.url}/refund` }))).rejects.toThrow("private address");
  expect(rig.shop.requests).toEqual([]);
});

test.each([
  ["an MCP server", (url) => [{ mcp_servers: ["shop"] }, { mcp_servers: { shop: { url } } }]],
  ["a rail", (url) => [{ guardrails: { input: { http: { url } } } }]],
  ["a remote agent", (url) => [{ system_prompt: undefined, remote: { card_url: url } }]],
])("a push cannot be aimed at the private host of %s", async (_what, filesFor) => {
  const rig = await setUp({
    replies: { solo: ["Done."] },
    agents: ({ url }) => ({ other: filesFor(url)[0] }),
    project: ({ url }) => filesFor(url)[1],
  });
  const server = await startServer(rig);
  const peer = await peerOf(server, "solo", await server.admit("solo"));
  await expect(peer.send("Go", pushTo({ url: rig.tools.url }))).rejects.toThrow("private address");
});

test("a config that was stored under another key is not sent, and the log says why", async () => {
  const rig = await askingAgent();
  const first = await startServer(rig, { env: { DEPT_SECRET_KEY: "the first dummy key" } });
  const peer = await peerOf(first, "solo", await first.admit("solo"));
  const { id } = await peer.send("Go");
  await peer.client.createTaskPushNotificationConfig({
    tenant: "",
    taskId: id,
    id: "a",
    url: rig.tools.url,
    token: "",
  });
  await first.close();
  const second = await startServer(rig);
  await second.api("POST", `/runs/${id}/cancel`);
  expect((await until(() => second.logs.find(({ kind }) => kind === "a2a"))).error).toContain("DEPT_SECRET_KEY");
  expect(rig.tools.requests).toEqual([]);
});

test("a config outlasts a killed server, and tells of an end that came while none was running", async () => {
  const rig = await askingAgent();
  const first = await spawnServer(rig);
  const rpc = rpcOf(first, "solo", await first.admit("solo"));
  const { task } = (await rpc("SendMessage", saying("Go"))).result;
  expect(wordsOf(task)).toBe("Which order?");
  await rpc("CreateTaskPushNotificationConfig", { taskId: task.id, url: `${rig.tools.url}/hook` });
  first.child.kill("SIGKILL");
  await until(() => first.child.signalCode);

  const dept = await rig.open();
  await (await dept.answer(task.status.message.messageId, "Order 7")).result();
  expect(rig.tools.requests).toEqual([]);
  await startServer(rig);
  expect(answerOf((await heard(rig, "hook", 1))[0].body.task)).toBe("Told: Order 7");
});

test("a config made in 0.3 is told in the shape of 0.3", async () => {
  const rig = await askingAgent();
  const server = await startServer(rig);
  const client = await olderClient(server.url, "solo", await server.admit("solo"));
  const { id } = await client.sendMessage(olderSaying("Go"));
  const pushNotificationConfig = {
    url: `${rig.tools.url}/hook`,
    authentication: { schemes: ["Basic"], credentials: "YTpi" },
  };
  const made = await client.setTaskPushNotificationConfig({ taskId: id, pushNotificationConfig });
  expect(await client.getTaskPushNotificationConfig({ id })).toEqual(made);
  await client.sendMessage(olderSaying("Order 7", { taskId: id }));
  expect(await heard(rig, "hook", 1)).toMatchObject([
    { body: { kind: "task", id, status: { state: "completed" } }, headers: { authorization: "Basic YTpi" } },
  ]);
  await client.deleteTaskPushNotificationConfig({ id, pushNotificationConfigId: made.pushNotificationConfig.id });
  expect(await client.listTaskPushNotificationConfig({ id })).toEqual([]);
});

test("a caller whose grant is revoked is told no more", async () => {
  const rig = await refundTeamWithReceiver();
  const server = await startServer(rig);
  for (const name of ["alice", "bob"]) {
    const peer = await peerOf(server, "team", await server.admit("team", name));
    await peer.send("Go", pushTo({ url: `${rig.tools.url}/${name}` }));
    await heard(rig, name, 1);
  }
  expect((await server.api("DELETE", "/grants/team/alice")).status).toBeLessThan(300);
  await approveAll(server);
  // Alice's run ended first, so its news has had its turn by the time that Bob's comes.
  await heard(rig, "bob", 2);
  await server.close();
  expect(rig.tools.callsOf("alice")).toHaveLength(1);
});

test.each(["JSONRPC", "HTTP+JSON"])("configs are made, read, paged, capped and deleted over %s", async (binding) => {
  const rig = await askingAgent();
  const server = await startServer(rig);
  const token = await server.admit("solo");
  const { client, send } = await peerOf(server, "solo", token, binding);
  const { id: taskId } = await send("Go");
  const authentication = { scheme: "Bearer", credentials: "receiver-key" };
  const create = (id) =>
    client.createTaskPushNotificationConfig({ tenant: "", taskId, id, url: rig.tools.url, token: "", authentication });
  for (const id of "abcdefghij") await create(id);
  await expect(create("k")).rejects.toThrow("at most 10");
  const config = await create("a");
  expect(await client.getTaskPushNotificationConfig({ taskId, id: "a" })).toEqual(config);
  expect(config.authentication).toEqual({ scheme: "Bearer", credentials: "" });

  for (const id of "aa") await client.deleteTaskPushNotificationConfig({ taskId, id });
  await expect(client.getTaskPushNotificationConfig({ taskId, id: "a" })).rejects.toMatchObject({
    name: "TaskNotFoundError",
  });
  expect((await client.listTaskPushNotificationConfig({ taskId, pageSize: 0, pageToken: "" })).configs).toHaveLength(9);
  // The official REST client sends no paging.
  const path = `/a2a/solo/tasks/${taskId}/pushNotificationConfigs?A2A-Version=1.0&pageSize=5&pageToken=`;
  const list = async (pageToken) => (await server.send("GET", path + pageToken, { token })).json();
  const page = await list("");
  const rest = await list(page.nextPageToken);
  expect([[...page.configs, ...rest.configs].map(({ id }) => id).join(""), rest.nextPageToken]).toEqual([
    "bcdefghij",
    undefined,
  ]);
});

test("a config that could not be delivered safely is refused before any run starts", async () => {
  const [rig, unlisted] = await Promise.all([
    setUp({ replies: { solo: "Hi" } }),
    listen((_request, response) => response.end()),
  ]);
  const server = await startServer(rig);
  const rpc = rpcOf(server, "solo", await server.admit("solo"));
  const { url, host } = rig.tools;
  for (const [config, cause] of [
    [{ url: unlisted.url }, "private address"],
    [{ url: `https://${unlisted.host.replace("127.0.0.1", "localhost")}` }, "private address"],
    [{ url: `ftp://${host}` }, "not a URL"],
    [{ url: `http://user:word@${host}` }, "not a URL"],
    [{ url: "/hook" }, "not a URL"],
    [{ url, token: "a\r\nb: c" }, "not valid"],
    [{ url, id: "x".repeat(257) }, "too long"],
    [{ url, authentication: { credentials: "key" } }, "no scheme"],
  ]) {
    const { error } = await rpc("SendMessage", saying("Go", pushTo(config)));
    expect(error).toEqual({ code: -32602, message: expect.stringContaining(cause) });
  }
  expect([...rig.model.requests, ...unlisted.requests]).toEqual([]);
});
