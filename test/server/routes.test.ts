import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, inject, test } from "vitest";
import { createApp } from "../../src/server/app.ts";
import { echoAgent } from "../cli/teams.ts";
import { startServer } from "../rig/serve.ts";

const ROLES = ["admin", "approver", "viewer", "caller"];
const PUBLIC = ["nobody", "revoked", "expired", "stranger", ...ROLES];
/** "caller" has a grant for the target, and "stranger" has the role caller and none. */
const [READERS, ADMIN, GRANTED] = [["admin", "approver", "viewer"], ["admin"], ["caller"]];
const TOKENS = [...ROLES, "stranger"];
const DECIDERS = ["admin", "approver", "caller", "stranger"];

/** Who is let in at each route. Where "stranger" is, what it asks for is scoped to its own, and it has nothing. */
const TABLE = {
  "GET /healthz": PUBLIC,
  "GET /readyz": PUBLIC,
  "GET /api/v1/openapi.json": PUBLIC,
  "GET /": PUBLIC,
  "GET /:view{(?:start|inbox|pendings|runs|chat|departments|catalog|agents|new|triggers|notifications|memories|keys|oauth|evals|usage)(?:/.*)?}":
    PUBLIC,
  "GET /assets/:name": PUBLIC,
  "GET /api/v1/session": TOKENS,
  "POST /api/v1/session": READERS,
  "DELETE /api/v1/session": READERS,
  "POST /api/v1/agents/:name/check": ADMIN,
  "PUT /api/v1/agents/:name": ADMIN,
  "POST /api/v1/departments/:name/check": ADMIN,
  "PUT /api/v1/departments/:name": ADMIN,
  "GET /api/v1/agents/:name/uses": ADMIN,
  "DELETE /api/v1/agents/:name": ADMIN,
  "POST /api/v1/agents/:name/restore": ADMIN,
  "GET /api/v1/departments/:name/uses": ADMIN,
  "DELETE /api/v1/departments/:name": ADMIN,
  "POST /api/v1/departments/:name/restore": ADMIN,
  "GET /api/v1/triggers/:name/definition/uses": ADMIN,
  "DELETE /api/v1/triggers/:name/definition": ADMIN,
  "POST /api/v1/triggers/:name/definition/restore": ADMIN,
  "GET /api/v1/triggers/:name/definition": READERS,
  "POST /api/v1/triggers/:name/definition/check": ADMIN,
  "PUT /api/v1/triggers/:name/definition": ADMIN,
  "GET /api/v1/removed": ADMIN,
  "GET /api/v1/project": READERS,
  "GET /api/v1/runs/:id/team": READERS,
  "GET /api/v1/run-callers": READERS,
  "GET /api/v1/runs/:id/obstacles": READERS,
  "GET /api/v1/catalog": TOKENS,
  "POST /api/v1/catalog/preview": ADMIN,
  "POST /api/v1/catalog/add": ADMIN,
  "GET /api/v1/agents/:name/source": READERS,
  "GET /api/v1/agents": READERS,
  "GET /api/v1/agents/:name": READERS,
  "GET /api/v1/departments": READERS,
  "GET /api/v1/departments/:name": READERS,
  "POST /api/v1/runs": [...ADMIN, ...GRANTED],
  "GET /api/v1/runs": TOKENS,
  "GET /api/v1/runs/:id": TOKENS,
  "GET /api/v1/runs/:id/events": TOKENS,
  "POST /api/v1/runs/:id/cancel": ["admin", "caller", "stranger"],
  "POST /api/v1/runs/:id/cancel-task": ADMIN,
  "POST /api/v1/runs/:id/note": ADMIN,
  "POST /api/v1/runs/:id/resume": ADMIN,
  "POST /api/v1/runs/:id/retry": ADMIN,
  "POST /api/v1/runs/:id/fork": ADMIN,
  "GET /api/v1/pendings": TOKENS,
  "GET /api/v1/pendings/:id": READERS,
  "POST /api/v1/pendings/:id/preview": ["admin", "approver"],
  "POST /api/v1/pendings/:id/approve": DECIDERS,
  "POST /api/v1/pendings/:id/deny": DECIDERS,
  "POST /api/v1/pendings/:id/answer": DECIDERS,
  "POST /api/v1/pendings/:id/resolve": DECIDERS,
  "GET /api/v1/start": READERS,
  "POST /api/v1/start/models": ADMIN,
  "PUT /api/v1/start/model": ADMIN,
  "POST /api/v1/start/team": ADMIN,
  "GET /api/v1/keys": READERS,
  "PUT /api/v1/keys/:name": ADMIN,
  "DELETE /api/v1/keys/:name": ADMIN,
  "GET /api/v1/models": READERS,
  "POST /api/v1/models/check": ADMIN,
  "GET /api/v1/sign-ins": READERS,
  "POST /api/v1/sign-ins": ADMIN,
  "POST /api/v1/sign-ins/:agent/:slot": ADMIN,
  "DELETE /api/v1/sign-ins/:agent/:slot": ADMIN,
  "POST /api/v1/files": [...ADMIN, ...GRANTED],
  "GET /api/v1/files/:id": [...READERS, ...GRANTED],
  "GET /api/v1/memories": TOKENS,
  "GET /api/v1/memories/counts": TOKENS,
  "POST /api/v1/memories/forget": ["admin", "caller", "stranger"],
  "DELETE /api/v1/memories/:id": ["admin", "caller", "stranger"],
  "GET /api/v1/evals": READERS,
  "GET /api/v1/evals/:id": READERS,
  "GET /api/v1/evals/:id/cases": READERS,
  "GET /api/v1/notifications": READERS,
  "POST /api/v1/notifications/retry": ADMIN,
  "POST /api/v1/notifications/test": ADMIN,
  "GET /api/v1/triggers": READERS,
  "GET /api/v1/triggers/:name": READERS,
  "POST /api/v1/triggers/:name/fire": ADMIN,
  "POST /api/v1/triggers/:name/pause": ADMIN,
  "POST /api/v1/triggers/:name/resume": ADMIN,
  "GET /api/v1/overview": READERS,
  "GET /api/v1/usage": TOKENS,
  "PUT /api/v1/daily-cap": ADMIN,
  "GET /api/v1/exposure": READERS,
  "PUT /api/v1/exposure/:name": ADMIN,
  "DELETE /api/v1/exposure/:name": ADMIN,
  "GET /api/v1/grants": READERS,
  "GET /api/v1/grants/:target": READERS,
  "POST /api/v1/grants/:target": ADMIN,
  "DELETE /api/v1/grants/:target/:caller": ADMIN,
  "GET /api/v1/tokens": ADMIN,
  "POST /api/v1/tokens": ADMIN,
  "DELETE /api/v1/tokens/:id": ADMIN,
  "GET /api/v1/callers": ADMIN,
  "PATCH /api/v1/callers/:name": ADMIN,
  "GET /a2a/:name/.well-known/agent-card.json": PUBLIC,
  "POST /a2a/:name": GRANTED,
  "POST /a2a/:name/:verb{message:send}": GRANTED,
  "POST /a2a/:name/:verb{message:stream}": GRANTED,
  "POST /a2a/:name/tasks/:idAndVerb{[^/]+:cancel}": GRANTED,
  "POST /a2a/:name/tasks/:idAndVerb{[^/]+:subscribe}": GRANTED,
  "GET /a2a/:name/tasks/:idAndVerb{[^/]+:subscribe}": GRANTED,
  "GET /a2a/:name/tasks/:id": GRANTED,
  "GET /a2a/:name/tasks": GRANTED,
  "POST /a2a/:name/tasks/:taskId/pushNotificationConfigs": GRANTED,
  "GET /a2a/:name/tasks/:taskId/pushNotificationConfigs": GRANTED,
  "GET /a2a/:name/tasks/:taskId/pushNotificationConfigs/:id": GRANTED,
  "DELETE /a2a/:name/tasks/:taskId/pushNotificationConfigs/:id": GRANTED,
  "GET /a2a/:name/extendedAgentCard": GRANTED,
  "POST /mcp/:name": GRANTED,
  "GET /mcp/:name": GRANTED,
  "DELETE /mcp/:name": GRANTED,
  "GET /v1/models": TOKENS,
  "GET /v1/models/:id": GRANTED,
  "POST /v1/chat/completions": GRANTED,
};

