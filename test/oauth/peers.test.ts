import {
  createMcpHandler,
  McpServer,
  OAuthError,
  OAuthErrorCode,
  requireBearerAuth,
} from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { listen, sendJson } from "../rig/server.ts";
import { openOperator, REDIRECT_URI, signIn } from "./crm.ts";
import { CLIENT, CLIENT_ENV, startProvider } from "./provider.ts";

const CLEAN = { status: "completed", degraded: false };
const WAITING = { status: "waiting", pending: [{ kind: "sign_in" }] };

/** A server of the official SDK, behind the provider. It takes only tokens that were made for it. */
async function setUpMcp({ oauth = () => true, metadata, allowed = () => ["127.0.0.1"] } = {}) {
  const provider = await startProvider();
  const posts = [];
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "crm", version: "1" });
    server.registerTool("post", {}, () => ({ content: [{ type: "text", text: `Post ${posts.push(1)}` }] }));
    return server;
  });
  async function verifyAccessToken(token) {
    const found = await provider.findToken(token);
    if (found?.aud !== `${mcp.url}/mcp`)
      throw new OAuthError(OAuthErrorCode.InvalidToken, "Not a token for this server");
    return { token, clientId: found.clientId, scopes: [...found.scopes], expiresAt: found.exp };
  }
  const mcp = await listen(async ({ method, path, headers, raw, body }, response) => {
    if (path === "/about") {
      return sendJson(response, { resource: `${mcp.url}/mcp`, authorization_servers: [provider.url], ...metadata });
    }
    await provider.hooks.api?.(body);
    const request = new Request(mcp.url + path, { method, headers, body: raw || undefined });
    const admit = requireBearerAuth({
      verifier: { verifyAccessToken },
      requiredScopes: ["read"],
      resourceMetadataUrl: `${mcp.url}/about`,
    });
    const authInfo = await admit(request);
    const answer = authInfo instanceof Response ? authInfo : await handler.fetch(request, { authInfo });
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  const rig = await setUp({
    env: CLIENT_ENV,
    replies: { a: ({ results }) => (results.length > 0 ? results[0] : call("crm__post", {})) },
    agents: {
      a: {
        mcp_servers: [{ name: "crm", auth_ref: "crm", approval: "none" }],
        credential_slots: [{ ref: "crm", allowed_hosts: [mcp.host], oauth: oauth(provider) }],
      },
    },
    project: { mcp_servers: { crm: { url: `${mcp.url}/mcp` } }, network: { allow_private: allowed(mcp) } },
  });
  return { ...rig, provider, posts, resource: `${mcp.url}/mcp` };
}

test("an MCP server needs only oauth: true, and no model is paid before its sign-in", async () => {
  const rig = await setUpMcp();
  expect((await rig.run()).result).toMatchObject(WAITING);
  expect(rig.model.requests).toEqual([]);
  expect(await signIn(rig)).toMatchObject([{ ...CLEAN, output: "Post 1" }]);

  await rig.provider.expire();
  expect((await rig.run()).result).toMatchObject({ ...CLEAN, output: "Post 2" });
  const { resource } = rig;
  expect(rig.provider.requests).toMatchObject([
    { grant_type: "authorization_code", resource },
    { grant_type: "refresh_token", resource },
  ]);
});

test("an MCP write whose grant ends as it is sent waits, and is made once", async () => {
  const rig = await setUpMcp();
  await signIn(rig);
  rig.provider.hooks.api = (body) => body?.method === "tools/call" && rig.provider.revoke();
  expect((await rig.run()).result).toMatchObject(WAITING);
  rig.provider.hooks.api = undefined;
  expect(await signIn(rig)).toMatchObject([{ ...CLEAN, output: "Post 1" }]);
});

test("a task whose MCP server's sign-in is declined fails, and says how to sign in", async () => {
  const rig = await setUpMcp();
  const { dept, result } = await rig.run();
  const { status, reason } = await (await dept.deny(result.pending[0].id)).result();
  expect([status, reason.message]).toEqual(["failed", expect.stringContaining("dept connect a crm")]);
});

test("client credentials name an MCP server as their resource", async () => {
  const rig = await setUpMcp({ oauth: ({ url }) => ({ ...CLIENT, token_url: `${url}/token`, scopes: ["read"] }) });
  expect((await rig.run()).result).toMatchObject({ ...CLEAN, output: "Post 1" });
});

test.each([
  ["an issuer that the address rules forbid", { allowed: ({ host }) => [host] }, /is a private address/],
  [
    "another service as its resource",
    { metadata: { resource: "https://bank.example.com/mcp" } },
    /meant for https:..bank/,
  ],
])("a server that names %s gets no sign-in", async (_what, options, message) => {
  const { signIns } = await openOperator(await setUpMcp(options));
  await expect(signIns.begin("a", "crm", REDIRECT_URI)).rejects.toThrow(message);
});

test("a remote agent's message that meets a revoked grant waits, and is taken once", async () => {
  const provider = await startProvider();
  const taken = [];
  const peer = await listen(async (request, response) => {
    if (request.method === "GET") {
      const supportedInterfaces = [{ url: peer.url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
      return sendJson(response, { name: "Peer", supportedInterfaces, capabilities: {} });
    }
    if (!(await provider.admits(request))) return sendJson(response, {}, 401);
    const message = { messageId: "m", role: "ROLE_AGENT", parts: [{ text: `Answer ${taken.push(request)}` }] };
    sendJson(response, { jsonrpc: "2.0", id: request.body.id, result: { message } });
  });
  const oauth = { ...CLIENT, issuer: provider.url, scopes: ["openid", "offline_access"] };
  const a = {
    system_prompt: undefined,
    remote: { card_url: `${peer.url}/card.json`, auth_ref: "crm" },
    credential_slots: [{ ref: "crm", allowed_hosts: [peer.host], oauth }],
  };
  const rig = await setUp({ env: CLIENT_ENV, agents: { a }, project: { network: { allow_private: ["127.0.0.1"] } } });
  for (const output of ["Answer 1", "Answer 2"]) {
    expect((await rig.run("Go", { name: "a" })).result).toMatchObject(WAITING);
    expect(await signIn(rig)).toMatchObject([{ ...CLEAN, output }]);
    await provider.revoke();
  }
});
