import { expect, test } from "vitest";
import { runWithCut } from "../rig/crash.ts";
import { call } from "../rig/model-server.ts";
import { collect, driver, spawn } from "../rig/modes.ts";
import { eventsOf, hub, peers, setUp, writeFiles } from "../rig/project.ts";
import { gate, never, until } from "../rig/server.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";

const ANSWERS = { a: "Answer of a", b: "Answer of b", c: "Answer of c" };
const ALL = { status: "completed", degraded: false, output: "Report: Answer of a, Answer of b, Answer of c" };
const spawnAll = { calls: ["a", "b", "c"].map((alias) => spawn(alias)) };
const statusesOf = ({ tasks }) => tasks.map(({ member, status }) => `${member} ${status}`);
const turnsOf = (rig, alias) => rig.model.callsOf(alias).map(({ turn }) => turn);
const timesIn = ({ raw }, text) => raw.split(text).length - 1;
const lastOf = (rig, alias) => rig.model.callsOf(alias).at(-1);
const costly = (reply) => ({
  ...(typeof reply === "string" ? { text: reply } : reply.calls ? reply : { calls: [reply] }),
  usage: { prompt_tokens: 10, completion_tokens: 1000 },
});
/** A costly reply is $0.10, which is also its worst case. */
const PRICED = { prices: { "lab/small": { input: 0, output: 100 } } };

/** "boss" runs alone, with these `sub_agents`, unless there is a `team`. */
function setUpBoss(subAgents, { agents = () => ({}), replies, ...rest } = {}) {
  const short = { max_output_tokens: 1000 };
  const boss = { ...short, sub_agents: { enabled: true, ...subAgents } };
  return setUp({
    ...rest,
    agents: (tools) => ({ boss, a: short, b: short, c: short, ...agents(tools) }),
    replies: { boss: driver(spawnAll, "Under way", collect), ...ANSWERS, ...replies },
  });
}

async function untilPaused(run) {
  for await (const event of run.events()) if (event.type === "task.paused") return event;
}

test("E6: spawning returns at once, and the coordinator waits at no cost and is woken once", async () => {
  const release = gate();
  const held = (alias) => () => release.then(() => ANSWERS[alias]);
  const rig = await setUpBoss({}, { replies: { b: held("b"), c: held("c") } });
  const run = await (await rig.open()).run("boss", "Go");
  expect(await untilPaused(run)).toMatchObject({ task: "boss", children: ["boss/1.1", "boss/1.2", "boss/1.3"] });
  expect(lastOf(rig, "boss").results[1]).toMatch(/^Started b in the background/);
  expect(turnsOf(rig, "boss")).toEqual([0, 1]);
  release.open();

  expect(await run.result()).toMatchObject(ALL);
  expect(turnsOf(rig, "boss")).toEqual([0, 1, 2, 3]);
  expect((await eventsOf(run)).filter(({ kind }) => kind === "wake")).toHaveLength(1);
});

test.each([
  ["collects twice", [spawnAll, collect, collect]],
  ["collects in the reply that spawns", [{ calls: [...spawnAll.calls, collect] }]],
  ["never collects", [spawnAll, "Under way", "All done"]],
])("E6: a coordinator that %s is given each result once", async (_name, script) => {
  const rig = await setUpBoss({}, { replies: { boss: driver(...script) } });
  expect((await rig.run()).result).toMatchObject(ALL);
  expect(Object.values(ANSWERS).map((answer) => timesIn(lastOf(rig, "boss"), answer))).toEqual([1, 1, 1]);
});

test("E6: cut after every event in turn, no result and no wake-up is lost or repeated", async () => {
  const rig = await setUpBoss({ max_concurrent: 2 }, { team: hub(["boss", "a", "b", "c"]) });
  let lastId = 0;
  for (let wasCut = true; wasCut; ) {
    const cut = await runWithCut(rig, ++lastId, {});
    expect(cut.result).toMatchObject(ALL);
    expect(Object.values(ANSWERS).map((answer) => timesIn(lastOf(rig, "boss"), answer))).toEqual([1, 1, 1]);
    expect(cut.events.filter(({ kind }) => kind === "wake")).toHaveLength(1);
    expect(cut.events.filter(({ type }) => type === "model.replied")).toHaveLength(7);
    wasCut = cut.wasCut;
  }
  expect(lastId).toBeGreaterThan(30);
});

