import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { refuseErrors } from "../../src/base/errors.ts";
import { readParts } from "../../src/cli/commands/a2a/message-parts.ts";
import { readUpload } from "../../src/cli/uploads.ts";
import { Project } from "../../src/engine/project.ts";
import { open } from "../../src/index.ts";
import { readDataset } from "../../src/quality/evaluation/cases.ts";
import { loadCatalog } from "../rig/catalog.ts";
import { runCli } from "../rig/cli.ts";
import { call, startModel } from "../rig/model-server.ts";
import { makeFolder, pipeline, writeFiles } from "../rig/project.ts";
import { upkeepOf } from "../store/upkeep-rig.ts";
import { failuresOf, testsOf } from "../testing/rig.ts";
import { WRITERS } from "./formats.ts";

const NAME = "café-ガイド";
const TEXT = "Café 受付\nمرحبا 👋";
/** Persian is spelt with an invisible joiner, and macOS puts a narrow space in a screenshot's name. */
const ATTACHED = `${NAME} نامه\u200cها 9\u202fAM.txt`;

const onWindows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
const WAYS = [
  { way: "by Notepad, with a byte-order mark and CRLF", save: (text) => Buffer.from(onWindows(text)) },
  { way: "by PowerShell, in UTF-16", save: (text) => Buffer.from(onWindows(text), "utf16le") },
  { way: "on macOS, with its name decomposed", save: (text) => Buffer.from(text), form: "NFD" },
];
const IN_A_CODE_PAGE = { save: (text) => Buffer.from(text.replace(/[^\0-\xff]/g, "?"), "latin1") };

async function catalogIn(dir) {
  const catalog = await loadCatalog({ dir, env: {} });
  refuseErrors(catalog.problems);
  return catalog;
}

async function outputOf(dir, options) {
  const dept = await open({ dir, env: {} });
  onTestFinished(() => dept.close());
  const { output, reason } = await (await dept.run("echo", "Go", options)).result();
  return reason?.message ?? output;
}

async function printed(dir, args, input) {
  const { stdout, stderr } = await runCli(dir, ["run", "echo", "--quiet", ...args], { input });
  return stdout + stderr;
}

async function firstCase({ dir, path }) {
  const arms = [await (await Project.load({ dir, env: {} })).loadTeam("echo")];
  for await (const { input } of readDataset(path, { arms })) return input;
}

async function exported(dir) {
  await outputOf(dir, { vars: { text: TEXT }, context: NAME });
  await (await upkeepOf({ dir })).exportTo(join(dir, "made"));
  return readFileSync(join(dir, "made"), "utf8");
}

const agentIn = (format) => ({
  file: `agents/${NAME}.${format}`,
  text: WRITERS[format]({ system_prompt: TEXT }),
  read: async ({ dir }) => (await catalogIn(dir)).agents.get(NAME).value.system_prompt,
});

/**
 * `read` gives what Dept made of the file, which must hold TEXT. The agent `echo` has the keys in `agent`, and its
 * scripted model repeats its brief, or the result of `asks`.
 */
