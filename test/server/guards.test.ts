import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { RateLimiter } from "../../src/server/http/rate-limiter.ts";
import { echoAgent } from "../cli/teams.ts";
import { startServer } from "../rig/serve.ts";

/** Node's fetch sets Host itself, and always ends a body. `write` need not. */
async function raw({ url, adminToken }, options, write = (sent) => sent.end()) {
  const headers = { authorization: `Bearer ${adminToken}`, ...options.headers };
  const sent = request(`${url}/api/v1/runs`, { ...options, headers }).on("error", () => {});
  write(sent);
  const [response] = await once(sent, "response");
  sent.destroy();
  return response;
}

const SETTINGS = {
  public_url: "https://team.example.com/dept",
  allowed_hosts: ["dept.internal"],
  allowed_origins: ["https://chat.example.com"],
};

test("a request under a name or from a site that the server does not know is refused, even with a token", async () => {
  const server = await startServer(await echoAgent({ project: { server: SETTINGS } }));
  const expected = [
    [{ host: "localhost:1" }, 200],
    [{ host: "[::1]:1" }, 200],
    [{ host: "team.example.com" }, 200],
    [{ host: "dept.internal:80" }, 200],
    [{ host: "rebound.example.com" }, 403],
    [{ host: "localhost.example.com", "x-forwarded-host": "localhost" }, 403],
    [{ origin: server.url }, 200],
    [{ origin: "https://team.example.com" }, 200],
    [{ origin: "https://chat.example.com" }, 200],
    [{ origin: "https://chat.example.com.example.org" }, 403],
    [{ origin: "http://127.0.0.1:1" }, 403],
    [{ origin: "null" }, 403],
  ];
  const found = await Promise.all(
    expected.map(async ([headers]) => [headers, (await raw(server, { headers })).statusCode]),
  );
  expect(found).toEqual(expected);

  const preflight = await raw(server, {
    method: "OPTIONS",
    headers: { origin: "https://chat.example.com", authorization: "" },
  });
  expect([preflight.statusCode, preflight.headers["access-control-allow-origin"]]).toEqual([
    204,
    "https://chat.example.com",
  ]);
  expect((await server.send("GET", "/dept/api/v1/runs")).status).toBe(200);
});

test("a body past the limit is refused before it has all been sent", async () => {
  const server = await startServer(await echoAgent());
  const declared = { method: "POST", headers: { "content-length": 2 ** 30 } };
  const answers = await Promise.all([
    raw(server, declared, (sent) => sent.write("{")),
    raw(server, { method: "POST" }, (sent) => sent.write(" ".repeat(2 * 2 ** 20 + 1))),
    raw(server, { ...declared, headers: { ...declared.headers, authorization: "" } }, (sent) => sent.write("{")),
  ]);
  expect(answers.map(({ statusCode }) => statusCode)).toEqual([413, 413, 401]);
});

const start = (input) => JSON.stringify({ name: "solo", input });

test("a bad body gets a problem that names the cause, and starts nothing", async () => {
  const server = await startServer(await echoAgent());
  for (const [body, status, cause] of [
    ["[".repeat(1_000_000), 400, "nested more than 32"],
    [`{"name":"solo","input":${"[".repeat(35)}${"]".repeat(35)}}`, 400, "nested more than 32"],
    [start(Array(300_000).fill(0)), 400, "more than 200000 values"],
    [start("x".repeat(1_100_000)), 413, "larger than 1024 KiB"],
    ["{name: solo}", 400, "not JSON"],
    ['{"name":"solo","input":"Go","promt":1}', 400, "promt"],
    ['{"name":7}', 400, "name: "],
    [start(""), 400, "empty"],
    ['{"name":"sole","input":"Go"}', 404, 'Did you mean "solo"'],
  ]) {
    const answer = await server.api("POST", "/runs", { body });
    expect(answer.body).toMatchObject({ status, detail: expect.stringContaining(cause) });
    expect([answer.status, answer.headers.get("content-type")]).toEqual([status, "application/problem+json"]);
  }
  expect((await server.api("GET", "/runs")).body.runs).toEqual([]);
});

test("brackets and quotes in text are not counted as nesting, and a byte-order mark changes nothing", async () => {
  const server = await startServer(await echoAgent());
  const input = `\\"${"[".repeat(100)} Grüße \\`;
  expect((await server.api("POST", "/runs?wait=1", { body: `\ufeff${start(input)}` })).body.output).toBe(
    `Heard: ${input}`,
  );
});

test("too many requests get 429, for that caller or that stranger alone", async () => {
  const server = await startServer(await echoAgent({ project: { callers: { requests_per_minute: 2 } } }));
  const [alice, bob] = [
    await server.admit("solo", "alice"),
    await server.admit("solo", "bob", { requests_per_minute: 3 }),
  ];
  const statuses = async (token) => {
    const answers = await Promise.all([1, 2, 3].map(() => server.api("GET", "/runs", { token })));
    return answers.map(({ status, headers }) => `${status}${headers.has("retry-after") ? " later" : ""}`).toSorted();
  };
  expect(await statuses("guess")).toEqual(["401", "401", "429 later"]);
  expect(await statuses(alice)).toEqual(["200", "200", "429 later"]);
  expect(await statuses(bob)).toEqual(["200", "200", "200"]);
});

test("an allowance comes back evenly, and a refused request uses none", () => {
  const rates = new RateLimiter();
  const takes = [0, 0, 0, 0, 10_000, 20_000, 20_000, 600_000].map((now) => rates.take("a", 3, now));
  expect(takes).toEqual([undefined, undefined, undefined, 20, 10, undefined, 20, undefined]);
});
