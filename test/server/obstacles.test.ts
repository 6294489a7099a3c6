import { expect, test } from "vitest";
import { serveToPeople, setUpBilling } from "../people/rig.ts";
import { delegate } from "../rig/model-server.ts";
import { hub, setUp } from "../rig/project.ts";
import { allEventsIn, startServer } from "../rig/serve.ts";
import { never, until } from "../rig/server.ts";
import { GATED } from "../rig/tool-server.ts";

/** A reply of the clerk costs $0.30 at worst. The boss's are cheap, so they fit where the clerk's do not. */
const prices = { "lab/small": { input: 1, output: 2 }, "lab/dear": { input: 0, output: 300 } };
const clerk = { model: "lab/dear", max_output_tokens: 1000 };
const replies = { boss: ({ turn }) => (turn === 0 ? delegate("clerk") : "Report"), clerk: "Done" };

async function serveTeam(definitions, body = {}, getToken = () => undefined) {
  const rig = await setUp({
    replies,
    agents: { clerk },
    team: hub(["boss", "clerk"]),
    project: { prices },
    ...definitions,
  });
  const server = await startServer(rig);
  const token = await getToken(server);
  const { body: run } = await server.api("POST", "/runs?wait=true", {
    token,
    body: { name: "team", input: "Go", ...body },
  });
  return {
    rig,
    server,
    run,
    look: async () => (await server.api("GET", `/runs/${run.run_id}/obstacles`)).body,
    ask: (verb, body = {}) => server.api("POST", `/runs/${run.run_id}/${verb}?wait=true`, { body }),
  };
}

test("UI4: a retry under a member's spent budget costs nothing, and the amount that it names is just enough", async () => {
  const { rig, run, look, ask } = await serveTeam({ team: hub(["boss", { alias: "clerk", max_budget_usd: 0.1 }]) });
  expect(run).toMatchObject({ status: "completed", degraded: true });
  expect(await look()).toMatchObject({
    is_blocked: true,
    limits: [{ setting: "clerk.max_budget_usd", limit: 0.1, needed: 0.3 }],
  });

  const sent = rig.model.requests.length;
  for (const body of [{}, { budget: 50 }, { limits: { "clerk.max_budget_usd": 0.2999 } }]) {
    expect(await ask("retry", body)).toMatchObject({
      status: 409,
      body: { detail: expect.stringContaining("at least 0.3") },
    });
  }
  expect(await rig.cli("retry", run.run_id)).toMatchObject({
    stderr: expect.stringContaining("--limit clerk.max_budget_usd="),
  });
  expect(rig.model.requests).toHaveLength(sent);
  const { body } = await ask("retry", { limits: { "clerk.max_budget_usd": 0.3 } });
  expect(body).toMatchObject({ status: "completed", degraded: false });
});

test("a run's own budget must also cover what is kept back for the boss", async () => {
  const { rig, look, ask } = await serveTeam({}, { budget: 0.2 });
  const [{ needed }] = (await look()).limits;
  const sent = rig.model.requests.length;
  expect((await ask("resume", { budget: needed - 0.001 })).body).toMatchObject({
    status: "stopped",
    warnings: [expect.any(String)],
  });
  expect(rig.model.requests).toHaveLength(sent);
  expect((await ask("resume", { budget: needed + 0.0001 })).body).toMatchObject({
    status: "completed",
    degraded: false,
  });
});

test.each(["max_daily_usd", "quota"])("UI4: under a spent %s nothing is paid for until there is room", async (code) => {
  const isQuota = code === "quota";
  const project = { prices, max_daily_usd: isQuota ? undefined : 0.2 };
  const admit = (server) => (isQuota ? server.admit("team", "alice", { max_daily_usd: 0.2 }) : undefined);
  const { rig, server, look, ask } = await serveTeam({ project }, {}, admit);
  const { limits, is_blocked } = await look();
  expect([is_blocked, limits]).toMatchObject([
    true,
    [{ code, limit: 0.2, ...(isQuota ? { caller: "alice" } : { file: "dept.yaml" }) }],
  ]);
  expect(limits[0].needed).toBeCloseTo(0.3 + limits[0].used, 6);
  expect(limits[0].resets_at).toBeUndefined();

  const sent = rig.model.requests.length;
  expect((await ask("resume")).body).toMatchObject({
    status: "stopped",
    warnings: [expect.stringContaining("would stop again")],
  });
  expect((await ask("retry")).status).toBe(409);
  expect(rig.model.requests).toHaveLength(sent);

  if (isQuota) await server.api("PATCH", "/callers/alice", { body: { max_daily_usd: 1 } });
  else rig.redefine({ project: { prices, max_daily_usd: 1 } });
  expect(await look()).toMatchObject({ is_blocked: false, limits: [] });
  expect((await ask("resume")).body).toMatchObject({ status: "completed", degraded: false });
});

