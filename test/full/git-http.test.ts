import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { startTools } from "../rig/tool-server.ts";
import { change, makeRepository, setUpGit } from "./git-rig.ts";
import { startTinyproxy } from "./tinyproxy.ts";

const KEY = "key-of-the-shop";
const PAIR = Buffer.from(`x-access-token:${KEY}`).toString("base64");

/** Git's own HTTP backend behind a key. `intercept` may answer in its place, once the backend has done its work. */
async function setUpPrivate({ key = KEY, env: more, intercept = (_request, _response) => false } = {}) {
  const repo = makeRepository();
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== `Basic ${PAIR}`) return response.writeHead(401).end();
    const { pathname, search } = new URL(request.url, "http://here");
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: dirname(repo.path),
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "dept",
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
    };
    const { stdout } = spawnSync("git", ["http-backend"], { env, input: await buffer(request) });
    if (intercept(request, response)) return;
    response.writeHead(200, { "content-type": /Content-Type: (.*)/.exec(stdout.toString())[1] });
    response.end(stdout.subarray(stdout.indexOf("\r\n\r\n") + 4));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${server.address().port}`;
  return setUpGit({
    repo,
    repository: { url: `http://${host}/shop.git`, key_env: "SHOP_KEY" },
    project: { network: { allow_private: [host] } },
    env: { SHOP_KEY: key, ...more },
    replies: { builder: [change("a.txt", "two"), "Changed."] },
  });
}

test("a private repository's key reaches its host, and is in no file of the project", async () => {
  const rig = await setUpPrivate();
  expect((await rig.run()).result.status).toBe("completed");
  expect(rig.repo.subjects("main..dept/x")).toEqual(["Write a.txt"]);
  const files = readdirSync(rig.dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const all = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join();
  expect(all).toContain("Write a.txt");
  expect([KEY, PAIR].filter((secret) => all.includes(secret))).toEqual([]);
});

test("a wrong key fails the task, and says which variable to look at", async () => {
  const { result } = await (await setUpPrivate({ key: "another-key" })).run();
  expect(result.reason).toMatchObject({ code: "unavailable", message: expect.stringContaining("SHOP_KEY") });
});

test("a redirect is not followed", async () => {
  const other = await startTools();
  const intercept = (request, response) =>
    Boolean(response.writeHead(302, { location: other.url + request.url }).end());
  const { result } = await (await setUpPrivate({ intercept })).run();
  expect(result.reason.message).toContain("302");
  expect(other.requests).toEqual([]);
});

test("a push whose answer is lost is found to have been made", async () => {
  let pushes = 0;
  const intercept = ({ url }, response) =>
    url.endsWith("/git-receive-pack") && ++pushes === 1 && Boolean(response.destroy());
  const rig = await setUpPrivate({ intercept });
  const { result } = await rig.run();
  expect(result).toMatchObject({ status: "completed", commits: [{ commit: rig.repo.git("rev-parse", "dept/x") }] });
  expect(result.actions.at(-1)).toMatchObject({ tool: "git_push", outcome: "succeeded" });
});

test("SV7: a repository is reached through the project's proxy, and a failure there names it", async () => {
  const proxy = await startTinyproxy();
  const routes = new Set();
  const rig = await setUpPrivate({
    env: proxy.env,
    intercept: ({ headers }) => void routes.add(/tinyproxy/.test(headers.via)),
  });
  expect((await rig.run()).result.status).toBe("completed");
  expect([...routes]).toEqual([true]);

  const refused = await setUpPrivate({ env: { HTTP_PROXY: proxy.host } });
  const { result } = await refused.run();
  expect(result.reason.message).toContain(`the proxy ${proxy.host}`);
});