/** For the routes that read the target from the request, and so refuse only a valid one. */
/** These take a signature and no token, and are tested with their senders. */
const SIGNED = ["POST /channels/:name", "POST /hooks/:slug"];

const DETAILS = {
  "POST /api/v1/runs": { body: { name: "solo", input: "Go" } },
  "POST /api/v1/files": { query: "?name=a.txt", body: "A" },
  "POST /v1/chat/completions": { body: { model: "solo", messages: [{ role: "user", content: "Go" }] } },
};

const [ASSET] = readdirSync(join(inject("cli"), "../web/assets"));

const pathOf = (pattern) =>
  pattern
    .replace(/:view.*/, "runs/x")
    .replace("assets/:name", `assets/${ASSET}`)
    .replace(/:\w+\{(?:\[\^\/\]\+)?(.*)\}|(?<=\/):\w+/g, (_all, fixed) => fixed?.replace(/^:/, "x:") ?? "solo");

test("every route is in the table", () => {
  const routes = createApp({}).routes.map(({ method, path }) => `${method} ${path}`);
  expect([...new Set(routes)].toSorted()).toEqual(["ALL /*", ...SIGNED, ...Object.keys(TABLE)].toSorted());
});

test("each route lets in just those that the table names, and tells a bad token from a wrong role", async () => {
  const server = await startServer(await echoAgent());
  const expired = await server.admit("solo", "caller", { expires_in_secs: 0.001 });
  const revoked = (await server.api("POST", "/tokens", { body: { name: "gone", role: "admin" } })).body;
  await server.api("DELETE", `/tokens/${revoked.id}`);
  const tokens = {
    nobody: null,
    revoked: revoked.token,
    expired,
    stranger: await server.tokenFor("caller", "stranger"),
  };
  for (const role of ROLES) tokens[role] = await server.tokenFor(role);

  const [found, expected] = [[], []];
  for (const [route, allowed] of Object.entries(TABLE)) {
    const [method, pattern] = route.split(" ");
    const { query = "", body } = DETAILS[route] ?? {};
    for (const [who, token] of Object.entries(tokens)) {
      const response = await server.send(method, pathOf(pattern) + query, { token, body });
      const isRouted = !(await response.text()).includes("no such route") && response.status < 500;
      const refusal = [401, 403].includes(response.status) && response.status;
      found.push(`${route}, ${who}: ${refusal || (isRouted ? "in" : response.status)}`);
      expected.push(`${route}, ${who}: ${allowed.includes(who) ? "in" : TOKENS.includes(who) ? 403 : 401}`);
      if (method === "DELETE") await server.api("PUT", "/exposure/solo");
    }
  }
  expect(found).toEqual(expected);
});

test("a wrong method on a known path gets 405 with those that it has, and an unknown path 404", async () => {
  const server = await startServer(await echoAgent());
  const expected = [
    ["DELETE", "/api/v1/runs", 405, "GET, HEAD, POST"],
    ["GET", "/api/v1/runs/x/cancel", 405, "POST"],
    ["PUT", "/mcp/unexposed", 405, "GET, HEAD, POST, DELETE"],
    ["GET", "/v1/chat/completions", 405, "POST"],
    ["OPTIONS", "/healthz", 405, "GET, HEAD"],
    ["POST", "/api/v1/nothing", 404, null],
    ["GET", "/assets/nothing.js", 404, null],
    ["HEAD", "/assets/nothing.js", 404, null],
  ];
  for (const [method, path, ...answer] of expected) {
    const { status, headers } = await server.send(method, path);
    expect([status, headers.get("allow")], `${method} ${path}`).toEqual(answer);
  }
});
