import { describe, expect, test } from "vitest";
import { runCli } from "../rig/cli.ts";
import { makeFolder, membersOf } from "../rig/project.ts";
import { check, filesIn, WRITERS } from "./formats.ts";

const env = { SHOP_TOKEN: "dummy" };

function soundProject() {
  const tool = {
    name: "refund",
    input_schema: { type: "object", properties: { order: { type: "string" }, amount: { type: "number" } } },
    action: { type: "http", method: "POST", url: "https://shop.example.com/{order}", auth_ref: "shop" },
    approval: "human",
  };
  const first = { name: "policy", action: { type: "prompt-template", template: "Be kind." } };
  const slot = { ref: "shop", env: "SHOP_TOKEN", allowed_hosts: ["shop.example.com"] };
  const agent = { name: "Billing", system_prompt: "Bill.", tools: [first, tool], credential_slots: [slot] };
  const desk = { system_prompt: "Greet." };
  const members = membersOf(["desk", "billing"]);
  const team = { name: "Support", members, topology: { pattern: "hub-orchestrator", hub: "desk" } };
  const project = { max_daily_usd: undefined, network: { allow_private: [] }, model: "scripted/demo" };
  const script = { delay_ms: 1, replies: { desk: [{ text: "Hello" }] } };
  const values = {
    dept: project,
    "agents/billing": agent,
    "agents/desk": desk,
    "departments/team": team,
    "scripted/demo": script,
  };
  return { tool, action: tool.action, slot, agent, desk, members, team, project, script, values };
}

const crowd = (size) => membersOf(Array.from({ length: size }, (_, at) => ({ alias: `desk-${at}`, agent: "desk" })));
const set = (part, changes) => (parts) => Object.assign(parts[part], changes);
const both =
  (...changes) =>
  (parts) =>
    changes.map((change) => change(parts));
const member = (changes) => (parts) => Object.assign(parts.members[1], changes);
const LAB = { providers: { lab: { base_url: "http://127.0.0.1:8080/v1" } } };

