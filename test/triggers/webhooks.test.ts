import { once } from "node:events";
import { request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { newFailingStore } from "../rig/outage.ts";
import { setUp, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { until } from "../rig/server.ts";
import { contentsOf } from "../rig/store.ts";
import { deliver, GITHUB, HOOK_SECRET, postHook, serveHooks } from "../rig/webhooks.ts";

const FORM = { "content-type": "application/x-www-form-urlencoded" };
const TICKET = { action: "opened", issue: { number: 7, body: "The parcel is late." }, sender: { login: "ann" } };

/** Sends the headers, and leaves the body to the test. `fetch` cannot set a Host. */
function openRequest({ url }, slug, headers) {
  const sent = request(`${url}/hooks/${slug}`, { method: "POST", headers, agent: false }).on("error", () => {});
  onTestFinished(() => void sent.destroy());
  const status = new Promise((resolve) => sent.on("response", (response) => resolve(response.resume().statusCode)));
  sent.flushHeaders();
  return { sent, status };
}

test("a delivery that comes to two servers at once starts one run, whose payload is outside text", async () => {
  const ticket = {
    when: 'headers["x-github-event"] == "issues" && body.action == "opened"',
    context: '"issue-" + string(body.issue.number)',
    vars: { customer_id: "body.sender.login" },
    input: "body.issue.body",
  };
  const { rig, env, server, listRuns } = await serveHooks(
    { ticket },
    {
      replies: { desk: call("refund") },
      agents: (tools) => ({ desk: { tools: [tools.tool("refund", { approval: undefined })] } }),
    },
  );
  const ignored = await deliver(server, "ticket", TICKET, { "x-github-event": "pull_request" });
  expect(ignored).toMatchObject({ status: 200, body: { outcome: "ignored" } });

  const servers = [server, await startServer(rig, { env })];
  const send = (index) => deliver(servers[index % 2], "ticket", TICKET, { "x-github-event": "issues" });
  const answers = await Promise.all([0, 1, 2, 3, 4, 5].map(send));
  const [run, ...others] = await listRuns();
  expect(others).toEqual([]);
  expect(answers.map(({ status, body }) => `${status} ${body.outcome} ${body.run_id}`).sort()).toEqual([
    ...Array(5).fill(`200 duplicate ${run.run_id}`),
    `202 started ${run.run_id}`,
  ]);
  expect(run).toMatchObject({ caller: "trigger:ticket", context_id: expect.stringMatching(/issue-7$/) });
  const pending = await until(async () => (await server.api("GET", "/pendings")).body.pending[0]);
  expect(JSON.stringify(pending)).toContain("the payload of the webhook ticket");
  expect(rig.model.requests[0].brief).toContain("The parcel is late.");
});

test("JSON, forms and text reach the team, with long numbers exact and the secret masked", async () => {
  const { rig, server } = await serveHooks({ any: {}, refund: { when: "has(body.refund)" } }, { env: {} });
  const briefOf = async (body, headers) => {
    const before = rig.model.requests.length;
    expect((await deliver(server, "any", body, headers)).status, body).toBe(202);
    return (await until(() => rig.model.requests[before])).brief.replace(/\s+/g, "");
  };
  expect(await briefOf('\ufeff{"id": 12345678901234567890123}')).toContain('"id":"12345678901234567890123"');
  expect(await briefOf("to=a&to=b&note=caf%C3%A9+noir", FORM)).toContain('{"to":["a","b"],"note":"cafénoir"}');
  expect(await briefOf(`payload=${encodeURIComponent('{"id":9007199254740993}')}`, FORM)).toContain(
    '{"id":"9007199254740993"}',
  );
  expect(await briefOf(`[ALERT] ${HOOK_SECRET} leaked`, { "content-type": "text/plain" })).toContain(
    "[ALERT][secret]leaked",
  );

  // The content type is not signed, and must not turn a customer's words into fields.
  expect((await deliver(server, "refund", { note: "x&refund=all&y" }, FORM)).body.outcome).toBe("ignored");
  for (const [body, cause] of [
    ['{"a": 1', "not valid JSON"],
    [`${"[".repeat(40)}${"]".repeat(40)}`, "nested more than 32"],
  ]) {
    expect(await deliver(server, "any", body)).toMatchObject({
      status: 400,
      body: { detail: expect.stringContaining(cause) },
    });
  }
});

test("what is refused gets a status that is not 2xx, and the sender's next try starts the run", async () => {
  const { rig, server, listRuns } = await serveHooks(
    {
      broke: { max_daily_usd: 1 },
      wrong: { input: "body.ticket.text" },
      paused: {},
      typo: { wen: "true" },
      timed: { webhook: undefined, schedule: "0 8 1 1 *", prompt: "Report." },
    },
    { replies: { desk: { text: "Noted.", usage: { prompt_tokens: 1_500_000, completion_tokens: 5 } } } },
  );
  await deliver(server, "broke", { isDear: true });
  await until(async () => (await listRuns())[0].status === "completed");
  const broke = await deliver(server, "broke", TICKET);
  expect([broke.status, Number(broke.headers.get("retry-after")) > 0]).toEqual([429, true]);
  const wrong = await deliver(server, "wrong", TICKET);
  expect([wrong.status, wrong.body.detail]).toEqual([422, expect.not.stringContaining("ticket")]);
  expect((await deliver(server, "typo", TICKET)).status).toBe(503);
  await server.api("POST", "/triggers/paused/pause");
  expect((await deliver(server, "paused", TICKET)).status).toBe(503);
  for (const [slug, reason] of Object.entries({ broke: "quota", wrong: "usage", paused: "paused" })) {
    expect((await server.api("GET", `/triggers/${slug}`)).body.history[0]).toMatchObject({ reason, run_id: null });
  }
  await server.api("POST", "/triggers/paused/resume");
  for (const slug of ["timed", "none"]) expect((await deliver(server, slug, TICKET)).status).toBe(404);
  expect(await listRuns()).toHaveLength(1);

  const slugs = ["broke", "wrong", "typo", "paused"];
  writeFiles(
    rig.dir,
    Object.fromEntries(slugs.map((slug) => [`triggers/${slug}.yaml`, { run: "desk", webhook: GITHUB }])),
  );
  for (const slug of slugs) await until(async () => (await deliver(server, slug, TICKET)).status === 202);
  expect(await listRuns()).toHaveLength(5);
});

test("a refused delivery logs one warning with its cause, and nothing of its payload", async () => {
  const { server } = await serveHooks(
    { model: { run: "lost" }, wrong: { input: "body.issue[body.sender.login]" } },
    { agents: { lost: { model: "lab/unpriced" } }, project: { providers: { lab: { free: false } } } },
  );
  const payload = { ...TICKET, sender: { login: "annabel" } };
  for (const slug of ["model", "model", "wrong"]) expect((await deliver(server, slug, payload)).status).toBe(422);
  expect(server.logs.filter(({ trigger }) => trigger)).toMatchObject([
    { level: "warn", trigger: "model", cause: expect.stringContaining("lab/unpriced") },
    { level: "warn", trigger: "wrong", cause: expect.stringContaining("The trigger's input") },
  ]);
  expect(JSON.stringify(server.logs)).not.toMatch(/annabel|parcel/);
});

test("while the store is away a delivery gets 503, an unsigned one still 401, and a retry starts one run", async () => {
  const store = await newFailingStore();
  const { rig, server, listRuns } = await serveHooks({ ticket: {} }, { project: { store: store.address } });
  store.begin(rig);
  const away = await deliver(server, "ticket", TICKET);
  expect([away.status, away.headers.get("retry-after")]).toEqual([503, "30"]);
  expect((await postHook(server, "ticket", "{}", { "x-hub-signature-256": "sha256=00" })).status).toBe(401);
  store.end();
  await until(async () => (await deliver(server, "ticket", TICKET)).status < 300);
  expect(await listRuns()).toHaveLength(1);
});

test("unsigned requests store nothing, hold bounded memory, and keep no sender out, under any host name", async () => {
  const { rig, server } = await serveHooks({ flooded: {}, token: { webhook: { ...GITHUB, verify: "token" } } });
  const forged = { "x-hub-signature-256": "sha256=00" };
  // These are answered with their bodies still to come.
  expect(await openRequest(server, "flooded", { "content-length": 100 }).status).toBe(401);
  expect(await openRequest(server, "token", { "content-length": 100, authorization: "Bearer x" }).status).toBe(401);
  expect(await openRequest(server, "flooded", { "content-length": 2 ** 21 + 1, ...forged }).status).toBe(413);
  const endless = openRequest(server, "flooded", forged);
  endless.sent.write(Buffer.alloc(2 ** 21 + 1));
  expect(await endless.status).toBe(413);

  const almostAll = Buffer.alloc(2 ** 21);
  const unfinished = Array.from({ length: 33 }, () => openRequest(server, "flooded", forged));
  await Promise.all(unfinished.map(({ sent }) => sent.write(almostAll) || once(sent, "drain")));
  expect(await Promise.race(unfinished.map(({ status }) => status))).toBe(503);
  expect(await contentsOf(rig)).not.toContain("flooded");

  const named = openRequest(server, "token", { host: "hooks.example.com", authorization: `Bearer ${HOOK_SECRET}` });
  named.sent.end("Hello");
  expect(await named.status).toBe(202);
  expect((await deliver(server, "flooded", TICKET)).status).toBe(202);
});

test("dept check keeps unsigned headers to `when`, and explains a webhook's keys", async () => {
  const trigger = (more) => ({ run: "desk", webhook: GITHUB, ...more });
  const vars = { customer: 'headers["x-customer"]' };
  const files = {
    "triggers/signed.yaml": trigger({ vars }),
    "triggers/token.yaml": trigger({ vars, webhook: { ...GITHUB, verify: "token" } }),
    "triggers/hmac.yaml": trigger({ webhook: { ...GITHUB, verify: "hmac" } }),
    "triggers/prefix.yaml": trigger({ webhook: { ...GITHUB, prefix: "v1=" } }),
  };
  const { json } = await (await setUp({ replies: { desk: "Noted." }, files })).cli("check", "--json");
  expect(json.problems.map(({ severity, file, message }) => `${severity} ${file}: ${message}`)).toEqual([
    expect.stringMatching(/^warning \.env: HOOK_SECRET is not set, so triggers\/token.yaml refuses every delivery/),
    expect.stringMatching(/^error triggers\/hmac.yaml: .*needs a header/),
    expect.stringMatching(/^error triggers\/prefix.yaml: .*has no effect with verify: github/),
    "error triggers/signed.yaml: Headers are not signed, so only `when` may read them.",
  ]);
});

test("a refusal that quotes the payload keeps no personal data in the history", async () => {
  const agents = { desk: { guardrails: { input: { redact_pii: true } } } };
  const { server } = await serveHooks({ ticket: { input: "body.orders[body.from]" } }, { agents });
  expect((await deliver(server, "ticket", { from: "ann@example.com", orders: {} })).status).toBe(422);
  const [{ note }] = (await server.api("GET", "/triggers/ticket")).body.history;
  expect(note).toContain("No such key");
  expect(note).not.toContain("ann@example.com");
});
