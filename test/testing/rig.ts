import { runTest } from "../../src/quality/testing/run-test.ts";
import { loadTests } from "../../src/quality/testing/test-files.ts";
import { loadCatalog } from "../rig/catalog.ts";
import { writeFiles } from "../rig/project.ts";

/** What `dept test` finds, in this process. */
export async function testsOf(dir) {
  const catalog = await loadCatalog({ dir, env: {} });
  const results = [];
  for (const test of await loadTests(catalog, [])) results.push(await runTest(catalog, test));
  return results;
}

/** Writes one test of the team, and gives its failures. */
export async function failuresOf({ dir }, test, run = "team") {
  writeFiles(dir, { "tests/one.yaml": { run, tests: [{ name: "It works", input: "Go", ...test }] } });
  return (await testsOf(dir))[0].failures;
}

export const calls = (...made) => ({ calls: made.map(([tool, args]) => ({ tool, arguments: args })) });
export const asks = (...agents) => calls(...agents.map((agent) => ["delegate", { agent, goal: `Work for ${agent}` }]));
