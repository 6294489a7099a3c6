import { expect, test } from "vitest";
import { check } from "../definitions/formats.ts";
import { runCli } from "../rig/cli.ts";
import { hub, makeFolder, membersOf, peers, pipeline } from "../rig/project.ts";

const http = (name, method, more) => ({
  name,
  input_schema: { type: "object", properties: { amount: { type: "number" } } },
  action: { type: "http", method, url: `https://shop.example.com/${name}`, ...more?.action },
  ...more?.tool,
});
const READ = http("look", "GET");
const WRITE = http("send", "POST", { tool: { approval: "none" } });
const PRICED = {
  model: "lab/small",
  providers: { lab: { base_url: "http://127.0.0.1:1/v1", api_key_env: "LAB_KEY" } },
  prices: { "lab/small": { input: 1, output: 2 } },
};

function filesOf(team, agents = {}, project = PRICED) {
  const slugs = [...Object.keys(agents), ...team.members.map(({ agent }) => agent)];
  const manifests = slugs.map((slug) => [`agents/${slug}.yaml`, { system_prompt: "Work.", ...agents[slug] }]);
  return { "dept.yaml": project, "departments/team.yaml": team, ...Object.fromEntries(manifests) };
}

const reportOn = async (...args) => (await check(filesOf(...args), { name: "team", env: { LAB_KEY: "k" } })).teams[0];
const adviceOn = async (...args) => (await reportOn(...args)).advice.map(({ code, members }) => [code, ...members]);

const SUPPORT = filesOf(hub(["desk", { alias: "billing", require_approval: ["send"], deny_tools: ["wipe"] }]), {
  desk: { sub_agents: { enabled: true, allowed_agents: ["billing"] } },
  billing: {
    tools: [
      http("look", "GET", { action: { auth_ref: "shop" } }),
      http("refund", "POST", { tool: { approval: { when: "args.amount > 50" } } }),
      WRITE,
      http("close", "DELETE"),
      http("tag", "POST", { tool: { approval: "none" } }),
      http("wipe", "DELETE", { action: { url: "https://admin.example.com/all" } }),
    ],
    credential_slots: [{ ref: "shop", env: "SHOP_TOKEN", allowed_hosts: ["shop.example.com"] }],
  },
});

test("`check <name>` says who calls whom, what each can reach, and the most that a run costs", async () => {
  const { code, stdout } = await runCli(makeFolder(SUPPORT), ["check", "team"], { env: { LAB_KEY: "secret-value" } });
  expect(code).toBe(0);
  for (const line of [
    "desk gets the request\n  desk may call billing\n  desk may spawn billing\n  No other call is possible.",
    "Hosts:  shop.example.com\n",
    "Keys:   LAB_KEY, SHOP_TOKEN (MISSING)\n",
    "Writes: refund (waits for a person when args.amount > 50), send (waits for a person), close (waits for a person), tag (no gate)\n",
    "Denied: wipe\n",
    "max_hops=32\n",
    "A run costs at most $5.00 (max_budget_usd).",
    "billing reads outside content (look) that could steer a write with approval: none (tag).",
  ]) {
    expect(stdout).toContain(line);
  }
  expect(stdout).not.toContain("secret-value");
});

const BUDGETED = pipeline([
  { alias: "a", max_budget_usd: 0.1 },
  { alias: "b", max_budget_usd: 0.2 },
]);

test.each([
  ["the run's budget", pipeline(["a", "b"], { limits: { max_budget_usd: 2 } }), PRICED, 2],
  ["the members' budgets, when each has one", BUDGETED, PRICED, 0.3],
  ["the run's budget, when one member has none", pipeline([{ alias: "a", max_budget_usd: 0.1 }, "b"]), PRICED, 5],
  ["the day's cap", pipeline(["a", "b"]), { ...PRICED, max_daily_usd: 1 }, 1],
  ["nothing, on free models", pipeline(["a", "b"]), { model: "ollama/small" }, 0],
])("the most that a run costs is %s", async (_case, team, project, usd) => {
  expect((await reportOn(team, {}, project)).most_cost.usd).toBe(usd);
});

const told = (alias, use_when, not_for) => ({ alias, use_when, not_for });
const SOUND = ["desk", told("billing", "invoices, refunds", "delivery"), told("shipping", "parcels, delays")];
const edged = (...edges) => peers(["a", "b", "c"], { topology: { edges: edges.map((edge) => [...edge]) } });

