import express from "express";
import { Hono } from "hono";
import { expect, onTestFinished, test } from "vitest";
import { open } from "../../src/index.ts";
import { allEventsIn, clientOf, eventsIn } from "../rig/serve.ts";
import { never, until } from "../rig/server.ts";
import { deliver, GITHUB, HOOK_SECRET, postHook } from "../rig/webhooks.ts";
import { listenWith, setUpApp, toListener } from "./rig.ts";

const TOKEN = "a-dummy-admin-token-for-this-test";
const env = { DEPT_ADMIN_TOKEN: TOKEN };
const authorization = `Bearer ${TOKEN}`;

const HOSTS = {
  "Hono, which takes the prefix off": (handler) => toListener(new Hono().mount("/dept", handler).fetch),
  "a route that is given the whole URL": toListener,
  Express: (handler) => express().use("/dept", toListener(handler)),
};

test.each(Object.keys(HOSTS))("under a prefix in %s, the API, its streams and the web UI work", async (host) => {
  const rig = await setUpApp({ env });
  const dept = await rig.openApp();
  const origin = await listenWith(HOSTS[host](dept.handler({ basePath: "/dept/" })));
  const { api, send, admit } = clientOf(`${origin}/dept`, TOKEN);

  const { run_id, pending } = (await api("POST", "/runs?wait=1", { body: { name: "billing", input: "Go" } })).body;
  const entered = await fetch(`${origin}/dept/pendings?token=${TOKEN}`, { redirect: "manual" });
  expect(entered.headers.get("location")).toBe("/dept/pendings");
  expect(entered.headers.get("set-cookie")).toContain("Path=/dept/api/; HttpOnly; SameSite=Strict");
  const headers = { cookie: entered.headers.get("set-cookie").split(";")[0], origin };
  expect((await api("POST", `/pendings/${pending[0].id}/approve`, { token: null, headers })).status).toBe(200);
  const events = await allEventsIn(await send("GET", `/api/v1/runs/${run_id}/events`));
  expect(events.at(-1).data).toMatchObject({ type: "run.ended", outcome: { output: 'Result: {"refunded":40}' } });

  const page = await (await fetch(`${origin}/dept`)).text();
  expect(page).toContain('<base href="/dept/">');
  const script = await fetch(`${origin}/dept/${/assets\/[^"]+\.js/.exec(page)}`);
  expect([script.status, script.headers.get("content-encoding")]).toEqual([200, null]);
  await admit("billing");
  const card = await (await send("GET", "/a2a/billing/.well-known/agent-card.json")).text();
  expect(card).toContain(`"${origin}/dept/a2a/billing`);
});

test("a prefix with which Dept's own paths begin is taken off once", async () => {
  const dept = await (await setUpApp({ env })).openApp();
  const handler = dept.handler({ basePath: "/api" });
  for (const path of ["/api/v1/runs", "/api/api/v1/runs", "/api/v1/models", "/v1/models"]) {
    const { status } = await handler(new Request(`http://localhost${path}`, { headers: { authorization } }));
    expect(status, path).toBe(200);
  }
});

