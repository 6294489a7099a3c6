import { expect, onTestFinished, test, vi } from "vitest";
import { Rechecks } from "../../src/server/http/rechecks.ts";
import { askingAgent, echoAgent, refundTeam } from "../cli/teams.ts";
import { call, delegate } from "../rig/model-server.ts";
import { hub, NO_PRICES, setUp } from "../rig/project.ts";
import { allEventsIn, startServer } from "../rig/serve.ts";
import { never, until } from "../rig/server.ts";
import { contentsOf } from "../rig/store.ts";
import { READ_ONLY } from "../rig/tool-server.ts";

const starter = (server, name) => (token, more) =>
  server.api("POST", "/runs?wait=true", { token, body: { name, input: "Go", ...more } });

test("exposure and grants are separate controls, and each holds from the next request", async () => {
  const server = await startServer(await setUp({ replies: { solo: "A", other: "B" } }));
  const start = starter(server, "solo");
  const [token, forOther] = [await server.admit("solo"), await server.admit("other")];
  const roaming = await server.tokenFor("caller", "alice");
  const statuses = async () =>
    (await Promise.all([token, forOther, roaming].map((one) => start(one)))).map((r) => r.status);
  expect(await statuses()).toEqual([201, 403, 201]);
  expect((await start(await server.tokenFor("caller", "bob"))).status).toBe(403);

  await server.api("DELETE", "/exposure/solo");
  expect((await start(token)).body).toEqual((await start(token, { name: "nothing" })).body);
  expect(await statuses()).toEqual([404, 404, 404]);

  await server.api("PUT", "/exposure/solo");
  await server.api("DELETE", "/grants/solo/alice");
  expect(await statuses()).toEqual([401, 403, 403]);
  await server.admit("solo");
  expect(await statuses()).toEqual([401, 403, 201]);
});

test("a token expires, and the store holds only its hash", async () => {
  const rig = await echoAgent();
  const server = await startServer(rig);
  const [brief, lasting] = [
    await server.admit("solo", "a", { expires_in_secs: 0.05 }),
    await server.admit("solo", "b"),
  ];
  await until(async () => (await server.api("GET", "/runs", { token: brief })).status === 401);
  expect((await starter(server, "solo")(lasting)).body.status).toBe("completed");

  const stored = await contentsOf(rig);
  const all = JSON.stringify([stored, server.logs, (await server.api("GET", "/tokens")).body]);
  expect([brief, lasting, server.adminToken].filter((token) => all.includes(token))).toEqual([]);
});

test("I5: callers who use one context name never meet, and cannot tell each other's runs from none", async () => {
  const rig = await askingAgent();
  const server = await startServer(rig);
  const start = starter(server, "solo");
  const [alice, token] = [await server.admit("solo", "alice"), await server.admit("solo", "bob")];
  const { body: hers } = await start(alice, { input: "marker-a", context: "chat" });
  const { body: his } = await start(token, { input: "marker-b", context: "chat" });
  await start(token, { input: "marker-b", context: "alice/solo/chat" });

  expect([hers.context_id, his.context_id]).toEqual(["chat", "chat"]);
  expect(rig.model.requests.filter(({ raw }) => raw.includes("marker-a"))).toHaveLength(1);
  const tries = (run, pending) => [
    ["GET", `/runs/${run}`],
    ["GET", `/runs/${run}/events`],
    ["POST", `/runs/${run}/cancel`],
    ["GET", `/runs?before=${run}`],
    ["GET", `/pendings?run=${run}`],
    ["GET", `/pendings?after=${pending}`],
    ["POST", `/pendings/${pending}/deny`],
  ];
  const answersTo = async (run, pending) => {
    const answers = await Promise.all(tries(run, pending).map(([method, path]) => server.api(method, path, { token })));
    return JSON.stringify(answers.map(({ status, body }) => [status, body]))
      .replaceAll(run, "RUN")
      .replaceAll(pending, "P");
  };
  expect(await answersTo(hers.run_id, hers.pending[0].id)).toBe(await answersTo("run_none", "p_none"));
  for (const path of ["/runs?caller=alice", "/runs?name=solo&context=chat", "/pendings", "/usage"]) {
    const listed = JSON.stringify((await server.api("GET", path, { token })).body);
    expect([/bob|run_/.test(listed), listed.includes(hers.run_id), listed.includes('alice"')]).toEqual([
      true,
      false,
      false,
    ]);
  }
  const answered = await server.api("POST", `/pendings/${hers.pending[0].id}/answer?wait=1`, {
    token: alice,
    body: { text: "7" },
  });
  expect(answered.body.output).toBe("Told: 7");
});