test("a failure is not retried while the day's cap has no room for the failed member's reply", async () => {
  const { rig, look, ask } = await serveTeam({ replies: { ...replies, clerk: { status: 400 } } });
  rig.redefine({ project: { prices, max_daily_usd: 0.2 } });
  const sent = rig.model.requests.length;
  expect(await look()).toMatchObject({ is_blocked: true, limits: [{ code: "max_daily_usd" }] });
  expect([(await ask("retry")).status, rig.model.requests.length]).toEqual([409, sent]);
});

test("a price that is corrected lets a run go on under the same cap", async () => {
  const { rig, ask } = await serveTeam({ project: { prices, max_daily_usd: 0.2 } });
  rig.redefine({ project: { prices: { ...prices, "lab/dear": { input: 0, output: 3 } }, max_daily_usd: 0.2 } });
  expect((await ask("resume")).body).toMatchObject({ status: "completed", degraded: false });
});

test("a reply that a budget cut short is not bought again at the same length", async () => {
  const cut = { text: "Half", finish: "length", usage: { prompt_tokens: 10, completion_tokens: 5 } };
  const definitions = { replies: { ...replies, clerk: cut }, agents: { clerk: { model: "lab/dear" } } };
  const { rig, ask } = await serveTeam(definitions, { limits: { "clerk.max_budget_usd": 0.6 } });
  const sent = rig.model.requests.length;
  expect((await ask("retry")).status).toBe(409);
  expect(rig.model.requests).toHaveLength(sent);
});

test("raising another limit than the one that was met costs nothing, and a retry that can mend a failure is made", async () => {
  const twice = { ...replies, boss: ({ turn }) => (turn < 3 ? delegate("clerk", `Job ${turn}`) : "Report") };
  const hops = await serveTeam({ replies: twice }, { limits: { max_hops: 1 } });
  const sent = hops.rig.model.requests.length;
  expect((await hops.ask("resume", { budget: 50 })).body.status).toBe("stopped");
  expect((await hops.ask("retry")).status).toBe(409);
  expect(hops.rig.model.requests).toHaveLength(sent);

  let tries = 0;
  const both = {
    ...replies,
    boss: [{ calls: [delegate("clerk"), delegate("aide")] }, "Report", "Report"],
    aide: () => (tries++ ? "Fine" : { status: 400 }),
  };
  const mixed = await serveTeam({
    replies: both,
    team: hub(["boss", { alias: "clerk", max_budget_usd: 0.1 }, "aide"]),
  });
  expect(await mixed.look()).toMatchObject({ is_blocked: false, limits: [{ setting: "clerk.max_budget_usd" }] });
  expect([(await mixed.ask("retry")).status, tries]).toEqual([200, 2]);
});

test("a member's own max_turns lets it past the run's", async () => {
  const twice = { ...replies, boss: ({ turn }) => (turn < 3 ? delegate("clerk", `Job ${turn}`) : "Report") };
  const { run, ask } = await serveTeam({ replies: twice }, { limits: { max_turns: 2 } });
  expect(run).toMatchObject({ status: "stopped", reason: { setting: "max_turns", member: "boss" } });
  expect((await ask("resume", { limits: { "clerk.max_turns": 9 } })).body.status).toBe("stopped");
  expect((await ask("resume", { limits: { "boss.max_turns": 9 } })).body.status).toBe("completed");
});

test("whoever raises one of two spent limits is told to give both at once", async () => {
  const { ask } = await serveTeam({}, { budget: 0.1, limits: { "clerk.max_budget_usd": 0.2 } });
  expect((await ask("retry", { budget: 5 })).body.detail).toContain("give them all at once");
  const { body } = await ask("retry", { budget: 5, limits: { "clerk.max_budget_usd": 1 } });
  expect(body).toMatchObject({ status: "completed", degraded: false });
});

