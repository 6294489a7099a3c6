import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, posix } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, inject, test } from "vitest";
import { checkProject } from "../../src/authoring/check.ts";
import { newProgram } from "../../src/cli/program.ts";
import { Project } from "../../src/engine/project.ts";
import { readDataset } from "../../src/quality/evaluation/cases.ts";
import { runTest } from "../../src/quality/testing/run-test.ts";
import { loadTests } from "../../src/quality/testing/test-files.ts";
import { BARE_ENV, runCli } from "../rig/cli.ts";
import { makeFolder, writeFiles } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { commandsIn, commandsUnder, refusalOf } from "./commands.ts";
import { PAGES, readPage } from "./pages.ts";
import { projectOf, repeatsIn, supportProject } from "./projects.ts";

const BLOCKS = PAGES.flatMap(({ blocks }) => blocks);
const blocksIn = (...languages) => BLOCKS.filter(({ lang }) => languages.includes(lang));
const pageAt = (path) => PAGES.find((page) => page.path === path);
const { scripts } = JSON.parse(readFileSync("package.json", "utf8"));

const FENCES = `A block is one of:
  yaml, toml   a file, whose first line is "# <its path>"
  markdown     a file, with its path after the language
  sh           dept, cd, mkdir and export
  shell        other programs too
  js, ts       a program that runs in the support template and prints something
  typescript   the whole of an example's file, with its path after the language
  json, csv    JSON, or a dataset for the support template
  text         output, or a picture`;

test("every block is of a kind that is checked", () => {
  const isKnown = ({ lang, file }) =>
    file || ["sh", "shell", "js", "ts", "typescript", "json", "csv", "text"].includes(lang);
  expect(
    BLOCKS.filter((block) => !isKnown(block)).map(({ at }) => at),
    FENCES,
  ).toEqual([]);
});

function faultOf([program, ...args], { lang = "prose" }) {
  if (program === "dept") return refusalOf(args, { isWhole: lang !== "prose" });
  if (lang === "sh") return ["cd", "mkdir", "export"].includes(program) ? undefined : "mark this block as shell";
  const script = args.slice(1).find((word) => !word.startsWith("-"));
  if (program === "npm" && args[0] === "run" && !scripts[script]) return "there is no such script";
  return program === "node" && /\.mjs$/.test(args[0]) && !existsSync(args[0]) ? "there is no such file" : undefined;
}

test("the real program takes every command line: in blocks, in sample sessions, in hosts' settings and in running text", () => {
  const typed = blocksIn("text").flatMap((block) =>
    [...block.value.matchAll(/^\$ (.*)/gm)].map(([, value]) => ({ ...block, value })),
  );
  const spans = PAGES.flatMap((page) => page.spans).filter(({ value }) => /^(dept|npm|node) /.test(value));
  const lines = [...blocksIn("sh", "shell"), ...typed, ...spans].flatMap((block) =>
    commandsIn(block.value).map(({ words }) => ({ block, words })),
  );
  for (const block of blocksIn("json")) {
    JSON.parse(block.value, (_key, value) => {
      if (value?.command === "dept") lines.push({ block, words: ["dept", ...value.args] });
      return value;
    });
  }
  const faults = lines.flatMap(({ block, words }) => {
    const fault = faultOf(words, block);
    return fault ? [`${block.at}: ${words.join(" ")}: ${fault}`] : [];
  });
  expect(faults).toEqual([]);
});

test.each([
  ["dept rnu support", /unknown command/],
  ["dept run support Go --modle a/b", /unknown option/],
  ["dept approve", /missing required argument/],
  ["cd x && dept runs -n many | head", /is invalid/],
])("that check refuses %s", (line, fault) => {
  const { words } = commandsIn(line).find((command) => command.words[0] === "dept");
  expect(faultOf(words, { lang: "sh" })).toMatch(fault);
});

test("the manual names every command and flag", () => {
  const manual = PAGES.map(({ path }) => readFileSync(path, "utf8")).join("\n");
  const words = new Set(manual.match(/[\w-]+/g));
  const missing = commandsUnder(newProgram()).flatMap((command) =>
    [command.name(), ...command.options.map(({ long }) => long)]
      .filter((word) => !words.has(word))
      .map((word) => `${command.name()}: ${word}`),
  );
  expect(missing).toEqual([]);
});

const WITH_FILES = PAGES.filter(({ blocks }) => blocks.some(({ file }) => file));

