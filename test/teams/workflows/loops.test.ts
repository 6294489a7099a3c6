import { expect, test } from "vitest";
import { gate, until } from "../../rig/server.ts";
import { agentsCalled, BROKEN, briefsOf, fields, json, LIST, setUpSteps, statusesOf, step } from "./workflow.ts";

const each = (more) => step("each", [], { for_each: "input.list", input: "item", ...more });
const shout = ({ brief }) => (brief === "bad" ? BROKEN : brief.toUpperCase());
const setUpEach = (steps, replies, more) => setUpSteps(steps, replies, { input_schema: LIST, ...more });

test("for_each keeps to max_concurrent, and gives outputs in the list's order", async () => {
  const held = new Map();
  let most = 0;
  const rig = await setUpEach([each({ max_concurrent: 2 })], {
    each: ({ brief }) => {
      most = Math.max(most, held.set(brief, gate()).size);
      return held.get(brief);
    },
  });
  const running = rig.run({ list: ["a", "b", "c", "d"] });
  for (const item of ["b", "c", "d", "a"]) {
    await until(() => held.has("a") && held.has(item));
    held.get(item).open(item.toUpperCase());
    held.delete(item);
  }
  const { result } = await running;

  expect(result.output).toEqual(["A", "B", "C", "D"]);
  expect(result.tasks.map(({ task }) => task)).toEqual(["each[0]", "each[1]", "each[2]", "each[3]"]);
  expect(most).toBe(2);
});

test("an item is given only itself, an empty list gives an empty list, and an absent one skips", async () => {
  const rig = await setUpEach([each({ input: undefined, prompt: "Do it." })], { each: "Done" });

  expect((await rig.run({ list: ["a"] })).result.output).toEqual(["Done"]);
  expect((await rig.run({ list: [] })).result).toMatchObject({ status: "completed", output: [] });
  expect(statusesOf((await rig.run({})).result)).toEqual({ each: "skipped" });
  expect(briefsOf(rig, "each")).toEqual(["Do it.\n\n<item>\na\n</item>"]);
});

test("a failing item ends the step, and a retry does only the items that are left", async () => {
  let isFixed = false;
  const rig = await setUpEach([each({ max_concurrent: 1 })], { each: (request) => (isFixed ? "OK" : shout(request)) });
  const { dept, run, result } = await rig.run({ list: ["a", "bad", "c"] });
  expect(result).toMatchObject({ status: "failed", output: null });
  expect(result.reason.message).toContain('The step "each" failed. Item 1 failed.');

  isFixed = true;
  expect((await (await dept.retry(run.id)).result()).output).toEqual(["A", "OK", "OK"]);
  expect(briefsOf(rig, "each")).toEqual(["a", "bad", "bad", "c"]);
});

test("an item that may fail leaves null in its place, and the step fails only when all do", async () => {
  const rig = await setUpEach([each({ on_failure: "continue" })], { each: shout });

  expect((await rig.run({ list: ["a", "bad"] })).result).toMatchObject({ degraded: true, output: ["A", null] });
  expect((await rig.run({ list: ["bad", "bad"] })).result).toMatchObject({ status: "failed", output: null });
});

test("a group is done for each item, and its steps read the item and the steps outside", async () => {
  const steps = [
    step("loud", [], { input: "item" }),
    step("sign", ["loud"], { when: "index > 0", input: "steps.loud.output + steps.first.output" }),
  ];
  const output = { loud: "steps.loud.output", signed: "steps.sign.output" };
  const rig = await setUpEach(
    [step("first"), { id: "group", depends_on: ["first"], for_each: "input.list", steps, output }],
    { first: "!", loud: shout, sign: ({ brief }) => brief },
  );
  const { result } = await rig.run({ list: ["a", "b"] });

  expect(result.output).toEqual([
    { loud: "A", signed: null },
    { loud: "B", signed: "B!" },
  ]);
  expect(statusesOf(result)).toMatchObject({ "group[0]:sign": "skipped", "group[1]:sign": "completed" });
});

