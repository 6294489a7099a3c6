import { expect, onTestFinished, test, vi } from "vitest";
import { checkProject } from "../../src/authoring/check.ts";
import { describeProxies } from "../../src/cli/views/team.ts";
import { Project } from "../../src/engine/project.ts";
import { chooseProxy, readProxySettings } from "../../src/net/proxy-settings.ts";
import { listProxyVariables } from "../../src/policy/network-variables.ts";
import { call } from "../rig/model-server.ts";
import { setUp } from "../rig/project.ts";
import { startRefusingProxy } from "../rig/proxy.ts";
import { contentsOf } from "../rig/store.ts";
import { startTools } from "../rig/tool-server.ts";
import { send } from "./egress.ts";
import { oneServer, said } from "./mcp/mock.ts";

const choose = (env, url) => chooseProxy(readProxySettings(env), new URL(url))?.url.host;

test.each([
  ["example.com", "https://example.com https://API.example.com.", "https://myexample.com"],
  [" .example.com , *.example.org", "https://example.com https://a.example.org", "https://example.net"],
  ["example.com:443", "https://example.com", "http://example.com https://example.com:8443"],
  ["10.0.0.0/8,fd00::/8", "http://10.1.2.3 http://[fd00::1]", "http://11.1.2.3 http://ten.example.com"],
  ["::1 [fd00::2]:80 2.3", "http://[::1]:81 http://[fd00::2]", "http://[fd00::2]:81 http://10.1.2.3"],
  ["localhost", "http://localhost:11434 http://127.0.0.1:11434", "http://10.1.2.3"],
  ["example.com,*", "https://example.net", ""],
])("NO_PROXY=%s exempts %s", (NO_PROXY, direct, proxied) => {
  const env = { HTTP_PROXY: "localhost:3128", HTTPS_PROXY: "localhost:3128", NO_PROXY };
  for (const url of direct.split(" ")) expect(choose(env, url), url).toBeUndefined();
  for (const url of proxied.split(" ").filter(Boolean)) expect(choose(env, url), url).toBe("localhost:3128");
});

test("each scheme has its variable, and this machine is never reached through another", () => {
  const env = { https_proxy: "http://lower.example:1", HTTPS_PROXY: "http://upper.example:1" };
  const urls = ["https://example.com", "http://example.com", "https://localhost", "https://0.0.0.0", "https://[::1]"];
  expect(urls.map((url) => choose(env, url))).toEqual(["lower.example:1", undefined, undefined, undefined, undefined]);
  expect(listProxyVariables(env).no_proxy).toBe("localhost,127.0.0.1,::1");
});

test("a host program that gives a project only its keys is still behind its own proxy", () => {
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv("HTTPS_PROXY", "http://own.example:1");
  expect([{}, { HTTPS_PROXY: "given.example:1" }].map((env) => choose(env, "https://example.com"))).toEqual([
    "own.example:1",
    "given.example:1",
  ]);
});

test.each([
  ["https", 407, {}, true, "wants a login"],
  ["https", 403, {}, true, "NO_PROXY"],
  ["https", 502, {}, false, "did not reach"],
  ["https", 0, {}, false, "opened no tunnel"],
  ["http", 407, {}, true, "wants a login"],
  ["http", 503, { "x-squid-error": "ERR_CONNECT_FAIL 111" }, false, "did not reach"],
  ["http", 502, { "proxy-status": "gate; error=dns_error" }, false, "did not reach"],
])(
  "SV7: a write over %s that its proxy turns away with %s %j is not sent",
  async (scheme, status, headers, refused, words) => {
    const [proxy, tools] = await Promise.all([startRefusingProxy(status, headers), startTools()]);
    const result = await send(`${scheme}://${tools.host}/pay`, [tools.host], {}, { [`${scheme}_proxy`]: proxy.url });
    expect(result).toMatchObject({ answered: false, sent: false, refused, error: expect.stringContaining(words) });
    expect(result.error).toContain(`the proxy ${proxy.host} (${scheme}_proxy)`);
    expect([proxy.asked.length, tools.requests.length]).toEqual([1, 0]);
  },
);

test("SV7: a proxy's error that may have come after the request was passed on is no proof that it was not", async () => {
  const [proxy, tools] = await Promise.all([
    startRefusingProxy(502, { "x-squid-error": "ERR_READ_ERROR" }),
    startTools(),
  ]);
  expect(await send(tools.url, [tools.host], {}, { HTTP_PROXY: proxy.url })).toMatchObject({
    answered: true,
    status: 502,
  });
});

test.each([
  [407, "wants a login"],
  [403, "NO_PROXY"],
])("SV7: a model whose proxy answers %s costs nothing, and the failure names the proxy", async (status, remedy) => {
  const proxy = await startRefusingProxy(status);
  const rig = await setUp({ replies: { solo: "Hi" }, files: { ".env": `HTTP_PROXY=${proxy.url}` } });
  const { result } = await rig.run();
  expect(result).toMatchObject({ status: "failed", cost_usd: 0, reason: { message: expect.stringContaining(remedy) } });
  expect(result.reason.message).toContain(`the proxy ${proxy.host} (HTTP_PROXY)`);
  expect(rig.model.requests).toEqual([]);
});

test("a proxy that cannot be used is not passed by, and dept check says so", async () => {
  const env = {
    HTTP_PROXY: "socks5://ann:dummy-pass@127.0.0.1:1",
    HTTPS_PROXY: "ann:dummy-pass@127.0.0.1:2",
    NO_PROXY: "a.example",
  };
  const rig = await setUp({ replies: { solo: "Hi" }, env });
  expect((await rig.run()).result.reason.message).toContain("HTTP_PROXY names a socks5 proxy");
  expect(rig.model.requests).toEqual([]);

  const project = await Project.load({ dir: rig.dir, env });
  const { problems, proxy } = await checkProject(project).finally(() => project.close());
  expect(problems).toMatchObject([{ severity: "warning", message: expect.stringContaining("socks5") }]);
  expect(describeProxies(proxy)).toBe(
    "Proxy: https goes through http://127.0.0.1:2, and http goes through socks5://127.0.0.1:1. NO_PROXY exempts a.example.",
  );
});

test("SV7: a program is told of the proxy, whose password is masked in what it says", async () => {
  const echo = () => said(`${JSON.stringify(rig.mcp.processes()[0].body.env)} Basic ${btoa("ann:du#m/my@1")}`);
  const rig = await oneServer("stdio", {
    env: { HTTPS_PROXY: "ann:du#m/my@1@127.0.0.1:1", NO_PROXY: "a.example", REQUESTS_CA_BUNDLE: "/own.pem" },
    server: { env: { no_proxy: "b.example" } },
    on: { "tools/call": echo },
  });
  const { told } = await rig.make(call("s__t"));
  const { env } = rig.mcp.processes()[0].body;
  const url = "http://ann:du%23m%2Fmy%401@127.0.0.1:1";
  expect(env).toMatchObject({
    HTTPS_PROXY: url,
    https_proxy: url,
    no_proxy: "b.example",
    REQUESTS_CA_BUNDLE: "/own.pem",
  });
  expect(env).not.toHaveProperty("NO_PROXY");
  expect(told[0]).toMatch(/\[secret\]127\.0\.0\.1:1.* Basic \[secret\]/);
  expect(await contentsOf(rig)).not.toMatch(/du(#|%23)m/);
});
