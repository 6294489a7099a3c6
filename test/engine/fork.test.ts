import { expect, test } from "vitest";
import { openDoomed } from "../rig/crash.ts";
import { call, delegate } from "../rig/model-server.ts";
import { collect, driver, dynamicPlanner, MODES, plan, setUpMode, spawn, step, workflow } from "../rig/modes.ts";
import { eventsOf, hub, pipeline, setUp } from "../rig/project.ts";
import { until } from "../rig/server.ts";

// Every reply here is scripted.

const forked = async (dept, ...args) => (await dept.fork(...args)).result();
const reusedIn = ({ tasks }) => tasks.flatMap(({ task, reused }) => (reused ? [task] : []));
const agentsSince = ({ model }, count) => model.requests.slice(count).map(({ agent }) => agent);
const echo = ({ brief }) => `Did ${brief}`;

test.each(MODES)("$mode: a fork does one task again, and what came before costs nothing", async (mode) => {
  const rig = await setUpMode(mode, {});
  const { run, result } = await rig.run();
  const [journal, before] = [await eventsOf(run), rig.model.requests.length];
  rig.redefine({ agents: { boss: mode.boss ?? {}, second: { system_prompt: "You are second. Be brief." } } });
  const dept = await rig.open();

  const fork = await forked(dept, run.id, "second", { brief: "Another way" });
  expect(fork).toMatchObject({ status: "completed", degraded: false, output: result.output });
  expect(fork.forked_from).toMatchObject({ run_id: run.id });
  expect(fork.context_id).not.toBe(result.context_id);
  expect(fork.tasks.filter(({ reused }) => reused).map(({ member }) => member)).toEqual(["first"]);
  expect(agentsSince(rig, before)[0]).toBe("second");
  expect(rig.model.callsOf("first")).toHaveLength(1);
  expect(rig.model.callsOf("second")[1]).toMatchObject({
    brief: "Another way",
    raw: expect.stringContaining("Be brief"),
  });
  const costs = rig.model.requests
    .slice(before)
    .map(({ usage }) => (usage.prompt_tokens + 2 * usage.completion_tokens) / 1e6);
  expect(fork.cost_usd).toBeCloseTo(
    costs.reduce((sum, cost) => sum + cost),
    9,
  );
  expect(fork.members.first).toBeUndefined();
  expect((await dept.usage()).reduce((sum, { calls }) => sum + calls, 0)).toBe(rig.model.requests.length);
  expect(await eventsOf(run)).toEqual(journal);
});

test.each(MODES)("$mode: every task can be forked, in a run and in its fork", async (mode) => {
  const rig = await setUpMode(mode, {});
  const { dept, result } = await rig.run();
  const ids = result.tasks.map(({ task }) => task);
  for (const outer of ids) {
    const fork = await forked(dept, result.run_id, outer);
    for (const inner of ids) {
      const again = await forked(dept, fork.run_id, inner);
      expect(again).toMatchObject({ status: "completed", degraded: false, output: result.output });
      expect(again.tasks.map(({ task }) => task)).toEqual(ids);
      expect(reusedIn(again)).not.toContain(inner);
    }
  }
});

test.each([
  ["in one reply", [{ calls: [delegate("a"), delegate("b")] }]],
  ["spawned later", [spawn("a"), spawn("b"), collect]],
])("a callee %s is reused, even if it finished last", async (_how, script) => {
  const rig = await setUp({
    team: hub(["boss", "a", "b"]),
    agents: { boss: { sub_agents: { enabled: true } } },
    replies: {
      boss: driver(...script),
      a: "Answer of a",
      b: () => until(() => rig.model.callsOf("a").length > 0).then(() => "Answer of b"),
    },
  });
  const { dept, run, result } = await rig.run();
  const before = rig.model.requests.length;
  expect((await forked(dept, run.id, "a")).output).toBe(result.output);
  expect(agentsSince(rig, before)).toEqual(["a", "boss"]);
});

