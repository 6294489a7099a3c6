import { cpSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { runCli } from "../rig/cli.ts";
import { makeFolder } from "../rig/project.ts";
import { startSmallModel } from "./llama-server.ts";

let llama: Awaited<ReturnType<typeof startSmallModel>>;
beforeAll(async () => {
  llama = await startSmallModel();
});
afterAll(() => llama?.stop());

// docs/evaluation.md shows what this prints. It holds the figures to the runs, and not the model to a score.
test("a team is compared with one agent on the real small model", async () => {
  const dir = makeFolder({
    "dept.yaml": {
      model: "local/smollm2",
      providers: { local: { type: "openai-compatible", base_url: `${llama.origin}/v1` } },
      prices: { "local/smollm2": { input: 1, output: 2 } },
    },
  });
  cpSync("examples/evaluation", dir, { recursive: true, filter: (path) => !path.endsWith(".dept") });
  const args = ["eval", "quiz", "examples/evaluation/cases.csv", "--against", "expert", "--concurrency", "1"];
  const { code, stdout } = await runCli(dir, args);
  console.log(stdout);

  expect(code).toBe(0);
  const { json: report } = await runCli(dir, ["eval", "--show", /eval_\w+/.exec(stdout)[0], "--json"]);
  expect(report).toMatchObject({ status: "completed", done: 12, comparisons: [{ cases: 6 }] });
  expect(report.arms).toMatchObject(report.arms.map(() => ({ scripted: false, cases: 6 })));
  expect(report.arms[1].passed).toBeGreaterThan(0);
  const { runs } = (await runCli(dir, ["runs", "--trials", "--json"])).json;
  const attempts = report.results.flatMap((one) => one.attempts);
  expect(attempts.map(({ run_id }) => run_id).sort()).toEqual(runs.map(({ run_id }) => run_id).sort());
  expect(report.cost_usd).toBeCloseTo(
    runs.reduce((sum, { cost_usd }) => sum + cost_usd, 0),
    8,
  );
});
