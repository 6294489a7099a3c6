import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Command } from "commander";
import { DeptError, messageOf } from "../../base/errors.ts";
import { KITS } from "../../kits/index.ts";
import type { TestResult } from "../../quality/testing/run-test.ts";
import { EXIT } from "../exit-codes.ts";
import { globalsOf, withWorker } from "../invocation.ts";
import { print, printJson } from "../output.ts";

interface Flags {
  from?: string;
  as?: string;
  junit?: string;
}

function record(command: Command, run: string, as: string | undefined): Promise<void> {
  return withWorker(command, async (worker, { json }) => {
    const file = await (await import("../../quality/testing/record.ts")).recordTest(worker, run, as?.normalize());
    if (json) printJson({ file });
    else print(`Wrote ${file}. Read it before you commit it: it holds the run's request, replies and results.`);
  });
}

function writeReport(path: string, text: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } catch (error) {
    throw new DeptError("usage", `${path} cannot be written (${messageOf(error)}).`, "Choose another path.");
  }
}

async function runAll(command: Command, words: string[], junit: string | undefined): Promise<void> {
  const { dir, json } = globalsOf(command);
  const [{ loadCatalog }, { refuseBadSettings }, { loadTests }, { runTest }, { describeTest, junitOf }] =
    await Promise.all([
      import("../../definitions/load.ts"),
      import("../../definitions/catalog.ts"),
      import("../../quality/testing/test-files.ts"),
      import("../../quality/testing/run-test.ts"),
      import("../views/tests.ts"),
    ]);
  const catalog = await loadCatalog({ dir, kits: KITS });
  refuseBadSettings(catalog);
  const results: TestResult[] = [];
  for (const test of await loadTests(catalog, words)) {
    if (!json && results.at(-1)?.file !== test.file) print(test.file);
    results.push(await runTest(catalog, test));
    if (!json) print(describeTest(results.at(-1) as TestResult));
  }
  const failed = results.filter(({ passed }) => !passed).length;
  process.exitCode = failed > 0 ? EXIT.failed : EXIT.completed;
  if (junit !== undefined) writeReport(junit, junitOf(results));
  if (json) printJson({ ok: failed === 0, passed: results.length - failed, failed, scripted: true, tests: results });
  else print(`${results.length - failed} passed, ${failed} failed. The replies were scripted: no model was called.`);
}

export function addTest(program: Command): void {
  program
    .command("test")
    .description("run the tests in tests/ on scripted replies, with no key and no network")
    .argument("[words...]", "only those whose file, team and name hold all these")
    .option("--junit <file>", "also write a JUnit report")
    .option("--from <run>", "turn a run into a test, and run nothing")
    .option("--as <name>", "with --from: write tests/<name>.yaml")
    .action((words: string[], { from, as, junit }: Flags, command: Command) => {
      if (from === undefined ? as !== undefined : words.length > 0 || junit !== undefined) {
        throw new DeptError("usage", "--from goes with --as, and with nothing else.", "See `dept test --help`.");
      }
      return from === undefined ? runAll(command, words, junit) : record(command, from, as);
    });
}
