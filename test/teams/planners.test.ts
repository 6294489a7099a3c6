import { describe, expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { driver, dynamicPlanner, plan, staticPlanner, step } from "../rig/modes.ts";
import { hub, peers, pipeline, setUp } from "../rig/project.ts";
import { never, until } from "../rig/server.ts";

const ANSWERS = { a: "Answer of a", b: "Answer of b", c: "Answer of c" };
const REFUSED = { status: 400 };
const statusesOf = ({ tasks }) => tasks.map(({ member, status }) => `${member} ${status}`);
/** What the planner was told of the calls that it made in this turn. */
const toldAfter = (rig, turn) => rig.model.callsOf("boss").findLast((request) => request.turn === turn + 1).results;
const workersOf = (rig) => rig.model.requests.map(({ agent }) => agent).filter((agent) => agent !== "boss");

describe("a static planner", () => {
  const stages = staticPlanner(pipeline, ["boss", "a", "b"]);
  const both = { calls: [delegate("a"), delegate("b")] };

  test("runs a pipeline's stages once each and in order, whatever it asks for", async () => {
    const boss = driver(delegate("b"), delegate("a"), delegate("a", "Again"), delegate("b", "Polish"), delegate("b"));
    const rig = await setUp({ team: stages, replies: { boss, ...ANSWERS } });
    const { result } = await rig.run("The request");
    expect(result).toMatchObject({ status: "completed", degraded: false, output: "Report: Answer of a, Answer of b" });
    expect(workersOf(rig)).toEqual(["a", "b"]);
    const refusal = "Not started: the stages run once each, in the order a, b.";
    expect([0, 2, 4].flatMap((turn) => toldAfter(rig, turn))).toEqual([
      `${refusal} The next stage is a.`,
      `${refusal} The next stage is b.`,
      `${refusal} No stage is left to run: give your answer.`,
    ]);
    expect(rig.model.callsOf("b")[0].brief).toBe(
      'Polish\n\n<request>\nThe request\n</request>\n\n<answer from="a">\nAnswer of a\n</answer>',
    );
  });

  test("fails when it still skips a stage after two reminders", async () => {
    const rig = await setUp({ team: stages, replies: { boss: driver(delegate("a")), ...ANSWERS } });
    const { result, events } = await rig.run();
    expect(result).toMatchObject({ status: "failed", output: null, reason: { code: "stages_skipped" } });
    expect(events.filter(({ kind }) => kind === "stages")).toHaveLength(2);
    expect(workersOf(rig)).toEqual(["a"]);
  });

  test("is ended by a stage that fails, and a retry goes on with the briefs that it wrote", async () => {
    let isDown = true;
    const replies = { boss: driver(both), ...ANSWERS, a: () => (isDown ? REFUSED : ANSWERS.a) };
    const rig = await setUp({ team: stages, replies });
    const { dept, run, result } = await rig.run();
    expect(statusesOf(result)).toEqual(["boss failed", "a failed"]);
    isDown = false;
    expect(await (await dept.retry(run.id)).result()).toMatchObject({ output: "Report: Answer of a, Answer of b" });
    expect(workersOf(rig)).toEqual(["a", "a", "b"]);
  });

  test("goes on with the briefs that it wrote when the budget that stopped a stage is raised", async () => {
    const rig = await setUp({
      team: stages,
      project: { prices: { "lab/small": { input: 0, output: 300 }, "lab/free": { input: 0, output: 0 } } },
      agents: { boss: { model: "lab/free" } },
      replies: { boss: driver(both), ...ANSWERS },
    });
    const { dept, run, result } = await rig.run("Go", { budget: 0.1 });
    expect(statusesOf(result)).toEqual(["boss stopped", "a stopped"]);
    const raised = await dept.resume(run.id, { budget: 5 });
    expect(await raised.result()).toMatchObject({ status: "completed", output: "Report: Answer of a, Answer of b" });
  });

  test("goes past a stage that may fail, and the next is told what is missing", async () => {
    const team = staticPlanner(pipeline, ["boss", { alias: "a", on_failure: "continue" }, "b"]);
    const rig = await setUp({ team, replies: { boss: driver(both), ...ANSWERS, a: REFUSED } });
    expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: true });
    expect(rig.model.callsOf("b")[0].brief).toContain('<missing from="a">');
  });

  test.each([
    ["a hub", hub, { hub: "a" }],
    ["peers", peers, { entry: "a" }],
  ])("over %s reaches only its head, and nobody calls it back", async (_name, shape, topology) => {
    const rig = await setUp({
      team: staticPlanner(shape, ["boss", "a", "b"], { topology }),
      replies: { ...ANSWERS, boss: driver(delegate("b"), delegate("a")), a: driver(delegate("boss"), delegate("b")) },
    });
    const { result } = await rig.run();
    expect(result.output).toBe("Report: Answer of b");
    expect(result.tasks.map(({ task }) => task)).toEqual(["boss", "boss/2.1", "boss/2.1/2.1"]);
    expect(toldAfter(rig, 0)[0]).toMatch(/Choose from: a$/);
    expect(rig.model.callsOf("a")[1].results[0]).toMatch(/Choose from: b$/);
  });
});

