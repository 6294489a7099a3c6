import { expect, test } from "vitest";
import { gate, never, until } from "../../rig/server.ts";
import { agentsCalled, BROKEN, briefsOf, fields, json, setUpSteps, statusesOf, step } from "./workflow.ts";

const TEXT = { type: "string" };

test.each([
  ["refund", ["triage", "billing", "writer"], '<answer from="refund">\nRefunded\n</answer>'],
  ["question", ["triage", "writer"], '<skipped from="refund">'],
])("a guard on a declared field routes a %s", async (kind, called, told) => {
  const rig = await setUpSteps(
    [
      step("triage"),
      step("refund", ["triage"], {
        member: "billing",
        when: 'steps.triage.output.kind == "refund"',
        prompt: "Refund this order.",
        input: { order: "steps.triage.output.order_id", request: "input.text" },
      }),
      step("reply", ["triage", "refund"], { member: "writer" }),
    ],
    { triage: json({ kind, order_id: "1042" }), billing: "Refunded", writer: "Dear customer" },
    { output: "steps.reply.output", agents: { triage: { output_schema: fields({ kind: TEXT, order_id: TEXT }) } } },
  );
  const { result } = await rig.run("Help me");

  expect(result).toMatchObject({ status: "completed", degraded: false, output: "Dear customer" });
  expect(agentsCalled(rig)).toEqual(called);
  expect(briefsOf(rig, "triage")).toEqual(["Help me"]);
  expect(briefsOf(rig, "writer")[0]).toContain("<request>\nHelp me\n</request>");
  expect(briefsOf(rig, "writer")[0]).toContain(told);
  for (const brief of briefsOf(rig, "billing")) {
    const [, mapped] = /^Refund this order\.\n\n<input>(.*)<\/input>$/s.exec(brief);
    expect(JSON.parse(mapped)).toEqual({ order: "1042", request: "Help me" });
  }
});

test("a step waits only for its own dependencies, and a join runs once", async () => {
  const slow = gate();
  const rig = await setUpSteps(
    [step("slow"), step("next", ["quick"]), step("quick"), step("join", ["slow", "next", "next"])],
    { slow: () => slow, quick: "Quick", next: () => slow.open("Slow") ?? "Next", join: "Joined" },
  );
  const { result } = await rig.run();

  expect(result.output).toBe("Joined");
  expect(briefsOf(rig, "join")).toEqual([expect.stringMatching(/Slow.*Next/s)]);
});

async function choose(choice, replies, onFailure) {
  const branch = (id) => step(id, ["a"], { when: `steps.a.output.contains("${id}")`, on_failure: onFailure });
  const input = { b: "steps.b.output", c: "steps.c.output", status: "steps.b.status", why: "steps.b.reason" };
  const steps = [step("a"), branch("b"), branch("c"), step("d", ["b", "c"], { input }), step("e", ["d"])];
  const rig = await setUpSteps(steps, { a: choice, b: "B", c: "C", d: "D", e: "E", ...replies });
  return { rig, ...(await rig.run()), joined: briefsOf(rig, "d").map((brief) => JSON.parse(brief)) };
}

test.each([
  ["b", { b: "B", c: null, status: "completed" }],
  ["c", { b: null, c: "C", status: "skipped" }],
  ["bc", { b: "B", c: "C" }],
])("H1: a join runs once after the branches %s, and a skipped input is null", async (choice, given) => {
  const { rig, result, joined } = await choose(choice);

  expect(result).toMatchObject({ status: "completed", degraded: false, output: "E" });
  expect(joined).toMatchObject([given]);
  expect(rig.model.callsOf("e")).toHaveLength(1);
});

test("H1: with neither branch chosen the run fails, and says why the join was skipped", async () => {
  const { result } = await choose("none");

  expect(result).toMatchObject({ status: "failed", output: null, reason: { code: "no_output" } });
  expect(result.reason.message).toContain('All that "d" depends on was skipped: b, c.');
  expect(statusesOf(result)).toEqual({ a: "completed", b: "skipped", c: "skipped", d: "skipped", e: "skipped" });
});

test("H1: a failed branch fails the run by name, and the join never starts", async () => {
  const { result, joined } = await choose("b", { b: BROKEN });

  expect(result).toMatchObject({ status: "failed", output: null });
  expect(result.reason.message).toMatch(/^The step "b" failed\..*broken/s);
  expect(statusesOf(result)).toEqual({ a: "completed", b: "failed", c: "skipped" });
  expect(joined).toEqual([]);
});

