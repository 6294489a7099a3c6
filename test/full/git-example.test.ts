import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parse, stringify } from "yaml";
import { KEYS, makeRepository, startMock } from "../../examples/reviewed-commit/services.mjs";
import { checkProject } from "../../src/authoring/check.ts";
import { Project } from "../../src/engine/project.ts";
import { open } from "../../src/index.ts";
import { runCli, startCli } from "../rig/cli.ts";
import { eventsOf, makeFolder } from "../rig/project.ts";
import { gitIn } from "./git-rig.ts";

const REQUEST = "Let total() take a percentage off";

/** A copy of the example, with its mock on a free port. */
async function copyExample() {
  const dir = makeFolder();
  cpSync("examples/reviewed-commit", dir, { recursive: true, filter: (path) => !/\.(dept|env)$/.test(path) });
  const accepted = [];
  const mock = await startMock(0, (request) => accepted.push(request));
  onTestFinished(() => void mock.close());
  const edit = (file, change) => writeFileSync(join(dir, file), change(readFileSync(join(dir, file), "utf8")));
  for (const file of ["dept.yaml", "agents/reviewer.yaml", "agents/deployer.yaml"]) {
    edit(file, (text) => text.replaceAll(":8790", `:${mock.address().port}`));
  }
  const repository = makeRepository(dir);
  const openDept = async () => {
    const dept = await open({ dir, env: KEYS });
    onTestFinished(() => dept.close());
    return dept;
  };
  return { dir, accepted, edit, repository, git: gitIn(repository), openDept };
}

const resultsOf = (events, member, tool) =>
  events
    .filter((one) => one.type === "tool.ended" && one.member === member && one.tool === tool)
    .map((one) => one.result);

test("the scripted example takes a request to a reviewed commit, and a kill -9 in the middle repeats no commit", async () => {
  const { dir, accepted, repository, git, openDept } = await copyExample();
  const main = git("rev-parse", "main");
  const project = await Project.load({ dir, env: { ...KEYS, OPENAI_API_KEY: "for the check" } });
  expect((await checkProject(project)).problems).toEqual([]);

  // The repository holds the first push open once its branch has moved, which is when Dept is killed.
  const hook = "#!/bin/sh\n[ -e held ] && exit 0\n: > held\nsleep 60\n";
  mkdirSync(join(repository, "hooks"), { recursive: true });
  writeFileSync(join(repository, "hooks", "post-receive"), hook, { mode: 0o755 });
  const first = startCli(dir, ["run", "change", REQUEST, "--model", "scripted/demo"], { env: KEYS });
  await vi.waitUntil(() => existsSync(join(repository, "held")), { timeout: 60_000 });
  await first.kill();
  const pushedBeforeKill = git("rev-parse", "dept/discount");

  const [{ run_id }] = (await runCli(dir, ["runs", "--json"])).json.runs;
  const dept = await openDept();
  const waiting = await (await dept.resume(run_id)).result();
  expect(waiting).toMatchObject({ reason: null, pending: [{ kind: "approval", member: "deployer", tool: "deploy" }] });
  expect(accepted).toEqual([
    { path: "/pulls", body: { head: "dept/discount", base: "main", title: "Take a discount off the total" } },
  ]);
  const run = await dept.approve(waiting.pending[0].id);
  const result = await run.result();
  expect(accepted.slice(1)).toEqual([{ path: "/deployments", body: { branch: "dept/discount" } }]);

  const commits = git("rev-list", "--reverse", "main..dept/discount").split("\n");
  expect(commits).toEqual([pushedBeforeKill, expect.any(String)]);
  expect(git("rev-parse", "main")).toBe(main);
  expect(result).toMatchObject({ status: "completed", degraded: false, scripted: true });
  expect(result.commits).toMatchObject([
    { repository: "shop", branch: "dept/discount", commit: commits[1], base: main },
  ]);

  const events = await eventsOf(run);
  const briefs = events.filter(({ kind, member }) => kind === "brief" && member === "reviewer").map(({ text }) => text);
  expect(briefs).toHaveLength(2);
  for (const [round, brief] of briefs.entries()) expect(brief).toContain(git("diff", main, commits[round]));
  const verdicts = result.tasks.filter(({ member }) => member === "reviewer").map(({ output }) => output.approved);
  expect(verdicts).toEqual([false, true]);
  const testRuns = resultsOf(events, "reviewer", "run_command").map(({ text }) => text);
  expect(testRuns).toEqual([expect.stringContaining("fail 1"), expect.stringContaining("fail 0")]);
  expect(JSON.stringify(events)).not.toMatch(/demo-(forge|deploy)-key/);
});

test("each scripted member of the example is held to its own access", async () => {
  const { dir, edit, git, openDept, accepted } = await copyExample();
  const main = git("rev-parse", "main");
  const runOnce = async () => {
    const dept = await openDept();
    const run = await dept.run("change", REQUEST, { model: "scripted/demo", context: "one" });
    return { dept, result: await run.result(), events: await eventsOf(run) };
  };
  // A first run, with nothing scripted for the reviewer, makes the workspaces, so that the second can name them.
  const script = parse(readFileSync(join(dir, "scripted/demo.yaml"), "utf8"));
  const noChange = [{ calls: [{ tool: "no_change", arguments: { reason: "Not yet" } }] }, "Not yet."];
  edit("scripted/demo.yaml", () => stringify({ replies: { researcher: ["Not yet."], builder: noChange } }));
  await runOnce();
  const context = join(dir, ".dept/workspaces", readdirSync(join(dir, ".dept/workspaces"))[0]);
  const placeOf = (slug) => readdirSync(context).find((name) => name.startsWith(slug));
  const readsOf = (slug) =>
    [`../../${placeOf(slug)}/files/price.mjs`, join(context, placeOf(slug), "files/price.mjs")].map((path) => ({
      tool: "read_file",
      arguments: { path },
    }));

  const { researcher, builder, reviewer } = script.replies;
  const deploy = { tool: "deploy", arguments: { branch: "dept/discount" } };
  researcher[0].calls = [{ tool: "write_file", arguments: { path: "x", content: "x" } }, ...readsOf("builder")];
  builder[0][1].calls.push({ tool: "git_push", arguments: { branch: "main" } }, deploy, ...readsOf("researcher"));
  reviewer[0].calls.push({ tool: "run_command", arguments: { command: "echo changed > price.mjs && cat price.mjs" } });
  edit("scripted/demo.yaml", () => stringify({ replies: script.replies }));
  const { dept, result, events } = await runOnce();

  expect(result.pending).toMatchObject([{ member: "deployer" }]);
  expect(resultsOf(events, "researcher", "write_file")).toMatchObject([{ ok: false, refused: "invalid" }]);
  for (const member of ["researcher", "builder"]) {
    expect(resultsOf(events, member, "read_file")).toMatchObject([{ ok: false }, { ok: false }]);
  }
  expect(resultsOf(events, "builder", "git_push")[1]).toMatchObject({
    rule: "workspace.branches in agents/builder.yaml",
  });
  expect(git("rev-parse", "main")).toBe(main);
  expect(resultsOf(events, "builder", "deploy")).toMatchObject([{ ok: false, refused: "invalid" }]);
  expect(resultsOf(events, "reviewer", "run_command").at(-1).text).toContain("changed");
  const reviewed = readFileSync(join(context, placeOf("reviewer"), "files/price.mjs"), "utf8");
  expect(reviewed.trim()).toBe(git("show", "dept/discount:price.mjs"));

  await (await dept.deny(result.pending[0].id)).result();
  expect(accepted.map(({ path }) => path)).toEqual(["/pulls"]);
});
