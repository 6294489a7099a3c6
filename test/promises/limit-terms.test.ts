import { expect, onTestFinished, test, vi } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { driver, dynamicPlanner, plan, step } from "../rig/modes.ts";
import { hub, pipeline, setUp } from "../rig/project.ts";
import { never, until } from "../rig/server.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";

// What each limit counts, and what it leaves out. Every reply here is scripted.

const COMPLETE = { status: "completed", degraded: false };
/** A reply of 1,000 tokens costs $0.30, which is also its worst case. */
const prices = { "lab/small": { input: 0, output: 300 }, "lab/free": { input: 0, output: 0 } };
const costly = { text: "Did it", usage: { prompt_tokens: 10, completion_tokens: 1000 } };

test("a department's limit overrides the project's, even upwards, and leaves the project's others", async () => {
  const rig = await setUp({
    project: { limits: { max_hops: 0, max_turns: 2 } },
    team: hub(["boss", "a"], { limits: { max_hops: 5 } }),
    replies: { boss: ({ turn }) => delegate("a", `Job ${turn}`), a: "A" },
  });
  expect((await rig.run()).result.reason).toMatchObject({ code: "max_turns", limit: 2 });
  expect(rig.model.callsOf("a")).toHaveLength(2);
});

test("a member's max_budget_usd covers its tasks together, and a context's next run starts afresh", async () => {
  const rig = await setUp({
    project: { prices },
    team: hub(["boss", { alias: "a", max_budget_usd: 0.7 }], { limits: { max_budget_usd: 1, max_hops: 3 } }),
    agents: { boss: { model: "lab/free" }, a: { max_output_tokens: 1000 } },
    replies: {
      boss: ({ turn }) =>
        turn % 2 ? "Report" : { calls: [1, 2, 3].map((job) => delegate("a", `Job ${turn}.${job}`)) },
      a: costly,
    },
  });
  for (const request of ["First", "Second"]) {
    const { result } = await rig.run(request, { context: "talk" });
    expect(result).toMatchObject({ status: "completed", degraded: true, cost_usd: 0.6 });
    expect(result.tasks.flatMap(({ reason }) => reason?.setting ?? [])).toEqual(["a.max_budget_usd"]);
  }
});

test("max_tokens leaves out what was read from a cache", async () => {
  const usage = { prompt_tokens: 50_000, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 49_990 } };
  const rig = await setUp({
    team: pipeline(["a", "b"], { limits: { max_tokens: 20_000 } }),
    replies: { a: { text: "A", usage }, b: "B" },
  });
  expect((await rig.run()).result).toMatchObject({ ...COMPLETE, usage: { input_tokens: 50_010 } });
});

test("max_hops and max_depth leave out the tasks that the wiring starts", async () => {
  const team = pipeline(["a", "b", "c"], { limits: { max_hops: 0, max_depth: 0 } });
  const rig = await setUp({ team, replies: { a: "A", b: "B", c: "C" } });
  expect((await rig.run()).result).toMatchObject({ ...COMPLETE, output: "C" });
});

test("timeout_secs leaves out the time in which no process had the run", async () => {
  const rig = await setUp({
    team: pipeline([{ alias: "a", timeout_secs: 600 }, "b"]),
    agents: ({ tool }) => ({ a: { tools: [tool("look", READ_ONLY)] } }),
    replies: { a: [call("look"), () => (rig.model.requests.length === 2 ? never : "A")], b: "B" },
  });
  const dept = await rig.open();
  const { id } = await dept.run("team", "Go");
  await until(() => rig.model.requests.length === 2);
  await dept.close();

  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 86_400_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  expect(await (await (await rig.open()).resume(id)).result()).toMatchObject({ ...COMPLETE, output: "B" });
});

test("timeout_secs leaves out a wait for the room that another call holds in the budget", async () => {
  const now = performance.now.bind(performance);
  const answerMinutesLater = () => {
    const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 700_000);
    onTestFinished(() => clock.mockRestore());
    return "A";
  };
  const rig = await setUp({
    project: { prices },
    team: hub(["boss", "a", { alias: "b", timeout_secs: 600 }], { limits: { max_budget_usd: 0.5 } }),
    agents: ({ tool }) => ({
      boss: { model: "lab/free" },
      a: { max_output_tokens: 1000 },
      b: { max_output_tokens: 1000, tools: [tool("pay", GATED)] },
    }),
    // The clock of b is looked at again when it goes on after the approval.
    replies: {
      boss: [{ calls: [delegate("a"), delegate("b")] }, "Done"],
      a: answerMinutesLater,
      b: [call("pay"), "B"],
    },
  });
  const { dept, result } = await rig.run();
  expect(await (await dept.approve(result.pending[0].id)).result()).toMatchObject(COMPLETE);
});

test("a dynamic planner may plan again twice, unless its department says otherwise", async () => {
  const plans = ["w", "x", "y", "z"].map((id) => plan(step(id, "a")));
  const rig = await setUp({ team: dynamicPlanner(["boss", "a"]), replies: { boss: driver(...plans), a: "A" } });
  expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: true });
  expect(rig.model.callsOf("a").map(({ brief }) => brief)).toEqual(["Do w", "Do x", "Do y"]);
});
