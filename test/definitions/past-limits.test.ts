import { join } from "node:path";
import { expect, test } from "vitest";
import { compileSchema } from "../../src/definitions/schemas/json-schema.ts";
import { runCapped } from "../rig/cli.ts";
import { makeFolder } from "../rig/project.ts";

const MIB = 2 ** 20;
const AGENT = "system_prompt: Help.\n";

const many = (count, write, between = "") => Array.from({ length: count }, (_, at) => write(at)).join(between);
const listOf = (count, item) => `[${many(count, () => item, ",")}]`;

/** YAML that no kind of file may hold, and what is said of it. */
const BAD_YAML = {
  values: [`k0: &k0 [x]\n${many(12, (at) => `k${at + 1}: &k${at + 1} ${listOf(9, `*k${at}`)}\n`)}`, /200000 values/],
  text: [
    `a: &a ${"x".repeat(200_000)}\nb: &b ${listOf(400, "*a")}\nc: ${listOf(400, "*b")}\n`,
    /repeat more than 4 MiB/,
  ],
  aliases: [`a: &a x\nb: ${listOf(1000, "*a")}\n`, /more than 1000 YAML anchors/],
  nesting: [`a: ${"[".repeat(200_000)}\n`, /more than 32 levels/],
  chained: [`k0: &k0 x\n${many(40, (at) => `k${at + 1}: &k${at + 1} [*k${at}]\n`)}`, /more than 32 levels/],
};

/** By path, each of those in the file that `fileFor` makes of its name and its text. */
const badYamlIn = (fileFor) =>
  Object.fromEntries(
    Object.entries(BAD_YAML).map(([name, [yaml, said]]) => {
      const [path, text = yaml] = fileFor(name, yaml);
      return [path, [text, said]];
    }),
  );
const asMarkdown = (yaml) => `---\n${yaml}---\nHelp.`;

const projectWith = (files) =>
  makeFolder({
    "dept.yaml": "model: scripted/none",
    "scripted/none.yaml": "replies: {}",
    "agents/a.yaml": AGENT,
    ...files,
  });

/** A word that starts with @ is a path in the project. */
function underCap(dir, line, options) {
  const args = line.split(" ").map((word) => word.replace(/^@(.*)/, (_, path) => join(dir, path)));
  return runCapped(dir, args, options);
}