test("I6: a caller cannot approve in its own run, and its try is on record once", async () => {
  const rig = await refundTeam();
  const server = await startServer(rig);
  const token = await server.admit("team");
  const { run_id, pending } = (await starter(server, "team")(token)).body;
  for (const [verb, body] of [["approve"], ["deny"], ["answer", { text: "yes" }], ["resolve", { outcome: "done" }]]) {
    expect((await server.api("POST", `/pendings/${pending[0].id}/${verb}`, { token, body })).status).toBe(403);
    await server.api("GET", `/runs/${run_id}?wait=1`);
  }
  const events = await allEventsIn(await server.send("GET", `/api/v1/runs/${run_id}/events`));
  expect(events.filter(({ data }) => data.type === "approval.refused")).toMatchObject([{ data: { by: "alice" } }]);
  expect((await server.api("GET", `/runs/${run_id}`)).body).toMatchObject({
    status: "waiting",
    pending: [{ id: pending[0].id }],
  });
  expect(rig.tools.requests).toEqual([]);
});

test("a caller sees nothing that has not passed the output rails of the member that answers it", async () => {
  const rig = await setUp({
    team: hub(["boss", "clerk"]),
    agents: ({ tool }) => ({
      boss: { guardrails: { output: { redact_pii: true } } },
      clerk: { tools: [tool("look", READ_ONLY), tool("send", { approval: "human" })] },
    }),
    handlers: { look: () => ({ email: "ann@example.com" }) },
    replies: {
      boss: [delegate("clerk"), ({ results }) => results[0]],
      clerk: [call("look"), call("send", { to: "ann@example.com" }), "It is ann@example.com"],
    },
  });
  const server = await startServer(rig);
  const token = await server.admit("team");
  const waiting = (await starter(server, "team")(token)).body;
  await server.api("POST", `/pendings/${waiting.pending[0].id}/approve?wait=1`);
  const seenBy = async (who) => {
    const events = await allEventsIn(await server.send("GET", `/api/v1/runs/${waiting.run_id}/events`, { token: who }));
    return JSON.stringify([events, (await server.api("GET", `/runs/${waiting.run_id}?full=1`, { token: who })).body]);
  };
  expect(JSON.stringify(waiting) + (await seenBy(token))).not.toMatch(/ann@|127\.0\.0\.1|\.yaml/);
  expect(await seenBy(token)).toContain("It is [email]");
  expect(await seenBy(undefined)).toContain("ann@example.com");
});

test("vars come from the request or the token, and a caller can change neither a pinned one nor its limits", async () => {
  const rig = await echoAgent({
    agents: { solo: { system_prompt: "You are solo. For {vars.customer} in {vars.lang}." } },
  });
  const server = await startServer(rig);
  const start = starter(server, "solo");
  const token = await server.admit("solo", "shop", { vars: { customer: "c1" } });
  expect((await start(token, { vars: { lang: "fr" }, budget: 500 })).status).toBe(201);
  expect(rig.model.requests[0].raw).toContain("For c1 in fr.");

  const vars = { lang: "fr" };
  const refused = [
    { vars: { ...vars, customer: "c2" } },
    { vars, model: "lab/big" },
    { vars, limits: { max_turns: 99 } },
    {},
  ];
  expect((await Promise.all(refused.map((more) => start(token, more)))).map(({ status }) => status)).toEqual([
    403, 403, 403, 400,
  ]);
  expect((await start(token, { vars, budget: 0.0001 })).body.reason.code).toBe("max_budget_usd");
  const [, generous] = (await server.api("GET", "/runs")).body.runs;
  const [{ data: started }] = await allEventsIn(await server.send("GET", `/api/v1/runs/${generous.run_id}/events`));
  expect(started.limits).toEqual({});
  const rival = { name: "shop", role: "caller", vars: { customer: "c2" } };
  expect((await server.api("POST", "/tokens", { body: rival })).status).toBe(409);
});

