import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hub, pipeline, setUp, writeFiles } from "../rig/project.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";
import { takes } from "../tools/one-tool.ts";
import { asks, calls, failuresOf, testsOf } from "./rig.ts";

const shop = () =>
  setUp({
    team: hub(["desk", "billing", "shipping", "legal"]),
    project: { providers: { paid: { base_url: "http://127.0.0.1:1/v1", api_key_env: "NOT_SET" } } },
    agents: (tools) => ({
      billing: {
        tools: [tools.tool("refund", { ...GATED, ...takes({ amount: "number" }), action: { auth_ref: "shop" } })],
        credential_slots: [{ ref: "shop", env: "SHOP_TOKEN", allowed_hosts: [tools.host] }],
        fallback_models: ["paid/large"],
      },
      shipping: { tools: [tools.tool("track", READ_ONLY)], ask_user: true },
    }),
  });

const usage = { input_tokens: 1000, output_tokens: 500 };
const PARALLEL = {
  replies: {
    desk: [
      { ...asks("billing", "shipping"), usage },
      { text: "Both are done", usage },
    ],
    billing: [
      { ...calls(["refund", { amount: 40 }]), usage },
      { when: '"id":7', text: "Refunded", usage },
    ],
    shipping: [
      { ...calls(["track"]), usage },
      { when: "in Leeds", text: "Near", usage },
    ],
  },
  tools: { refund: [{ when: { amount: 1 }, error: "Too little" }, { result: { id: 7 } }], track: "in Leeds" },
  decisions: [{ approve: "refund" }],
};

test("K1: a parallel team is tested on its route, arguments and cost, with no key, network or store", async () => {
  const rig = await shop();
  const expected = {
    ...{ output: "Both are done", contains: ["Both", "done"], not_contains: "sorry", matches: "^Both .* done$" },
    ...{ schema: { type: "string" }, cel: 'size(route) == 3 && output.startsWith("Both")' },
    ...{ route: ["desk", ["shipping", "billing"]], called: ["billing"], not_called: ["legal"] },
    calls: [{ tool: "refund", member: "billing", arguments: { amount: 40 }, times: 1 }],
    ...{ max_cost_usd: 0.012, max_model_calls: 6 },
  };
  expect(await failuresOf(rig, { ...PARALLEL, expect: expected })).toEqual([]);
  expect((await testsOf(rig.dir))[0].cost_usd).toBe(0.012);
  expect([rig.model.requests, rig.tools.requests, existsSync(join(rig.dir, ".dept"))]).toEqual([[], [], false]);
});

test("every kind of expectation can fail", async () => {
  const expected = {
    ...{ status: "failed", degraded: true, reason: "max_hops", route: ["desk", "billing"], called: ["legal"] },
    ...{ not_called: ["billing"], max_cost_usd: 0.011, max_model_calls: 5, output: "Both", contains: "sorry" },
    ...{ not_contains: "done", matches: "^done", schema: { type: "object" }, cel: "output.missing == 1" },
    calls: [{ tool: "refund", arguments: { amount: 41 } }],
  };
  const failures = await failuresOf(await shop(), { ...PARALLEL, expect: expected });
  expect(failures.map(({ check }) => check)).toEqual(Object.keys(expected));
  expect(failures.at(-1).actual).toEqual([{ member: "billing", tool: "refund", arguments: { amount: 40 } }]);
});

test("a gap in the script fails a test even when the hub copes with it", async () => {
  const rig = await shop();
  const checks = async (changes) =>
    (await failuresOf(rig, { ...PARALLEL, expect: { degraded: true }, ...changes })).map(({ check }) => check);
  expect(await checks({ replies: { ...PARALLEL.replies, shipping: [] } })).toEqual(["replies"]);
  expect(await checks({ tools: { refund: PARALLEL.tools.refund } })).toEqual(["tools"]);
  expect(await checks({ decisions: [{ approve: "refund" }, { answer: "Yes" }], expect: {} })).toEqual(["decisions"]);
  expect(await checks({ decisions: [], expect: {} })).toEqual(["status"]);
  expect(rig.tools.requests).toEqual([]);
});

test("a question, a lost write and a failing model can all be scripted", async () => {
  const failures = await failuresOf(await shop(), {
    replies: {
      desk: [asks("billing", "shipping", "legal"), { when: "legal: failed", text: "Nearly all" }],
      billing: [calls(["refund", { amount: 5 }]), { when: "confirmed that this was done", text: "Refunded" }],
      shipping: [calls(["ask_user", { question: "Which?" }]), { when: "1042", text: "Found" }],
      legal: [{ error: "Down" }],
    },
    tools: { refund: { lost: true } },
    decisions: [{ resolve: "refund" }, { answer: "1042", member: "shipping" }, { approve: "refund" }],
    expect: { degraded: true, output: "Nearly all" },
  });
  expect(failures).toEqual([]);
});

