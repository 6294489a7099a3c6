import { expect, test } from "vitest";
import { delegate } from "../rig/model-server.ts";
import { hub, setUp } from "../rig/project.ts";
import { never, until } from "../rig/server.ts";

const usage = { prompt_tokens: 10, completion_tokens: 1000 };
/** Each reply of 1,000 tokens costs $0.30, which is also its worst case. */
const prices = { "lab/small": { input: 0, output: 300 }, "lab/free": { input: 0, output: 0 } };
const fiveJobs = { calls: [1, 2, 3, 4, 5].map((job) => delegate("a", `Job ${job}`)), usage };

test("A3: parallel children share one cap, across a kill, and no finished call is repeated once it is raised", async () => {
  let isHolding = true;
  const rig = await setUp({
    team: hub(["boss", "a"], { limits: { max_budget_usd: 1 } }),
    project: { prices },
    agents: { boss: { model: "lab/free" }, a: { max_output_tokens: 1000 } },
    replies: {
      boss: ({ turn }) => (turn === 0 ? fiveJobs : "Report"),
      a: ({ brief }) => (isHolding && brief !== "Job 1" ? never : { text: `Did ${brief}`, usage }),
    },
  });
  const first = rig.start("run", "team", "Go");
  await until(() => rig.model.callsOf("a").length === 3 && first.output.stderr.includes("· completed"));
  await first.kill();
  isHolding = false;
  const [{ run_id }] = (await rig.cli("runs", "--json")).json.runs;

  const stopped = await rig.cli("resume", run_id, "--json");
  expect(stopped.code).toBe(4);
  expect(stopped.json).toMatchObject({ cost_usd: 0.9, reason: { code: "max_budget_usd" }, usage: { estimated: true } });
  expect(stopped.json.tasks[1]).toMatchObject({ status: "completed", output: "Did Job 1" });
  expect(rig.model.callsOf("a")).toHaveLength(3);

  const raised = await rig.cli("resume", run_id, "--budget", "3", "--json");
  expect(raised.json).toMatchObject({ status: "completed", degraded: false, cost_usd: 2.1 });
  expect(rig.model.callsOf("a").filter(({ brief }) => brief === "Job 1")).toHaveLength(1);
  expect(
    rig.model
      .callsOf("boss")
      .at(-1)
      .raw.match(/Did Job/g),
  ).toHaveLength(5);
  expect((await rig.cli("usage", "--json")).json.cost_usd).toBe(2.1);
});

test("children leave their parent enough to report on their work", async () => {
  const rig = await setUp({
    team: hub(["boss", "a"], { limits: { max_budget_usd: 1 } }),
    project: { prices },
    agents: { boss: { max_output_tokens: 1000 }, a: { max_output_tokens: 1000 } },
    replies: { boss: [fiveJobs, { text: "One of five is done", usage }], a: { text: "Did it", usage } },
  });
  const { result } = await rig.run();
  expect(result).toMatchObject({ status: "stopped", output: "One of five is done", partial: true, cost_usd: 0.9 });
  expect(rig.model.requests.at(-1).body.tool_choice).toBe("none");
});

test("a call that does not fit waits for those in flight, which give back what they did not use", async () => {
  const rig = await setUp({
    team: hub(["boss", "a"], { limits: { max_budget_usd: 0.5 } }),
    project: { prices },
    agents: { boss: { model: "lab/free" }, a: { max_output_tokens: 1000 } },
    replies: { boss: [fiveJobs, "Report"], a: "Short" },
  });
  expect((await rig.run()).result).toMatchObject({ status: "completed", degraded: false });
});

test("the output cap is lowered to fit, and never below 1,024", async () => {
  const rig = await setUp({ project: { prices }, replies: { a: "Short" } });
  expect((await rig.run("Go", { budget: 0.6 })).result.status).toBe("completed");
  expect((await rig.run("Go", { budget: 0.3 })).result).toMatchObject({ status: "stopped", cost_usd: 0 });
  expect(rig.model.requests.map(({ body }) => body.max_tokens)).toEqual([2000]);
});

test("max_daily_usd holds across processes that run at once", async () => {
  const rig = await setUp({
    project: { prices, max_daily_usd: 1 },
    agents: { a: { max_output_tokens: 1000 } },
    replies: { a: { text: "Done", usage } },
  });
  const runs = await Promise.all([1, 2, 3, 4, 5].map(() => rig.cli("run", "a", "Go", "--json")));

  expect(runs.map(({ code }) => code).sort()).toEqual([0, 0, 0, 4, 4]);
  expect(runs.find(({ code }) => code === 4).json.reason.code).toBe("max_daily_usd");
  expect(rig.model.requests).toHaveLength(3);
});