test("H1: a branch that may fail degrades the run, and the join can tell it from a skipped one", async () => {
  const { result, joined } = await choose("bc", { b: BROKEN }, "continue");

  expect(result).toMatchObject({ status: "completed", degraded: true, output: "E" });
  expect(joined).toEqual([{ b: null, c: "C", status: "failed", why: expect.stringContaining("broken") }]);
});

test("of two last steps, the one that was chosen gives the output", async () => {
  const rig = await setUpSteps([step("a"), step("b", ["a"]), step("c", ["a"], { when: false })], { a: "A", b: "B" });
  expect((await rig.run()).result).toMatchObject({ status: "completed", output: "B" });
});

test("a failure cancels its siblings, and a retry runs only what had not succeeded", async () => {
  let isFixed = false;
  const rig = await setUpSteps([step("a"), step("b"), step("c"), step("join", ["a", "b", "c"])], {
    a: "A",
    b: async () => {
      await until(async () => rig.model.callsOf("c")[0] && statusesOf(await (await started).snapshot()).a);
      return isFixed ? "B" : BROKEN;
    },
    c: () => (isFixed ? "C" : never),
    join: "Joined",
  });
  const dept = await rig.open();
  const started = dept.run("team", "Go");
  const run = await started;
  expect(statusesOf(await run.result())).toEqual({ a: "completed", b: "failed", c: "canceled" });

  isFixed = true;
  const result = await (await dept.retry(run.id)).result();
  expect(result).toMatchObject({ status: "completed", degraded: false, output: "Joined" });
  expect(new Set(Object.values(statusesOf(result)))).toEqual(new Set(["completed"]));
  expect(agentsCalled(rig).sort()).toEqual(["a", "b", "b", "c", "c", "join"]);
});

test("a step that a person cancels blocks its dependents, and no other", async () => {
  const other = gate();
  const rig = await setUpSteps([step("a"), step("after", ["a"]), step("other")], {
    a: () => never,
    other: () => other,
  });
  const dept = await rig.open();
  const run = await dept.run("team", "Go");
  await until(() => rig.model.requests.length === 2);
  await dept.cancelTask(run.id, "a");
  other.open("Other");
  const result = await run.result();

  expect(result).toMatchObject({ status: "completed", degraded: true, output: "Other" });
  expect(statusesOf(result)).toEqual({ a: "canceled", after: "skipped", other: "completed" });
});

test.each([
  [1, "completed"],
  [2, "failed"],
])("a step with one retry whose model fails %i times is %s", async (failures, status) => {
  const rig = await setUpSteps([step("a", [], { retries: 1 })], {
    a: () => (rig.model.requests.length > failures ? "A" : BROKEN),
  });

  expect((await rig.run()).result).toMatchObject({ status, degraded: false });
  expect(rig.model.requests).toHaveLength(2);
});

test("input must meet input_schema before anything runs, and the output can be a map", async () => {
  const rig = await setUpSteps(
    [step("a", [], { input: "input.count + 1" })],
    { a: ({ brief }) => `Got ${brief}` },
    {
      input_schema: { ...fields({ count: { type: "integer" } }), required: ["count"] },
      output: { answer: "steps.a.output", shop: "vars.shop", copies: 2 },
    },
  );
  const vars = { shop: "north" };
  await expect(rig.run({ count: "two" }, { vars })).rejects.toThrow(/input_schema.*count must be integer/);
  await expect(rig.run({ count: 2 })).rejects.toThrow("--var shop=");
  expect(rig.model.requests).toEqual([]);
  expect((await rig.run({ count: 2 }, { vars })).result.output).toEqual({ answer: "Got 3", shop: "north", copies: 2 });
});

test("an expression that fails on a value that is there fails its step, and is quoted", async () => {
  const rig = await setUpSteps([step("a"), step("b", ["a"], { when: "int(steps.a.output) > 1" })], { a: "many" });
  const { result } = await rig.run();

  expect(result).toMatchObject({ status: "failed", reason: { code: "expression" } });
  expect(result.reason.message).toContain('The step "b" failed. Its guard, int(steps.a.output) > 1, cannot be used');
});
