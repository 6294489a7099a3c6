import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Command } from "commander";
import { getMessage, refuse } from "../../base/errors.ts";
import type { TestResult } from "../../quality/testing/run-test.ts";
import { EXIT } from "../exit-codes.ts";
import { getGlobals, withService } from "../invocation.ts";
import { print, printJson, printResult } from "../output.ts";

interface Flags {
  from?: string;
  as?: string;
  junit?: string;
}

function record(command: Command, run: string, as: string | undefined): Promise<void> {
  return withService(command, async ({ operator, json }) => {
    const file = await operator.quality.recordTest(run, as?.normalize());
    const advice = "Read it before you commit it: it holds the run's request, replies and results.";
    printResult(json, { file }, `Wrote ${file}. ${advice}`);
  });
}

function writeReport(path: string, text: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } catch (error) {
    refuse(`${path} cannot be written (${getMessage(error)}).`, "Choose another path.");
  }
}

async function runAll(command: Command, words: string[], junit: string | undefined): Promise<void> {
  const { dir, json } = getGlobals(command);
  const { runTests } = await import("../../service/folder.ts");
  const { describeTest, formatJunit } = await import("../views/tests.ts");
  const results: TestResult[] = [];
  for await (const result of runTests(dir, words)) {
    if (!json && results.at(-1)?.file !== result.file) print(result.file);
    if (!json) print(describeTest(result));
    results.push(result);
  }
  const failed = results.filter(({ passed }) => !passed).length;
  process.exitCode = failed > 0 ? EXIT.failed : EXIT.completed;
  if (junit !== undefined) writeReport(junit, formatJunit(results));
  const passed = results.length - failed;
  if (json) printJson({ ok: failed === 0, passed, failed, scripted: true, tests: results });
  else print(`${passed} passed, ${failed} failed. The replies were scripted: no model was called.`);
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
        refuse("--from goes with --as, and with nothing else.", "See `dept test --help`.");
      }
      return from === undefined ? runAll(command, words, junit) : record(command, from, as);
    });
}