// Each row: the fault, the change that makes it, then what its line, its cause and its remedy hold.
// biome-ignore format: a table
const ERRORS = {
  "departments/team": [
    ["one member", ({ members }) => members.pop(), "members", "at least 2 members, and this has 1", "Add a member"],
    ["17 members", ({ members }) => members.push(...crowd(15)), "members", "at most 16 members, and this has 17", "split"],
    ["9 peers", set("team", { members: crowd(9), topology: { pattern: "peer-to-peer" } }), "members", "at most 8 peers", "hub-orchestrator"],
    ["no hub", ({ team }) => delete team.topology.hub, "topology", "has no hub", "one of: desk, billing"],
    ["a hub that is no member", ({ team }) => (team.topology.hub = "dsk"), "dsk", "not the alias of a member", 'mean "desk"'],
    ["a hub in a pipeline", ({ team }) => (team.topology.pattern = "pipeline"), "hub", "no meaning in a pipeline", "Remove it"],
    ["a misspelt pattern", ({ team }) => (team.topology.pattern = "pipline"), "pipline", 'cannot be "pipline"', 'mean "pipeline"'],
    ["a repeated alias", member({ alias: "desk" }), /alias.*desk/, 'alias "desk" is repeated', "unique"],
    ["an unlisted agent", member({ agent: "biling" }), "biling", '"biling" is not listed', 'mean "billing"'],
    ["a department as a member", member({ agent: "team" }), /agent.*team/, "only agents can be members", "List its agents"],
    ["an unknown key in a member", member({ not_four: "x" }), "not_four", 'Unknown key "not_four"', 'mean "not_for"'],
    ["a denied tool that is not there", member({ deny_tools: ["refnd"] }), "refnd", 'no tool "refnd"', 'mean "refund"'],
    ["a budget as text", set("team", { limits: { max_budget_usd: "$2" } }), "$2", "must be a number", "Write a number"],
  ],
  "agents/billing": [
    ["a compose action", set("tool", { action: { type: "compose", steps: [] } }), "compose", "cannot contain other agents", "department builder"],
    ["kind: department", set("agent", { kind: "department" }), "kind", "never a department", "department builder"],
    ["a slot for another host", set("slot", { allowed_hosts: ["example.com"] }), "https://shop", "does not cover the host shop.example.com", "allowed_hosts"],
    ["a slot for another port", set("slot", { allowed_hosts: ["shop.example.com:8443"] }), "https://shop", "does not cover", "allowed_hosts"],
    ["a wildcard host", set("slot", { allowed_hosts: ["*.example.com"] }), "*.example", "one exact host", "For example"],
    ["a slot for a provider's key", set("slot", { env: "OPENAI_API_KEY" }), "OPENAI", "model provider's key", "of its own"],
    ["a header scheme with no header", set("slot", { auth_scheme: "header" }), "auth_scheme", "go together", "Give both"],
    ["a slot that sets Host", set("slot", { auth_scheme: "header", header_name: "Host" }), "Host", "sets the Host header", "Remove"],
    ["an unknown key", set("agent", { fallbackModels: [] }), "fallbackModels", "Unknown key", 'mean "fallback_models"'],
    ["an unknown key in an action", set("action", { body: 1 }), "body", 'Unknown key "body"', "body_template"],
    ["an unknown key in a rule", set("tool", { approval: { wen: "true" } }), "wen", "Unknown key", 'mean "when"'],
    ["an unknown approval", set("tool", { approval: "always" }), "always", "not a kind of approval", "human, none"],
    ["a placeholder for the host", set("action", { url: "https://{order}.example.com/" }), "{order}", "could change the host", "after the first /"],
    ["a space after the host", set("action", { url: "https://shop.example.com /a" }), "https://shop", "not a plain http", "https://host/path"],
    ["a private address", set("action", { url: "https://127.0.0.1:9/", auth_ref: undefined }), "127.0.0.1", "private address", "allow_private"],
    ["plain http", set("action", { url: "http://shop.example.com/" }), "http://shop", "plain http", "allow_private"],
    ["an unknown placeholder", set("action", { body_template: { a: 1, b: "{amont}" } }), "amont", "not a property", 'mean "amount"'],
    ["double braces", set("action", { headers: { a: "{{order}}" } }), "{{order}}", "double braces", "Write {order}"],
    ["a dotted placeholder", set("action", { headers: { a: "{args.order}" } }), "args.order", "not a placeholder", "{param}"],
    ["a spaced placeholder", set("action", { url: "https://shop.example.com/{ order }" }), "{ order }", "not a placeholder", "{param}"],
    ["a header that cannot be sent", set("action", { headers: { a: "é" } }), "é", "one line of ASCII", "Remove"],
    ["a text body that is no text", set("action", { headers: { "Content-Type": "text/xml" }, body_template: [1] }), "body_template", "is one text", "as a string"],
    ["an unknown omitted argument", set("action", { omit_arguments: ["amont"] }), "amont", "not a property", 'mean "amount"'],
    ["a body on a GET", set("action", { method: "GET", body_template: [1] }), "body_template", "has no body", "method"],
    ["JSON in a string", set("action", { body_template: '{"a": 1}' }), "body_template", "already encoded", "as a map"],
    ["a misspelt field in a condition", set("tool", { approval: { when: "args.amont > 5" } }), "amont", "not valid", "args.amount"],
    ["a condition that can run for ever", set("tool", { approval: { when: "args.order.matches('a')" } }), "matches", "for ever", "CEL"],
    ["a cap on no argument", set("tool", { max_amount: { arg: "total", per_day: 1 } }), "max_amount", "not in the tool's input_schema", "amount"],
    ["a cap on text", set("tool", { max_amount: { arg: "order", per_day: 1 } }), "max_amount", "not a number", "type: number"],
    ["a total of text", set("tool", { approval: { when: "total > 5" }, max_amount: { arg: "order" } }), "max_amount", "not a number", "type: number"],
    ["a misspelt argument to compare", set("tool", { requires: [{ tool: "policy", match: ["ordr"] }] }), "ordr", 'no argument "ordr"', "order"],
    ["a misspelt argument to exempt", set("tool", { skip_rails: ["ordr"] }), "ordr", 'no argument "ordr"', "order"],
    ["approval of a whole agent", set("agent", { approval: "none" }), "none", "remote or coding", "each tool"],
    ["a tool that requires itself", set("tool", { requires: ["refund"] }), "requires", "can never run", "Break"],
    ["a repeated tool", set("tool", { name: "policy" }), "policy", "is repeated", "unique"],
    ["a tool called delegate", set("tool", { name: "delegate" }), "delegate", "Dept's own tools", "another name"],
    ["a broken JSON Schema", set("agent", { output_schema: { type: "text" } }), "output_schema", "not a valid JSON Schema", "2020-12"],
    ["a var in a rail's URL", set("agent", { guardrails: { input: { http: { url: "https://a.example/{vars.a}" } } } }), "vars.a", "no placeholders", "whole URL"],
    ["a model with no provider", set("agent", { model: "gpt-5" }), "gpt-5", "provider/model", "For example"],
    ["an unknown provider", set("agent", { model: "opnai/gpt-5" }), "opnai", "unknown provider", 'mean "openai"'],
    ["an unknown provider for a fallback", set("agent", { fallback_models: ["ollama/a", "nope/b"] }), "nope/b", "unknown provider", "dept.yaml"],
    ["a script that is not there", set("agent", { model: "scripted/other" }), "scripted/other", "has no replies", "scripted/other.yaml"],
    ["an agent's model with no price", both(set("project", LAB), set("agent", { model: "lab/x" })), "lab/x", "no known price", "free: true"],
  ],
  dept: [
    ["an unknown key", set("project", { limit: {} }), "limit", 'Unknown key "limit"', 'mean "limits"'],
    ["an unknown provider", set("project", { model: "lab/x" }), "lab/x", 'unknown provider, "lab"', "providers"],
    ["the project's model with no price", set("project", { ...LAB, model: "lab/x" }), "lab/x", "no known price", "prices"],
    ["a provider with no address", set("project", { providers: { lab: { api_key_env: "K" } } }), "lab", "no address", "base_url"],
  ],
  "scripted/demo": [
    ["an unknown key", set("script", { replies: { desk: [{ txt: "Hi" }] } }), "txt", "Unknown key", 'mean "text"'],
    ["a fault, in use", both(set("script", { delay_ms: -1 }), set("project", { model: "scripted/demo" })), "delay_ms", "too small", "at least 0"],
  ],
};

