import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadCatalog } from "../rig/catalog.ts";
import { makeFolder } from "../rig/project.ts";
import { EXAMPLES, example } from "./examples.ts";
import { check, filesIn, valuesOf, WRITERS } from "./formats.ts";

const env = { ANTHROPIC_API_KEY: "dummy", OPENAI_API_KEY: "dummy", SHOP_TOKEN: "dummy" };
const desk = { name: "Réception 受付", system_prompt: "You greet people.\n\n---\n\nمرحبا: # “Hello” 👋" };
const VALUES = {
  dept: example("project"),
  "agents/billing": example("agent"),
  "agents/front-desk": desk,
  "departments/support": example("department"),
  "scripted/demo": example("script"),
};
const LOADED = {
  project: example("project"),
  billing: example("agent"),
  "front-desk": desk,
  support: example("department"),
};
const SETTINGS = { "dept.yaml": "model: ollama/llama3.2" };
const AGENT = "system_prompt: Help.\n";

async function expectLoaded(files) {
  const { problems, catalog } = await check(files, { env });
  expect(problems).toEqual([]);
  expect(valuesOf(catalog)).toEqual(LOADED);
}

test("the examples load as they are written, comments and all", () =>
  expectLoaded({
    "dept.yaml": EXAMPLES.project,
    "agents/billing.yml": EXAMPLES.agent,
    "agents/front-desk.yaml": desk,
    "departments/support.yaml": EXAMPLES.department,
    "scripted/demo.yaml": EXAMPLES.script,
  }));

describe.each(Object.keys(WRITERS))("in %s", (format) => {
  test.each([
    ["as it is", (text) => text],
    ["with a byte-order mark", (text) => `\ufeff${text}`],
    ["with Windows line ends", (text) => text.replaceAll("\n", "\r\n")],
    ["with blank lines around it", (text) => `\n\n${text}\n\n`],
    ["with no last line end", (text) => text.trimEnd()],
  ])("a project gives the same definitions %s", (_how, save) => {
    const files = Object.entries(filesIn(format, VALUES));
    return expectLoaded(Object.fromEntries(files.map(([file, text]) => [file, save(text)])));
  });

  test.each(["agent", "manifest", "billing"])("an agent may be a folder that holds %s", (stem) => {
    const { "agents/billing": billing, ...others } = VALUES;
    const files = filesIn(format, { ...others, [`agents/billing/${stem}`]: billing });
    return expectLoaded({ ...files, "agents/billing/README.md": "# Billing" });
  });
});

test("a prompt is the same as a YAML block and as the body of a Markdown file", async () => {
  const { catalog } = await check({
    "agents/a.yaml": "system_prompt: |\n  One.\n  Two.\n",
    "agents/b.md": "---\n---\nOne.\nTwo.\n",
  });
  expect(valuesOf(catalog)).toMatchObject({ a: { system_prompt: "One.\nTwo." }, b: { system_prompt: "One.\nTwo." } });
});

test("JSON may be indented with tabs, and YAML may share values through anchors", async () => {
  const { problems, catalog } = await check({
    ...SETTINGS,
    "agents/a.json": JSON.stringify(desk, null, "\t"),
    "agents/b.yaml": `${AGENT}guardrails:\n  input: &rails {deny: [x]}\n  output: {<<: *rails, max_length: 9}`,
  });
  expect(problems).toEqual([]);
  expect(valuesOf(catalog)).toMatchObject({ a: desk, b: { guardrails: { output: { deny: ["x"], max_length: 9 } } } });
});

test("a slug is the same however the file system composes its accents", async () => {
  const members = ["café", "受付"].map((agent) => ({ alias: agent, agent }));
  const { problems } = await check({
    ...SETTINGS,
    [`agents/${"café".normalize("NFD")}.yaml`]: AGENT,
    "agents/受付.YAML": AGENT,
    "departments/team.yaml": { members, topology: { pattern: "pipeline" } },
  });
  expect(problems).toEqual([]);
});

test("READMEs, drafts and editors' leftovers are passed over, but not an agent that writes READMEs", async () => {
  const ignored = ["README.md", "readme.de.md", "_draft.yaml", ".a.yaml.swp", "._a.yaml", "a.yaml~", "Thumbs.db"];
  const files = Object.fromEntries(ignored.map((name) => [`agents/${name}`, "[not a manifest"]));
  const { problems, teams } = await check({ ...SETTINGS, ...files, "agents/readme-writer.yaml": AGENT });
  expect(problems).toEqual([]);
  expect(teams.map(({ name }) => name)).toEqual(["readme-writer"]);
});

test.each([
  ["agents/b.yaml.txt", "agents/b.yaml.txt"],
  ["agents/b/notes.md", "agents/b"],
  ["departments/team.md", "departments/team.md"],
  ["departments/team/team.yaml", "departments/team"],
])("%s is not read, and gets a warning", async (path, file) => {
  const { problems } = await check({ ...SETTINGS, "agents/a.yaml": AGENT, [path]: AGENT });
  expect(problems).toMatchObject([{ severity: "warning", file }]);
});

test("the settings are never passed over for the way that their file is named", async () => {
  const capital = await check({ "Dept.YML": "max_daily_usd: 1", "agents/a.yaml": AGENT });
  expect(capital.catalog.project.value).toEqual({ max_daily_usd: 1 });

  const notepad = await check({ "dept.yaml.txt": "max_daily_usd: 1", "agents/a.yaml": AGENT }, { name: "a" });
  expect(notepad.problems).toMatchObject([{ severity: "error", remedy: "Remove .txt from its name." }]);

  const twice = await check({ ...SETTINGS, "dept.toml": "", "agents/a.yaml": AGENT }, { name: "a" });
  expect(twice.problems).toMatchObject([{ message: "The project's settings are in both dept.toml and dept.yaml." }]);
});

test.each([
  ["plain", "A=one\nB=two=2\n"],
  ["from Windows", "\ufeffA=one\r\nB=two=2\r\n"],
  ["for a shell", "# Keys\nexport A='one'\nexport B=\"two=2\" # the second"],
  ["with spaces", "  A = one  \n\n\tB =two=2"],
])("a .env file %s gives its values", async (_how, text) => {
  const catalog = await loadCatalog({ dir: makeFolder({ ".env": text }), env: {} });
  expect(catalog.env).toEqual({ A: "one", B: "two=2" });
});

test("the environment wins over .env, unless its value is empty", async () => {
  const catalog = await loadCatalog({ dir: makeFolder({ ".env": "A=file\nB=file" }), env: { A: "shell", B: "" } });
  expect(catalog.env).toEqual({ A: "shell", B: "file" });
});

test("UTF-16 with no byte-order mark is refused, and never misread", async () => {
  const { problems } = await check({ "agents/a.yaml": Buffer.from(AGENT, "utf16le") });
  expect(problems).toMatchObject([{ message: "The file is not UTF-8 text." }]);
});

test.each(["missing.yaml", "b.yaml"])("a link to %s that leads nowhere is an error in that file", async (target) => {
  const dir = makeFolder({ "agents/a.yaml": AGENT });
  symlinkSync(target, join(dir, "agents/b.yaml"));
  const { problems } = await loadCatalog({ dir, env: {} });
  expect(problems).toMatchObject([{ file: "agents/b.yaml", message: expect.stringContaining("cannot be read") }]);
});
