import { describe, expect, test } from "vitest";
import { call, delegate } from "../rig/model-server.ts";
import { hub, peers, pipeline, setUp } from "../rig/project.ts";
import { never } from "../rig/server.ts";
import { READ_ONLY } from "../rig/tool-server.ts";

const startsOf = (events) => events.filter(({ type }) => type === "task.started");

describe("peers that delegate to each other for ever", () => {
  let count = 0;
  const passTo = (other) => () => delegate(other, `Wording ${++count}`);
  const team = peers(["a", "b"], { limits: { max_depth: 4, max_hops: 10 } });

  test("A1: are stopped within the depth and the hops, with the limit and the chain named", async () => {
    const rig = await setUp({ team, replies: { a: passTo("b"), b: passTo("a") } });
    const { result, events } = await rig.run();

    expect(result).toMatchObject({ status: "stopped", reason: { code: "max_depth" } });
    expect(result.reason.message).toContain("a > b > a > b > a > b");
    expect(Math.max(...startsOf(events).map(({ depth }) => depth))).toBe(4);
    expect(startsOf(events).length - 1).toBeLessThanOrEqual(10);
    expect(rig.model.requests.flatMap(({ results }) => results).join()).toContain("Answer with what you have");
  });

  test("A1: share one count of hops across parallel branches", async () => {
    const fanOut = (other) => () => ({ calls: [1, 2, 3].map(passTo(other)) });
    const rig = await setUp({ team, replies: { a: fanOut("b"), b: fanOut("a") } });
    const { result, events } = await rig.run();

    expect(result).toMatchObject({ status: "stopped", reason: { code: "max_hops", used: 10 } });
    expect(startsOf(events)).toHaveLength(11);
  });

  test("A1: complete, marked as degraded, when the refused caller answers", async () => {
    const rig = await setUp({ team, replies: { a: [delegate("b"), "From a"], b: [delegate("a"), "From b"] } });
    expect((await rig.run()).result).toMatchObject({ status: "completed", output: "From a", degraded: true });
  });
});

describe("with no limits written", () => {
  test("A2: a hub that repeats a failing delegation is stopped for making no progress", async () => {
    const rig = await setUp({ team: hub(["boss", "a"]), replies: { boss: delegate("a"), a: { status: 400 } } });
    const { result } = await rig.run();

    expect(result).toMatchObject({ status: "stopped", reason: { code: "max_no_progress", member: "boss" } });
    expect(rig.model.callsOf("a")).toHaveLength(4);
  });

  test("A2: polling with equal arguments goes on while its result changes", async () => {
    let polls = 0;
    const rig = await setUp({
      agents: ({ tool }) => ({ a: { tools: [tool("poll", READ_ONLY)] } }),
      handlers: { poll: () => ({ percent: ++polls * 10 }) },
      replies: { a: ({ turn }) => (turn < 10 ? call("poll") : "Finished") },
    });
    expect((await rig.run()).result).toMatchObject({ status: "completed", output: "Finished" });
    expect(polls).toBe(10);
  });

  test("A2: check shows finite limits", async () => {
    const rig = await setUp({ team: hub(["boss", "a"]) });
    const [{ limits }] = (await rig.cli("check", "team", "--json")).json.teams;
    expect(limits).toMatchObject({
      max_budget_usd: 5,
      max_tokens: 2_000_000,
      timeout_secs: 1800,
      max_hops: 32,
      max_depth: 4,
      max_concurrent: 8,
      max_turns: 20,
    });
  });
});

const busy = ({ turn }) => ({
  text: `Progress ${turn}`,
  calls: [call("look", { turn })],
  usage: { prompt_tokens: 10, completion_tokens: 2000 },
});
const hanging = (_request, stream) => {
  stream.text("Progress so far ");
  return never;
};
const agents = ({ tool }) =>
  Object.fromEntries(
    ["boss", "a"].map((slug) => [slug, { tools: [tool("look", READ_ONLY)], max_output_tokens: 2000 }]),
  );

