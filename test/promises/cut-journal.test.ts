import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { runWithCut } from "../rig/crash.ts";
import { call, delegate } from "../rig/model-server.ts";
import { hub, peers, pipeline, setUp } from "../rig/project.ts";
import { GATED, READ_ONLY } from "../rig/tool-server.ts";

const isUnique = (list) => new Set(list).size === list.length;
const lookUpIn = (tools) => (pending) => tools.requests.some(({ body }) => body.id === pending.arguments.id);

test("cut after every event in turn, a nested run gives the same answer and makes each write once", async () => {
  const rig = await setUp({
    team: peers(["a", "b", "c"]),
    agents: ({ tool }) => ({ c: { tools: [tool("email"), tool("update", GATED)] } }),
    replies: {
      a: [({ brief }) => delegate("b", brief), ({ results }) => `A of ${results[0].split("\n")[1]}`],
      b: [({ brief }) => delegate("c", brief), ({ results }) => `B of ${results[0].split("\n")[1]}`],
      c: [({ brief }) => call("email", { id: `e${brief}` }), ({ brief }) => call("update", { id: `u${brief}` }), "C"],
    },
  });
  let lastId = 0;
  for (let wasCut = true; wasCut; ) {
    const [modelBefore, toolsBefore] = [rig.model.requests.length, rig.tools.requests.length];
    const cut = await runWithCut(rig, ++lastId, { wasMade: lookUpIn(rig.tools) }, `${lastId}`);
    expect(cut.result).toMatchObject({ status: "completed", degraded: false, output: "A of B of C" });
    expect(rig.tools.requests.slice(toolsBefore).map(({ path }) => path)).toEqual(["/email", "/update"]);
    expect(cut.events.filter(({ type }) => type === "model.replied")).toHaveLength(7);
    expect(rig.model.requests.length - modelBefore).toBeLessThanOrEqual(8);
    wasCut = cut.wasCut;
  }
  expect(lastId).toBeGreaterThan(30);
});

const ALIASES = ["a", "b", "c", "d"];
const USD_PER_TOKEN = 1e-5;

const terms = fc.record(
  { on_failure: fc.constantFrom("continue", "fail"), max_turns: fc.integer({ min: 2, max: 6 }) },
  { requiredKeys: [] },
);
const scenario = fc.record({
  shape: fc.constantFrom(pipeline, hub, peers),
  members: fc.array(terms, { minLength: 2, maxLength: 4 }),
  limits: fc.record({
    max_budget_usd: fc.constantFrom(0.03, 0.08, 0.2, 5),
    max_hops: fc.integer({ min: 1, max: 8 }),
    max_depth: fc.integer({ min: 1, max: 3 }),
    max_concurrent: fc.integer({ min: 1, max: 4 }),
  }),
  salt: fc.nat(),
  lastId: fc.integer({ min: 1, max: 60 }),
});

/** Its choices depend on the request alone, so a request that is sent twice asks for the same effects twice. */
function randomModel(salt) {
  return ({ agent, brief, turn, offered, body }) => {
    const dice = createHash("sha256").update(`${salt} ${agent} ${brief} ${turn}`).digest();
    const usage = { prompt_tokens: 10, completion_tokens: dice[0] % 2 ? body.max_tokens : 20 };
    if (dice[1] < 10) return { status: 400 };
    if (dice[1] < 20) return { usage };
    if (dice[1] < 50 + turn * 60) return { text: `Answer ${dice.toString("hex", 0, 4)}`, usage };
    const calls = [4, 8, 12].slice(dice[2] % 3).map((at) => {
      const id = dice.toString("hex", at + 12, at + 20);
      const tool = offered.includes("delegate") && dice[at] % 2 ? "delegate" : offered[dice[at + 1] % offered.length];
      if (dice[at + 2] < 12) return call(tool, "{broken");
      return call(tool, { id, agent: ALIASES[dice[at + 3] % 4], goal: id, question: id });
    });
    return { calls, usage };
  };
}

test("random teams with random models, cut at a random event, end within their cap and repeat no effect", async () => {
  const seen = new Set();
  const holds = async ({ shape, members, limits, salt, lastId }) => {
    const aliases = ALIASES.slice(0, members.length);
    const forEach = (value) => Object.fromEntries(aliases.map((alias) => [alias, value]));
    const rig = await setUp({
      team: shape(
        members.map((more, index) => ({ alias: aliases[index], ...more })),
        { limits },
      ),
      project: { prices: { "lab/small": { input: 0, output: USD_PER_TOKEN * 1e6 } } },
      agents: ({ tool }) =>
        forEach({
          max_output_tokens: 1000,
          ask_user: true,
          tools: [tool("read", READ_ONLY), tool("write"), tool("gated", GATED)],
        }),
      replies: forEach(randomModel(salt)),
    });
    const approved = [];
    const onApprove = ({ arguments: { id } }) => approved.push(id);
    const { result, events, wasCut } = await runWithCut(rig, lastId, { wasMade: lookUpIn(rig.tools), onApprove });

    expect(["completed", "failed", "stopped"]).toContain(result.status);
    expect(result.reason?.code).not.toBe("internal");
    expect(result.tasks.filter(({ status }) => status === "working" || status === "waiting")).toEqual([]);
    const billed = rig.model.requests.reduce((sum, { usage }) => sum + (usage?.completion_tokens ?? 0), 0);
    expect(billed * USD_PER_TOKEN).toBeLessThanOrEqual(result.cost_usd + 1e-9);
    expect(result.cost_usd).toBeLessThanOrEqual(limits.max_budget_usd);
    expect(result.tasks.filter(({ parent }) => parent).length).toBeLessThanOrEqual(limits.max_hops);

    const idsOf = (name) => rig.tools.callsOf(name).map(({ body }) => body.id);
    expect([...idsOf("write"), ...idsOf("gated")]).toSatisfy(isUnique);
    expect(approved).toEqual(expect.arrayContaining(idsOf("gated")));
    expect(approved).toSatisfy(isUnique);
    const ofType = (wanted) => events.filter(({ type }) => type === wanted);
    expect(ofType("tool.ended").map((event) => event.call)).toSatisfy(isUnique);
    const turns = rig.model.requests.map(({ raw }) => raw);
    expect(turns.length - new Set(turns).size).toBeLessThanOrEqual(ofType("model.failed").length);

    const kinds = ofType("pending.opened").map(({ pending }) => pending.kind);
    for (const fact of wasCut ? [result.status, result.reason?.code, ...kinds] : []) seen.add(fact);
  };
  const { SEED = 2026, RUNS = 80 } = process.env;
  await fc.assert(fc.asyncProperty(scenario, holds), { seed: Number(SEED), numRuns: Number(RUNS), endOnFailure: true });

  const wanted = ["completed", "failed", "stopped", "max_budget_usd", "approval", "question", "outcome_unknown"];
  expect([...seen]).toEqual(expect.arrayContaining(wanted));
});
