import { once } from "node:events";
import { createServer, request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { echoAgent } from "../../cli/teams.ts";
import { startServer } from "../../rig/serve.ts";
import { listen, until } from "../../rig/server.ts";
import { expectSound, openPage } from "./browser.ts";

const signOutButton = (page) => page.getByRole("button", { name: "Sign out" });
const signInHeading = (page) => page.getByRole("heading", { name: "Sign in to Dept" });

async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

test("a deep link is kept through wrong tokens and signing in, and signing out or a revocation asks again", async () => {
  const server = await startServer(await echoAgent(), { env: { DEPT_ADMIN_TOKEN: '{a%b"}'.repeat(4) } });
  const issued = (await server.api("POST", "/tokens", { body: { name: "maria", role: "viewer" } })).body;
  const page = await openPage(server, "/runs?status=failed&token=stale", { token: null });
  await page.getByText("That token is unknown").waitFor();
  await signIn(page, await server.admit("solo"));
  await page.getByText("It needs: admin or approver or viewer").waitFor();
  await signIn(page, "wröng…");
  await page.getByText("That token is unknown").waitFor();
  await expectSound(page, "sign-in");

  await signIn(page, ` ${issued.token} `);
  await page.getByText("maria · viewer").waitFor();
  expect(page.url()).toBe(`${server.url}/runs?status=failed`);
  expect(await page.evaluate(() => JSON.stringify([document.cookie, localStorage, sessionStorage]))).not.toMatch(
    /dept_/,
  );
  await server.api("DELETE", `/tokens/${issued.id}`);
  await signInHeading(page).waitFor();

  await signIn(page, server.adminToken);
  await signOutButton(page).click();
  await signInHeading(page).waitFor();
  expect(await page.context().cookies()).toEqual([]);
});

test.each([
  ["keeps", (path) => path],
  ["takes off", (path) => path.replace("/team/dept", "")],
])("the page works behind a proxy that %s its prefix, and goes on after a restart", async (_name, rewrite) => {
  const seen = [];
  const proxy = createServer((incoming, outgoing) => {
    seen.push(incoming.url);
    const { host: _host, ...headers } = incoming.headers;
    const options = { path: rewrite(incoming.url), method: incoming.method, headers };
    const pass = (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    incoming.pipe(request(server.url, options, pass).on("error", () => outgoing.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  const url = `http://127.0.0.1:${proxy.address().port}/team/dept`;
  const rig = await echoAgent({ project: { server: { public_url: url } } });
  let server = await startServer(rig);

  const page = await openPage({ url }, `/?token=${server.adminToken}`, { token: null });
  await page.getByRole("navigation", { name: "Sections" }).getByRole("link", { name: "Agents" }).click();
  await page.getByText("Does solo").first().waitFor();
  expect(page.url()).toBe(`${url}/catalog`);
  await server.close();
  server = await startServer(rig);
  await page.reload();
  await signOutButton(page).click();
  await signInHeading(page).waitFor();
  expect(seen.filter((path) => !path.startsWith("/team/dept/"))).toEqual([]);
});

test("a page on another port of the same host can neither read nor change anything with the cookie", async () => {
  const other = await listen((_request, response) =>
    response.writeHead(200, { "content-type": "text/html" }).end("Hi"),
  );
  const server = await startServer(await echoAgent());
  const page = await openPage(server, "/usage");
  await signOutButton(page).waitFor();
  await page.goto(other.url);
  const from = server.logs.length;

  const read = await page.evaluate(async (api) => {
    const start = { method: "POST", body: '{"name": "solo", "input": "Go"}' };
    const tries = [
      [`${api}/tokens`, {}],
      [`${api}/tokens`, { mode: "no-cors" }],
      [`${api}/runs`, { ...start, mode: "no-cors" }],
      [`${api}/runs`, { ...start, mode: "no-cors", referrerPolicy: "no-referrer" }],
      [`${api}/exposure/solo`, { method: "PUT" }],
    ].map(([url, init]) => fetch(url, { credentials: "include", ...init }).then((answer) => answer.text()));
    const texts = await Promise.all(tries.map((one) => one.catch(() => "")));
    document.body.innerHTML = `<iframe src="${api}/tokens"></iframe><img src="${api}/tokens">
      <form method="post" enctype="text/plain" action="${api}/runs"><input name='{"name":"solo","input":"' value='"}'>
      <button>Send</button></form>`;
    return texts.join("");
  }, `${server.url}/api/v1`);
  const tried = () => server.logs.slice(from).filter(({ path }) => /\/(tokens|runs|exposure)/.test(path));
  await until(() => tried().length >= 7);
  await page.getByRole("button", { name: "Send" }).click();
  await page.getByText("That site may not call this server").waitFor();

  expect(read).toBe("");
  expect(tried().filter(({ status, who }) => who || ![401, 403].includes(status))).toEqual([]);
  expect((await server.api("GET", "/runs")).body.runs).toEqual([]);
  await page.goto(`${server.url}/usage`);
  await signOutButton(page).waitFor();
});

test("a file that is a page or a picture with a script is downloaded, and never shown", async () => {
  const server = await startServer(await echoAgent());
  const page = await openPage(server, "/usage");
  for (const [name, type, body] of [
    ["a.html", "text/html", "<script>alert(1)</script>"],
    ["a.svg", "image/svg+xml", '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>'],
  ]) {
    const { id } = (await server.api("POST", `/files?name=${name}`, { body, headers: { "content-type": type } })).body;
    const download = page.waitForEvent("download");
    await page.evaluate((url) => location.assign(url), `${server.url}/api/v1/files/${id}`);
    expect((await download).suggestedFilename()).toBe(name);
    expect(page.url()).toContain("/usage");
    expect((await server.api("GET", `/files/${id}`)).headers.get("content-security-policy")).toContain("sandbox");
  }
});
