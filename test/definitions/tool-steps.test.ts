import { expect, onTestFinished, test } from "vitest";
import { checkProject } from "../../src/authoring/check.ts";
import { describeFully } from "../../src/cli/views/team.ts";
import { Project } from "../../src/engine/project.ts";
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