test("with bare Requests, nobody is let in for seeming local, and all limits hold", async () => {
  const rig = await setUpApp({ env, project: { callers: { requests_per_minute: 2 } } });
  const dept = await rig.openApp();
  const handler = dept.handler({ getAddress: (request) => request.headers.get("x-real-ip") });
  const ask = (path, init = {}, host = "localhost") => handler(new Request(`http://${host}/api/v1${path}`, init));

  const local = { headers: { "x-real-ip": "127.0.0.1", "x-forwarded-for": "127.0.0.1" } };
  const statuses = [];
  for (const init of [local, local, local, {}]) statuses.push((await ask("/runs", init)).status);
  expect(statuses).toEqual([401, 401, 429, 401]);
  expect((await ask("/runs", { headers: { authorization } }, "other.example")).status).toBe(403);
  expect((await ask("/runs", { headers: { authorization, origin: "http://other.example" } })).status).toBe(403);
  // As in Next.js, whose URLs all say localhost.
  const own = { authorization, host: "127.0.0.1:3000", origin: "http://127.0.0.1:3000" };
  expect((await ask("/runs", { headers: own })).status).toBe(200);
  expect((await ask("/runs", { headers: { authorization, host: "other.example" } })).status).toBe(403);

  const body = new ReadableStream({ pull: (queue) => queue.enqueue(new Uint8Array(65_536)) });
  const endless = await ask("/runs", { method: "POST", headers: { authorization }, body, duplex: "half" });
  expect([endless.status, endless.headers.get("x-content-type-options")]).toEqual([413, "nosniff"]);

  await dept.close();
  expect((await ask("/runs", { headers: { authorization } })).status).toBe(503);
});

test("a stream ends when its reader leaves or the app closes", async () => {
  const rig = await setUpApp({ env, replies: () => never });
  const dept = await rig.openApp({ logLevel: "info" });
  const { id } = await dept.run("billing", "Go");
  const watch = () =>
    dept.handler()(new Request(`http://localhost/api/v1/runs/${id}/events`, { headers: { authorization } }));

  for await (const { data } of eventsIn(await watch())) if (data.type === "model.requested") break;
  await until(() => rig.logs.some(({ msg }) => msg === "request"));
  const reading = allEventsIn(await watch());
  await dept.close();
  expect((await reading).map(({ data }) => data.type)).not.toContain("run.ended");
});

test("a mistake in mounting is named", async () => {
  const rig = await setUpApp({ env, project: { server: { public_url: "https://shop.example" } } });
  const [dept, idle] = [await rig.openApp(), await rig.open()];
  expect(() => idle.handler()).toThrow("Pass `work: true`");
  for (const basePath of ["dept", "/dept/*", "/a/../b", "//dept"]) {
    expect(() => dept.handler({ basePath })).toThrow("not a plain path");
  }
  expect(() => dept.handler({ basePath: "/dept" })).toThrow("write it as https://shop.example/dept.");

  const { api } = clientOf(await listenWith(express().use(express.json(), toListener(dept.handler()))), TOKEN);
  expect(await api("POST", "/runs", { body: { name: "billing", input: "Go" } })).toMatchObject({
    status: 503,
    body: { detail: expect.stringContaining("before any body parser") },
  });
});

test("a signed webhook under the prefix starts a run that calls the app's function, once", async () => {
  const files = { "triggers/ticket.yaml": { run: "billing", webhook: GITHUB, input: "body.text" } };
  const rig = await setUpApp({ env: { HOOK_SECRET }, files, tool: { approval: "none" } });
  const dept = await rig.openApp();
  const app = { url: `${await listenWith(HOSTS.Express(dept.handler({ basePath: "/dept" })))}/dept` };
  expect((await postHook(app, "ticket", '{"text": "Go"}')).status).toBe(401);
  for (const status of [202, 200]) expect((await deliver(app, "ticket", { text: "Go" })).status).toBe(status);
  await until(async () => (await dept.runs())[0].status === "completed");
  expect(rig.refund).toHaveBeenCalledOnce();
});

test("a project that is given as objects is served, and the web UI writes no file for it", async () => {
  const dept = await open({ agents: { helper: { system_prompt: "Help." } }, work: true, env, logLevel: "silent" });
  onTestFinished(() => dept.close());
  const { api } = clientOf(await listenWith(toListener(dept.handler())), TOKEN);
  expect((await api("GET", "/catalog")).body.agents).toMatchObject([{ slug: "helper" }]);
  const saved = await api("PUT", "/agents/other", { body: { definition: { system_prompt: "Go" }, version: null } });
  expect(saved).toMatchObject({ status: 400, body: { detail: expect.stringContaining("has no files") } });
});
