import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import mime from "mime";
import { byPlace, DeptError, type Problem, refuseErrors } from "../../base/errors.ts";
import { MAX_ATTACHMENT_BYTES, MAX_FILE_BYTES } from "../../base/input-limits.ts";
import { suggest } from "../../base/suggest.ts";
import { type Catalog, getTrigger } from "../../definitions/catalog.ts";
import { compileTeam } from "../../definitions/compile/compile-team.ts";
import { pin } from "../../definitions/compile/pin.ts";
import type { Team } from "../../definitions/compile/team.ts";
import { listTools } from "../../definitions/kit.ts";
import { listDataFiles } from "../../definitions/parse/discover.ts";
import { findOnDisk } from "../../definitions/parse/own-folder.ts";
import { readSource } from "../../definitions/parse/read-source.ts";
import { type Report, reportRepeats, reportTo, type Source, within } from "../../definitions/parse/source.ts";
import { validate } from "../../definitions/parse/validate.ts";
import {
  MAX_TEST_FILE_BYTES,
  TESTS_FOLDER,
  type Test,
  type TestFile,
  testFileSchema,
} from "../../definitions/schemas/test.ts";
import { BUILT_IN_TOOLS, isAmong } from "../../definitions/tool-traits.ts";
import type { Upload } from "../../engine/files.ts";
import { checkExpectation } from "./expectations.ts";

/** A test with its file's `vars` and `tools` folded in. */
export interface LoadedTest {
  file: string;
  line: number;
  name: string;
  /** The trigger that makes its request. */
  trigger?: string;
  test: Test;
}

export function listToolNames({ members }: Team): string[] {
  return [...members.values()].flatMap((member) => listTools(member).map(({ name }) => name));
}

/** The agents that a test may give memories to. */
export function listRemembering({ members }: Team): string[] {
  return [...members.values()].filter(({ agent }) => "memory" in agent).map(({ slug }) => slug);
}

function checkNames(named: object | undefined, known: string[], what: string, report: Report): void {
  for (const name of Object.keys(named ?? {})) {
    if (!isAmong(name, known)) report.error([name], `"${name}" is not ${what}.`, suggest(name, known));
  }
}

function resolveAttachment({ dir = "." }: Catalog, file: string, written: string): string {
  const folder = join(dir, dirname(file));
  return join(folder, findOnDisk(folder, written));
}

function checkRequestKeys({ trigger }: TestFile, test: Test, report: Report): void {
  const foreign = trigger ? (["input", "outside", "files"] as const) : (["payload", "headers", "ignored"] as const);
  for (const key of foreign.filter((one) => test[one] !== undefined)) {
    if (trigger)
      report.error([key], `A test of a trigger has no "${key}".`, "Its trigger makes the request, from `payload`.");
    else
      report.error([key], `"${key}" is only for a test of a trigger.`, "Name one with `trigger`, in place of `run`.");
  }
  if (!trigger && test.input === undefined) report.error(["input"], '"input" is missing.', 'Add the key "input".');
  if (test.ignored && test.expect)
    report.error(["expect"], "An ignored event has no run to check.", "Remove one of the two.");
}

/** Gives nothing when the file names no team or trigger that there is. */
function findTeamName(catalog: Catalog, { run, trigger }: TestFile, report: Report): string | undefined {
  if ((run === undefined) === (trigger === undefined)) {
    report.error(["run"], "A test file has `run` or `trigger`.", "Give it one of them.");
  } else if (trigger !== undefined) {
    if (catalog.triggerFiles.has(trigger)) return getTrigger(catalog, trigger).run;
    report.error(["trigger"], `There is no trigger "${trigger}".`, suggest(trigger, [...catalog.triggerFiles.keys()]));
  } else if (run !== undefined && !catalog.files.has(run)) {
    report.error(["run"], `There is no agent or department "${run}".`, suggest(run, [...catalog.files.keys()]));
  } else return run;
  return undefined;
}

