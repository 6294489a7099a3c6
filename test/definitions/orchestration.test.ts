import { describe, expect, test } from "vitest";
import { check, filesIn } from "./formats.ts";

const TEXT = { type: "string" };
const output_schema = {
  type: "object",
  properties: { kind: { ...TEXT, enum: ["refund", "other"] }, score: { type: "number" }, done: { type: "boolean" } },
};
const members = ["triage", "writer"].map((alias) => ({ alias, agent: alias, use_when: alias }));

async function problemsOf(format, department, writer) {
  const values = {
    "agents/triage": { description: "Sorts", system_prompt: "Sort.", output_schema },
    "agents/writer": { description: "Writes", system_prompt: "Write.", ...writer },
    "departments/team": { members, ...department },
  };
  const { problems } = await check({ "dept.yaml": "model: ollama/small", ...filesIn(format, values) });
  return problems.filter(({ message }) => !message.startsWith("No step uses"));
}

const first = { id: "first", member: "triage" };
const flow = (steps, more) => ({ orchestration: { mode: "workflow", steps, ...more } });
const second = (more) => flow([first, { id: "second", member: "writer", depends_on: ["first"], ...more }]);
const planned = (more) => ({ orchestration: { mode: "orchestrator", ...more } });
const group = { id: "group", steps: [first] };

/** The department, then what its one error must have: in its line, its cause and its remedy. */
const REFUSALS = {
  "a cycle": [flow([{ ...first, depends_on: ["first"] }]), "depends_on", "cycle: first > first", "use repeat"],
  "an unknown member": [second({ member: "writter" }), "writter", "not the alias", 'mean "writer"'],
  "an unknown dependency": [second({ depends_on: ["frist"] }), "frist", 'no step "frist"', 'mean "first"'],
  "a repeated id": [second({ id: "first", depends_on: undefined }), "first", "repeated", "unique"],
  "a misspelt key": [second({ foreach: "[1]" }), "foreach", "Unknown key", 'mean "for_each"'],
  "two kinds": [second({ ask: "Why?" }), "", "has member and ask", "exactly one"],
  "a key of another kind": [second({ expires_secs: 5 }), "expires_secs", "no meaning", "ask or approve"],
  "too many retries": [second({ retries: 11 }), "retries", "too large", "at most 10"],
  "a misspelt field": [second({ when: "steps.first.output.don" }), "when", 'no field "don"', 'mean "done"'],
  "a misspelt step": [second({ input: { a: "steps.frist.output" } }), "frist", 'no step "frist"', 'mean "first"'],
  "a field of text": [second({ input: "input.text.id" }), "input", "input.text is text", "output_schema"],
  "a step that is no ancestor": [
    second({ depends_on: [], input: "steps.first.output" }),
    "input",
    "not an ancestor",
    "depends_on",
  ],
  "a step inside a group": [
    flow([group], { output: "steps.first.output" }),
    "output",
    "not an ancestor",
    "group's own output",
  ],
  "an item in the guard of its list": [
    second({ for_each: "[1]", when: "item > 0" }),
    "when",
    '"item" is not known',
    "for_each",
  ],
  "bare text": [second({ input: { tone: "formal" } }), "formal", '"formal" is not known', "in quotes"],
  "a sentence": [second({ input: "Write a reply" }), "input", "not valid", "in quotes"],
  "a template": [second({ input: "{{ input.text }}" }), "input", "not valid", "no braces"],
  "a template in a prompt": [second({ prompt: "Answer {{ input.text }}" }), "prompt", "not filled in", "input"],
  "a word for an operator": [second({ when: "true and false" }), "when", "not valid", "&&"],
  "a guard that is text": [second({ when: "steps.first.output.kind" }), "when", "true or false", "CEL"],
  "a guard that is a number": [second({ when: "steps.first.output.score" }), "when", "true or false", "CEL"],
  "a list that is a map": [second({ for_each: "steps.first.output" }), "for_each", "a list", "CEL"],
  "text against a number": [second({ when: "steps.first.output.kind > 1" }), "when", "string > int", "CEL"],
  "a status that no step has": [second({ when: 'steps.first.status == "done"' }), "when", 'never "done"', "completed"],
  "a value outside an enum": [
    second({ when: 'steps.first.output.kind in ["other", "refnud"]' }),
    "when",
    "never",
    'mean "refund"',
  ],
  "a long expression": [second({ when: `"${"x".repeat(2000)}" == ""` }), "when", "too large", "at most 2000"],
  "an expression of many parts": [second({ input: `[${Array(200).fill("1+1")}]` }), "input", "500", "Split"],
  "a regular expression": [second({ when: 'input.text.matches("a")' }), "when", "use contains", "CEL"],
  "steps with no mode": [{ orchestration: { steps: [first] } }, "steps", "no meaning", "mode: workflow"],
  "a workflow with no steps": [flow(), "orchestration", "no steps", "Add steps"],
  "no planner": [planned({ style: "dynamic" }), "orchestration", "no planner", "triage, writer"],
  "an unknown planner": [planned({ style: "dynamic", planner: "triag" }), "triag", "not the alias", 'mean "triage"'],
  "a static planner with no topology": [planned({ planner: "triage" }), "orchestration", "no topology", "dynamic"],
  "too many plans": [planned({ style: "dynamic", planner: "triage", max_replan_depth: 17 }), "17", "too large", "16"],
};