test("in a workflow, only the item, the later rounds and the steps that wait for them run again", async () => {
  const rig = await setUp({
    team: workflow(
      ["worker", "other"],
      [
        { id: "each", member: "worker", for_each: '["x", "y", "z"]' },
        { id: "aside", member: "other" },
        { id: "loop", member: "worker", depends_on: ["each"], repeat: { until: "round == 3", max_iterations: 3 } },
        { id: "last", member: "other", depends_on: ["loop", "aside"] },
      ],
    ),
    replies: { worker: "Worked", other: "Done" },
  });
  const { dept, run } = await rig.run();
  const reusedAt = async (task) => reusedIn(await forked(dept, run.id, task)).sort();
  expect(await reusedAt("each[1]")).toEqual(["aside", "each[0]", "each[2]"]);
  expect(await reusedAt("loop@2")).toEqual(["aside", "each[0]", "each[1]", "each[2]", "loop@1"]);
  expect(await reusedAt("aside")).toEqual(["each[0]", "each[1]", "each[2]", "loop@1", "loop@2", "loop@3"]);
  await expect(dept.fork(run.id, "other")).rejects.toThrow("other has 2 tasks.\nName one: aside, last.");
});

test("a second plan still builds on the steps of the first", async () => {
  const rig = await setUp({
    team: dynamicPlanner(["boss", "a", "b"]),
    replies: { boss: driver(plan(step("one", "a")), plan(step("two", "b", ["one"]))), a: "Answer of a", b: echo },
  });
  const { dept, run } = await rig.run();
  expect(reusedIn(await forked(dept, run.id, "b"))).toEqual(["boss/1.1:one"]);
  expect(rig.model.callsOf("b").map(({ brief }) => brief.includes("Answer of a"))).toEqual([true, true]);
});

test("a failed run, a retried one and a stopped one are forked, with another model or more budget", async () => {
  let isDown = true;
  const rig = await setUp({
    team: hub(["boss", "a", { alias: "b", on_failure: "fail" }]),
    project: { prices: { "lab/small": { input: 1, output: 2 }, "lab/big": { input: 1, output: 2 } } },
    replies: {
      boss: driver(delegate("a"), delegate("b")),
      a: "Answer of a",
      b: ({ body }) => (isDown && body.model === "small" ? { status: 400 } : "Answer of b"),
    },
  });
  const output = "Report: Answer of a, Answer of b";
  const { dept, run, result } = await rig.run();
  expect(result.status).toBe("failed");
  expect(await forked(dept, run.id, "b", { model: "lab/big" })).toMatchObject({ output });
  isDown = false;
  await (await dept.retry(run.id)).result();
  for (const task of ["boss", "a", "b"]) expect(await forked(dept, run.id, task)).toMatchObject({ output });

  const stopped = await forked(dept, run.id, "b", { budget: 0.000001 });
  expect(stopped.status).toBe("stopped");
  expect(await forked(dept, stopped.run_id, "b", { budget: 1 })).toMatchObject({ output, degraded: false });
});

test("a run that is cut short can be forked, and a fork that is cut goes on", async () => {
  const rig = await setUpMode(MODES[1], {});
  const { dept, result } = await rig.run();
  for (let lastId = 2; lastId < result.last_event_id; lastId += 2) {
    const doomed = await openDoomed(rig.dir, lastId);
    const runs = [await doomed.run("team", "Go"), await doomed.fork(result.run_id, "first")];
    await Promise.allSettled(runs.map((run) => run.result()));
    await doomed.close();
    const { tasks } = await (await dept.get(runs[0].id)).snapshot();
    expect((await forked(dept, runs[0].id, tasks.at(-1).task)).output).toBe(result.output);
    expect((await (await dept.resume(runs[1].id)).result()).output).toBe(result.output);
  }
});

test("a task inside a department that is called as a peer is forked like any other", async () => {
  const rig = await setUp({
    team: pipeline(["a", "b"]),
    replies: { boss: driver(delegate("team")), a: "Answer of a", b: "Answer of b" },
  });
  await rig.cli("a2a", "exposure", "enable", "team");
  await rig.cli("a2a", "callers", "add", "team", "--caller-agent", "boss");
  const { dept, run, result } = await rig.run("Go", { name: "boss" });
  const fork = await forked(dept, run.id, "b");
  expect([fork.output, reusedIn(fork)]).toEqual([result.output, ["boss/1.1:a"]]);
});