// biome-ignore format: a table
const WARNINGS = {
  "departments/team": [
    ["an alias like agent_1", member({ alias: "agent_1" }), "agent_1", "says nothing", "for its job"],
    ["a specialist with no use_when", member({ use_when: undefined }), /billing|^ +\{$|\[\[members/, '"billing" has no use_when', "which requests"],
    ["a peer that nobody can call", set("team", { topology: { pattern: "peer-to-peer", edges: [] } }), /billing|^ +\{$|\[\[members/, "No edge leads", "Add an edge"],
  ],
  "agents/billing": [
    ["a fallback with no key", set("agent", { fallback_models: ["openai/gpt-5-mini"] }), "openai/", "has no key", "OPENAI_API_KEY"],
  ],
  dept: [
  ],
};

function filesWith(format, ...changes) {
  const parts = soundProject();
  both(...changes)(parts);
  return filesIn(format, parts.values);
}

const rowsOf = (table, severity) =>
  Object.entries(table).flatMap(([stem, rows]) => rows.map((row) => [stem, row[0], severity, ...row.slice(1)]));

describe.each(Object.keys(WRITERS))("in %s", (format) => {
  test("a sound project has no problems", async () => {
    expect(await check(filesWith(format), { env })).toMatchObject({ ok: true, problems: [] });
  });

  test.each([...rowsOf(ERRORS, "error"), ...rowsOf(WARNINGS, "warning")])(
    "%s: %s gives one %s, with its line, cause and remedy",
    async (stem, _fault, severity, change, line, cause, remedy) => {
      const { ok, problems } = await check(filesWith(format, change), { env });
      expect(ok).toBe(severity === "warning");
      expect(problems).toHaveLength(1);
      expect(problems[0]).toMatchObject({ severity, file: expect.stringMatching(`^${stem}\\.`) });
      expect(problems[0].text).toMatch(line);
      expect(problems[0].message).toContain(cause);
      expect(problems[0].remedy).toContain(remedy);
    },
  );

  test("a repeat is placed at the second use", async () => {
    const files = filesWith(format, member({ alias: "desk" }));
    const [{ file, line }] = (await check(files, { env })).problems;
    expect(line).toBe(files[file].split("\n").findLastIndex((text) => text.includes("alias")) + 1);
  });

  test("faults of form and of meaning come all at once, in order, and none is made up", async () => {
    const files = filesWith(
      format,
      set("agent", { kind: "department", must_call: ["policy"], temprature: 1, model: "nope/a" }),
      ({ agent }) => (agent.tools[0].action = { type: "compose" }),
      set("slot", { allowed_hosts: ["example.com"] }),
      ({ members }) => members.push({ alias: "billing", agent: "ghost", use_when: 3, max_turns: "many" }),
      ({ team }) => delete team.topology.hub,
      set("script", { delay_ms: "slow" }),
    );
    const { problems } = await check(files, { env });
    const causes = ["never a department", '"compose"', "temprature", "unknown provider", "does not cover"];
    causes.push("is repeated", "not listed", "use_when", "max_turns", "has no hub", "delay_ms");
    expect(causes.filter((cause) => !problems.some(({ message }) => message.includes(cause)))).toEqual([]);
    expect(problems).toHaveLength(causes.length);
    expect(problems).toEqual(problems.toSorted((a, b) => a.file.localeCompare(b.file) || a.line - b.line));
  });
});

test("a slug that two files use is an error", async () => {
  const { problems } = await check({ ...filesWith("yaml"), "departments/desk.json": "{}" }, { env });
  expect(problems).toMatchObject([{ message: 'The slug "desk" is also used by departments/desk.json.' }]);
});

test("keys and a missing model only warn, since they are set where a run starts", async () => {
  const { ok, problems } = await check(filesWith("yaml", set("project", { model: undefined })));
  expect(ok).toBe(true);
  expect(problems).toMatchObject([
    { file: ".env", message: "SHOP_TOKEN is not set." },
    { file: "dept.yaml", message: "No model is set." },
  ]);
});

test("a check of one name reports only on the files that it uses", async () => {
  const files = filesWith("yaml", set("agent", { model: "nope/a" }));
  files["scripted/unused.yaml"] = "delay_ms: -1";
  expect(await check(files, { name: "desk" })).toMatchObject({ ok: true, problems: [] });
  expect(await check(files, { name: "team" })).toMatchObject({
    ok: false,
    problems: [{ file: "agents/billing.yaml" }],
  });
});

test.each([["check"], ["run", "team", "Hi"]])(
  "dept %s prints each error with its remedy, and exits 2",
  async (...args) => {
    const files = filesWith("yaml", member({ agent: "biling" }), ({ team }) => delete team.topology.hub);
    const { code, stderr } = await runCli(makeFolder(files), args, { env });
    expect(code).toBe(2);
    expect(stderr).toMatch(/departments\/team.yaml:6: error: The agent "biling" .*\n +Add agents\/biling.yaml/);
    expect(stderr).toMatch(/departments\/team.yaml:9: error: .* has no hub.\n +Add hub/);
    expect(stderr).not.toMatch(/^\s+at /m);
  },
);
