import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { z } from "zod";
import { departmentSchema } from "../../src/definitions/schemas/department.ts";
import { scriptSchema } from "../../src/definitions/schemas/script.ts";
import { testFileSchema } from "../../src/definitions/schemas/test.ts";
import { triggerSchema } from "../../src/definitions/schemas/trigger.ts";
import { agentSchema, projectSchema } from "../../src/kits/index.ts";
import { example } from "./examples.ts";
import { referenceOf } from "./reference.ts";

const SCHEMAS = {
  agent: agentSchema,
  department: departmentSchema,
  project: projectSchema,
  script: scriptSchema,
  test: testFileSchema,
  trigger: triggerSchema,
};
const KINDS = Object.keys(SCHEMAS);

/** Draft 7 is the newest that editors for YAML, JSON and TOML all read. */
function published(kind) {
  const { $schema, ...body } = z.toJSONSchema(SCHEMAS[kind], { io: "input", target: "draft-7" });
  return { $schema, title: `Dept ${kind}`, ...body };
}

const accepts = (kind, value) =>
  new Ajv({ validateFormats: false, keywords: ["x-form"] }).validate(published(kind), value);

test.each(KINDS)("the published %s schema is up to date (else: npm run schemas)", async (kind) => {
  await expect(`${JSON.stringify(published(kind), null, 2)}\n`).toMatchFileSnapshot(`../../schemas/${kind}.json`);
});

test("the manual's reference is up to date (else: npm run schemas)", async () => {
  const schemas = Object.fromEntries(KINDS.map((kind) => [kind, published(kind)]));
  await expect(referenceOf(schemas)).toMatchFileSnapshot("../../docs/reference.md");
});

test.each(KINDS)("the published %s schema accepts a good file, also one that names it", (kind) => {
  expect(accepts(kind, example(kind))).toBe(true);
  expect(accepts(kind, { $schema: `../schemas/${kind}.json`, ...example(kind) })).toBe(true);
});

test.each([
  ["agent", "an unknown key", (agent) => (agent.promt = "Hi")],
  [
    "agent",
    "no system prompt and no tools",
    (agent) => Object.keys(agent).map((key) => key === "description" || delete agent[key]),
  ],
  ["agent", "kind: department", (agent) => (agent.kind = "department")],
  ["agent", "a model with no provider", (agent) => (agent.model = "gpt-5")],
  ["agent", "a compose action", (agent) => (agent.tools[0].action = { type: "compose" })],
  ["agent", "an unknown method", (agent) => (agent.tools[0].action.method = "FETCH")],
  ["agent", "an unknown kind of approval", (agent) => (agent.tools[0].approval = "always")],
  ["agent", "a URL for a host", (agent) => (agent.credential_slots[0].allowed_hosts = ["https://shop.example.com"])],
  ["department", "no member", (team) => team.members.splice(0)],
  ["department", "17 members", (team) => (team.members = Array(17).fill(team.members[0]))],
  ["department", "an alias with a space", (team) => (team.members[0].alias = "front desk")],
  ["department", "an unknown pattern", (team) => (team.topology.pattern = "star")],
  ["department", "an edge with one end", (team) => (team.topology.edges = [["billing"]])],
  ["project", "a negative price", (project) => (project.prices["lab/small"].input = -1)],
  ["project", "a limit as text", (project) => (project.limits.max_budget_usd = "$2")],
  ["script", "a call with no tool", (script) => delete script.replies.billing[0].calls[0].tool],
])("the published %s schema refuses %s", (kind, _fault, spoil) => {
  const value = example(kind);
  spoil(value);
  expect(accepts(kind, value)).toBe(false);
});