const KINDS = {
  "dept.yaml": {
    file: "dept.yaml",
    text: WRITERS.yaml({ mcp_servers: { a: { command: "a", args: [TEXT] } } }),
    read: async ({ dir }) => (await catalogIn(dir)).project.value.mcp_servers.a.args[0],
  },
  ".env": { file: ".env", text: `A="${TEXT}"\n`, read: async ({ dir }) => (await catalogIn(dir)).env.A },
  ...Object.fromEntries(Object.keys(WRITERS).map((format) => [`an agent in ${format}`, agentIn(format)])),
  "an agent in a folder": { ...agentIn("md"), file: `agents/${NAME}/${NAME}.md` },
  "a department": {
    file: `departments/${NAME}.yaml`,
    text: WRITERS.yaml(pipeline(["echo", { alias: "b", agent: "echo", role: TEXT }])),
    read: async ({ dir }) => (await catalogIn(dir)).departments.get(NAME).value.members[1].role,
  },
  "scripted replies": {
    file: `scripted/${NAME}.yaml`,
    text: WRITERS.yaml({ replies: { echo: [TEXT] } }),
    read: ({ dir }) => outputOf(dir, { model: `scripted/${NAME}` }),
  },
  "a test file": {
    file: `tests/${NAME}.yaml`,
    text: WRITERS.yaml({ run: "echo", tests: [{ name: TEXT, input: "Go", replies: { echo: ["Hi"] } }] }),
    read: async ({ dir }) => (await testsOf(dir))[0].name,
  },
  "a test's attachment": {
    file: `tests/files/${ATTACHED}`,
    text: TEXT,
    async read({ dir }) {
      const replies = { echo: [{ when: TEXT, text: "Seen" }] };
      const tests = [{ name: "Reads", input: "Go", files: [`files\\${ATTACHED}`], replies }];
      writeFiles(dir, { "tests/a.yaml": { run: "echo", tests } });
      const [{ failures }] = await testsOf(dir);
      return failures.length === 0 ? TEXT : JSON.stringify(failures);
    },
  },
  "a dataset in CSV": { file: `${NAME}.csv`, text: `input,expected\n"${TEXT}",a\n`, read: firstCase },
  "a dataset in JSON Lines": {
    file: `${NAME}.jsonl`,
    text: `${JSON.stringify({ input: TEXT, expected: "a" })}\n`,
    read: firstCase,
  },
  "a skill": {
    file: `${NAME}/${NAME}/SKILL.md`,
    text: `---\nname: ${NAME}\ndescription: Greets\n---\n${TEXT}\n`,
    agent: { skills: NAME },
    asks: call("load_skill", { name: NAME }),
  },
  "a skill's other file": {
    file: `skills/a/${NAME}.txt`,
    text: TEXT,
    beside: { "skills/a/SKILL.md": "---\nname: a\ndescription: Greets\n---\nGreet." },
    agent: { skills: "skills" },
    asks: call("load_skill", { name: "a", file: `${NAME}.txt` }),
  },
  knowledge: {
    file: `${NAME}/${NAME}.md`,
    text: `# Greetings\n\n${TEXT}\n`,
    agent: { knowledge: NAME },
    asks: call("search_knowledge", { query: "greetings" }),
  },
  "an attachment": {
    file: ATTACHED,
    text: TEXT,
    read: async ({ dir, path }) => outputOf(dir, { files: [await readUpload(path)] }),
  },
  "a long attachment": {
    file: ATTACHED,
    text: TEXT + "\n.".repeat(9000),
    asks: call("read_attachment", { file: ATTACHED }),
    read: async ({ dir, path }) => outputOf(dir, { files: [await readUpload(path)] }),
  },
  "--input-file": { file: `${NAME}.txt`, text: TEXT, read: ({ dir, path }) => printed(dir, ["--input-file", path]) },
  stdin: { file: "piped", text: TEXT, read: ({ dir, path }) => printed(dir, ["-"], readFileSync(path)) },
  "JSON for `dept a2a send`": {
    file: `${NAME}.json`,
    text: WRITERS.json({ text: TEXT }),
    read: async ({ path }) => (await readParts([], path))[0].content.value.text,
  },
  "an export": {
    file: `${NAME}.jsonl`,
    text: exported,
    refusal: /altered[\s\S]*Copy it again/,
    async read({ dir, path }) {
      const store = join(dir, "other.db");
      await (await upkeepOf({ dir }, store)).importFrom(path);
      const dept = await open({ dir, store, env: {} });
      onTestFinished(() => dept.close());
      const [{ run_id }] = await dept.runs({ context: NAME });
      for await (const event of (await dept.get(run_id)).events()) return event.vars.text;
    },
  },
};

async function readAsSaved(kind, { save, form = "NFC" }) {
  const { file, text, beside, agent, asks, read = ({ dir }) => outputOf(dir) } = kind;
  const model = await startModel({ echo: asks ? [asks, ({ results }) => results[0]] : ({ brief }) => brief });
  const dir = join(makeFolder(), `Mes équipes (コピー) #1 100%`.normalize(form));
  writeFiles(dir, {
    "dept.yaml": { model: "lab/small", providers: { lab: { base_url: `${model.url}/v1`, free: true } } },
    "agents/echo.yaml": { system_prompt: "You are echo.", ...agent },
    ...beside,
  });
  writeFiles(dir, { [file.normalize(form)]: save(typeof text === "string" ? text : await text(dir)) });
  return read({ dir, path: join(dir, file.normalize(form)) }).catch(({ message }) => message);
}

describe.each(Object.entries(KINDS))("%s", (_name, kind) => {
  test.each(WAYS)("reads the same when saved $way", async (way) => {
    expect(await readAsSaved(kind, way)).toContain(TEXT);
  });

  test("is refused with the cause when saved in a Windows code page", async () => {
    expect(await readAsSaved(kind, IN_A_CODE_PAGE)).toMatch(kind.refusal ?? /is not UTF-8 text/);
  });
});

test("an expectation and a scripted reply's `when` hold whether accents are composed or not", async () => {
  const apart = "Café".normalize("NFD");
  const dir = makeFolder({ "agents/a.yaml": "system_prompt: Help." });
  const expected = { output: apart, contains: apart, matches: apart, not_contains: apart };
  const failures = await failuresOf(
    { dir },
    { replies: { a: [{ when: apart, text: "Café" }] }, input: "Café", expect: expected },
    "a",
  );
  expect(failures).toMatchObject([{ check: "not_contains" }]);
});