test("E6: a finished child is continued by its context_id, and one at work is refused", async () => {
  const release = gate();
  const again = ({ raw }) => spawn("a", "More", { context_id: /context_id: (a-\w+)/.exec(raw)[1] });
  const boss = [spawn("a"), again, () => release.open() ?? collect, again, collect, "Done"];
  const rig = await setUpBoss({}, { replies: { boss, a: [() => release.then(() => "One"), "Two"] } });
  expect((await rig.run()).result.tasks.map(({ output }) => output)).toEqual(["Done", "One", "Two"]);
  expect(rig.model.callsOf("boss")[2].results[0]).toContain("has not finished");
});

test("children past max_concurrent start in the order spawned", async () => {
  const { events, result } = await (await setUpBoss({ max_concurrent: 1 })).run();
  expect(result).toMatchObject(ALL);
  const work = events.filter(({ parent, type }) => parent && ["model.requested", "task.ended"].includes(type));
  expect(work.map(({ member }) => member).join("")).toBe("aabbcc");
});

test("max_iterations stops each child, and a retry runs only the one that it stopped", async () => {
  const rig = await setUpBoss(
    { max_iterations: 2 },
    {
      agents: ({ tool }) => ({ a: { tools: [tool("look", READ_ONLY)] } }),
      replies: { a: [call("look", { page: 1 }), call("look", { page: 2 }), ANSWERS.a] },
    },
  );
  const { dept, run, result } = await rig.run();
  expect(result).toMatchObject({ status: "completed", degraded: true, output: "Report: Answer of b, Answer of c" });
  expect(result.tasks[1]).toMatchObject({ status: "stopped", reason: { setting: "boss.sub_agents.max_iterations" } });
  expect(await (await dept.retry(run.id)).result()).toMatchObject(ALL);
  expect([turnsOf(rig, "a"), turnsOf(rig, "c")]).toEqual([[0, 1, 2], [0]]);
});

test("timeout_secs stops a child that hangs, and its coordinator is told", async () => {
  const rig = await setUpBoss(
    { timeout_secs: 0.2 },
    { replies: { boss: driver(spawn("a"), collect), a: () => never } },
  );
  const { result } = await rig.run();
  expect(result).toMatchObject({ status: "completed", degraded: true });
  expect(result.tasks[1]).toMatchObject({ status: "stopped", reason: { setting: "boss.sub_agents.timeout_secs" } });
  expect(lastOf(rig, "boss").results[0]).toContain("a timed out");
});

test("max_budget_usd covers the children together, and not their coordinator", async () => {
  const replies = { a: costly(ANSWERS.a), b: costly(ANSWERS.b), c: costly(ANSWERS.c) };
  const rig = await setUpBoss({ max_budget_usd: 0.25 }, { project: PRICED, replies });
  const { dept, run, result } = await rig.run();
  expect(statusesOf(result)).toEqual(["boss completed", "a completed", "b completed", "c stopped"]);
  expect(result.tasks[3].reason.setting).toBe("boss.sub_agents.max_budget_usd");
  const retried = await dept.retry(run.id, { limits: { "boss.sub_agents.max_budget_usd": 1 } });
  expect(await retried.result()).toMatchObject(ALL);
});

test.each([
  ["in one go", "none"],
  ["across a wait for a person", "human"],
])("children that use up the run's budget %s leave enough for a report", async (_name, approval) => {
  const report = driver(spawn("a"), "Under way", collect);
  const rig = await setUpBoss(
    {},
    {
      project: PRICED,
      agents: ({ tool }) => ({ a: { max_output_tokens: 1000, tools: [tool("start", { approval }), tool("work")] } }),
      replies: {
        boss: (request) => costly(report(request)),
        a: ({ turn }) => costly(turn < 6 ? call(turn ? "work" : "start", { turn }) : ANSWERS.a),
      },
    },
  );
  const { dept, run, result } = await rig.run("Go", { budget: 0.75 });
  for (const { id } of result.pending) await dept.approve(id);
  const stopped = await run.result();
  expect(stopped).toMatchObject({ status: "stopped", output: "Report: ", reason: { code: "max_budget_usd" } });
  expect(stopped.cost_usd).toBe(0.7);
  const raised = await dept.resume(run.id, { budget: 5 });
  expect(await raised.result()).toMatchObject({ status: "completed", degraded: false, output: "Report: Answer of a" });
  expect(turnsOf(rig, "a")).toEqual([0, 1, 2, 3, 4, 5, 6]);
});