describe("a dynamic planner", () => {
  const setUpPlanner = (plans, { members = ["a", "b", "c"], more, replies, ...rest } = {}) =>
    setUp({
      ...rest,
      team: dynamicPlanner(["boss", ...members], more),
      replies: { boss: driver(...plans), ...ANSWERS, ...replies },
    });
  const replans = (max_replan_depth) => ({ orchestration: { max_replan_depth } });

  test("is told all that is wrong with a plan, which starts nothing and uses no replan", async () => {
    const faulty = plan(step("x", "a", ["nowhere"]), step("x", "b", [], " "));
    const cycle = plan(step("x", "a", ["y"]), step("y", "b", ["x"]));
    const rig = await setUpPlanner([faulty, cycle, plan(step("x", "boss")), plan(step("x", "c"))], {
      more: replans(0),
    });
    expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: false });
    const start = "The plan was not run. Correct it and submit it again:";
    expect([0, 1, 2].map((turn) => toldAfter(rig, turn)[0].split("\n"))).toEqual([
      [
        start,
        '"x" depends on "nowhere", which is neither in this plan nor finished. Known: x.',
        'The id "x" is used twice.',
        '"x" has no goal.',
      ],
      [start, "The steps form a cycle: x > y > x."],
      ["The call was not made. steps.0.member: not a member that you can call. Choose from: a, b, c"],
    ]);
    expect(workersOf(rig)).toEqual(["c"]);
  });

  test("runs free steps together, and gives a step only its goal and its dependencies' answers", async () => {
    const a = () => until(() => rig.model.callsOf("b").length).then(() => ANSWERS.a);
    const rig = await setUpPlanner([plan(step("x", "a"), step("y", "b"), step("z", "c", ["x", "y"]))], {
      replies: { a },
    });
    expect((await rig.run("Private")).result.output).toBe("Report: Answer of a, Answer of b, Answer of c");
    expect(rig.model.callsOf("c").map(({ brief }) => brief)).toEqual([
      'Do z\n\n<answer from="x">\nAnswer of a\n</answer>\n\n<answer from="y">\nAnswer of b\n</answer>',
    ]);
  });

  test("is refused a plan past max_replan_depth, is stopped if it insists, and goes on when that is raised", async () => {
    const plans = ["w", "x", "y", "z"].map((id) => plan(step(id, "a")));
    const rig = await setUpPlanner(plans, { more: replans(1) });
    const { dept, run, result } = await rig.run();
    expect(result).toMatchObject({ status: "stopped", reason: { setting: "max_replan_depth", limit: 1 } });
    expect(toldAfter(rig, 0)[0]).toContain("You may submit 1 more plan(s).");
    expect(toldAfter(rig, 1)[0]).toContain("You may not plan again.");
    expect(toldAfter(rig, 2)[0]).toContain("Refused: the limit max_replan_depth (1) is reached.");
    const raised = await dept.resume(run.id, { limits: { max_replan_depth: 2 } });
    expect((await raised.result()).status).toBe("completed");
    expect(rig.model.callsOf("a").map(({ brief }) => brief)).toEqual(["Do w", "Do x", "Do z"]);
  });

  test("is refused, whole, a plan with more steps than there are hops left", async () => {
    const rig = await setUpPlanner([plan(step("x", "a"), step("y", "b"))], { more: { limits: { max_hops: 1 } } });
    expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: true });
    expect(toldAfter(rig, 0)[0]).toContain("max_hops");
    expect(workersOf(rig)).toEqual([]);
  });

  test("reuses a finished step with the same member, goal and dependencies, whatever its id", async () => {
    const rig = await setUpPlanner([
      plan(step("x", "a"), step("y", "b", ["x"])),
      plan(step("p", "a", [], "Do x"), step("q", "b", ["p"], "Do y"), step("r", "b", [], "Do y")),
      plan(step("z", "c", ["y"])),
    ]);
    expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: false });
    expect(workersOf(rig)).toEqual(["a", "b", "b", "c"]);
    expect(toldAfter(rig, 1)[0]).toContain("- q (b): completed in an earlier plan, and reused\n- r (b): completed\n");
    expect(rig.model.callsOf("c")[0].brief).toContain("Answer of b");
  });

  test("is told of a failed step's writes, and planning it again goes on from its history", async () => {
    const same = plan(step("x", "a"), step("y", "b", ["x"]), step("z", "c"));
    const rig = await setUpPlanner([same, same], {
      agents: ({ tool }) => ({ a: { tools: [tool("pay")] } }),
      replies: { a: [call("pay", { amount: 5 }), REFUSED, ANSWERS.a] },
    });
    expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: false });
    const [report] = toldAfter(rig, 0);
    expect(report).toMatch(/^- x \(a\): failed\n- y \(b\): skipped. The step "x" did not.*\n- z \(c\): completed\n/);
    expect(report).toContain('Writes already made. Never repeat them:\n- pay {"amount":5}');
    expect(workersOf(rig).sort()).toEqual(["a", "a", "a", "b", "c"]);
    expect(rig.tools.requests).toHaveLength(1);
  });

  test("keeps the siblings of a failed step, and a retry runs only that step and what it blocked", async () => {
    let isDown = true;
    const rig = await setUpPlanner([plan(step("x", "a"), step("y", "b", ["x"]), step("z", "c"))], {
      replies: { a: () => (isDown ? REFUSED : ANSWERS.a) },
    });
    const { dept, run, result } = await rig.run();
    expect(result).toMatchObject({ status: "completed", degraded: true, output: "Report: Answer of c" });
    isDown = false;
    expect(await (await dept.retry(run.id)).result()).toMatchObject({ status: "completed", degraded: false });
    expect(workersOf(rig).sort()).toEqual(["a", "a", "b", "c"]);
  });

  test("is ended by a member that must not fail, and the unfinished steps are canceled", async () => {
    let isDown = true;
    const b = () => until(() => rig.model.callsOf("c").length).then(() => (isDown ? REFUSED : ANSWERS.b));
    const rig = await setUpPlanner([plan(step("x", "a"), step("y", "b"), step("z", "c", ["x"]))], {
      members: ["a", { alias: "b", on_failure: "fail" }, "c"],
      replies: { b, c: () => (isDown ? never : ANSWERS.c) },
    });
    const { dept, run, result } = await rig.run();
    expect(statusesOf(result)).toEqual(["boss failed", "a completed", "b failed", "c canceled"]);
    isDown = false;
    expect(await (await dept.retry(run.id)).result()).toMatchObject({ status: "completed", degraded: false });
    expect(rig.model.callsOf("a")).toHaveLength(1);
  });

  test("is told when a person cancels one step, whose dependents do not start", async () => {
    const rig = await setUpPlanner([plan(step("x", "a"), step("y", "b", ["x"]), step("z", "c"))], {
      replies: { a: () => never },
    });
    const dept = await rig.open();
    const run = await dept.run("team", "Go");
    await until(() => rig.model.callsOf("a").length);
    await dept.cancelTask(run.id, "a");
    expect(await run.result()).toMatchObject({ status: "completed", degraded: true, output: "Report: Answer of c" });
    expect(toldAfter(rig, 0)[0]).toContain("- x (a): canceled\n- y (b): skipped");
  });

  test("has every hop pass the member's input rails and the department's", async () => {
    const rig = await setUpPlanner([plan(step("x", "a"), step("y", "b", ["x"]), step("z", "c", [], "Use a secret"))], {
      more: { guardrails: { input: { deny: ["secret"] } } },
      agents: { b: { guardrails: { input: { deny: ["Answer of a"] } } } },
    });
    const { events } = await rig.run();
    const blocked = events.filter(({ type }) => type === "rail.blocked");
    expect(Object.fromEntries(blocked.map(({ member, rule }) => [member, rule]))).toEqual({
      b: "guardrails.input.deny in agents/b.yaml",
      c: "guardrails.input.deny in departments/team.yaml",
    });
    expect(workersOf(rig)).toEqual(["a"]);
  });

  test("is not shown the arguments of writes by a member with output rails, or by its callees", async () => {
    const pay = call("pay", { to: "someone@example.com" });
    const rig = await setUpPlanner([plan(step("x", "a"))], {
      more: { topology: { pattern: "hub-orchestrator", hub: "a" } },
      agents: ({ tool }) => ({
        a: { tools: [tool("pay")], guardrails: { output: { redact_pii: true } } },
        b: { tools: [tool("pay")] },
      }),
      replies: { a: [call("pay", { to: "Ann" }), delegate("b"), ANSWERS.a], b: [pay, ANSWERS.b] },
    });
    await rig.run();
    expect(toldAfter(rig, 0)[0]).toMatch(/Never repeat them:\n- pay\n- pay$/);
  });
});
