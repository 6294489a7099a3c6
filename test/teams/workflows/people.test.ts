import { expect, test } from "vitest";
import { runWithCut } from "../../rig/crash.ts";
import { call } from "../../rig/model-server.ts";
import { until } from "../../rig/server.ts";
import { GATED } from "../../rig/tool-server.ts";
import { agentsCalled, briefsOf, LIST, setUpSteps, statusesOf, step, workflow } from "./workflow.ts";

const echo = ({ brief }) => brief;
const signOff = (more, id = "sign") => [
  step("draft"),
  { id, approve: "Send this?", depends_on: ["draft"], ...more },
  step("send", [id], { input: `steps.${id}.output` }),
];
const REPLIES = { draft: "Dear Ann", send: echo };

test("an approval shows what it covers, outlives a restart, and gives what was approved", async () => {
  const rig = await setUpSteps(signOff(), REPLIES);
  const { dept, result } = await rig.run();
  expect(result).toMatchObject({
    status: "waiting",
    pending: [{ kind: "approval", step: "sign", question: "Send this?", arguments: { draft: "Dear Ann" } }],
  });
  await dept.close();

  const run = await (await rig.open()).approve(result.pending[0].id);
  expect(await run.result()).toMatchObject({ status: "completed", output: "Dear Ann" });
  expect(agentsCalled(rig)).toEqual(["draft", "send"]);
});

test("a denial fails the step with the person's reason", async () => {
  const rig = await setUpSteps(signOff(), REPLIES);
  const { dept, result } = await rig.run();
  const denied = await (await dept.deny(result.pending[0].id, "Too curt")).result();

  expect(denied).toMatchObject({ status: "failed", reason: { code: "denied" } });
  expect(denied.reason.message).toContain("Too curt");
  expect(agentsCalled(rig)).toEqual(["draft"]);
});

test("a denial that may be passed over is not passed off as the draft's success", async () => {
  const rig = await setUpSteps(signOff({ on_failure: "continue" }).slice(0, 2), REPLIES);
  const { dept, result } = await rig.run();
  const denied = await (await dept.deny(result.pending[0].id)).result();

  expect(denied).toMatchObject({ status: "failed", output: null, reason: { code: "no_output" } });
  expect(denied.reason.message).toContain("A person denied it");
});

test("a repeat can draft again until a person approves", async () => {
  const steps = signOff({ on_failure: "continue" }).slice(0, 2);
  const repeat = { until: 'steps.sign.status == "completed"' };
  const rig = await setUpSteps([{ id: "revise", steps, repeat }], REPLIES);
  const { dept, result } = await rig.run();
  const second = await (await dept.deny(result.pending[0].id, "Too curt")).result();
  const last = await (await dept.approve(second.pending[0].id)).result();

  expect(briefsOf(rig, "draft")[1]).toMatch(/Dear Ann.*Too curt/s);
  expect(last).toMatchObject({ status: "completed", degraded: false, output: "Dear Ann" });
});

test("an approval that expired while nothing ran fails the step, and is refused when it comes", async () => {
  const rig = await setUpSteps(signOff({ expires_secs: 0.3 }), REPLIES);
  const { dept, run, events } = await rig.run();
  const { pending } = events.find(({ type }) => type === "pending.opened");
  await dept.close();
  await until(() => Date.now() > Date.parse(pending.expires_at));

  const later = await rig.open();
  await expect(later.approve(pending.id)).rejects.toThrow(/expired/);
  const result = await (await later.resume(run.id)).result();
  expect(result).toMatchObject({ status: "failed", reason: { code: "approval_expired" } });
  expect(agentsCalled(rig)).toEqual(["draft"]);
});

test("a question's answer is its output, and other branches do not wait for it", async () => {
  const steps = [{ id: "name", ask: "For whom?" }, step("draft"), step("send", ["name", "draft"])];
  const rig = await setUpSteps(steps, REPLIES);
  const { dept, result } = await rig.run();
  expect(result.pending).toMatchObject([{ kind: "question", question: "For whom?" }]);
  expect(statusesOf(result)).toEqual({ draft: "completed" });

  const { output } = await (await dept.answer(result.pending[0].id, "Bo")).result();
  expect(output).toContain('<answer from="name">\nBo\n</answer>');
});

test("every item is put to a person at once, and each decision reaches its own", async () => {
  const steps = [{ id: "sign", approve: "Pay?", for_each: "input.list", on_failure: "continue" }];
  const rig = await setUpSteps(steps, {}, { input_schema: LIST });
  const list = [1, 2, 3, 4, 5, 6, 7, 8, 9];
  const { dept, run, result } = await rig.run({ list });
  expect(result.pending.map((pending) => pending.arguments.item)).toEqual(list);

  for (const { id, arguments: shown } of result.pending.toReversed()) {
    await (await (shown.item === 2 ? dept.deny(id) : dept.approve(id))).result();
  }
  expect((await (await dept.get(run.id)).result()).output).toEqual(list.with(1, null));
});

test("C5: a paused run keeps its steps when one is renamed, and a new run has the new name", async () => {
  const rig = await setUpSteps(signOff(), REPLIES);
  const { dept, result } = await rig.run();
  await dept.close();
  rig.redefine({ team: workflow(signOff({}, "check")), agents: { send: { system_prompt: "You are send. New." } } });

  const old = await (await (await rig.open()).approve(result.pending[0].id)).result();
  expect(old).toMatchObject({ status: "completed", output: "Dear Ann", definition_changed: true });
  expect(Object.keys(statusesOf(old))).toEqual(["draft", "sign", "send"]);
  expect(rig.model.callsOf("send")[0].raw).not.toContain("New.");
  expect((await rig.run()).result.pending).toMatchObject([{ step: "check" }]);
});

test("cut after every event in turn, a workflow gives the same answer and makes each write once", async () => {
  const rig = await setUpSteps(
    [
      { id: "name", ask: "Go on?" },
      step("unused", ["name"], { when: 'steps.name.output == "No"' }),
      step("each", ["name"], { for_each: '["a", "b"]', input: "item" }),
      step("flaky", [], { on_failure: "continue" }),
      { id: "loop", steps: [step("draft", [], { input: "string(round)" })], repeat: { until: "round == 2" } },
      { id: "sign", approve: "Send?", depends_on: ["each", "loop"], input: "steps.each.output[1] + steps.loop.output" },
      step("send", ["sign", "unused", "flaky"], { input: "steps.sign.output + steps.flaky.status", retries: 1 }),
    ],
    { each: echo, draft: echo, flaky: { status: 400 }, send: [call("email"), echo] },
    { agents: ({ tool }) => ({ send: { tools: [tool("email", GATED)] } }) },
  );
  let lastId = 0;
  for (let wasCut = true; wasCut; ) {
    const before = rig.tools.requests.length;
    const cut = await runWithCut(rig, ++lastId, { wasMade: () => rig.tools.requests.length > before });
    const ofType = (wanted) => cut.events.filter(({ type }) => type === wanted);
    expect(cut.result).toMatchObject({ status: "completed", degraded: true, output: "b2failed" });
    expect(rig.tools.requests.length - before).toBe(1);
    expect(ofType("model.replied")).toHaveLength(6);
    expect(ofType("step.ended")).toHaveLength(9);
    expect(ofType("pending.opened").filter(({ pending }) => pending.kind !== "outcome_unknown")).toHaveLength(3);
    wasCut = cut.wasCut;
  }
  expect(lastId).toBeGreaterThan(50);
});