test.each([
  {
    command: "check",
    beside: {
      "agents/skilled.yaml": `${AGENT}skills: skills`,
      ".env": `${"\n".repeat(250_000)}!`,
      ...Object.fromEntries(
        Object.keys(BAD_YAML).map((name) => [`agents/to-${name}.yaml`, `${AGENT}model: scripted/${name}`]),
      ),
    },
    refused: {
      ...badYamlIn((name) => [`agents/${name}.yaml`]),
      ...badYamlIn((name, yaml) => [`agents/in-${name}.md`, asMarkdown(yaml)]),
      ...badYamlIn((name) => [`departments/of-${name}.yaml`]),
      ...badYamlIn((name, yaml) => [`skills/${name}/SKILL.md`, asMarkdown(yaml)]),
      ...badYamlIn((name) => [`scripted/${name}.yaml`]),
      "agents/large.yaml": [1024 * MIB, /larger than 256 KiB/],
      "skills/large/SKILL.md": [1024 * MIB, /larger than 256 KiB/],
      "agents/tools.yaml": [
        `${AGENT}tools: ${listOf(129, "{name: t, description: d, action: {type: prompt-template, template: t}}")}`,
        /"tools" is too large/,
      ],
      "agents/phrases.yaml": [`${AGENT}guardrails: {input: {deny: ${listOf(501, "no")}}}`, /deny" is too large/],
      "departments/steps.yaml": [
        `members: [{alias: a, agent: a}, {alias: b, agent: a}]\norchestration: {mode: workflow, steps: [${many(2001, (at) => `{id: s${at}, member: a}`, ",")}]}`,
        /2000 steps/,
      ],
      "agents/strays.yaml": ["]".repeat(250_000), /not valid YAML/],
      "agents/escapes.yaml": [`a: "${"\\q".repeat(125_000)}"`, /not valid YAML/],
    },
  },
  {
    command: "test",
    refused: {
      ...badYamlIn((name) => [`tests/${name}.yaml`]),
      "tests/large.yaml": [1024 * MIB, /larger than 4 MiB/],
      "tests/large.toml": [MIB, /larger than 256 KiB/],
      "tests/full.json": [`{"a": [${"1,".repeat(2_000_000)}1]}`, /more than 200000 values/],
    },
  },
])("under a cap on memory, `dept $command` refuses each file past a limit", async ({ command, beside, refused }) => {
  const files = Object.fromEntries(Object.entries(refused).map(([path, [content]]) => [path, content]));
  const { code, stderr } = await underCap(projectWith({ ...beside, ...files }), command);
  expect(code, stderr.slice(0, 2000)).toBe(2);
  for (const [path, [, said]] of Object.entries(refused)) {
    expect.soft(stderr.split("\n").find((line) => line.includes(`${path}:`)) ?? path).toMatch(said);
  }
});

const FROM_ELSEWHERE = {
  "from/agents/one.md": asMarkdown(`tools: &t [x]\n${BAD_YAML.text[0]}`),
  "from/agents/two.yaml": AGENT + BAD_YAML.values[0],
};

test.each([
  ["an alias bomb in dept.yaml", "run a Go", { "dept.yaml": BAD_YAML.text[0] }, BAD_YAML.text[1]],
  ["an alias bomb in a source of agents", "add @from --all", FROM_ELSEWHERE, /4 MiB of text[\s\S]*200000 values/],
  [
    "a large folder in a source of agents",
    "add @from --all",
    { "from/agents/one/agent.yaml": `${AGENT}knowledge: docs`, "from/agents/one/docs/big.md": 1024 * MIB },
    /2000 files or 64 MiB/,
  ],
  ["a large agent in a source", "add @from --all", { "from/agents/one.yaml": 1024 * MIB }, /larger than 256 KiB/],
  ["a large .env", "check", { ".env": 1024 * MIB }, /\.env is larger than 256 KiB/],
  ["a large request", "run a --input-file @big", { big: 1024 * MIB }, /larger than 1 MiB/],
  [
    "a deep request",
    "run a --input-file @a.json",
    { "a.json": "[".repeat(500_000) + "]".repeat(500_000) },
    /32 levels/,
  ],
  ["a large attachment", "run a Go --attach @big", { big: 1024 * MIB }, /larger than 10 MiB/],
  ["a long row", "eval a @big", { big: 1024 * MIB }, /row is longer than 2 MiB/],
  [
    "a row of many lines",
    "eval a @tall",
    { tall: `input\n${`"\n"${",".repeat(5000)}`.repeat(4000)}` },
    /longer than 2 MiB/,
  ],
  ["a wide dataset", "eval a @wide", { wide: many(150_000, (at) => `vars.a${at},`) }, /more than 1000 columns/],
  ["a long line in an export", "import @big", { big: 1024 * MIB }, /line of more than 128 MiB/, { megabytes: 200 }],
])("under a cap on memory, %s is refused", async (_what, line, files, said, options = {}) => {
  const { code, stdout, stderr } = await underCap(projectWith(files), line, options);
  expect({ code, told: stdout + stderr }).toEqual({ code: 2, told: expect.stringMatching(said) });
});

test("a schema's pattern that backtracks without end refuses the value, and the process goes on", async () => {
  const faultIn = await compileSchema({ type: "string", pattern: "^(\\w+ ?)+$" });
  expect(faultIn(`${"a".repeat(60)}!`)).toMatch(/could not be checked in 2 s/);
  expect(faultIn("two words")).toBeUndefined();
});
