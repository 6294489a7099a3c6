import { expect, test } from "vitest";
import { echoAgent } from "../cli/teams.ts";
import { makeFolder } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { until } from "../rig/server.ts";

test("every view is the one page, under a policy that allows only the server's own files", async () => {
  const { url } = await startServer(await echoAgent());
  const page = await (await fetch(url)).text();
  expect(page).toContain('<base href="/">');
  for (const path of ["/departments", "/runs/run_1/timeline", "/chat/gr%C3%B6%C3%9Fe/a%2Fb/"]) {
    const response = await fetch(url + path);
    expect(await response.text()).toBe(page);
    expect(response.headers.get("content-security-policy")).toBe(
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'self'; " +
        "form-action 'self'; frame-ancestors 'none'",
    );
  }
  for (const path of ["/runsx", "/assets/..%2Findex.html", "/assets/..%2F..%2Fcli.js"]) {
    expect((await fetch(url + path)).status, path).toBe(404);
  }

  const script = `${url}/${/assets\/[^"]+\.js/.exec(page)}`;
  const [zipped, plain] = [await fetch(script), await fetch(script, { headers: { "accept-encoding": "identity" } })];
  expect([zipped, plain].map(({ headers }) => headers.get("content-encoding"))).toEqual(["gzip", null]);
  expect(zipped.headers.get("cache-control")).toContain("immutable");
  expect(await zipped.text()).toBe(await plain.text());
});

test("UI11: a browser is told by the web UI that an address is unknown, and programs keep their errors", async () => {
  const { url, adminToken } = await startServer(await echoAgent());
  const ask = async (path, accept) => {
    const { status, headers } = await fetch(url + path, { headers: { accept } });
    return `${status} ${/html|json/.exec(headers.get("content-type"))}`;
  };
  const BROWSER = "text/html,application/xhtml+xml,*/*;q=0.8";
  for (const path of ["/inbox", "/inbox/p_1", "/pendings", "/start", "/keys", "/triggers/a", "/memories"]) {
    expect(await ask(path, BROWSER), path).toBe("200 html");
  }
  for (const path of ["/nowhere", "/apiary/a.b"]) {
    expect([await ask(path, BROWSER), await ask(path, "*/*")], path).toEqual(["404 html", "404 json"]);
  }
  for (const path of ["/api/v1/nowhere", "/a2a", "/mcp", "/v1/nowhere", "/.well-known/agent.json", "/assets/a.js"]) {
    expect(await ask(path, BROWSER), path).toBe("404 json");
  }
  const link = await fetch(`${url}//nowhere?token=${adminToken}`, { headers: { accept: BROWSER }, redirect: "manual" });
  expect(link.headers.get("location")).toBe("/nowhere");
});

test("a page that was not built says so", async () => {
  const { send } = await startServer(await echoAgent(), { pageDir: makeFolder() });
  expect((await (await send("GET", "/")).json()).detail).toContain("npm run build");
});

test("the command prints a link that signs in, at the public URL when there is one", async () => {
  const env = { DEPT_ADMIN_TOKEN: "a&b#c%d+".repeat(3) };
  const rig = await echoAgent({ env, project: { server: { public_url: "https://team.example.com/dept/" } } });
  const { output } = rig.start("serve", "--port", "0");
  const [, url, link] = await until(() => /Serving at (\S+).*Open the page: (\S+)\n/s.exec(output.stdout));
  expect(link).toMatch(/^https:\/\/team\.example\.com\/dept\/\?token=/);
  for (const path of ["/dept/", "/dept", "/"]) {
    const { headers } = await fetch(url + path + new URL(link).search, { redirect: "manual" });
    expect(headers.get("location")).toBe("/dept/");
    expect(headers.get("set-cookie")).toContain("Path=/dept/api/; HttpOnly; Secure");
  }
});

test("a project with only its settings is served, so that its first agent can be made in the page", async () => {
  const { api } = await startServer({ dir: makeFolder({ "dept.yaml": "" }) });
  await api("PUT", "/agents/first", { body: { definition: { system_prompt: "Go" }, version: null } });
  expect((await api("GET", "/catalog")).body.agents).toMatchObject([{ slug: "first" }]);
  await expect(startServer({ dir: makeFolder({ "notes.txt": "No project" }) })).rejects.toThrow("dept init");
});