test("a fork sees the conversation before its run, and none after it", async () => {
  const rig = await setUp({ replies: { solo: "Noted" } });
  const { dept } = await rig.run("Apples", { context: "chat" });
  const { run } = await rig.run("Pears", { context: "chat" });
  await rig.run("Plums", { context: "chat" });
  const { context_id: context } = await forked(dept, run.id, "solo", { brief: "Figs" });
  await rig.run("Dates", { context });
  const said = rig.model.requests.at(-1).body.messages.filter(({ role }) => role === "user");
  expect(said.map(({ content }) => content)).toEqual(["Apples", "Figs", "Dates"]);
});

test("a workspace is copied only while it holds nothing that the fork does not reuse", async () => {
  const write = ({ brief }) => call("write_file", { path: `${brief}.txt`, content: "Text" });
  const rig = await setUp({
    team: hub(["boss", "clerk"]),
    agents: { clerk: { workspace: { access: "write" } } },
    replies: {
      boss: driver(delegate("clerk", "one"), delegate("clerk", "two"), delegate("clerk", "look")),
      clerk: [(sent) => (sent.brief === "look" ? call("list_files") : write(sent)), ({ results }) => results[0]],
    },
  });
  const { dept, run } = await rig.run();
  expect((await forked(dept, run.id, "boss/3.1")).tasks.at(-1).output).toMatch(/one\.txt.*two\.txt/s);
  const fork = await dept.fork(run.id, "boss/2.1", { brief: "new" });
  expect(fork.warnings).toEqual([expect.stringContaining("The workspace of clerk starts empty")]);
  expect((await fork.result()).tasks.at(-1).output).not.toContain("two.txt");
  expect(await fork.result()).toMatchObject({ degraded: true, gaps: [{ code: "workspace_lost", member: "clerk" }] });
  expect((await forked(dept, run.id, "boss/3.1")).tasks.at(-1).output).not.toContain("new.txt");
});

test("a fork that cannot work is refused with nothing stored, and an edited brief meets the rails", async () => {
  const rig = await setUp({
    team: pipeline(["a", "b"]),
    agents: { b: { guardrails: { input: { deny: ["wire transfer"] } } } },
    replies: { a: "One", b: "Two" },
  });
  const { dept, run } = await rig.run();
  await expect(dept.fork("run_none", "b")).rejects.toThrow("There is no run");
  await expect(dept.fork(run.id, "c")).rejects.toThrow('The run has no task "c"');
  await expect(dept.fork(run.id, "b", { brief: " " })).rejects.toThrow("The brief is empty");
  await expect(dept.fork(run.id, "b", { model: "big" })).rejects.toThrow("is not a model");
  rig.redefine({ team: pipeline(["b", "a"]) });
  await expect((await rig.open()).fork(run.id, "b")).rejects.toThrow("the wiring of team has changed");
  expect(await dept.runs()).toHaveLength(1);
  rig.redefine({});
  const blocked = await forked(dept, run.id, "b", { brief: "Make a wire transfer" });
  expect(blocked).toMatchObject({ status: "failed", reason: { code: "guardrail" } });
});

test("dept fork shows only the new work, and prints what dept run does", async () => {
  const rig = await setUp({ team: pipeline(["drafter", "editor"]), replies: { drafter: "A draft", editor: echo } });
  const { run } = await rig.run();
  const { code, json, stderr } = await rig.cli("fork", run.id, "--at", "editor", "--brief", "this", "--json");
  expect({ code, json }).toMatchObject({ code: 0, json: { output: "Did this", forked_from: { task: "editor" } } });
  expect(stderr).toContain(`Forked from ${run.id} at editor, with 1 task reused.`);
  expect(stderr).not.toContain("A draft");
});