async function checkTest(
  catalog: Catalog,
  source: Source<TestFile>,
  name: string,
  test: Test,
  report: Report,
): Promise<void> {
  const { file, value } = source;
  checkRequestKeys(value, test, report);
  const team = compileTeam(JSON.parse(pin(catalog, name, test.peers).json), catalog.kits);
  const tools = listToolNames(team);
  const needsReplies = !test.ignored && [...team.members.values()].some(({ stepTools }) => !stepTools);
  if (test.replies ? test.recording : needsReplies && !test.recording) {
    const remedy = test.replies
      ? "Remove one of them."
      : "Give it one of them. If its run calls no model, `replies: {}` will do.";
    report.error([], "A test has replies or a recording.", remedy);
  }
  checkNames(test.replies, [...team.members.keys()], "a member", within(report, "replies"));
  checkNames({ ...value.tools, ...test.tools }, tools, "a tool of any member", within(report, "tools"));
  checkNames(test.memories, listRemembering(team), "an agent with memory", within(report, "memories"));
  await checkExpectation(test.expect ?? {}, team, [...tools, ...BUILT_IN_TOOLS], within(report, "expect"));
  test.files?.forEach((attached, index) => {
    const path = resolveAttachment(catalog, file, attached);
    if (existsSync(path) && statSync(path).isFile() && statSync(path).size <= MAX_ATTACHMENT_BYTES) return;
    report.error(["files", index], `There is no file ${attached} of at most 10 MiB.`, "Give its path from this file.");
  });
}

async function readTests(catalog: Catalog, file: string, problems: Problem[]): Promise<LoadedTest[]> {
  // No recording is TOML, whose parser takes hundreds of bytes of memory for each that it reads.
  const maxBytes = /\.toml$/i.test(file) ? MAX_FILE_BYTES : MAX_TEST_FILE_BYTES;
  const read = await readSource(catalog.dir ?? ".", file, problems, undefined, maxBytes);
  const source = read && validate(testFileSchema, read, problems);
  if (!source) return [];
  const { trigger, tests, vars, tools } = source.value;
  const report = reportTo(problems, source);
  const name = findTeamName(catalog, source.value, report);
  if (name === undefined) return [];
  const testNames = tests.map((test) => test.name);
  reportRepeats(testNames, "test name", (index) => ["tests", index, "name"], report);
  for (const [index, test] of tests.entries())
    await checkTest(catalog, source, name, test, within(report, "tests", index));
  return tests.map((test, index) => ({
    file,
    name,
    trigger,
    line: source.lineOf(["tests", index]),
    test: { ...test, vars: { ...vars, ...test.vars }, tools: { ...tools, ...test.tools } },
  }));
}

/** Those whose file, team and name together hold all the words. Throws with every fault in the test files. */
export async function loadTests(catalog: Catalog, words: string[]): Promise<LoadedTest[]> {
  const problems: Problem[] = [];
  const all: LoadedTest[] = [];
  for (const file of listDataFiles(catalog.dir ?? ".", TESTS_FOLDER))
    all.push(...(await readTests(catalog, file, problems)));
  refuseErrors(problems.sort(byPlace));
  const normalize = (text: string): string => text.normalize().toLowerCase().replaceAll("\\", "/").replace(/^\.\//, "");
  const chosen = all.filter(({ file, name, test }) =>
    words.every((word) => normalize(`${file}\n${name}\n${test.name}`).includes(normalize(word))),
  );
  if (chosen.length > 0) return chosen;
  const remedy = `Write ${TESTS_FOLDER}/<name>.yaml, or record one with \`dept test --from <run>\`.`;
  if (all.length > 0) throw new DeptError("not_found", "No test matches.", "Give fewer words.");
  throw new DeptError("not_found", "There are no tests.", remedy);
}

export function toUpload(name: string, data: Uint8Array): Upload {
  return { name, media_type: mime.getType(name) ?? undefined, data };
}

export function readAttachments(catalog: Catalog, { file, test }: LoadedTest): Upload[] {
  const paths = (test.files ?? []).map((written) => resolveAttachment(catalog, file, written));
  return paths.map((path) => toUpload(basename(path), readFileSync(path)));
}