test.each(WITH_FILES.map(({ path }) => path))("the files in %s load, and its tests pass", async (path) => {
  const page = pageAt(path);
  // A later block would hide an earlier one. The quick start may do that, since it is also followed in order.
  if (path !== "docs/quick-start.md") expect(repeatsIn(page)).toEqual([]);
  const project = await Project.load({ dir: projectOf(page), env: {} });
  const { problems } = await checkProject(project);
  expect(problems.filter(({ severity, file }) => severity === "error" || file !== ".env")).toEqual([]);

  if (!page.blocks.some(({ file }) => file?.startsWith("tests/"))) return;
  for (const loaded of await loadTests(project.catalog, [])) {
    if (page.blocks.some(({ file }) => file === loaded.file))
      expect(await runTest(project.catalog, loaded)).toMatchObject({ passed: true });
  }
});

test.each(blocksIn("typescript"))("the file at $at is as the example has it", ({ meta, value }) => {
  expect(`${value}\n`).toBe(readFileSync(meta, "utf8"));
});

test.each(blocksIn("csv"))("the dataset at $at loads", async ({ value }) => {
  const dir = supportProject({ "cases.csv": value });
  const arms = [await (await Project.load({ dir, env: {} })).loadTeam("support")];
  const cases = [];
  for await (const one of readDataset(join(dir, "cases.csv"), { arms })) cases.push(one);
  expect(cases).toHaveLength(value.split("\n").length - 1);
});

test.each(blocksIn("js", "ts"))("the program at $at runs, on scripted replies", async ({ lang, value }) => {
  const script = readFileSync("templates/support/scripted/demo.yaml", "utf8").replace(/^delay_ms.*/m, "");
  const dir = supportProject({ "dept.yaml": { model: "scripted/demo" }, "scripted/demo.yaml": script });
  const env = { ...BARE_ENV };
  const require = createRequire(import.meta.url);
  const pathOf = (name) => (name === "dept-agents" ? join(inject("cli"), "../index.js") : require.resolve(name));
  let code = lang === "ts" ? require("typescript").transpile(value, { target: "esnext", module: "esnext" }) : value;
  code = code.replace(/ from "(?!node:)(.*)"/g, (_all, name) => ` from "${pathToFileURL(pathOf(name))}"`);
  if (code.includes("127.0.0.1:7420")) {
    const server = await startServer({ dir });
    env.TOKEN = await server.admit("support");
    code = code.replaceAll("http://127.0.0.1:7420", server.url);
  }
  writeFiles(dir, { "program.mjs": code });
  const { stdout } = await promisify(execFile)(process.execPath, ["program.mjs"], { cwd: dir, env });
  expect(stdout).toMatch(/on Thursday|Refunded/);
});

// A command exits 0 unless its comment says "exits 3", and a text block is part of what the command before it printed.
test.each(["README.md", "docs/quick-start.md"])("%s works when it is followed from an empty folder", async (path) => {
  let [dir, printed] = [makeFolder(), ""];
  for (const { at, lang, file, value } of pageAt(path).blocks) {
    if (file && path !== "README.md") writeFiles(dir, { [file]: `${value}\n` });
    if (lang === "text") expect(printed, at).toContain(value);
    for (const { words, comment } of lang === "sh" ? commandsIn(value) : []) {
      const [program, ...args] = words.map((word) => (word === "<id>" ? /\bp_\w+/.exec(printed)[0] : word));
      if (program === "mkdir") mkdirSync(join(dir, args[0]));
      else if (program === "cd") dir = join(dir, args[0]);
      else {
        const { code, stdout, stderr } = await runCli(dir, args);
        printed = stdout;
        expect(code, `${at}: ${words.join(" ")}\n${stdout}${stderr}`).toBe(
          Number(/exits (\d+)/.exec(comment)?.[1] ?? 0),
        );
      }
    }
  }
});

test("every link between pages leads to a file and a heading that exist", () => {
  const leadsSomewhere = (from, url) => {
    const [file, anchor] = decodeURI(url).split("#");
    const target = file ? posix.join(dirname(from), file) : from;
    return existsSync(target) && (!anchor || (pageAt(target) ?? readPage(target)).anchors.includes(anchor));
  };
  const broken = [...PAGES, readPage("CONTRIBUTING.md")].flatMap(({ path, links }) =>
    links.filter(({ url }) => !/^\w+:/.test(url) && !leadsSomewhere(path, url)).map(({ at, url }) => `${at}: ${url}`),
  );
  expect(broken).toEqual([]);
});

test("the README lists every page", () => {
  const listed = pageAt("README.md").links.map(({ url }) => url);
  expect(PAGES.map(({ path }) => path).filter((path) => path.startsWith("docs/") && !listed.includes(path))).toEqual(
    [],
  );
});
