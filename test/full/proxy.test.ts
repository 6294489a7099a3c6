import { describe, expect, test } from "vitest";
import { remoteAgent, startMock, TOKEN } from "../a2a/client/mock.ts";
import { dotEnv } from "../models/clouds/machine.ts";
import { startCollector } from "../rig/collector.ts";
import { call } from "../rig/model-server.ts";
import { pipeline, setUp, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { listen, sendJson, until } from "../rig/server.ts";
import { contentsOf } from "../rig/store.ts";
import { startTools } from "../rig/tool-server.ts";
import { send } from "../tools/egress.ts";
import { startMcp } from "../tools/mcp/mock.ts";
import { freePort } from "./servers.ts";
import { PASSWORD, startTinyproxy } from "./tinyproxy.ts";
import { behindTls, certificate } from "./tls-rig.ts";

describe.each(["http", "https"])("over %s", (scheme) => {
  test("SV7: models, tools, MCP, A2A, webhooks and telemetry all go through the proxy in .env", async () => {
    const tls = certificate();
    // Like many, it opens no tunnel to a port of plain http.
    const proxy = await startTinyproxy(scheme === "http" ? ["ConnectPort 443"] : []);
    const card = {};
    const [mcp, peer, hook, collector] = await Promise.all([
      startMcp(),
      startMock((task) => task.finish("From afar"), { card }),
      listen((_request, response) => sendJson(response, {})),
      startCollector(),
    ]);
    const rig = await setUp({ replies: { near: [{ calls: [call("pay"), call("s__t")] }, "Paid"] } });
    const servers = { model: rig.model, tools: rig.tools, mcp, peer, hook, collector };
    const [hosts, tunnels] = [{}, {}];
    for (const [name, server] of Object.entries(servers)) {
      tunnels[name] = 0;
      hosts[name] = scheme === "http" ? server.host : await behindTls(server, tls, () => tunnels[name]++);
    }
    const at = (name, path = "") => `${scheme}://${hosts[name]}${path}`;
    card.supportedInterfaces = [{ url: at("peer", "/rpc"), protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
    rig.redefine({
      team: pipeline(["near", "far"]),
      agents: {
        near: { tools: [rig.tools.tool("pay", { action: { url: at("tools", "/pay") } })], mcp_servers: ["s"] },
        far: remoteAgent({ cardUrl: at("peer", "/card.json"), host: hosts.peer }),
      },
      project: {
        providers: { lab: { base_url: at("model", "/v1") } },
        network: { allow_private: Object.values(hosts) },
        mcp_servers: { s: { url: at("mcp", "/mcp") } },
        webhooks: [{ url: at("hook"), secret_env: "HOOK_SECRET" }],
        telemetry: { enabled: true, endpoint: at("collector") },
      },
    });
    const keys = { FAR_TOKEN: TOKEN, HOOK_SECRET: `whsec_${btoa("a dummy secret for this test")}` };
    writeFiles(rig.dir, { ".env": dotEnv({ ...proxy.env, ...collector.env, ...keys, NODE_EXTRA_CA_CERTS: tls.cert }) });

    const server = await startServer(rig);
    const { body } = await server.api("POST", "/runs?wait=1", { body: { name: "team", input: "Go" } });
    expect(body).toMatchObject({ status: "completed", output: "From afar", degraded: false });
    await until(() => hook.requests[0]?.closed);
    await server.close();
    expect(rig.model.callsOf("near")[1].results).toEqual([expect.stringContaining('{"done":"pay"}'), "did t"]);

    for (const [name, { requests }] of Object.entries(servers)) {
      expect(requests.length, name).toBeGreaterThan(0);
      for (const { headers } of requests) {
        expect(headers, name).not.toHaveProperty("proxy-authorization");
        expect(headers.via ?? "tunnel", name).toContain(scheme === "http" ? "tinyproxy" : "tunnel");
      }
      if (scheme === "https") expect(proxy.methodsFor(hosts[name]), name).toEqual(Array(tunnels[name]).fill("CONNECT"));
    }
    expect(await contentsOf(rig)).not.toContain(PASSWORD);
  });

  test("SV7: an OAuth token is fetched through the proxy", async () => {
    const [tls, proxy] = [certificate(), await startTinyproxy()];
    const login = await listen((_request, response) =>
      sendJson(response, { access_token: "dummy-token", token_type: "Bearer" }),
    );
    const host = scheme === "http" ? login.host : await behindTls(login, tls);
    const oauth = { token_url: `${scheme}://${host}/token`, client_id_env: "ID", client_secret_env: "SECRET" };
    const rig = await setUp({
      env: { ...proxy.env, NODE_EXTRA_CA_CERTS: tls.cert, ID: "dept-client", SECRET: "dummy-secret" },
      replies: { solo: [call("pay"), "Paid"] },
      project: (tools) => ({ network: { allow_private: [tools.host, host] } }),
      agents: (tools) => ({
        solo: {
          tools: [tools.tool("pay", { action: { auth_ref: "crm" } })],
          credential_slots: [{ ref: "crm", allowed_hosts: [tools.host], oauth }],
        },
      }),
    });
    expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: false });
    expect(rig.tools.requests).toMatchObject([{ headers: { authorization: "Bearer dummy-token" } }]);
    expect(proxy.methodsFor(host)).toEqual([scheme === "http" ? "POST" : "CONNECT"]);
  });

  test("SV7: web_fetch, a rail and dept add of a URL go through the proxy", async () => {
    const [tls, proxy] = [certificate(), await startTinyproxy()];
    const api = { openapi: "3.0.0", info: { title: "Shop" }, paths: { "/orders": { get: { operationId: "orders" } } } };
    const site = await startTools({
      moved: (_request, response) => void response.writeHead(302, { location: "/page" }).end(),
      page: (_request, response) => void response.writeHead(200, { "content-type": "text/html" }).end("<p>Clay</p>"),
      judge: () => ({ allow: true }),
      "openapi.json": () => api,
    });
    const host = scheme === "http" ? site.host : await behindTls(site, tls);
    const at = (path) => `${scheme}://${host}/${path}`;
    const rig = await setUp({
      files: { ".env": dotEnv({ ...proxy.env, NODE_EXTRA_CA_CERTS: tls.cert }) },
      project: { network: { allow_private: [host] } },
      agents: {
        solo: { web_fetch: { allowed_hosts: [host] }, guardrails: { output: { http: { url: at("judge") } } } },
      },
      replies: { solo: [call("web_fetch", { url: at("moved") }), "Read"] },
    });
    const counts = [];
    expect((await rig.run()).result).toMatchObject({ status: "completed", output: "Read" });
    expect(rig.model.requests[1].results[0]).toContain("Clay");
    counts.push(proxy.methodsFor(host).length);
    const added = await rig.cli("add", at("openapi.json"), "--as", "shop", "--yes");
    expect(added.code, added.stderr).toBe(0);
    counts.push(proxy.methodsFor(host).length);

    expect(site.requests.map(({ path }) => path)).toEqual(["/moved", "/page", "/judge", "/openapi.json"]);
    expect(counts).toEqual(scheme === "http" ? [3, 4] : [expect.any(Number), counts[0] + 1]);
    expect(counts[0]).toBeGreaterThan(0);
  });

  async function setUpWrite(handler) {
    const [tls, proxy, tools] = [certificate(), await startTinyproxy(), await startTools({ pay: handler })];
    const host = scheme === "http" ? tools.host : await behindTls(tools, tls);
    const env = { ...proxy.env, NODE_EXTRA_CA_CERTS: tls.cert };
    const pay = (more, to = host) => send(`${scheme}://${to}/pay`, [to], {}, { ...env, ...more });
    return { proxy, tools, host, pay };
  }

  test("SV7: a write that the proxy did not pass on is not sent, and the error names the proxy", async () => {
    const { proxy, tools, pay } = await setUpWrite();
    const variable = `${scheme.toUpperCase()}_PROXY`;
    const closed = `127.0.0.1:${await freePort()}`;
    const cases = [
      [await pay({ [variable]: proxy.host }), `${proxy.host} (${variable}) answered HTTP 407`],
      [await pay({ [variable]: `ann:wrong@${proxy.host}` }), "did not accept its login"],
      [await pay({}, closed), `did not reach ${closed}`],
      [await pay({ [variable]: closed }), `${closed} (${variable}) cannot be reached`],
    ];
    for (const [result, words] of cases) {
      expect(result).toMatchObject({ answered: false, sent: false, error: expect.stringContaining(words) });
    }
    expect(tools.requests).toEqual([]);
  });

  test("SV7: a write whose answer is lost behind the proxy is never taken for unsent", async () => {
    const { tools, pay } = await setUpWrite((_request, response) => void response.destroy());
    const { sent, status } = await pay();
    expect([sent || status >= 500, tools.requests.length]).toEqual([true, 1]);
  });

  test("the host's own refusal, after a 100 Continue that nobody asked for, is its answer", async () => {
    const { pay } = await setUpWrite((_request, response) => {
      response.writeContinue();
      sendJson(response, { error: "Not you" }, 403);
    });
    expect(await pay()).toMatchObject({ answered: true, status: 403, body: '{"error":"Not you"}' });
  });

  test("SV7: a host in NO_PROXY is reached direct", async () => {
    const { proxy, host, pay } = await setUpWrite();
    expect(await pay({ no_proxy: host })).toMatchObject({ status: 200 });
    expect(proxy.methodsFor(host)).toEqual([]);
  });
});

test("a certificate that is not trusted is sent nothing, and a proxy may have TLS of its own", async () => {
  const [tls, proxy, tools] = [certificate(), await startTinyproxy(), await startTools()];
  const [host, front] = [await behindTls(tools, tls), await behindTls({ url: `http://${proxy.host}` }, tls)];
  const pay = (env) => send(`https://${host}/pay`, [host], {}, env);
  expect(await pay(proxy.env)).toMatchObject({ sent: false, error: expect.stringContaining("NODE_EXTRA_CA_CERTS") });
  const env = { HTTPS_PROXY: `https://ann:${PASSWORD}@${front}`, NODE_EXTRA_CA_CERTS: tls.cert };
  expect(await pay(env)).toMatchObject({ status: 200 });
  expect(tools.requests).toHaveLength(1);
});