test.each([
  ["a sound hub", hub(SOUND), {}, []],
  ["no negative case", hub(["desk", told("a", "tax"), told("b", "rent")]), {}, [["no_negative_cases", "desk"]]],
  [
    "a shared case",
    hub([...SOUND, told("returns", "broken goods, Delays")]),
    {},
    [["overlapping_roles", "shipping", "returns"]],
  ],
  [
    "nearly the same words",
    hub([...SOUND, told("a", "questions about late parcels"), told("b", "late parcels and other questions")]),
    {},
    [["overlapping_roles", "a", "b"]],
  ],
  ["open allowed_agents", hub(SOUND), { desk: { sub_agents: { enabled: true } } }, [["open_allowed_agents", "desk"]]],
  ["peers in a line", edged("ab", "bc"), {}, [["pipeline_would_do", "a", "b", "c"]]],
  ["peers in a ring", edged("ab", "bc", "ca"), {}, []],
  ["a read beside an ungated write", hub(SOUND), { billing: { tools: [READ, WRITE] } }, [["ungated_write", "billing"]]],
  [
    "a remote callee beside an ungated write",
    hub(SOUND),
    {
      desk: { tools: [WRITE] },
      billing: { system_prompt: undefined, remote: { card_url: "https://example.com/card" } },
    },
    [["ungated_write", "desk"]],
  ],
  ["the two in different members", hub(SOUND), { billing: { tools: [READ] }, shipping: { tools: [WRITE] } }, []],
  [
    "a write that the team gates",
    hub(SOUND, { require_approval: ["send"] }),
    { billing: { tools: [READ, WRITE] } },
    [],
  ],
  [
    "a read of a trusted source",
    hub(SOUND),
    { billing: { tools: [{ ...READ, annotations: { openWorldHint: false } }, WRITE] } },
    [],
  ],
])("the advice on %s", async (_case, team, agents, advice) => {
  expect(await adviceOn(team, agents)).toEqual(advice);
});

test("a webhook's payload is outside text for every member, and a schedule brings none", async () => {
  const adviceWith = async (trigger) => {
    const files = filesOf(hub(SOUND), { billing: { tools: [WRITE] } });
    files["triggers/ticket.yaml"] = { run: "team", ...trigger };
    return (await check(files, { name: "team", env: { LAB_KEY: "k", HOOK: "dummy-hook-secret" } })).teams[0].advice;
  };
  expect(await adviceWith({ webhook: { verify: "github", secret_env: "HOOK" } })).toMatchObject([
    { code: "ungated_write", members: ["billing"], message: expect.stringContaining("the webhook ticket") },
  ]);
  expect(await adviceWith({ schedule: "0 8 * * *", prompt: "Report." })).toEqual([]);
});

test("the advice offers openWorldHint only for the reads that can be given it", async () => {
  const remedyFor = async (billing) => (await reportOn(hub(SOUND), { billing })).advice[0].remedy;
  const web_fetch = { allowed_hosts: ["example.com"] };
  expect(await remedyFor({ tools: [WRITE], web_fetch })).not.toContain("openWorldHint");
  expect(await remedyFor({ tools: [READ, WRITE], web_fetch })).toMatch(/the source of look, .*openWorldHint: false/);
});

test("`--mermaid` draws routes and steps, and no name or guard becomes markup", async () => {
  const steps = [
    { id: "end", member: "a" },
    { id: "ok", approve: "Go on?", depends_on: ["end"], when: 'steps.end.output != "<b>]"' },
    { id: "loop", depends_on: ["ok"], repeat: { until: true }, steps: [{ id: "b", member: "b" }] },
  ];
  const workflow = filesOf({ members: membersOf(["a", "b"]), orchestration: { mode: "workflow", steps } });
  const [ofHub, ofWorkflow, unnamed] = await Promise.all([
    runCli(makeFolder(SUPPORT), ["check", "team", "--mermaid"]),
    runCli(makeFolder(workflow), ["check", "team", "--mermaid"]),
    runCli(makeFolder(workflow), ["check", "--mermaid"]),
  ]);

  expect(ofHub.stdout).toBe(
    'flowchart LR\n  m0["desk"]\n  m1["billing"]\n  request([request]) --> m0\n  m0 --> m1\n  m0 -.->|spawns| m1\n',
  );
  expect(ofWorkflow.stdout.split("\n  ")).toEqual([
    "flowchart LR",
    's0["end: a"]',
    's1{{"ok<br>a person approves<br>when steps.end.output #33;= #34;#60;b#62;#93;#34;"}}',
    'subgraph s2 ["loop<br>until true"]',
    '  s3["b"]',
    "end",
    "s0 --> s1",
    "s1 --> s2\n",
  ]);
  expect(unnamed).toMatchObject({ code: 2, stderr: expect.stringContaining("Name it") });
});
