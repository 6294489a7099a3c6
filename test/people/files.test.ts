import { expect, test } from "vitest";
import { findToolDeciders } from "../../src/definitions/people.ts";
import { GIT_TOOLS } from "../../src/kits/git/declared.ts";
import { KITS } from "../../src/kits/index.ts";
import { loadCatalog } from "../rig/catalog.ts";
import { makeFolder, setUp, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { workflow } from "../teams/workflows/workflow.ts";
import { calls, failuresOf, testsOf } from "../testing/rig.ts";
import { FINANCE, openOperator, PEOPLE, serveToPeople, setUpBilling } from "./rig.ts";

async function listErrors(files) {
  const { problems } = await loadCatalog({ dir: makeFolder(files), env: {} });
  const errors = problems.filter(({ severity }) => severity === "error");
  return errors.map(({ path, message, remedy }) => `${path.join(".")}: ${message} ${remedy}`);
}

test("an unknown person or group is named where it is written", async () => {
  const approval = { by: ["maria", "finanse"] };
  const errors = await listErrors({
    "dept.yaml": { people: PEOPLE, terminals: { a: {} }, mcp_servers: { bank: { command: "bank" } } },
    "agents/a.yaml": {
      system_prompt: "Help.",
      tools: [
        { name: "t", approval },
        { name: "u", approval: { self: true } },
      ],
      workspace: { access: "write", approval },
      terminal: { approval },
      mcp_servers: [{ name: "bank", approval, tools: ["x", { name: "y", approval }] }],
    },
    "agents/far.yaml": { remote: { card_url: "https://far.example.com/card.json", approval } },
    "departments/team.yaml": {
      members: [{ alias: "a", agent: "a" }],
      orchestration: {
        mode: "workflow",
        steps: [
          { id: "g", steps: [{ id: "s", ask: "?", ...approval }] },
          { id: "m", member: "a", by: ["maria"] },
        ],
      },
    },
  });
  const unknown = errors.filter((error) => /no person or group "finanse".*Did you mean "finance"/.test(error));
  expect(unknown.map((error) => error.split(".by.1")[0]).sort()).toEqual([
    "mcp_servers.0.approval",
    "mcp_servers.0.tools.1.approval",
    "orchestration.steps.0.steps.0",
    "remote.approval",
    "terminal.approval",
    "tools.0.approval",
    "workspace.approval",
  ]);
  expect(errors.filter((error) => !unknown.includes(error))).toEqual([
    expect.stringContaining('"self" has no meaning without "by"'),
    expect.stringContaining('"by" has no meaning in this step'),
  ]);
});

test.each([
  [{ maria: {}, Maria: {} }, "differ only"],
  [{ maria: { slack: "U024BE7LH" }, noor: { slack: "U024BE7LH" } }, "also the Slack ID of maria"],
  [{ maria: { groups: ["noor"] }, noor: {} }, "name of a person too"],
  [{ maria: { slack: "@maria" } }, "not a Slack member ID"],
])("people that could be confused are refused: %j", async (people, cause) => {
  expect(await listErrors({ "dept.yaml": { people } })).toEqual([expect.stringContaining(cause)]);
});

test("the API changes nothing that could take a decision from those named", async () => {
  const slot = (host) => [{ ref: "shop", env: "SHOP_KEY", allowed_hosts: [host] }];
  const rig = await setUp({
    project: { people: PEOPLE, mcp_servers: { bank: { command: "bank" } } },
    agents: ({ tool, host }) => ({
      billing: {
        credential_slots: slot(host),
        tools: [tool("refund", { ...FINANCE, action: { auth_ref: "shop" } })],
        mcp_servers: [{ name: "bank", tools: [{ name: "pay", ...FINANCE }] }],
      },
    }),
    team: workflow([{ id: "sign", approve: "Go on?", by: ["finance"] }]),
  });
  const { api } = await startServer(rig);
  const save = async (route, edit) => {
    const { definition, version = null } = (await api("GET", route)).body;
    const { status, body } = await api("PUT", route, { body: { definition: { ...definition, ...edit }, version } });
    return status === 403 ? body.detail : status;
  };
  const ungated = rig.tools.tool("refund");
  const prompt = { system_prompt: "Help." };
  for (const approval of [
    { by: ["finance", "omar"] },
    { by: ["finance"], self: true },
    { by: ["finance"], when: "false" },
    "human",
  ]) {
    expect(await save("/agents/billing", { tools: [{ ...ungated, approval }] })).toMatch("names who may decide");
  }
  expect(await save("/departments/team", workflow([{ id: "sign", approve: "Go on?" }]))).toMatch(
    "names who may decide",
  );
  expect(await save("/agents/copy", { ...prompt, tools: [ungated] })).toMatch("would reach the host 127.0.0.1");
  expect(await save("/agents/spare", { credential_slots: slot(rig.tools.host) })).toMatch("the key SHOP_KEY");
  expect(await save("/agents/spare", { mcp_servers: ["bank"] })).toMatch("the tool bank__pay");

  writeFiles(rig.dir, { "offers/copy.yaml": { ...prompt, description: "Refunds", tools: [ungated] } });
  const source = { source: "offers/copy.yaml" };
  const { agents } = (await api("POST", "/catalog/preview", { body: source })).body;
  const added = await api("POST", "/catalog/add", {
    body: { ...source, agents: agents.map(({ path, digest }) => ({ path, digest })) },
  });
  expect(added.body.detail).toMatch("would reach the host");

  expect(await save("/agents/billing", prompt)).toBe(200);
  expect(await save("/agents/spare", { ask_user: true })).toBe(200);
  const { report } = (await api("GET", "/departments/team")).body;
  expect(report.steps[0].deciders).toEqual({ by: ["finance"], people: ["maria", "noor"] });
});

test("someone who is named cannot have a trigger start a run that they could then approve", async () => {
  const hook = { run: "billing", webhook: { verify: "token", secret_env: "HOOK_SECRET" } };
  const rig = await setUpBilling(FINANCE, { files: { "triggers/hook.yaml": hook } });
  const { api, post, tokens, adminToken } = await serveToPeople(rig);
  const outcome = ({ status, body }) => (status === 403 ? body.detail : status);
  const save = async (token, slug, edit) => {
    const route = `/triggers/${slug}/definition`;
    const { definition, version = null } = (await api("GET", route)).body;
    return outcome(await api("PUT", route, { token, body: { definition: { ...definition, ...edit }, version } }));
  };
  const store = async (token) =>
    outcome(await api("PUT", "/keys/HOOK_SECRET", { token, body: { value: "a-dummy-secret" } }));
  const payday = { run: "billing", schedule: "0 0 29 2 *", prompt: "Refund me." };
  const NAMED = "agents/billing.yaml names maria to decide";

  const proxy = (await post(tokens.maria, "/tokens", { name: "proxy", role: "admin" })).body.token;
  for (const token of [tokens.maria, proxy]) {
    expect(await save(token, "payday", payday)).toMatch(NAMED);
    expect(await save(token, "hook", { prompt: "Refund me." })).toMatch(NAMED);
    expect(await store(token)).toMatch(NAMED);
  }
  expect((await post(tokens.maria, "/triggers/payday/definition/check", { definition: payday })).body.refusal).toMatch(
    NAMED,
  );
  expect(await save(tokens.maria, "hook", { description: "Tickets", max_daily_usd: 1 })).toBe(200);
  expect([await save(adminToken, "payday", payday), await store(adminToken)]).toEqual([200, 200]);

  writeFiles(rig.dir, { "agents/billing.yaml": "tools: [unclosed" });
  expect(await save(tokens.maria, "hook", { prompt: "Refund me." })).not.toBe(200);
  rig.regate({ approval: { by: ["finance"], self: true } });
  expect(await save(tokens.maria, "hook", { prompt: "Refund me." })).toBe(200);
});

test("a test says who starts and who decides, with which changes, and which decisions are refused", async () => {
  const rig = await setUpBilling({ ...FINANCE, max_amount: 100 });
  const run = (...decisions) =>
    failuresOf(
      rig,
      {
        started_by: "maria",
        replies: { billing: [calls(["refund", { order: "7", amount: 80 }]), "Done"] },
        tools: { refund: "Sent" },
        decisions: decisions.map((decision) => ({ approve: "refund", ...decision })),
        expect: { calls: [{ tool: "refund", arguments: { amount: 20 } }] },
      },
      "billing",
    );
  const change = { by: "noor", arguments: { amount: 20 } };
  const refused = [{ by: "omar" }, { by: "maria" }, { arguments: { amount: 101 } }].map((one) => ({
    ...one,
    refused: true,
  }));
  expect(await run(...refused, change)).toEqual([]);
  expect(await run({ by: "omar" }, change)).toMatchObject([
    { check: "decisions", actual: "Only finance may decide this." },
  ]);
  expect(await run({ ...change, refused: true })).toMatchObject([{ check: "decisions", actual: "it was accepted" }]);
});

test("a run with a change is recorded as a test that passes", async () => {
  const rig = await setUpBilling();
  const { dept, result } = await rig.run();
  await (await dept.approve(result.pending[0].id, { by: "noor", arguments: { amount: 20 } })).result();
  await (await openOperator(rig)).quality.recordTest(result.run_id);
  expect(await testsOf(rig.dir)).toMatchObject([{ failures: [] }]);
});

test("a workspace's `by` holds for its pushes and its merges", () => {
  const workspace = { access: "write", repository: "shop", branches: ["*"], merge_into: ["main"], ...FINANCE };
  for (const { name } of [GIT_TOOLS.push, GIT_TOOLS.merge]) {
    expect(findToolDeciders({ agent: { workspace }, slug: "a", kits: KITS }, name)).toEqual({ by: ["finance"] });
  }
});