describe.each([
  ["max_turns", 3, busy],
  ["timeout_secs", 3, hanging],
  ["max_budget_usd", 0.02, busy],
])("%s", (code, value, reply) => {
  test("A5: at the root stops the run, says so, keeps the partial work and exits 4", async () => {
    const rig = await setUp({
      team: hub(["boss", "a"], { limits: { [code]: value } }),
      agents,
      replies: { boss: reply },
    });
    const { code: exitCode, json } = await rig.cli("run", "team", "Go", "--json");

    expect(exitCode).toBe(4);
    expect(json).toMatchObject({ status: "stopped", partial: true, output: expect.stringContaining("Progress") });
    expect(json.reason).toMatchObject({ code, member: "boss", setting: code, limit: value });
    expect(json.reason.used).toBeGreaterThan(0);
    expect(json.reason.message).toContain(`--limit ${code}=`);
  });

  test("A5: in a child stops that child alone, and its caller is given the partial work", async () => {
    const rig = await setUp({
      team: hub(["boss", { alias: "a", [code]: value }]),
      agents,
      replies: { boss: [delegate("a"), "Part is missing"], a: reply },
    });
    const { result } = await rig.run();

    expect(result).toMatchObject({ status: "completed", degraded: true });
    expect(result.tasks[1]).toMatchObject({ status: "stopped", reason: { code, member: "a", setting: `a.${code}` } });
    expect(result.tasks[1].reason.used).toBeGreaterThan(0);
    expect(rig.model.callsOf("boss")[1].results[0]).toMatch(/^a: stopped[\s\S]*partial work:\nProgress/);
  });

  test("A5: in a pipeline names the stage, and starts no later one", async () => {
    const rig = await setUp({ team: pipeline([{ alias: "a", [code]: value }, "boss"]), agents, replies: { a: reply } });
    const { result } = await rig.run();

    expect(result).toMatchObject({ status: "stopped", partial: true, reason: { code, member: "a" } });
    expect(result.reason.message).toContain('stage "a"');
  });
});

test.each([
  ["the root", "boss", 1],
  ["a child", "a", 2],
])("A5: max_hops met by %s stops the run, says so, keeps the partial work and exits 4", async (_who, member, used) => {
  const insisting = ({ turn }) => delegate("b", `Job ${turn}`);
  const rig = await setUp({
    team: peers(["boss", "a", "b"], { limits: { max_hops: used } }),
    replies: { boss: [delegate("a"), ""], [member]: insisting, b: ({ brief }) => `Did ${brief}` },
  });
  const { code, json } = await rig.cli("run", "team", "Go", "--json");

  expect(code).toBe(4);
  expect(json).toMatchObject({ status: "stopped", partial: true, output: expect.stringContaining("Did Job 0") });
  expect(json.reason).toMatchObject({ code: "max_hops", setting: "max_hops", member, used });
  expect(json.reason.message).toContain("--limit max_hops=");
});

test("A5: a run stopped by max_hops goes on when it is raised, and repeats nothing", async () => {
  const rig = await setUp({
    team: hub(["boss", "a"], { limits: { max_hops: 1 } }),
    replies: {
      boss: ({ turn, results }) => (results[0]?.includes("Did Job 2") ? "Done" : delegate("a", `Job ${turn}`)),
      a: ({ brief }) => `Did ${brief}`,
    },
  });
  const { dept, run, result } = await rig.run();
  expect(result).toMatchObject({ status: "stopped", partial: true, reason: { code: "max_hops", member: "boss" } });
  expect(result.output).toContain("Did Job 0");
  expect((await (await dept.resume(run.id)).result()).status).toBe("stopped");

  const resumed = await (await dept.resume(run.id, { limits: { max_hops: 5 } })).result();
  expect(resumed).toMatchObject({ status: "completed", output: "Done" });
  expect(rig.model.callsOf("a").map(({ brief }) => brief)).toEqual(["Job 0", "Job 2"]);
});

test("max_tokens stops a run that costs nothing", async () => {
  const rig = await setUp({
    project: { prices: { "lab/small": { input: 0, output: 0 } }, limits: { max_tokens: 9000 } },
    agents,
    replies: { a: busy },
  });
  const { result } = await rig.run();
  expect(result).toMatchObject({ status: "stopped", reason: { code: "max_tokens" } });
  expect(result.usage.input_tokens + result.usage.output_tokens).toBeLessThanOrEqual(9000);
});

test("max_concurrent bounds the tasks at work, and a parent that waits holds no slot", async () => {
  const rig = await setUp({
    team: peers(["a", "b", "c"], { limits: { max_concurrent: 1 } }),
    replies: { a: [{ calls: [delegate("b", "1"), delegate("b", "2")] }, "A"], b: [delegate("c"), "B"], c: "C" },
  });
  const { result, events } = await rig.run();
  let open = 0;
  const inFlight = events.map(({ type }) => {
    open += { "model.requested": 1, "model.replied": -1 }[type] ?? 0;
    return open;
  });
  expect(result.status).toBe("completed");
  expect(Math.max(...inFlight)).toBe(1);
});