test("a quota holds over runs at once, spares other callers, and can be raised", async () => {
  const rig = await setUp({
    project: { prices: { "lab/small": { input: 0, output: 100 } } },
    agents: { solo: { max_output_tokens: 1000 } },
    replies: { solo: { text: "Done", usage: { prompt_tokens: 1, completion_tokens: 1000 } } },
  });
  const server = await startServer(rig);
  const start = starter(server, "solo");
  const [token, other] = [
    await server.admit("solo", "alice", { max_daily_usd: 0.3 }),
    await server.admit("solo", "bob"),
  ];
  const answers = await Promise.all(Array.from({ length: 8 }, () => start(token)));
  expect(rig.model.requests).toHaveLength(3);
  expect(answers.map(({ body }) => body.output ?? body.reason?.code ?? body.code).toSorted()).toEqual([
    ...Array(3).fill("Done"),
    ...Array(5).fill("quota"),
  ]);
  const refused = await start(token);
  expect([refused.status, refused.headers.has("retry-after")]).toEqual([429, true]);
  expect((await start(other)).body.output).toBe("Done");

  const [limits, usage] = await Promise.all([
    rig.cli("limits", "alice", "--max-daily-usd", "1"),
    rig.cli("usage", "--by", "caller,agent,provider,model"),
  ]);
  expect(limits.stdout).toMatch(/alice +600 +\$1\.00 +\$0\.3000/);
  expect(usage.stdout).toMatch(/alice +solo +lab +lab\/small +3 .*\nbob +solo +lab +lab\/small +1 /);
  expect((await start(token)).body.output).toBe("Done");
});

test("a spent quota is told at once, though another caller has a call in flight", async () => {
  const rig = await setUp({
    project: { prices: { "lab/small": { input: 0, output: 100 } } },
    agents: { solo: { max_output_tokens: 1000 } },
    replies: { solo: { text: "Done", usage: { prompt_tokens: 1, completion_tokens: 1000 } }, slow: () => never },
  });
  const server = await startServer(rig);
  const start = starter(server, "solo");
  await server.api("POST", "/runs", { token: await server.admit("slow", "bob"), body: { name: "slow", input: "Go" } });
  await until(() => rig.model.requests[0]);
  const spent = await server.admit("solo", "alice", { max_daily_usd: 0.1 });
  expect([(await start(spent)).status, (await start(spent)).status]).toEqual([201, 429]);
  expect((await start(await server.admit("solo", "carol", { max_daily_usd: 0.05 }))).body.reason.code).toBe("quota");
});

test("a caller is not told what is wrong with the project, and the log is", async () => {
  const server = await startServer(await echoAgent({ project: NO_PRICES }));
  const { status, body } = await starter(server, "solo")(await server.admit("solo"));
  expect([status, body.detail]).toEqual([503, "solo cannot work just now.\nTell whoever runs this server."]);
  expect(server.logs.find(({ level }) => level === "error").error).toContain("lab/small has no known price");
});

