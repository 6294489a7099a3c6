import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { pipeline, setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { changeStore, contentsOf } from "../rig/store.ts";
import { GATED } from "../rig/tool-server.ts";

const keyed = (key, more = {}) => ({ headers: { "idempotency-key": key }, ...more });

async function serveWaitingRefund() {
  // The replies are scripted.
  const rig = await setUp({
    team: pipeline(["triage", "billing"]),
    agents: (tools) => ({ billing: { tools: [tools.tool("refund", GATED)] } }),
    replies: { triage: "It is a refund.", billing: [call("refund", { order: 1042 }), "Refunded."] },
  });
  const server = await startServer(rig);
  const { body: run } = await server.api("POST", "/runs?wait=true", { body: { name: "team", input: "Go" } });
  return { rig, server, run };
}

test("UI5: under one key, a decision and a fork are made once and answered alike, on any server", async () => {
  const { rig, server, run } = await serveWaitingRefund();
  const token = await server.tokenFor("admin", "maria");
  const servers = [server, await startServer(rig), server];
  const sendThrice = async (path, body) => {
    const answers = await Promise.all(servers.map(({ api }) => api("POST", path, keyed("a", { token, body }))));
    for (const { status, body } of answers) expect([status, body]).toEqual([answers[0].status, answers[0].body]);
    return answers[0];
  };
  const approve = `/pendings/${run.pending[0].id}/approve?wait=true`;
  expect((await sendThrice(approve, {})).body.status).toBe("completed");
  expect((await sendThrice(`/runs/${run.run_id}/fork`, { task: "billing" })).status).toBe(201);
  expect((await server.api("GET", "/runs")).body.runs).toHaveLength(2);
  expect(rig.tools.callsOf("refund")).toHaveLength(1);

  // Another key, or the same key from someone else, is a new request.
  expect((await server.api("POST", approve, keyed("b", { token, body: {} }))).status).toBe(409);
  expect((await server.api("POST", approve, keyed("a", { body: {} }))).status).toBe(409);
});

test("UI5: a token whose answer was lost is given again, is not in the store, and is forgotten after a day", async () => {
  const { rig, server } = await serveWaitingRefund();
  const make = async (name) =>
    (await server.api("POST", "/tokens", keyed("a", { body: { name, role: "viewer" } }))).body;
  const { token } = await make("maria");
  expect((await make("maria")).token).toBe(token);
  expect((await make("omar")).token).not.toBe(token);
  expect(await contentsOf(rig)).not.toContain(token);
  await changeStore(rig, "UPDATE actions SET at = at - 86400001");
  expect((await make("maria")).token).not.toBe(token);
});

test("a refusal is not remembered, and a repeat does not undo what came between", async () => {
  const { server } = await serveWaitingRefund();
  const limit = () => server.api("PATCH", "/callers/alice", keyed("a", { body: { max_daily_usd: 1 } }));
  expect((await limit()).status).toBe(404);
  await server.admit("team", "alice");
  expect((await limit()).status).toBeLessThan(300);

  await server.api("PUT", "/exposure/team", keyed("b"));
  await server.api("DELETE", "/exposure/team");
  expect((await server.api("PUT", "/exposure/team", keyed("b"))).status).toBeLessThan(300);
  expect((await server.api("GET", "/exposure")).body.exposed).toEqual([]);
});

test("a server that can keep no secret key, as in a read-only folder, still carries an action out once", async () => {
  const { rig, server, run } = await serveWaitingRefund();
  mkdirSync(join(rig.dir, ".dept", "secret.key"), { recursive: true });
  const approve = () => server.api("POST", `/pendings/${run.pending[0].id}/approve?wait=true`, keyed("a"));
  expect((await approve()).body.status).toBe("completed");
  expect((await approve()).body.detail).toContain("done already");
  expect(rig.tools.callsOf("refund")).toHaveLength(1);
});