test("a run-wide limit in a child stops the run, even under a coordinator that never collects", async () => {
  const rig = await setUpBoss(
    {},
    {
      project: { prices: { ...PRICED.prices, "lab/dear": { input: 0, output: 9000 } } },
      agents: () => ({ a: { model: "lab/dear" } }),
      replies: { boss: driver(spawn("a"), "Under way", "All done") },
    },
  );
  expect((await rig.run()).result).toMatchObject({ status: "stopped", reason: { code: "max_budget_usd" } });
});

test("a coordinator that runs out of turns cancels its children, and they go on when that is raised", async () => {
  let isHeld = true;
  const rig = await setUpBoss({}, { replies: { b: () => (isHeld ? never : ANSWERS.b) } });
  const { dept, run, result } = await rig.run("Go", { limits: { "boss.max_turns": 1 } });
  expect(result.tasks).toMatchObject([{ status: "stopped" }, {}, { status: "canceled" }, {}]);
  isHeld = false;
  expect(await (await dept.resume(run.id, { limits: { "boss.max_turns": 9 } })).result()).toMatchObject(ALL);
});

test.each([
  ["continue", { status: "completed", degraded: true }, "completed"],
  ["fail", { status: "failed" }, "canceled"],
])(
  "E1: when a child with on_failure: %s fails, a retry repeats no finished sibling",
  async (on_failure, ending, ofC) => {
    let isDown = true;
    const b = () => until(() => lastOf(rig, "c")).then(() => (isDown ? { status: 400 } : ANSWERS.b));
    const c = () => (isDown && on_failure === "fail" ? never : ANSWERS.c);
    const team = hub(["boss", "a", { alias: "b", on_failure }, "c"]);
    const rig = await setUpBoss({ max_concurrent: 2 }, { team, replies: { b, c } });
    const { dept, run, result } = await rig.run();
    expect(result).toMatchObject(ending);
    expect(statusesOf(result).slice(1)).toEqual(["a completed", "b failed", `c ${ofC}`]);
    isDown = false;
    expect(await (await dept.retry(run.id)).result()).toMatchObject(ALL);
    expect(turnsOf(rig, "a")).toEqual([0]);
  },
);

test.each([
  ["an empty allowed_agents is every other agent", {}, undefined, "a, b, c"],
  ["allowed_agents is a closed list", { allowed_agents: ["b"] }, undefined, "b"],
  ["a department keeps only its own members", { allowed_agents: ["a", "c"] }, hub(["boss", "a", "b"]), "a"],
  [
    "a department keeps only its edges",
    {},
    peers(["boss", "a", "b"], {
      topology: {
        edges: [
          ["boss", "b"],
          ["b", "a"],
        ],
      },
    }),
    "b",
  ],
])("%s", async (_name, subAgents, team, allowed) => {
  const rig = await setUpBoss(subAgents, { team, replies: { boss: [spawn("boss"), "Done"] } });
  expect((await rig.run()).result.tasks).toHaveLength(1);
  expect(lastOf(rig, "boss").results[0].split("Choose from: ")[1]).toBe(allowed);
});

test("[sub_agents] is read from TOML", async () => {
  const rig = await setUp({ replies: { a: call("nothing"), lead: driver(spawn("a"), collect) } });
  const table = '[sub_agents]\nenabled = true\nmax_iterations = 1\nallowed_agents = ["a"]\n';
  writeFiles(rig.dir, { "agents/chief.toml": `description = "Leads"\nsystem_prompt = "You are lead."\n\n${table}` });
  const { result } = await rig.run("Go", { name: "chief" });
  expect(result.tasks[1]).toMatchObject({ member: "a", reason: { setting: "chief.sub_agents.max_iterations" } });
});

