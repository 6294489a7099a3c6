import fc from "fast-check";
import { expect, test } from "vitest";
import { open } from "../../src/index.ts";
import { loadCatalog } from "../rig/catalog.ts";
import { rounds } from "../rig/fuzz.ts";
import { makeFolder } from "../rig/project.ts";
import { example } from "./examples.ts";
import { check, WRITERS } from "./formats.ts";

const SENTENCE = expect.stringMatching(/^(?!.*(undefined|\[object))\S.{7,}/);
const START = "name: A\nsystem_prompt: Help.\n";

async function problemsIn(extension, text) {
  return (await check({ "dept.yaml": "model: ollama/a", [`agents/a.${extension}`]: text })).problems;
}

test.each([
  ["yaml", "a tab", `${START}guardrails:\n\tinput: {}`, 4, /Indent with spaces/],
  ["yaml", "a colon in plain text", `${START}description: Note: this`, 3, /quotes/],
  ["yaml", "a repeated key", `${START}name: B`, 3, /"name" is repeated/],
  ["yaml", "two documents", `${START}---\n${START}`, 3, /one definition in each file/],
  ["yaml", "a bare placeholder", `${START}description: {topic}`, 3, /Put it in quotes: "{topic}"/],
  ["yaml", "bare double braces", `${START}description: {{topic}}`, 3, /placeholder in quotes/],
  ["yaml", "a comma in a map on one line", `${START}output_schema: {title: a, b}`, 3, /holds a comma/],
  ["yaml", "text that starts with a star", `${START}description: *urgent*`, 3, /starts with \* in quotes/],
  ["yaml", "yes for true", `${START}ask_user: yes`, 3, /Write true or false/],
  ["yaml", "a number with no end", `${START}temperature: .inf`, 3, /is Infinity, but must be a number/],
  ["yaml", "nothing", "", 1, /The file is empty/],
  ["yaml", "a list", "- a", 1, /must be a map/],
  ["yaml", "a blank prompt", "name: A\nsystem_prompt: ' '", 2, /system_prompt/],
  ["yaml", "a code fence", `\`\`\`yaml\n${START}\`\`\``, 1, /Remove the ``` lines/],
  ["json", "a code fence", '```json\n{"name": "A"}\n```', 1, /Remove the ``` lines/],
  ["toml", "a code fence", '```toml\nname = "A"\n```', 1, /Remove the ``` lines/],
  ["yaml", "a no-break space after a key", `${START}model:\u00a0a/b\nask_user: true`, 3, /no-break/],
  ["yaml", "an indent of no-break spaces", `${START}\u00a0\u00a0ask_user: true`, 3, /no-break/],
  ["toml", "a no-break space", 'name\u00a0= "A"', 1, /no-break/],
  ["toml", "curly quotes", "name = “A”", 1, /straight quotes/],
  ["json", "curly quotes", "{\n“name”: “A”\n}", 2, /straight quotes/],
  ["json", "a comment", '{\n// Mine\n"name": "A"}', 2, /Remove the comment/],
  ["yaml", "a number with a comma", `${START}max_output_tokens: 4,096`, 3, /no quotes, unit or commas/],
  ["json", "a missing comma", '{\n"name": "A"\n"system_prompt": "B"\n}', 3, /not valid JSON/],
  ["json", "a bare word", '{\n"name": A\n}', 2, /not valid JSON/],
  ["json", "a repeated key", '{\n"name": "A",\n"name": "B"}', 3, /is repeated/],
  ["toml", "a bare word", 'name = "A"\nsystem_prompt = Help', 2, /not valid TOML/],
  ["toml", "a repeated key", 'name = "A"\nname = "B"', 2, /not valid TOML/],
  ["toml", "a date for text", 'system_prompt = "A"\nname = 2025-01-01', 2, /is a date, but must be text/],
  ["md", "no front matter", "# Billing", 1, /between two lines of ---/],
  ["md", "no prompt", "---\nname: A\n---\n", 2, /system_prompt/],
  ["md", "two prompts", `---\n${START}---\nHelp.`, 3, /given twice/],
])("%s with %s is refused at its line", async (extension, _fault, text, line, said) => {
  const problems = await problemsIn(extension, text);
  expect(problems).toMatchObject([{ severity: "error", line }]);
  expect(`${problems[0].message} ${problems[0].remedy}`).toMatch(said);
});

test("a file may be 256 KiB and no larger", async () => {
  expect(await problemsIn("yaml", START.padEnd(256 * 1024, "#"))).toEqual([]);
  expect(await problemsIn("yaml", START.padEnd(256 * 1024 + 1, "#"))).toMatchObject([
    { message: "The file is larger than 256 KiB." },
  ]);
});

test.each(Object.keys(WRITERS))("%s may nest 32 levels and no more", async (format) => {
  const nested = (levels) => (levels === 0 ? 1 : { a: nested(levels - 1) });
  const text = (levels) => WRITERS[format]({ system_prompt: "Help.", output_schema: nested(levels - 1) });
  expect(await problemsIn(format, text(32))).toEqual([]);
  expect(await problemsIn(format, text(33))).toMatchObject([{ message: expect.stringContaining("more than 32") }]);
});

test.each([
  ["yaml", `a: ${"[".repeat(50_000)}${"]".repeat(50_000)}`],
  ["yaml", "- ".repeat(50_000)],
  ["json", `${'{"a":'.repeat(20_000)}1${"}".repeat(20_000)}`],
  ["toml", `a = ${"[".repeat(50_000)}${"]".repeat(50_000)}`],
  ["toml", `${"a.".repeat(20_000)}a = 1`],
])("%s nested thousands deep is refused without a crash (%#)", async (extension, text) => {
  expect(await problemsIn(extension, text)).toMatchObject([{ message: expect.stringContaining("more than 32") }]);
});

const levels = (write) =>
  Array.from({ length: 12 }, (_, at) => `k${at + 1}: &k${at + 1} ${write(`*k${at}`)}\n`).join("");

test.each([
  ["lists", `k0: &k0 [x]\n${levels((alias) => `[${Array(9).fill(alias)}]`)}`],
  ["empty lists", `k0: &k0 []\n${levels((alias) => `[${Array(9).fill(alias)}]`)}`],
  ["merges", `k0: &k0 {a: 1}\n${levels((alias) => `{<<: [${Array(9).fill(alias)}]}`)}`],
  ["empty merges", `k0: &k0 {}\n${levels((alias) => `{<<: [${Array(9).fill(alias)}]}`)}`],
  ["a cycle", "k0: &k0 [*k0]"],
  ["a cycle of merges", "k0: &k0 {<<: *k0}"],
])("YAML aliases that multiply without bound are refused: %s", async (_kind, text) => {
  const problems = await problemsIn("yaml", START + text);
  expect(problems).toMatchObject([{ severity: "error", message: expect.stringMatching(/alias|more than/) }]);
});

test.each([
  ["yaml", `${START}__proto__: {planted: 1}`],
  ["json", '{"system_prompt": "A", "__proto__": {"planted": 1}}'],
  ["toml", 'system_prompt = "A"\n[__proto__]\nplanted = 1'],
  ["toml", 'system_prompt = "A"\nconstructor.prototype.planted = 1'],
])("a key in %s never reaches the prototype of objects (%#)", async (extension, text) => {
  const problems = await problemsIn(extension, text);
  expect({}.planted).toBeUndefined();
  expect(problems).toMatchObject([{ severity: "error" }]);
});

test("any value in any place gives problems with a remedy, and never an exception", async () => {
  const pathsIn = (value) =>
    typeof value === "object"
      ? Object.entries(value).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((path) => [key, ...path])])
      : [];
  const files = () => ({ project: example("project"), agent: example("agent"), team: example("department") });
  const edit = fc.tuple(
    fc.constantFrom(...pathsIn(files())),
    fc.option(fc.jsonValue({ maxDepth: 2 }), { nil: undefined }),
  );
  const property = fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 3 }), async (edits) => {
    const given = files();
    for (const [path, value] of edits) {
      const parent = path.slice(0, -1).reduce((inner, key) => inner?.[key], given);
      if (parent instanceof Object) parent[path.at(-1)] = value;
    }
    const { project, agent, team } = given;
    const { problems } = await loadCatalog({ project, agents: { billing: agent }, departments: { team }, env: {} });
    for (const { message, remedy } of problems) expect([message, remedy]).toEqual([SENTENCE, SENTENCE]);
  });
  await fc.assert(property, rounds(400));
});

test("a prompt may be 1 MiB and vars 64 KiB, and no larger", async () => {
  const dir = makeFolder({ "agents/a.yaml": `${START}model: scripted/a`, "scripted/a.yaml": "replies: {}" });
  const dept = await open({ dir, env: {} });
  const queue = (input, vars) => dept.run("a", input, { vars, async: true });
  expect((await queue("é".repeat(512 * 1024), { a: "x".repeat(65_000) })).id).toMatch(/^run_/);
  await expect(queue(`${"é".repeat(512 * 1024)}!`)).rejects.toThrow(/larger than (1024 KiB|1 MiB)/);
  await expect(queue("Hi", { a: "x".repeat(65_536) })).rejects.toThrow("larger than 64 KiB");
  await dept.close();
});