test("UI3: a run that lacks a key gives its history, its decision and the key's name", async () => {
  const rig = await setUpBilling(GATED, {
    env: { LAB_KEY: "lab-key-123456" },
    project: { providers: { lab: { api_key_env: "LAB_KEY" } } },
  });
  const { run, result, dept } = await rig.run();
  await dept.close();
  const server = await startServer(rig);
  const [{ id }] = result.pending;
  expect((await server.api("POST", `/pendings/${id}/approve`)).body.interrupted).toBe(true);
  const events = await allEventsIn(await server.send("GET", `/api/v1/runs/${run.id}/events`));
  expect(events.at(-1).data.type).toBe("run.waiting");
  expect((await server.api("GET", `/pendings/${id}`)).body.decision).toMatchObject({ verdict: "approved", via: "api" });
  const { body } = await server.api("GET", `/runs/${run.id}/obstacles`);
  expect(body).toMatchObject({
    status: "working",
    interrupted: true,
    obstacles: [{ kind: "keys", keys: ["LAB_KEY"] }],
  });
});

test("a run says that it waits for a worker, for its files to be mended, or for an earlier request", async () => {
  const rig = await setUp({ replies: { clerk: () => never } });
  const start = async (server) =>
    (await server.api("POST", "/runs", { body: { name: "clerk", input: "Go", context: "one" } })).body.run_id;
  const look = async (server, id) => (await server.api("GET", `/runs/${id}/obstacles`)).body.obstacles;
  const front = await startServer(rig, { queueOnly: true });
  const first = await start(front);
  expect(await look(front, first)).toEqual([{ kind: "worker" }]);
  rig.redefine({ project: { max_daily_usd: "plenty" } });
  await expect
    .poll(() => look(front, first))
    .toMatchObject([{ kind: "files", message: expect.stringContaining("dept.yaml") }]);
  rig.redefine({});
  const worker = await startServer(rig);
  await until(() => rig.model.requests.length > 0);
  expect(await look(worker, first)).toEqual([]);
  expect(await look(worker, await start(worker))).toEqual([{ kind: "queue", ahead: first }]);
});

test("a list of pendings has each one's request, finds one's own among others', and tells a caller no more", async () => {
  const rig = await setUpBilling();
  const server = await serveToPeople(rig);
  const alice = await server.admit("billing");
  await server.start(server.tokens.maria);
  await server.start(alice, { input: { ticket: { body: "x".repeat(5000) } }, vars: { customer: "c7" } });
  const list = async (token, query) => (await server.api("GET", `/pendings?${query}`, { token })).body;
  expect(await list(server.tokens.maria, "limit=1")).toMatchObject({
    pending: [{ may_decide: false }],
    next: expect.any(String),
  });
  const { pending, next } = await list(server.tokens.maria, "limit=1&may_decide=true");
  const origin = { team: "billing", caller: "alice", vars: { customer: "c7" }, is_cut: true };
  expect([pending, next]).toMatchObject([[{ may_decide: true, origin }], null]);
  expect(pending[0].origin.request).toBe(`ticket › body: ${"x".repeat(1985)}`);
  expect(Date.parse(pending[0].opened_at)).toBeGreaterThan(Date.now() - 600_000);
  expect((await list(alice, "")).pending[0]).not.toHaveProperty("origin");
});

test("a preview gives the bytes that an approval then sends, is refused as that is, and decides nothing", async () => {
  const rig = await setUpBilling();
  const server = await serveToPeople(rig);
  const run = await server.start(server.adminToken);
  const preview = (name, changes) =>
    server.post(server.tokens[name], `/pendings/${run.pending[0].id}/preview`, { arguments: changes });
  expect((await preview("omar", { amount: 20 })).status).toBe(403);
  expect((await preview("noor", { amount: 5000 })).body.detail).toContain("The change is refused");
  const { body } = await preview("noor", { amount: 20.1 });
  expect(rig.sent()).toEqual([]);
  await server.approve(server.tokens.noor, run, { arguments: { amount: 20.1 } });
  expect(rig.tools.callsOf("refund").map(({ raw }) => raw)).toEqual([body.request.body]);
});