test("B2: a child's approval keeps its id through a kill, and the child goes on from its own history", async () => {
  let isHeld = true;
  const rig = await setUpBoss(
    {},
    {
      agents: ({ tool }) => ({ a: { tools: [tool("email"), tool("pay", GATED)] } }),
      replies: { a: [call("email"), call("pay"), ANSWERS.a], b: () => (isHeld ? never : ANSWERS.b) },
    },
  );
  const doomed = rig.start("run", "boss", "Go");
  await until(() => lastOf(rig, "b"));
  const dept = await rig.open();
  const pending = await until(async () => (await dept.pending())[0]);
  await untilPaused(await dept.get(pending.run_id));
  await doomed.kill();
  isHeld = false;

  expect((await (await dept.resume(pending.run_id)).result()).pending).toEqual([pending]);
  expect(await (await dept.approve(pending.id)).result()).toMatchObject(ALL);
  expect(rig.tools.requests.map(({ path }) => path)).toEqual(["/email", "/pay"]);
  expect([turnsOf(rig, "a"), turnsOf(rig, "boss")]).toEqual([
    [0, 1, 2],
    [0, 1, 2, 3],
  ]);
});

test("D4: one child is canceled, one is sent a note, so is their coordinator, and the third is untouched", async () => {
  const release = gate();
  const rig = await setUpBoss(
    {},
    {
      replies: {
        a: (_request, stream) => stream.text("Half a thought ") ?? never,
        b: [() => release.then(() => "Draft"), ANSWERS.b],
        c: () => release.then(() => ANSWERS.c),
      },
    },
  );
  const dept = await rig.open();
  const run = await dept.run("boss", "Go");
  await untilPaused(run);
  await until(() => lastOf(rig, "b"));
  for await (const { member, text } of run.events()) if (member === "a" && text?.includes("Half a")) break;
  await dept.cancelTask(run.id, "a");
  await dept.note(run.id, "boss/1.2", "Use euros");
  await dept.note(run.id, "boss", "Be brief");
  await until(() => lastOf(rig, "a").closed);
  release.open();

  const result = await run.result();
  expect(statusesOf(result)).toEqual(["boss completed", "a canceled", "b completed", "c completed"]);
  expect(result).toMatchObject({ degraded: true, output: "Report: Answer of b, Answer of c" });
  expect(result.tasks[1].output).toContain("Half a thought");
  expect(rig.model.callsOf("b").map((request) => timesIn(request, "Use euros"))).toEqual([0, 1]);
  expect(rig.model.callsOf("boss").map((request) => timesIn(request, "Be brief"))).toEqual([0, 0, 1, 1]);
  expect(turnsOf(rig, "c")).toEqual([0]);
  await expect(dept.note(run.id, "b", "Late")).rejects.toThrow("has ended");
  await expect(dept.cancelTask(run.id, "nobody")).rejects.toThrow('no task "nobody"');
});

test("canceling a waiting child voids its approval, and a queued one never starts", async () => {
  const rig = await setUpBoss(
    { max_concurrent: 1 },
    { agents: ({ tool }) => ({ a: { tools: [tool("pay", GATED)] } }), replies: { a: [call("pay")] } },
  );
  const { dept, run, result } = await rig.run();
  expect((await (await dept.cancelTask(run.id, "b")).result()).status).toBe("waiting");
  const ended = await (await dept.cancelTask(run.id, "a")).result();
  expect(statusesOf(ended)).toEqual(["boss completed", "a canceled", "b canceled", "c completed"]);
  await expect(dept.approve(result.pending[0].id)).rejects.toThrow("is void");
  expect([rig.model.callsOf("b"), rig.tools.requests]).toEqual([[], []]);
});

test("a note passes the input rails of its task, and one that is blocked does not bar a retry", async () => {
  const rig = await setUpBoss(
    {},
    {
      agents: ({ tool }) => ({ a: { tools: [tool("pay", GATED)], guardrails: { input: { deny: ["wire"] } } } }),
      replies: { a: [call("pay"), ANSWERS.a] },
    },
  );
  const { dept, run, result } = await rig.run();
  await (await dept.note(run.id, "a", "Send a wire")).result();
  const ended = await (await dept.approve(result.pending[0].id)).result();
  expect(ended.tasks[1]).toMatchObject({ status: "failed", reason: { code: "note_blocked" } });
  expect(await (await dept.retry(run.id)).result()).toMatchObject(ALL);
  expect(timesIn(lastOf(rig, "a"), "wire")).toBe(0);
});