test("open streams end when their grant is revoked, and share a check that cuts nobody else's", async () => {
  const server = await startServer(await setUp({ replies: { solo: () => never } }));
  const share = vi.spyOn(Rechecks.prototype, "share");
  onTestFinished(() => share.mockRestore());
  async function openStreams(caller, count) {
    const token = await server.tokenFor("caller", caller);
    await server.admit("solo", caller);
    const { run_id } = (await server.api("POST", "/runs", { token, body: { name: "solo", input: "Go" } })).body;
    const open = () => server.send("GET", `/api/v1/runs/${run_id}/events`, { token });
    return { run_id, streams: await Promise.all(Array.from({ length: count }, open)) };
  }
  const [bob, alice] = [await openStreams("bob", 1), await openStreams("alice", 20)];
  await server.api("DELETE", "/grants/solo/alice");
  await Promise.all(alice.streams.map((stream) => expect(allEventsIn(stream)).rejects.toThrow("terminated")));
  expect(new Set(share.mock.results.map(({ value }) => value)).size).toBeLessThan(8);

  await server.api("POST", `/runs/${bob.run_id}/cancel`);
  expect((await allEventsIn(bob.streams[0])).at(-1).data.type).toBe("run.ended");
});

test("the commands expose, grant and revoke while a server runs", async () => {
  const rig = await echoAgent();
  const server = await startServer(rig);
  const [exposed, added, viewer, unknown, nameless] = await Promise.all([
    rig.cli("a2a", "exposure", "enable", "solo", "--json"),
    rig.cli("a2a", "callers", "add", "solo", "--external", "shop", "--expires-in", "30d", "--json"),
    rig.cli("tokens", "create", "audit", "--role", "viewer", "--json"),
    rig.cli("a2a", "exposure", "enable", "sole"),
    rig.cli("a2a", "callers", "add", "solo"),
  ]);
  const statuses = async () =>
    Promise.all(
      [added, viewer].map(async ({ json: { token } }) => (await server.api("GET", "/runs", { token })).status),
    );
  expect(exposed.json).toMatchObject({ exposed: true, card: "/a2a/solo/.well-known/agent-card.json" });
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean "solo"') });
  expect(nameless).toMatchObject({ code: 2, stderr: expect.stringContaining("dept a2a callers add --help") });
  expect((await starter(server, "solo")(added.json.token)).body.caller).toBe("shop");
  expect((await rig.cli("a2a", "callers", "list", "solo")).stdout).toMatch(/solo +shop/);
  expect(await statuses()).toEqual([200, 200]);

  await Promise.all([
    rig.cli("a2a", "callers", "revoke", "solo", "--external", "shop"),
    rig.cli("tokens", "revoke", viewer.json.id),
  ]);
  expect(await statuses()).toEqual([401, 401]);
  expect((await rig.cli("tokens", "list")).stdout.match(/revoked/g)).toHaveLength(2);
});

test("a grant says whether a token still opens it, and adding a known name says what became of its quota", async () => {
  const rig = await setUp({ replies: { solo: "Done", other: "Done" } });
  const server = await startServer(rig);
  const add = async (target, terms) =>
    (await server.api("POST", `/grants/${target}`, { body: { external: "shop", ...terms } })).body;
  const readHolder = async () => (await server.api("GET", "/grants/solo")).body.callers[0];

  const first = await add("solo", { max_daily_usd: 3 });
  expect([first.max_daily_usd, first.earlier_daily_usd]).toEqual([3, undefined]);
  expect(await add("other")).toMatchObject({ max_daily_usd: 3, earlier_daily_usd: 3 });
  await server.api("DELETE", `/tokens/${first.token_id}`);
  expect(await readHolder()).toMatchObject({ state: "revoked", max_daily_usd: 3, has_own_quota: true });
  await add("solo", { expires_in_secs: 0.001 });
  await until(async () => (await readHolder()).state === "expired");
  await server.tokenFor("caller", "shop");
  expect((await readHolder()).state).toBe("valid");

  const again = await rig.cli("a2a", "callers", "add", "solo", "--external", "shop", "--max-daily-usd", "5");
  expect(again.stderr).toContain("The quota of shop was $3.00, and is now $5.00 a day");
});
