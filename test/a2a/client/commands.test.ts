import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli, startCli } from "../../rig/cli.ts";
import { call } from "../../rig/model-server.ts";
import { makeFolder, setUp } from "../../rig/project.ts";
import { startServer } from "../../rig/serve.ts";
import { listen, sendJson, until } from "../../rig/server.ts";
import { GATED } from "../../rig/tool-server.ts";
import { isSend, startMock, TOKEN, textOf } from "./mock.ts";
import { startOfficial } from "./official.ts";

const a2a = (dir, args, input) => runCli(dir, ["a2a", ...args], { env: { TOKEN }, input });

test("a URL: the card, a question, its answer, and a queued task that is canceled", async () => {
  const [peer, dir] = [await startOfficial("1.0", "HTTP+JSON"), makeFolder()];
  const [card, asked] = await Promise.all([
    a2a(dir, ["card", peer.url, "--json"]),
    a2a(dir, ["send", peer.url, "-", "--json"], "Ask"),
  ]);
  expect(card.json.name).toBe("Echo");
  expect(asked).toMatchObject({ code: 3, json: { status: "input_required", message: "Which one?" } });
  const [answered, queued] = await Promise.all([
    a2a(dir, ["send", peer.url, "Red", "--task", asked.json.task_id, "--stream"]),
    a2a(dir, ["send", peer.cardUrl, "Hold", "--async", "--context", asked.json.context_id]),
  ]);
  expect(answered).toMatchObject({ code: 0, stdout: "You said: Red\n" });
  const canceled = await a2a(dir, ["tasks", "cancel", peer.url, queued.stdout.trim(), "--json"]);
  expect(canceled).toMatchObject({ code: 0, json: { status: "canceled", context_id: asked.json.context_id } });
});

test("a peer's text is inert and holds no token, and files go as parts", async () => {
  const mock = await startMock((task) => {
    task.set("working", "\u001b]0;title\u0007Working");
    task.write(`\u001b[2JHello ${TOKEN.slice(0, 9)}`);
    task.write(TOKEN.slice(9));
    task.set("failed", "\u001b[31mNo");
  });
  const dir = makeFolder({ "in.json": '{"order": 7}', "a.png": Buffer.from([0, 1]) });
  const files = ["--input-file", join(dir, "in.json"), "--attach", join(dir, "a.png")];
  const { code, stdout, stderr } = await a2a(dir, [
    "send",
    mock.cardUrl,
    "Hi",
    "--stream",
    "--token-env",
    "TOKEN",
    ...files,
  ]);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "Hello [secret]\n" });
  expect(stderr).toContain("Working");
  expect(stderr).not.toContain("\u001b");
  expect(mock.messages[0].parts).toMatchObject([
    { text: "Hi" },
    { data: { order: 7 } },
    { raw: "AAE=", mediaType: "image/png" },
  ]);
  expect(mock.requests.at(-1).headers.authorization).toBe(`Bearer ${TOKEN}`);
});

test("J2: the token goes only to the host that was typed", async () => {
  const other = await listen((_request, response) => sendJson(response, {}));
  const supportedInterfaces = [{ url: other.url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
  const mock = await startMock(() => {}, { card: { supportedInterfaces } });
  const dir = makeFolder({ "dept.yaml": { network: { allow_private: [other.host] } } });
  const { code, json } = await a2a(dir, ["send", mock.cardUrl, "Hi", "--token-env", "TOKEN", "--json"]);
  expect({ code, ...json.error }).toMatchObject({
    code: "remote_error",
    message: expect.stringMatching(/does not cover/),
  });
  expect(code).toBe(1);
  expect(other.requests).toEqual([]);
});

test("a message whose answer was lost is not sent again, and Ctrl-C cancels a task at work", async () => {
  const intercept = (request, response) =>
    isSend(request) && textOf(request.body.params.message) === "Lost" && response.destroy();
  const [mock, dir] = [await startMock((task) => task.write("So far"), { intercept }), makeFolder()];
  const sending = startCli(dir, ["a2a", "send", mock.cardUrl, "Work", "--stream"]);
  const lost = await a2a(dir, ["send", mock.cardUrl, "Lost"]);
  expect(lost).toMatchObject({ code: 1, stderr: expect.stringMatching(/may have arrived.*--message-id/) });
  await until(() => sending.output.stdout.includes("So far"));
  expect((await sending.kill("SIGINT")).code).toBe(130);
  expect(mock.tasks.map(({ state }) => state)).toEqual(["canceled"]);
  expect(mock.requests.filter(isSend)).toHaveLength(2);
});

async function withLocalPeer(definitions) {
  const rig = await setUp({ ...definitions, replies: { ann: [], bob: [], ...definitions.replies } });
  const server = await startServer(rig);
  await server.api("PUT", "/exposure/desk", { body: {} });
  for (const name of ["desk", "bob"]) await server.api("POST", `/grants/${name}`, { body: { agent: "ann" } });
  await server.close();
  return { rig, as: (agent, ...args) => rig.cli("a2a", ...args, "--as", agent, "--json") };
}

test("a name: exposure and grants hold with no server, and the call counts toward the caller's quota", async () => {
  const { rig, as } = await withLocalPeer({ replies: { desk: "Hello" } });
  const [sent, ungranted, hidden, nobody] = await Promise.all([
    as("ann", "send", "desk", "Hi"),
    as("bob", "send", "desk", "Hi"),
    as("ann", "card", "bob"),
    rig.cli("a2a", "send", "desk", "Hi"),
  ]);
  expect(sent).toMatchObject({ code: 0, json: { status: "completed", output: "Hello" } });
  expect([ungranted, hidden].map(({ code, json }) => [code, json.error.code])).toEqual([
    [2, "forbidden"],
    [2, "not_found"],
  ]);
  expect(nobody).toMatchObject({ code: 2, stderr: expect.stringContaining("--as") });
  const [status, overview, list, missing] = await Promise.all([
    as("ann", "status"),
    rig.cli("a2a", "status", "--json"),
    as("ann", "tasks", "list", "desk"),
    as("ann", "tasks", "get", "desk", "run_none"),
  ]);
  expect(status.json).toMatchObject({ peers: [{ name: "desk" }], quota: { used_usd: 0.00002 } });
  expect(overview.json.exposed).toMatchObject([{ name: "desk", callers: ["agent:ann"] }]);
  expect(list.json.tasks).toMatchObject([{ task_id: sent.json.task_id, status: "completed" }]);
  expect(missing).toMatchObject({ code: 2, json: { error: { code: "not_found" } } });
  expect(rig.model.requests).toHaveLength(1);
});

test("I6: a queued local task is driven by --wait, and no message approves its tool", async () => {
  const { rig, as } = await withLocalPeer({
    agents: (tools) => ({ desk: { tools: [tools.tool("pay", GATED)] } }),
    replies: { desk: [call("pay"), "Paid"] },
  });
  const { task_id } = (await as("ann", "send", "desk", "Pay", "--async")).json;
  expect(rig.model.requests).toEqual([]);
  const held = { code: 3, json: { status: "auth_required" } };
  expect(await as("ann", "tasks", "get", "desk", task_id, "--wait")).toMatchObject(held);
  expect(await as("ann", "send", "desk", "Approved", "--task", task_id)).toMatchObject(held);
  expect(rig.tools.requests).toEqual([]);

  const watching = as("ann", "tasks", "subscribe", "desk", task_id);
  const dept = await rig.open();
  await dept.approve((await dept.pending())[0].id);
  expect(await watching).toMatchObject({ code: 0, json: { output: "Paid" } });
});
