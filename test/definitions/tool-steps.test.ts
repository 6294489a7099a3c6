import { expect, onTestFinished, test } from "vitest";
import { checkProject } from "../../src/authoring/check.ts";
import { describeFully } from "../../src/cli/views/team.ts";
import { Project } from "../../src/engine/project.ts";
import { open } from "../../src/index.ts";
import { openOperator } from "../oauth/crm.ts";
import { makeFolder } from "../rig/project.ts";

const action = { type: "http", method: "POST", url: "https://shop.example.com/orders" };
const input_schema = { type: "object", properties: { order: { type: "string" }, note: {} }, required: ["order"] };
const ORDER = { order: "input.text" };

async function check(steps, terms) {
  const tools = [
    { name: "lookup", input_schema, action: { ...action, method: "GET" } },
    { name: "refund", input_schema, action, requires: ["lookup"] },
    { name: "ping", action },
  ];
  const dir = makeFolder({
    "dept.yaml": { mcp_servers: { crm: { url: "https://crm.example.com/mcp" } } },
    "agents/clerk.yaml": { system_prompt: "Help.", tools, workspace: { access: "read" }, mcp_servers: ["crm"] },
    "agents/far.yaml": { remote: { card_url: "https://far.example.com/card.json" } },
    "departments/team.yaml": {
      members: [
        { alias: "clerk", agent: "clerk", ...terms },
        ...(steps.some(({ member }) => member === "far") ? [{ alias: "far", agent: "far" }] : []),
      ],
      orchestration: { mode: "workflow", steps: steps.map((step, at) => ({ id: `s${at}`, member: "clerk", ...step })) },
    },
  });
  const project = await Project.load({ dir, env: {} });
  onTestFinished(() => project.close());
  return checkProject(project, "team");
}

test.each([
  [{ tool: "lokup", input: ORDER }, 'clerk has no tool "lokup".', "lookup"],
  [{ tool: "delegate" }, 'clerk has no tool "delegate".', ""],
  [{ tool: "crm__*" }, 'clerk has no tool "crm__*".', "crm__<tool>"],
  [{ tool: "lookup", input: { ordr: "input.text" } }, '"lookup" has no argument "ordr".', "order"],
  [{ tool: "lookup" }, '"lookup" needs order.', "{order: <expression>}"],
  [{ tool: "ping", input: ORDER }, '"ping" has no argument "order".', "It takes none."],
  [{ tool: "read_file", input: { file: "input.text" } }, '"read_file" has no argument "file".', "path"],
  [{ tool: "lookup", input: "input.text" }, "A tool's arguments have names.", "{name: input.text}"],
  [
    { tool: "refund", input: ORDER },
    '"refund" requires lookup, and no step before this one calls that.',
    "tool: lookup",
  ],
  [{ tool: "ping", prompt: "Go" }, '"prompt" has no meaning in a tool step.', "Remove it"],
  [{ tool: "ping", member: undefined }, 'The step "s1" does not say whose tool it calls.', "member"],
  [{ tool: "ping", member: "far" }, "far is a remote agent, so a step cannot call its tools.", "Remove tool"],
  [{ tool: "list_files" }, "deny_tools forbids clerk to call list_files.", "Remove this step"],
])("the step %j is refused: %s", async (step, message, remedy) => {
  const { problems } = await check([{ tool: "lookup", input: ORDER }, step], { deny_tools: ["list_files"] });
  expect(problems).toMatchObject([{ severity: "error", message, remedy: expect.stringContaining(remedy) }]);
});

test("the report of a workflow of tool steps has their tools alone, no model and no cost", async () => {
  const { problems, teams } = await check([
    { tool: "lookup", input: ORDER },
    { tool: "crm__note", depends_on: ["s0"], input: { anything: "steps.s0.output.customer.name" } },
    {
      id: "group",
      member: undefined,
      depends_on: ["s1"],
      steps: [{ id: "inner", member: "clerk", tool: "refund", input: ORDER }],
    },
  ]);
  const report = describeFully(teams[0]);

  expect(problems).toEqual([]);
  expect(teams[0].access[0].tools.map(({ name }) => name)).toEqual(["lookup", "crm__note", "refund"]);
  expect(report).toContain("step s0: clerk calls lookup, with no model");
  expect(report).toContain("Models: none: it does only tool steps");
  expect(teams[0].most_cost).toEqual({ usd: 0, because: "it calls no model" });
});

test("a member that also has a step with a brief still needs a model", async () => {
  const { problems } = await check([{ tool: "ping" }, { prompt: "Say hello." }]);
  expect(problems).toMatchObject([{ message: "No model is set." }]);
});

const TOOLS_ONLY = { tools: [{ name: "hello", action: { type: "prompt-template", template: "Hello" } }] };
const HELLO = { id: "hello", member: "clerk", tool: "hello" };

function makeWorkflow(clerk, steps, more) {
  return makeFolder({
    "agents/clerk.yaml": clerk,
    "departments/team.yaml": {
      members: [{ alias: "clerk", agent: "clerk" }],
      orchestration: { mode: "workflow", steps },
    },
    ...more,
  });
}

async function checkAll(dir) {
  const project = await Project.load({ dir, env: {} });
  onTestFinished(() => project.close());
  return (await checkProject(project)).problems;
}

async function run(dir, name) {
  const dept = await open({ dir, env: {} });
  onTestFinished(() => dept.close());
  return (await dept.run(name, "Go")).result();
}

test.each([TOOLS_ONLY, { ...TOOLS_ONLY, system_prompt: "Help." }])(
  "an agent that only tool steps use needs no prompt and no model",
  async (clerk) => {
    const dir = makeWorkflow(clerk, [HELLO]);
    expect(await checkAll(dir)).toEqual([]);
    expect(await run(dir, "team")).toMatchObject({ status: "completed", output: "Hello" });
    const { quality } = await openOperator({ dir }, {});
    await expect(quality.planDoctor({})).rejects.toThrow("Tool steps need no model");
  },
);

test("an agent with no prompt is never given to a model, alone or in a step", async () => {
  const dir = makeWorkflow(TOOLS_ONLY, [HELLO, { id: "talk", member: "clerk" }]);
  const message = expect.stringContaining('"system_prompt" is missing');
  expect(await checkAll(dir)).toMatchObject([{ severity: "error", file: "departments/team.yaml", message }]);
  for (const name of ["team", "clerk"]) await expect(run(dir, name)).rejects.toMatchObject({ message });
  expect(await checkAll(makeFolder({ "agents/clerk.yaml": TOOLS_ONLY }))).toMatchObject([
    { severity: "warning", message },
  ]);
});

test("an agent that may spawn any other is not stopped by one with no prompt", async () => {
  const dir = makeWorkflow(TOOLS_ONLY, [HELLO], {
    "agents/boss.yaml": { system_prompt: "Lead.", model: "scripted/demo", sub_agents: { enabled: true } },
    "agents/aide.yaml": { system_prompt: "Help.", model: "scripted/demo" },
    "scripted/demo.yaml": { replies: { boss: ["Done"] } },
  });
  expect(await checkAll(dir)).toMatchObject([{ message: "This agent may spawn any listed agent." }]);
  expect(await run(dir, "boss")).toMatchObject({ status: "completed" });
});
