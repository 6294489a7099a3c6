import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { verifySlackRequest } from "@slack/bolt";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { startSlack } from "../../examples/services/slack.mjs";
import { Project } from "../../src/engine/project.ts";
import { call } from "../rig/model-server.ts";
import { makeFolder, writeFiles } from "../rig/project.ts";
import { startRefusingProxy } from "../rig/proxy.ts";
import { startServer } from "../rig/serve.ts";
import { listen, sendJson, until } from "../rig/server.ts";
import { LEE, SAM, setUpSlack } from "../rig/slack.ts";

const CHAT = {
  replies: { desk: ({ brief }) => `Heard ${brief}` },
  files: { "triggers/office.yaml": { run: "desk", chat: { channel: "office" } } },
};

const countConnections = ({ logs }) => logs.filter(({ msg }) => msg === "connected to Slack").length;
const waitForFailure = ({ logs }) => until(() => logs.find(({ msg }) => msg === "could not connect to Slack")?.error);

test("a socket is opened again after a refresh, a cut and a failing Slack, and is closed with the server", async () => {
  const rig = await setUpSlack(CHAT);
  const { slack } = rig;
  const server = await rig.serve();
  slack.disconnect("refresh_requested");
  await until(() => countConnections(server) === 2);
  slack.failNext("apps.connections.open", { status: 503, error: "service_unavailable" });
  slack.disconnect();
  await until(() => countConnections(server) === 3);
  expect(await waitForFailure(server)).toContain("503");

  await slack.say(SAM, "again");
  await rig.waitFor("Heard again");
  await server.close();
  await until(() => slack.sockets.size === 0);
  expect(JSON.stringify(server.logs)).not.toMatch(/ticket=|xapp-|xoxb-/);
});

test("a reload, even one that replaces the socket, cuts no post, no update, no click and no acknowledgement", async () => {
  const held = [];
  const isHeld = (method) => /^(chat\.(postMessage|update)|views\.open)$/.test(method);
  const rig = await setUpSlack({
    slack: { beforeCall: (method) => isHeld(method) && new Promise((resolve) => held.push(resolve)) },
    agents: ({ tool }) => ({ payer: { tools: [tool("refund", { approval: "human" })] } }),
    replies: { payer: [call("refund", { amount: 40 }), "Done"] },
  });
  const { slack } = rig;
  const server = await rig.serve();
  const settings = parse(readFileSync(join(rig.dir, "dept.yaml"), "utf8"));
  async function reloadUnderCall(port) {
    const release = await until(() => held.shift());
    const before = countConnections(server);
    settings.network.allow_private.push(`127.0.0.1:${port}`);
    writeFiles(rig.dir, { "dept.yaml": settings });
    await until(() => countConnections(server) > before);
    release();
    await until(() => slack.sockets.size === 1);
  }

  await server.start("payer");
  await reloadUnderCall(1);
  const card = await rig.waitFor("needs approval");
  const [wasAcknowledged] = await Promise.all([slack.click(SAM, card, "Change"), reloadUnderCall(2)]);
  expect([wasAcknowledged, slack.views.size]).toEqual([true, 1]);
  await Promise.all([slack.click(SAM, card, "Approve"), reloadUnderCall(3)]);
  await rig.waitFor("Approved by sam");
  expect(slack.messages).toHaveLength(1);
  expect(server.logs.filter(({ level }) => level !== "info")).toEqual([]);
});

test("a message that could not be acted on is not acknowledged, and its next delivery starts the run", async () => {
  const rig = await setUpSlack({ ...CHAT, slack: { ackMs: 500, retryMs: [0, 0, 0] } });
  const server = await rig.serve();
  rig.slack.failNext("users.info", { retryAfter: 1 });
  await rig.slack.say(LEE, "hello");
  expect(rig.slack.deliveries[0].ack).toBeUndefined();
  await rig.waitFor("Heard hello");
  expect(await server.listRuns()).toHaveLength(1);
});

test("two servers that are each sent every message start one run for it, and answer it once", async () => {
  const rig = await setUpSlack(CHAT);
  const { slack } = rig;
  const [server] = [await rig.serve(), await rig.serve()];
  const texts = ["one", "two", "three", "four"];
  await Promise.all(texts.flatMap((text) => [slack.say(SAM, text), slack.redeliver(slack.deliveries.at(-1))]));
  for (const text of texts) await rig.waitFor(`Heard ${text}`);
  expect(await server.listRuns()).toHaveLength(4);
  expect(slack.messages).toHaveLength(8);
});