/** The reviewer accepts the third draft. */
async function setUpRevision(repeat, more) {
  const steps = [step("draft"), step("review", ["draft"], { input: "steps.draft.output" })];
  const rig = await setUpSteps(
    [
      { id: "revise", steps, output: "steps.draft.output", repeat: { until: "steps.review.output.ok", ...repeat } },
      step("publish", ["revise"], { input: "steps.revise.output" }),
    ],
    {
      draft: () => `Draft ${rig.model.callsOf("draft").length}`,
      review: ({ brief }) => json({ ok: brief === "Draft 3", notes: `Shorten ${brief}` }),
      publish: ({ brief }) => `Published ${brief}`,
    },
    { agents: { review: { output_schema: fields({ ok: { type: "boolean" }, notes: { type: "string" } }) } }, ...more },
  );
  return rig;
}

test("repeat goes on until its condition holds, and each round is given the one before", async () => {
  const rig = await setUpRevision();
  const { result } = await rig.run();

  expect(result).toMatchObject({ status: "completed", degraded: false, output: "Published Draft 3" });
  expect(result.tasks.slice(1, 3).map(({ task }) => task)).toEqual(["revise@1:review", "revise@2:draft"]);
  expect(briefsOf(rig, "draft")[2]).toMatch(/Go.*<previous_round>.*Draft 2.*Shorten Draft 2/s);
  expect(briefsOf(rig, "draft")[2]).not.toContain("Draft 1");
});

test("a repeat that runs out stops with its last draft, and goes on when the limit is raised", async () => {
  const rig = await setUpRevision({ max_iterations: 2 });
  const { dept, run, result } = await rig.run();
  expect(result).toMatchObject({ status: "stopped", partial: true, output: "Draft 2" });
  expect(result.reason.message).toContain("--limit revise.max_iterations=");

  const resumed = await (await dept.resume(run.id, { limits: { "revise.max_iterations": 5 } })).result();
  expect(resumed).toMatchObject({ status: "completed", degraded: false, output: "Published Draft 3" });
  expect(statusesOf(resumed).revise).toBe("completed");
  expect(agentsCalled(rig)).toHaveLength(7);
});

test("with on_limit: continue the last round stands, and the run is degraded", async () => {
  const { result } = await (await setUpRevision({ max_iterations: 1, on_limit: "continue" })).run();
  expect(result).toMatchObject({ status: "completed", degraded: true, output: "Published Draft 1" });
});

test("a round whose revision is not needed leaves the last revision standing", async () => {
  const steps = [
    step("review", [], { input: "round == 1 ? input.text : previous.revise.output" }),
    step("revise", ["review"], { when: 'steps.review.output != "Good"' }),
  ];
  const rig = await setUpSteps([{ id: "polish", steps, repeat: { until: 'steps.review.output == "Good"' } }], {
    review: ({ brief }) => (brief === "Better" ? "Good" : "Bad"),
    revise: "Better",
  });

  expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: false, output: "Better" });
  expect(agentsCalled(rig)).toEqual(["review", "revise", "review"]);
});

test("a repeated step reads its round and its own previous output", async () => {
  const input = 'round == 1 ? "x" : previous.grow.output + string(round)';
  const rig = await setUpSteps([step("grow", [], { input, repeat: { until: "size(steps.grow.output) == 3" } })], {
    grow: ({ brief }) => brief,
  });
  const { result } = await rig.run();

  expect(result.output).toBe("x23");
  expect(result.tasks.map(({ task }) => task)).toEqual(["grow@1", "grow@2", "grow@3"]);
});

test("a list that would pass max_steps starts no item, and runs when the limit is raised", async () => {
  const rig = await setUpEach([each({ on_failure: "continue" })], { each: shout }, { limits: { max_steps: 3 } });
  const { dept, run, result } = await rig.run({ list: ["a", "b", "c"] });
  expect(result).toMatchObject({ status: "stopped", reason: { code: "max_steps" } });
  expect(rig.model.requests).toEqual([]);

  expect((await (await dept.resume(run.id, { limits: { max_steps: 4 } })).result()).output).toEqual(["A", "B", "C"]);
});

test("rounds and the steps in them count towards max_steps, and the last draft is kept", async () => {
  const { result } = await (await setUpRevision({}, { limits: { max_steps: 3 } })).run();
  expect(result).toMatchObject({ status: "stopped", reason: { code: "max_steps" }, output: "Draft 1" });
});
