import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { sendJson, until } from "../../rig/server.ts";
import { isSend, setUpWith, startMock } from "./mock.ts";

test("a streamed reply may carry a file that is larger than the SDK's limit on an event", async () => {
  const [bytes, words] = [randomBytes(4 * 2 ** 20), "word ".repeat(5000).trim()];
  const parts = [{ text: words }, { raw: bytes.toString("base64"), filename: "scan.png", mediaType: "image/png" }];
  const intercept = (request, response) => {
    if (!isSend(request)) return false;
    const result = { message: { messageId: "m", role: "ROLE_AGENT", parts } };
    response.writeHead(200, { "content-type": "text/event-stream" });
    return response.end(`data: ${JSON.stringify({ jsonrpc: "2.0", id: request.body.id, result })}\n\n`);
  };
  const { result } = await (await setUpWith(await startMock(() => {}, { intercept }))).run();
  expect(result).toMatchObject({ status: "completed", output: words });
  expect(result.files).toMatchObject([{ name: "scan.png", size: bytes.length }]);
});

test("a peer that sends a large attachment back in its history leaves nothing in doubt", async () => {
  const mock = await startMock((task) => task.finish("Seen"));
  const files = [{ name: "scan.png", media_type: "image/png", data: randomBytes(4 * 2 ** 20) }];
  expect((await (await setUpWith(mock)).run("Look", { files })).result).toMatchObject({ output: "Seen" });
});

test("every request names the tenant of the card's interface, and none asks for a history that is not read", async () => {
  const card = {};
  const mock = await startMock((task) => task.finish("Done"), { streaming: false, card });
  const url = `${mock.url}/rpc`;
  Object.assign(card, {
    supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0", tenant: "t" }],
  });
  expect((await (await setUpWith(mock)).run()).result.output).toBe("Done");
  expect(mock.callsOf("SendMessage")[0].body.params).toMatchObject({
    tenant: "t",
    configuration: { historyLength: 0 },
  });
  expect(mock.callsOf("GetTask")[0].body.params).toMatchObject({ tenant: "t", historyLength: 0 });
});

test.each([
  ["canceled", { state: "canceled" }],
  ["completed", { error: "it had completed already" }],
])("a cancel that is answered with a task still at work is followed until that is %s", async (state, fate) => {
  const intercept = ({ body }, response) => {
    if (body?.method !== "CancelTask") return false;
    sendJson(response, { jsonrpc: "2.0", id: body.id, result: mock.tasks[0] });
    mock.tasks[0].set(state);
    return true;
  };
  const mock = await startMock(() => {}, { intercept });
  const run = await (await (await setUpWith(mock)).open()).run("far", "Go");
  await until(() => mock.tasks[0]?.state === "working");
  await run.cancel();
  const events = [];
  for await (const event of run.events()) events.push(event);
  expect(events.find(({ type }) => type === "remote.left")).toMatchObject(fate);
});
