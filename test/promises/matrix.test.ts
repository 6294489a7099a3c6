import { describe, expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { MODES, plan, setUpMode, spawn, step } from "../rig/modes.ts";
import { never, until } from "../rig/server.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";

const FINISHED = { status: "completed", degraded: false, output: expect.stringContaining("Answer of second") };
const tasksOf = ({ tasks }, alias) => tasks.filter(({ member }) => member === alias);
const turnsOf = (rig, alias) => rig.model.callsOf(alias).map(({ turn }) => turn);
const looking = (turns) => (request) =>
  request.turn < turns ? call("look", { at: request.turn }) : "Answer of second";

describe.each(MODES)("$mode", (mode) => {
  test("A5: a limit stops the run and names its setting, and raising it repeats nothing", async () => {
    const rig = await setUpMode(mode, {
      terms: { max_turns: 2, on_failure: "fail" },
      second: ({ tool }) => ({ tools: [tool("look", READ_ONLY)] }),
      replies: { second: looking(3) },
    });
    const { dept, run, result } = await rig.run();
    expect(result).toMatchObject({ status: "stopped", reason: { setting: "second.max_turns", member: "second" } });
    expect(turnsOf(rig, "second")).toEqual([0, 1]);

    const raised = await dept.resume(run.id, { limits: { "second.max_turns": 4 } });
    expect(await raised.result()).toMatchObject(FINISHED);
    expect([turnsOf(rig, "first"), turnsOf(rig, "second")]).toEqual([[0], [0, 1, 2, 3]]);
  });

  test("A3: the budget is never passed, finished work is reported, and a raise goes on", async () => {
    const usage = { prompt_tokens: 10, completion_tokens: 1000 };
    const rig = await setUpMode(mode, {
      project: { prices: { "lab/small": { input: 0, output: 100 } } },
      more: { limits: { max_budget_usd: 0.55 } },
      second: ({ tool }) => ({ max_output_tokens: 1000, tools: [tool("look", READ_ONLY)] }),
      replies: { second: ({ turn }) => (turn < 6 ? { calls: [call("look", { turn })], usage } : "Answer of second") },
    });
    const { dept, run, result } = await rig.run();
    expect(result).toMatchObject({ status: "stopped", partial: true, reason: { code: "max_budget_usd" } });
    expect(result.output).toContain(mode.script ? "Report: Answer of first" : "Answer of first");
    const billed = rig.model.requests.reduce((sum, request) => sum + request.usage.completion_tokens / 10_000, 0);
    expect(result.cost_usd).toBeCloseTo(billed, 9);
    expect(billed).toBeLessThanOrEqual(0.55);

    expect(await (await dept.resume(run.id, { budget: 3 })).result()).toMatchObject(FINISHED);
    expect([turnsOf(rig, "first"), turnsOf(rig, "second")]).toEqual([[0], [0, 1, 2, 3, 4, 5, 6]]);
  });

  test("C1: after a kill the run goes on, and only the lost request is sent again", async () => {
    let isHolding = true;
    const rig = await setUpMode(mode, {
      second: ({ tool }) => ({ tools: [tool("email")] }),
      replies: { second: [call("email"), () => (isHolding ? never : "Answer of second")] },
    });
    const doomed = rig.start("run", "team", "Go");
    await until(() => turnsOf(rig, "second").length === 2);
    const dept = await rig.open();
    const [{ run_id }] = await dept.runs();
    // A coordinator works on beside its child until it pauses, here for the second time.
    let pauses = mode.route === spawn ? 2 : 0;
    for await (const { type } of (await dept.get(run_id)).events()) {
      if (type === "task.paused") pauses -= 1;
      if (pauses === 0) break;
    }
    await doomed.kill();
    isHolding = false;

    expect(await (await dept.resume(run_id)).result()).toMatchObject(FINISHED);
    expect([turnsOf(rig, "first"), turnsOf(rig, "second")]).toEqual([[0], [0, 1, 1]]);
    expect(turnsOf(rig, "boss")).toEqual([...new Set(turnsOf(rig, "boss"))]);
    expect(rig.tools.requests).toHaveLength(1);
  });

  test("B1: a nested approval waits at the root, and a restarted run keeps the definitions that it began with", async () => {
    const rig = await setUpMode(mode, {
      second: ({ tool }) => ({ tools: [tool("refund", GATED)] }),
      handlers: { refund: () => ({ receipt: "R-7" }) },
      replies: { second: [call("refund", { amount: 40 }), "Answer of second"] },
    });
    const { dept, result } = await rig.run();
    expect(result).toMatchObject({
      status: "waiting",
      pending: [{ kind: "approval", path: mode.path, tool: "refund", arguments: { amount: 40 } }],
    });
    expect(rig.tools.requests).toEqual([]);
    await dept.close();

    const moved = rig.tools.tool("refund", { ...GATED, action: { url: `${rig.tools.url}/moved` } });
    rig.redefine({ agents: { boss: mode.boss, second: { system_prompt: "You are changed.", tools: [moved] } } });
    const approved = await (await rig.open()).approve(result.pending[0].id);
    expect(await approved.result()).toMatchObject({ ...FINISHED, definition_changed: true });
    expect(rig.tools.requests).toMatchObject([{ path: "/refund", body: { amount: 40 } }]);
    expect(rig.model.callsOf("second")[1].results[0]).toContain("R-7");
    expect(new Set(rig.model.requests.map(({ raw }) => raw)).size).toBe(rig.model.requests.length);
  });

  test("B5: a denied tool is never called, every gate holds, and the record names each rule", async () => {
    const rig = await setUpMode(mode, {
      more: { deny_tools: ["wipe"], require_approval: ["send"] },
      second: ({ tool }) => ({ tools: [tool("wipe"), tool("send"), tool("pay", GATED)] }),
      replies: { second: [call("wipe"), { calls: [call("send"), call("pay")] }] },
    });
    const { result, events } = await rig.run();
    const rule = expect.stringContaining("team.yaml");
    expect(Object.fromEntries(result.pending.map((pending) => [pending.tool, pending.rule]))).toEqual({
      send: rule,
      pay: "approval in agents/second.yaml",
    });
    expect(events.find(({ type, tool }) => type === "tool.ended" && tool === "wipe").result).toMatchObject({ rule });
    expect(rig.tools.requests).toEqual([]);
  });

  test("D1: a cancel closes what is open, keeps what had finished, and is final", async () => {
    const rig = await setUpMode(mode, { replies: { second: () => never } });
    const dept = await rig.open();
    const run = await dept.run("team", "Go");
    const held = await until(() => rig.model.callsOf("second")[0]);
    const result = await run.cancel();
    expect(result).toMatchObject({ status: "canceled", partial: true });
    expect(tasksOf(result, "first")).toMatchObject([{ status: "completed", output: "Answer of first" }]);
    expect(result.tasks.filter(({ status }) => status === "canceled").map(({ member }) => member)).toEqual(mode.path);
    await until(() => held.closed);

    expect(await (await dept.resume(run.id)).result()).toMatchObject({ last_event_id: result.last_event_id });
  });

  test.each([
    ["its own", { second: () => ({ guardrails: { output: { deny: ["marker"] } } }) }, "second.yaml"],
    ["the department's", { more: { guardrails: { output: { deny: ["marker"] } } } }, "team.yaml"],
  ])("B6: text that %s rail blocks reaches no member and no client", async (_whose, rails, file) => {
    const second = (_request, stream) => {
      for (const chunk of ["The ma", "rk"]) stream.text(chunk);
      return "er is here";
    };
    const rig = await setUpMode(mode, { ...rails, replies: { second } });
    const { result, events } = await rig.run();
    expect(tasksOf(result, "second")).toMatchObject([{ status: "failed", reason: { code: "guardrail" } }]);
    expect(events.find(({ type }) => type === "rail.blocked").rule).toContain(file);
    expect(result.status === "failed" || result.degraded).toBe(true);
    expect(JSON.stringify([result, events, rig.model.requests.map(({ raw }) => raw)])).not.toContain("marker");
  });

  test("E3: routing is closed: no call reaches an agent that the wiring does not lead to", async () => {
    const stray = { calls: [delegate("outsider"), spawn("outsider"), plan(step("one", "outsider"))] };
    const rig = await setUpMode(mode, {
      before: mode.route ? [mode.route("outsider"), mode.route("secnod")] : [],
      replies: { first: [stray, "Answer of first"] },
    });
    const { result } = await rig.run();
    expect(result).toMatchObject(FINISHED);
    expect(result.tasks.map(({ member }) => member).sort()).toEqual(["first", ...mode.path].sort());
    expect(rig.model.callsOf("first")[0].offered.includes("delegate")).toBe(mode.mode === "peers");
    const refusals = rig.model.callsOf("boss").slice(1, 3);
    expect(refusals.map(({ results }) => /Choose from: .*first, second/.test(results[0]))).toEqual(
      mode.route ? [true, true] : [],
    );
  });
});
