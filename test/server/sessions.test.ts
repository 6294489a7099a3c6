import { expect, onTestFinished, test, vi } from "vitest";
import { echoAgent } from "../cli/teams.ts";
import { setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { gate, until } from "../rig/server.ts";
import { contentsOf } from "../rig/store.ts";

const cookieIn = ({ headers }) => headers.get("set-cookie")?.split(";")[0];
const signIn = async (server, token) => cookieIn(await server.api("POST", "/session", { token }));
const ask = (server, cookie, method = "GET", headers = {}) =>
  server.api(method, "/session", { token: null, headers: { cookie, ...headers } });
const statusOf = async (...args) => (await ask(...args)).status;

test("a link and POST /session give a cookie that no script reads, and neither the store nor the log holds it", async () => {
  const rig = await echoAgent();
  const server = await startServer(rig);
  const viewer = await server.tokenFor("viewer");
  const linked = await fetch(`${server.url}/runs/a%2Fb?status=failed&token=${viewer}`, { redirect: "manual" });
  expect([linked.status, linked.headers.get("location")]).toEqual([303, "/runs/a%2Fb?status=failed"]);
  expect(linked.headers.get("set-cookie")).toMatch(/; Max-Age=604800; Path=\/api\/; HttpOnly; SameSite=Strict$/);
  const cookies = [cookieIn(linked), await signIn(server)];
  expect((await ask(server, cookies[0])).body).toEqual({ name: "viewer", role: "viewer" });
  expect((await ask(server, cookies[1])).body.role).toBe("admin");

  const kept = JSON.stringify(server.logs) + (await contentsOf(rig));
  for (const secret of [viewer, server.adminToken, ...cookies.map((cookie) => cookie.split("=")[1])]) {
    expect(kept.includes(secret)).toBe(false);
  }
});

test("the log holds neither a key nor a token that was put where a name belongs", async () => {
  const key = "the-dummy-key-of-the-shop";
  const credential_slots = [{ ref: "shop", env: "SHOP_KEY", allowed_hosts: ["shop.example.com"] }];
  const rig = await setUp({ agents: { solo: { credential_slots }, other: { mcp_servers: [key] } } });
  const server = await startServer(rig, { env: { SHOP_KEY: key } });
  await server.api("DELETE", `/tokens/${await server.tokenFor("viewer")}`);
  expect((await until(() => server.logs.find(({ method }) => method === "DELETE"))).path).toBe(
    "/api/v1/tokens/[secret]",
  );
  expect(server.logs.find(({ file }) => file === "agents/other.yaml").message).toContain("[secret]");
  expect(JSON.stringify(server.logs)).not.toContain(key);
});

test("a wrong token, a caller's token and a cookie cannot sign in, and a cookie is no token", async () => {
  const server = await startServer(await echoAgent());
  const cookie = await signIn(server);
  for (const [token, status, code] of [
    ["wrong", 401, "unauthorized"],
    ["", 401, "unauthorized"],
    [cookie.split("=")[1], 401, "unauthorized"],
    [await server.admit("solo"), 403, "forbidden"],
  ]) {
    const posted = await server.api("POST", "/session", { token, headers: { cookie, origin: server.url } });
    const linked = await fetch(`${server.url}/?token=${token}`, { redirect: "manual" });
    expect([posted.status, linked.headers.get("location")]).toEqual([status, `/?refused=${code}`]);
    expect([cookieIn(posted), cookieIn(linked)]).toEqual([undefined, undefined]);
  }
  expect((await server.send("GET", "/v1/models", { token: null, headers: { cookie } })).status).toBe(401);
});

test("a session ends on sign-out, with its token, and after a week", async () => {
  const server = await startServer(await echoAgent());
  const issued = (await server.api("POST", "/tokens", { body: { name: "maria", role: "approver" } })).body;
  const brief = await server.tokenFor("viewer", "brief", { expires_in_secs: 3600 });
  const cookies = await Promise.all([undefined, issued.token, brief, undefined].map((token) => signIn(server, token)));
  const statuses = () => Promise.all(cookies.map((cookie) => statusOf(server, cookie)));
  expect(await statuses()).toEqual([200, 200, 200, 200]);

  const out = await ask(server, cookies[0], "DELETE", { origin: server.url });
  expect(out.headers.get("set-cookie")).toContain("Max-Age=0");
  await server.api("DELETE", `/tokens/${issued.id}`);
  expect(await statuses()).toEqual([401, 401, 200, 200]);

  onTestFinished(() => void vi.useRealTimers());
  vi.setSystemTime(Date.now() + 6 * 86_400_000);
  expect(await statuses()).toEqual([401, 401, 401, 200]);
  vi.setSystemTime(Date.now() + 86_400_000);
  expect(await statuses()).toEqual([401, 401, 401, 401]);
});

test("`dept tokens sign-out` ends every session", async () => {
  const rig = await echoAgent();
  const server = await startServer(rig);
  const cookies = [await signIn(server), await signIn(server, await server.tokenFor("viewer"))];
  expect((await rig.cli("tokens", "sign-out")).stdout).toBe("Ended 2 sessions.\n");
  expect(await Promise.all(cookies.map((cookie) => statusOf(server, cookie)))).toEqual([401, 401]);
});

test("sessions outlast a restart, but the admin's not a change of DEPT_ADMIN_TOKEN", async () => {
  const rig = await echoAgent();
  let server = await startServer(rig);
  const cookies = [await signIn(server, await server.tokenFor("viewer")), await signIn(server)];
  const afterRestart = async (env) => {
    await server.close();
    server = await startServer(rig, { env });
    return Promise.all(cookies.map((cookie) => statusOf(server, cookie)));
  };
  expect(await afterRestart({})).toEqual([200, 200]);
  expect(await afterRestart({ DEPT_ADMIN_TOKEN: "a".repeat(24) })).toEqual([200, 401]);
  cookies.push(await signIn(server));
  expect(await afterRestart({ DEPT_ADMIN_TOKEN: "a".repeat(24) })).toEqual([200, 401, 200]);
  expect(await afterRestart({ DEPT_ADMIN_TOKEN: "b".repeat(24) })).toEqual([200, 401, 401]);
});

test("the cookie counts only for the page itself, and not even for a site that may call with a token", async () => {
  const origin = "https://chat.example.com";
  const server = await startServer(await echoAgent({ project: { server: { allowed_origins: [origin] } } }));
  const cookie = await signIn(server);
  for (const [method, headers, status] of [
    ["GET", { origin }, 401],
    ["GET", { "sec-fetch-site": "same-site" }, 401],
    ["DELETE", { origin }, 401],
    ["DELETE", { origin: "null" }, 403],
    ["DELETE", {}, 401],
    ["GET", { "sec-fetch-site": "same-origin" }, 200],
  ]) {
    expect(await statusOf(server, cookie, method, headers), JSON.stringify([method, headers])).toBe(status);
  }
});

test("a request that waits for a run ends when its grant or its token is revoked, and the run goes on", async () => {
  const held = gate();
  const rig = await setUp({ replies: { solo: [() => held] } });
  const server = await startServer(rig);
  const caller = await server.tokenFor("caller", "alice");
  await server.admit("solo", "alice");
  const admin = (await server.api("POST", "/tokens", { body: { name: "maria", role: "admin" } })).body;
  const body = { name: "solo", input: "Go" };
  const waits = [caller, admin.token].map((token) => server.api("POST", "/runs?wait=true", { token, body }));
  await until(() => rig.model.requests.length === 2);
  await server.api("DELETE", "/grants/solo/alice");
  await server.api("DELETE", `/tokens/${admin.id}`);
  expect((await Promise.all(waits)).map(({ status }) => status)).toEqual([403, 401]);

  held.open("Done");
  for (const { run_id } of (await server.api("GET", "/runs")).body.runs) {
    expect((await server.api("GET", `/runs/${run_id}?wait=true`)).body.output).toBe("Done");
  }
});