test("remote and coding agents, MCP, Git, commands and rail services are stood in for, and files are real", async () => {
  const rig = await setUp({
    team: (tools) => pipeline(["far", "coder", "maker"], { guardrails: { input: { http: { url: tools.url } } } }),
    project: (tools) => ({
      mcp_servers: { crm: { url: tools.url } },
      coding_agents: { acp: { command: "no-such-program" } },
      repositories: { app: { url: "no-such-repository" } },
      terminals: { maker: { env: { TOKEN: { slot: "build" } } } },
    }),
    agents: (tools) => ({
      far: { system_prompt: undefined, remote: { card_url: tools.url } },
      coder: { coding_agent: "acp" },
      maker: {
        mcp_servers: [{ name: "crm", approval: "human" }],
        workspace: { access: "write", repository: "app", branches: ["dept/*"] },
        terminal: {},
        credential_slots: [{ ref: "build", env: "BUILD_TOKEN", allowed_hosts: [tools.host] }],
      },
    }),
  });
  const written = ["write_file", { path: "a.txt", content: "Really here" }];
  const script = {
    replies: {
      far: ["From afar"],
      coder: [{ when: "From afar", text: "Coded" }],
      maker: [
        calls(written, ["crm__save", { id: 1 }], ["git_push"], ["run_command", { command: "make" }]),
        calls(["read_file", { path: "a.txt" }]),
        { when: "Really here", text: "Made" },
      ],
    },
    tools: { crm__save: "Saved", git_push: "Pushed", run_command: "Built" },
  };
  const made = ["crm__save", "git_push", "run_command"].map((tool) => ({ tool }));
  expect(await failuresOf(rig, { ...script, decisions: [{ approve: "crm__save" }], expect: { calls: made } })).toEqual(
    [],
  );
  const blocked = { status: "failed", reason: "guardrail", not_called: ["maker"] };
  expect(await failuresOf(rig, { ...script, rail_blocks: ["afar"], expect: blocked })).toEqual([]);
  expect([rig.tools.requests, existsSync(join(rig.dir, ".dept"))]).toEqual([[], false]);
});

test("the command shows expected beside actual, writes JUnit, filters by words and keeps text inert", async () => {
  const rig = await setUp({ team: pipeline(["a", "b"]) });
  const replies = { a: ["One"], b: ["Line 1\n<b>&\u001b[31m\u0000Line 2"] };
  const tests = [
    { name: "Good", input: "Go", replies },
    { name: 'Bad "<one>"', input: "Go", replies, expect: { route: ["b", "a"], output: "Line 1\nLine 3" } },
  ];
  writeFiles(rig.dir, { "tests/deep/team.json": JSON.stringify({ run: "team", tests }, null, 2) });
  const report = join(rig.dir, "out/junit.xml");
  const { code, stdout } = await rig.cli("test", "--junit", report);

  expect(code).toBe(1);
  expect(stdout).toContain('✗ Bad "<one>" (tests/deep/team.json:16)');
  expect(stdout).toMatch(/route\n +expected: \["b","a"\]\n +actual: +\["a","b"\]/);
  expect(stdout).toMatch(/ Line 1\n +-Line 3\n +\+<b>&Line 2/);
  const xml = readFileSync(report, "utf8");
  expect(xml).toMatch(/<testsuites tests="2" failures="1"/);
  expect(xml).toContain('name="Bad &#34;&#60;one&#62;&#34;"');
  expect(xml).toContain("+&#60;b&#62;&#38;Line 2");
  expect(await rig.cli("test", "GOOD", "--json")).toMatchObject({ code: 0, json: { passed: 1, scripted: true } });
  expect((await rig.cli("test", "nothing")).code).toBe(2);
});

test("what could never fail, or never be judged, is refused with its line", async () => {
  const rig = await shop();
  const text = `run: team
tests:
  - name: Slips
    input: Go
    replies: {dsk: [Hi]}
    tools: {refnd: Done}
    expect:
      not_called: [biling]
      calls: [{tool: refunds, times: 0}]
      matches: "("
      cel: outpt == 1
`;
  writeFiles(rig.dir, { "tests/slips.yaml": text });
  const { code, json } = await rig.cli("test", "--json");
  expect(code).toBe(2);
  expect(json.error.problems.map(({ line }) => line)).toEqual([5, 6, 8, 9, 10, 11]);
  expect(json.error.problems[2].remedy).toContain('Did you mean "billing"?');
});

test("a test with no replies is told that `replies: {}` will do for a run that calls no model", async () => {
  const steps = [
    { id: "sign", approve: "Go on?" },
    { id: "write", member: "writer", depends_on: ["sign"] },
  ];
  const team = { members: [{ alias: "writer", agent: "writer" }], orchestration: { mode: "workflow", steps } };
  const rig = await setUp({ team });
  await expect(failuresOf(rig, {})).rejects.toThrow("`replies: {}` will do");
  expect(await failuresOf(rig, { replies: {}, expect: { status: "waiting" } })).toEqual([]);
});
