import { describe, expect, test } from "vitest";
import { call } from "../rig/model-server.ts";
import { setUp, writeFiles } from "../rig/project.ts";
import { until } from "../rig/server.ts";
import { chatClient, user } from "../server/chat-client.ts";
import { overHttp } from "../server/mcp-client.ts";
import { setUpCoder } from "../teams/coding-rig.ts";
import { workflow } from "../teams/workflows/workflow.ts";
import { startMcp, tool } from "../tools/mcp/mock.ts";
import { FINANCE, openOperator, PEOPLE, refund, retell, serveToPeople, setUpBilling } from "./rig.ts";

const forbidden = (text) => ({ status: 403, body: { detail: expect.stringContaining(text) } });
const ONLY_FINANCE = "Only finance may decide";
const OWN_RUN = "maria started this run";

describe("over HTTP", () => {
  test("only those named decide, each reader is told whether they may, and the decision is on record", async () => {
    const rig = await setUpBilling();
    const { api, send, post, start, approve, tokens, adminToken, tokenFor } = await serveToPeople(rig);
    const run = await start(adminToken);
    const { id } = run.pending[0];
    const viewer = await tokenFor("viewer");
    const read = async (token) => (await api("GET", "/pendings", { token })).body.pending[0];
    expect(await read(tokens.noor)).toMatchObject({ by: ["finance"], may_decide: true, deciders: ["maria", "noor"] });
    expect(await read(adminToken)).toMatchObject({ may_decide: false, why_not: expect.stringContaining(ONLY_FINANCE) });
    expect((await api("GET", `/pendings/${id}`, { token: viewer })).body.may_decide).toBe(false);

    for (const token of [adminToken, tokens.omar, await tokenFor("approver", "finance")]) {
      expect(await approve(token, run)).toMatchObject(forbidden(ONLY_FINANCE));
      expect(await post(token, `/pendings/${id}/deny`)).toMatchObject(forbidden(ONLY_FINANCE));
    }
    const approveInBrowser = async (token) => {
      const session = await send("POST", "/api/v1/session", { token });
      const { origin } = new URL(session.url);
      const headers = { cookie: session.headers.get("set-cookie").split(";")[0], origin };
      return api("POST", `/pendings/${id}/approve?wait=true`, { token: null, headers, body: {} });
    };
    expect(await approveInBrowser(adminToken)).toMatchObject(forbidden(ONLY_FINANCE));
    expect(rig.sent()).toEqual([]);

    const { body: done } = await approveInBrowser(tokens.noor);
    const record = { verdict: "approved", by: "noor", via: "web", at: expect.stringMatching(/^\d{4}-.*Z$/) };
    expect(done).toMatchObject({ status: "completed", decisions: [{ pending_id: id, tool: "refund", ...record }] });
    expect((await api("GET", `/pendings/${id}`)).body.decision).toEqual(record);
    expect(rig.sent()).toHaveLength(1);
  });

  test("nobody decides a run that they started, forked or made a token for, and a later run is its own starter's", async () => {
    const rig = await setUpBilling(FINANCE, { replies: () => refund() });
    const { post, start, approve, tokens, adminToken, operator, api } = await serveToPeople(rig);
    const fork = async (token, { run_id }) =>
      (await post(token, `/runs/${run_id}/fork?wait=true`, { task: "billing" })).body;
    const make = async (token, name) => (await post(token, "/tokens", { name, role: "admin" })).body.token;
    const own = await start(tokens.maria, { context: "one" });
    const byProxy = await start(await make(await make(tokens.maria, "first"), "second"));
    for (const run of [own, await fork(adminToken, own), await fork(tokens.maria, await start(adminToken)), byProxy]) {
      expect(await approve(tokens.maria, run)).toMatchObject(forbidden(OWN_RUN));
    }
    expect((await api("GET", `/pendings/${own.pending[0].id}`)).body.deciders).toEqual(["noor"]);

    const later = await start(adminToken, { context: "one" });
    expect((await api("GET", `/pendings/${later.pending[0].id}`)).body.deciders).toEqual(["maria", "noor"]);
    await operator.pendings.decide(own.pending[0].id, { verdict: "denied" });
    const decision = await until(async () => (await operator.pendings.get(own.pending[0].id)).decision);
    expect(decision).toMatchObject({ by: expect.stringMatching(/^operator/), via: "cli" });
    expect(rig.sent()).toEqual([]);
  });

  test("the API makes no token for a person, and one that it made before they were listed is not theirs", async () => {
    const rig = await setUpBilling();
    const { post, start, approve, adminToken, tokenFor } = await serveToPeople(rig);
    for (const name of ["maria", "MARIA", "ｍaria"]) {
      expect(await post(adminToken, "/tokens", { name, role: "admin" })).toMatchObject(forbidden("command line"));
      expect(await post(adminToken, "/grants/billing", { external: name })).toMatchObject(forbidden("command line"));
    }
    const early = await tokenFor("approver", "zoe");
    rig.redefine({ project: { people: { ...PEOPLE, zoe: { groups: ["finance"] } } } });
    expect(await approve(early, await start(adminToken))).toMatchObject(forbidden("does not stand for zoe"));
  });

  test("a caller is not shown a question that is for others, and cannot answer it on any protocol", async () => {
    const rig = await setUp({
      project: { people: PEOPLE },
      team: workflow([{ id: "limit", ask: "What is the secret limit?", by: ["finance"] }]),
    });
    const server = await serveToPeople(rig);
    const token = await server.admit("team", "shop");
    const reply = await chatClient(server, "team", token).say([user("Go")], { user: "Maria@Example.com" });
    const [{ id, run_id }] = await server.operator.pendings.listAll();
    const seen = await server.api("GET", "/pendings", { token });
    expect(seen.body.pending).toMatchObject([{ id, kind: "approval", may_decide: false }]);
    expect(JSON.stringify([reply, seen.body])).not.toMatch(/secret limit|finance|noor/);

    const answer = (as) => server.post(as, `/pendings/${id}/answer?wait=true`, { text: "5" });
    expect((await answer(token)).status).toBe(403);
    const mcp = await overHttp(server, "team", token);
    expect((await mcp.ask({ run_id, answer: "5" })).isError).toBe(true);
    const a2a = (method, params) =>
      server
        .send("POST", "/a2a/team", {
          token,
          headers: { "a2a-version": "1.0" },
          body: { jsonrpc: "2.0", id: 1, method, params },
        })
        .then((got) => got.json());
    const message = { messageId: "m1", taskId: run_id, role: "ROLE_USER", parts: [{ text: "5" }] };
    expect((await a2a("SendMessage", { message })).result.task.status.state).toBe("TASK_STATE_AUTH_REQUIRED");
    expect((await a2a("ListTasks", { status: "TASK_STATE_AUTH_REQUIRED" })).result.tasks).toHaveLength(1);

    expect(await answer(server.tokens.maria)).toMatchObject(forbidden(OWN_RUN));
    expect((await answer(server.tokens.noor)).body).toMatchObject({
      output: "5",
      decisions: [{ by: "noor", via: "api" }],
    });
  });
});