const problem = (file, ...parts) => {
  const [text, message, remedy] = parts.map((part) => expect.stringContaining(part));
  return { file, text, message, remedy };
};

describe.each(["yaml", "toml", "json"])("in %s", (format) => {
  const file = `departments/team.${format}`;

  test.each(Object.entries(REFUSALS))("%s is reported with its line, cause and remedy", async (_, [team, ...parts]) => {
    expect(await problemsOf(format, team)).toMatchObject([problem(file, ...parts)]);
  });

  test.each([
    [{ enabled: true, allowed_agents: ["triag"] }, "triag", "not a listed agent", 'mean "triage"'],
    [{ enabled: true, allowed_agents: ["team"] }, "team", "is a department", "triage"],
    [{ enabled: true }, "sub_agents", "any listed agent", "allowed_agents"],
    [{ allowed_agents: ["triage"] }, "sub_agents", "no effect", "enabled: true"],
    [{ enabled: false, max_concurent: 2 }, "max_concurent", "Unknown key", 'mean "max_concurrent"'],
  ])("sub_agents of %j are reported", async (sub_agents, ...parts) => {
    const problems = await problemsOf(format, second(), { sub_agents });
    expect(problems.filter((found) => found.file !== file)).toMatchObject([
      problem(`agents/writer.${format}`, ...parts),
    ]);
  });

  test("a route that the department takes from sub_agents is named", async () => {
    const problems = await problemsOf(format, second(), { sub_agents: { enabled: true, allowed_agents: ["triage"] } });
    expect(problems).toMatchObject([{ severity: "warning", ...problem(file, "", "cannot spawn triage", "topology") }]);
  });
});

test("more than 2000 steps are refused once, in one list or across groups", async () => {
  const many = (prefix, length) => Array.from({ length }, (_, index) => ({ ...first, id: prefix + index }));
  const groups = ["a", "b"].map((id) => ({ id, steps: many(id, 1000) }));
  for (const steps of [many("s", 2001), groups]) {
    const expected = problem("departments/team.yaml", "steps", "at most 2000 steps", "for_each");
    expect(await problemsOf("yaml", flow(steps))).toMatchObject([expected]);
  }
});

test.each(["!has(input.text)", "! true", "!has(input.text) && true", "!false || true"])(
  "the guard %s is not read without its first part, as YAML would have it",
  async (guard) => {
    const [[file, text]] = Object.entries(
      filesIn("yaml", { "departments/team": { members, ...second({ when: "X" }) } }),
    );
    const { problems } = await check({ [file]: text.replace("X", guard) });
    expect(problems.filter((found) => found.file === file)).toMatchObject([
      problem(file, guard, "YAML tag", "in quotes"),
    ]);
  },
);

test("a hyphenated id that is read with a dot is told how to be written", async () => {
  const problems = await problemsOf("yaml", flow([{ ...first, id: "sort-it" }], { output: "steps.sort-it.output" }));
  expect(problems).toMatchObject([{ remedy: 'Write steps["sort-it"].' }]);
});