test("the socket's own address obeys the address rules and the proxy", async () => {
  const [target, proxy] = await Promise.all([listen(() => {}), startRefusingProxy(403, { server: "tinyproxy/1" })]);
  const api = await listen((_request, response) => sendJson(response, { ok: true, url: `ws://${target.host}/link` }));
  const connect = async (allow_private, env = {}) => {
    const rig = await setUpSlack({ ...CHAT, channel: { api_url: api.url }, project: { network: { allow_private } } });
    return waitForFailure(await startServer(rig, { env: { ...rig.env, ...env } }));
  };
  expect(await connect([api.host])).toContain(`${target.host} is a private address`);
  const proxied = { HTTP_PROXY: proxy.url, NO_PROXY: api.host };
  expect(await connect([api.host, target.host], proxied)).toContain(`does not allow ${target.host}`);
  expect(target.requests).toEqual([]);
});

test("a request counts only if it is signed with the channel's secret, and fresh", async () => {
  const rig = await setUpSlack({ ...CHAT, http: true });
  const server = await rig.serve();
  const event = { type: "message", channel_type: "im", user: SAM, channel: "D0SAM", ts: "1.1", text: "hello" };
  const post = async ({ secret = rig.slack.signingSecret, ageSecs = 0, path = "office", ...given } = {}) => {
    const { body = JSON.stringify({ type: "event_callback", event }) } = given;
    const time = String(Math.floor(Date.now() / 1000) - ageSecs);
    const signature = `v0=${createHmac("sha256", secret).update(`v0:${time}:${body}`).digest("hex")}`;
    const headers = secret ? { "x-slack-request-timestamp": time, "x-slack-signature": signature } : {};
    return (await server.send("POST", `/channels/${path}`, { token: null, body, headers })).status;
  };
  const refused = [{ secret: "" }, { secret: "another" }, { ageSecs: 400 }, { ageSecs: -400 }, { path: "none" }];
  expect(await Promise.all(refused.map(post))).toEqual([401, 401, 401, 401, 404]);
  expect(await post({ body: "{cut" })).toBe(400);
  expect(await post({ body: JSON.stringify({ type: "app_rate_limited" }) })).toBe(200);
  expect(await server.listRuns()).toEqual([]);
  expect(await post()).toBe(200);
  expect(await server.listRuns()).toHaveLength(1);
});

test("the loopback Slack signs as Slack's own framework expects", async () => {
  const slack = await startSlack();
  onTestFinished(() => slack.stop());
  const app = await listen(({ body }, response) => sendJson(response, { challenge: body.challenge }));
  await slack.deliverTo(app.url);
  const [{ raw: body, headers }] = app.requests;
  const request = { body, headers: { ...headers, "x-slack-request-timestamp": +headers["x-slack-request-timestamp"] } };
  expect(() => verifySlackRequest({ ...request, signingSecret: slack.signingSecret })).not.toThrow();
  expect(() => verifySlackRequest({ ...request, signingSecret: "another" })).toThrow();
});

test("dept check names a chat trigger that no message can reach", async () => {
  const slack = { type: "slack", bot_token_env: "BOT" };
  const chat = (channel, more) => ({ run: "desk", chat: { channel, ...more } });
  const dir = makeFolder({
    "dept.yaml": { model: "scripted/demo", channels: { office: { ...slack, app_token_env: "APP" }, news: slack } },
    "agents/desk.yaml": { description: "Answers", system_prompt: "Answer." },
    "triggers/a.yaml": chat("office"),
    "triggers/b.yaml": chat("office"),
    "triggers/c.yaml": chat("office", { guests: true }),
    "triggers/d.yaml": chat("ofice"),
    "triggers/e.yaml": chat("news"),
  });
  const { problems } = (await Project.load({ dir, env: {} })).catalog;
  const said = problems
    .filter(({ file }) => file.startsWith("triggers/"))
    .map(({ file, message, remedy }) => `${file} ${message} ${remedy}`);
  expect(said.sort()).toEqual([
    expect.stringMatching(/b.yaml No message reaches this trigger, since triggers\/a.yaml/),
    expect.stringMatching(/d.yaml .* no Slack channel "ofice".*"office"/),
    expect.stringMatching(/e.yaml .* is sent no messages. Give it app_token_env/),
  ]);
});

test("dept check refuses two channels for one app's socket", async () => {
  const app = { type: "slack", bot_token_env: "BOT", app_token_env: "APP" };
  const dir = makeFolder({ "dept.yaml": { channels: { office: app, approvals: app } } });
  const { problems } = (await Project.load({ dir, env: {} })).catalog;
  expect(problems).toMatchObject([{ severity: "error", message: "The channel office is the same Slack app." }]);
});
