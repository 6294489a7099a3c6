import { cpSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { runCli } from "../rig/cli.ts";
import { makeFolder } from "../rig/project.ts";
import { newStoreAddress } from "../rig/store.ts";

/** Runs the command that the examples' page gives for this folder, on a copy, with scripted replies. */
async function tryExample(folder) {
  const page = readFileSync("examples/README.md", "utf8");
  const [, name, request] = new RegExp(`dept -C examples/${folder} run (\\w+) "(.*)"`).exec(page);
  const dir = makeFolder();
  cpSync(`examples/${folder}`, dir, { recursive: true, filter: (path) => !/\.(dept|env)$/.test(path) });
  const env = { DEPT_STORE: await newStoreAddress() };
  const [check, run] = await Promise.all([
    runCli(dir, ["check", name, "--json"], { env: { OPENAI_API_KEY: "only for the check" } }),
    runCli(dir, ["run", name, request, "--model", "scripted/demo", "--json"], { env }),
  ]);
  expect(check.json).toMatchObject({ problems: [], teams: [{ advice: [] }] });
  expect(run).toMatchObject({ code: 0, json: { status: "completed", degraded: false, scripted: true } });
  const { events } = (await runCli(dir, ["show", run.json.run_id, "--events", "--json"], { env })).json;
  const briefOf = (id) => events.find(({ type, task }) => type === "task.told" && task.endsWith(id)).text;
  return { ...run, events, briefOf };
}

test("the filing review maps the extracted figures to two analysts, and merges their answers", async () => {
  const { json, briefOf } = await tryExample("filing-review");
  expect(json.steps.map(({ step }) => step).toSorted()).toEqual(["extract", "fetch", "finance", "merge", "risk"]);
  expect(briefOf("finance")).toMatch(/"growth": ?0\.(2|1999)/);
  expect(briefOf("risk")).toContain("A lawsuit");
  expect(briefOf("merge")).toMatch(/Example Ceramics[\s\S]*grew 20%[\s\S]*45% of revenue matters most/);
  expect(json.output).toContain("Its main risk");
});

test("the buyer says that its first reply is not its last, then collects three researchers' results", async () => {
  const { json, stderr, events } = await tryExample("suppliers");
  const collected = events.find(({ type, tool }) => type === "tool.ended" && tool === "collect_agents");
  expect(collected.result.text).toMatch(/North Clay quotes[\s\S]*Kiln Works quotes[\s\S]*Delta Pottery quotes/);
  expect(stderr).toMatch(
    /\[buyer\] I have started.*\n\[buyer\] · this reply is not its last: it waits for 3 subagents/,
  );
  expect(json.output).toMatch(/^Choose Delta Pottery/);
});

test("the launch planner plans again, on top of the steps that have finished", async () => {
  const { json, briefOf } = await tryExample("launch-plan");
  expect(json.members).toMatchObject({ marketer: { calls: 1 }, copywriter: { calls: 2 }, checker: { calls: 1 } });
  expect(briefOf("revise")).toMatch(/tea for one[\s\S]*unbreakable clay[\s\S]*Nothing supports/);
  expect(json.output).toBe("A clay teapot that is just right for one.");
});