describe("in a program", () => {
  const refusalOf = (deciding) =>
    deciding.then(
      () => "accepted",
      ({ message }) => message,
    );

  test("it must say who decides, and `self` lets the one who started the run", async () => {
    const rig = await setUpBilling({ approval: { by: ["maria"], self: true } });
    const { dept, result } = await rig.run("Go", { by: "maria" });
    const { id } = result.pending[0];
    expect(await refusalOf(dept.approve(id))).toBe("Only maria may decide this.\nSay who decides, with `by`.");
    for (const by of ["Maria", "noor", "operator:root"])
      expect(await refusalOf(dept.approve(id, { by }))).toMatch("Only maria");
    const { decisions } = await (await dept.approve(id, { by: "maria" })).result();
    expect(decisions).toMatchObject([{ by: "maria", via: "library" }]);
  });

  test("whoever retries a run has started it too", async () => {
    let isBroken = true;
    const rig = await setUpBilling(FINANCE, {
      replies: () => (isBroken ? { status: 400, error: "Broken" } : refund()),
    });
    const { dept, run } = await rig.run();
    isBroken = false;
    const { pending } = await (await dept.retry(run.id, { by: "maria" })).result();
    expect(await refusalOf(dept.approve(pending[0].id, { by: "maria" }))).toMatch(OWN_RUN);
  });

  test("an unknown outcome, a repeat and a call after a denial are all theirs, where the condition does not hold", async () => {
    let sends = 0;
    const rig = await setUpBilling(
      { approval: { when: "args.amount > 50", by: ["finance"] } },
      {
        replies: [refund(5), refund(5), refund(5), refund(6), retell],
        handlers: { refund: (_request, response) => void (sends++ === 0 && response.destroy()) },
      },
    );
    const { dept, run } = await rig.run();
    const asked = [];
    for (let result = await run.result(); result.status === "waiting"; result = await run.result()) {
      const [{ id, kind, causes }] = result.pending;
      const decide = (by) => (kind === "approval" ? dept.deny(id, "No", { by }) : dept.resolve(id, "done", "", { by }));
      asked.push(causes?.[0].code ?? kind);
      expect(await refusalOf(decide("omar"))).toMatch(ONLY_FINANCE);
      await decide("noor");
    }
    expect(asked).toEqual(["outcome_unknown", "repeat", "denied_before"]);
  });

  test("a person must pass both the run's files and today's, and whoever is removed is out", async () => {
    const rig = await setUpBilling();
    const { dept, result } = await rig.run();
    const approveAs = (by) => refusalOf(dept.approve(result.pending[0].id, { by }));
    rig.regate({ approval: "human" });
    expect(await approveAs("omar")).toMatch(ONLY_FINANCE);
    rig.regate({ approval: { by: ["omar", "noor"] } });
    expect([await approveAs("omar"), await approveAs("maria")]).toEqual([
      expect.stringContaining(ONLY_FINANCE),
      expect.stringContaining("Only omar or noor"),
    ]);
    rig.redefine({ project: { people: { maria: PEOPLE.maria } } });
    expect(await approveAs("noor")).toMatch(ONLY_FINANCE);
    rig.redefine({ project: { people: { maria: PEOPLE.maria }, colour: "red" } });
    expect(await approveAs("maria")).toMatch("dept.yaml has an error");
    rig.redefine({ project: {} });
    expect(await approveAs("maria")).toMatch("stands for nobody");
    expect(rig.sent()).toEqual([]);
    await (await (await openOperator(rig)).pendings.decide(result.pending[0].id, { verdict: "approved" })).result();
    expect(rig.sent()).toHaveLength(1);
  });

  test("a `by` that is added holds for what waits already, and a file that cannot be read is no way round it", async () => {
    const rig = await setUpBilling({ approval: "human" });
    const { dept, result } = await rig.run();
    const approveAs = (by) => refusalOf(dept.approve(result.pending[0].id, { by }));
    writeFiles(rig.dir, { "agents/billing.yaml": "tools: [" });
    expect(await approveAs("omar")).toMatch("agents/billing.yaml has an error");
    rig.regate(FINANCE);
    expect([await approveAs("omar"), await approveAs("noor")]).toEqual([
      expect.stringMatching(ONLY_FINANCE),
      "accepted",
    ]);
  });

  test("an MCP server's tool, a remote agent and an approve step take `by`", async () => {
    const server = await startMcp([tool("pay")]);
    const rig = await setUp({
      project: { people: PEOPLE, network: { allow_private: [server.host] }, mcp_servers: { bank: server.http } },
      agents: {
        payer: { mcp_servers: [{ name: "bank", ...FINANCE }] },
        far: { system_prompt: undefined, remote: { card_url: `http://${server.host}/card.json`, ...FINANCE } },
      },
      replies: { payer: [call("bank__pay"), "Paid"] },
      team: workflow([
        { id: "payer", member: "payer" },
        { id: "far", member: "far" },
        { id: "sign", approve: "Go on?", by: ["finance"] },
      ]),
    });
    const { dept, result } = await rig.run();
    expect(result.pending.map(({ tool }) => tool).sort()).toEqual(["bank__pay", "send_message", "sign"]);
    for (const { id } of result.pending)
      expect(await refusalOf(dept.approve(id, { by: "omar" }))).toMatch(ONLY_FINANCE);
  });

  test("a coding agent's `by` covers what its program asks for", async () => {
    const rig = await setUpCoder([[{ call: { append: "one" } }, { say: "Done." }]], {
      coder: FINANCE,
      project: { people: PEOPLE },
    });
    const { dept, result } = await rig.run();
    const [asked] = (await (await dept.approve(result.pending[0].id, { by: "noor" })).result()).pending;
    expect(asked).toMatchObject({ tool: "edit", by: ["finance"] });
    expect(await refusalOf(dept.approve(asked.id, { by: "omar" }))).toMatch(ONLY_FINANCE);
  });
});

test("the start of an id finds its pending, and never comes to mean another once that is settled", async () => {
  const rig = await setUpBilling(FINANCE, { replies: [{ calls: [refund(1), refund(2)] }, retell] });
  const { result } = await rig.run();
  const { pendings, runs } = await openOperator(rig);
  const [first, second] = result.pending.map(({ id }) => id);
  await (await pendings.decide(first, { verdict: "denied" })).result();
  expect((await pendings.findToDecide(first.slice(0, 11), "approved")).id).toBe(first);
  await expect(pendings.findToDecide("p_", "approved")).rejects.toThrow([first, second].sort().join(", "));
  for (const start of ["", "p_%", `${first}0`]) {
    await expect(pendings.findToDecide(start, "approved")).rejects.toThrow("There is no pending");
  }
  expect(await runs.expandId(result.run_id.slice(4, 6))).toBe(result.run_id);
});
