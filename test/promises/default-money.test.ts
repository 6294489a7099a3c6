import { describe, expect, test } from "vitest";
import { Models } from "../../src/models/registry.ts";
import { loadCatalog } from "../rig/catalog.ts";
import { call } from "../rig/model-server.ts";
import { makeFolder, NO_PRICES, pipeline, setUp } from "../rig/project.ts";
import { startServer } from "../rig/serve.ts";
import { setUpCoder } from "../teams/coding-rig.ts";

const TOKENS = { prompt_tokens: 1000, completion_tokens: 500 };
const LISTED_USD = 0.002;
const costing = (reported, reply = { text: "Done" }) => ({ ...reply, usage: { ...TOKENS, ...reported } });
const chargesIn = (events) => events.filter(({ type }) => type === "model.replied");

async function resolve(name, project, host) {
  const catalog = await loadCatalog({ dir: makeFolder({ "dept.yaml": project }), env: {} });
  return new Models(catalog, host).resolve(name);
}

/** The project's model is OpenRouter's router, served by the rig. */
async function setUpRouter(replies, { provider, project, ...more } = {}) {
  const rig = await setUp({ replies, env: { OPENROUTER_API_KEY: "dummy-key" }, ...more });
  const providers = { openrouter: { base_url: `${rig.model.url}/v1`, ...provider } };
  rig.redefine({ project: { model: "openrouter/openrouter/auto", providers, ...project } });
  return rig;
}

const withTool = ({ tool }) => ({ a: { tools: [tool("look", { annotations: { readOnlyHint: true } })] } });

describe("a model with no price", () => {
  test.each([
    ["a later member's", { model: "lab/new" }],
    ["a fallback", { fallback_models: ["lab/new"] }],
  ])("PR11: A4: is refused before any call under the default caps, as %s", async (_, b) => {
    const project = { providers: { lab: { free: false } } };
    const rig = await setUp({ team: pipeline(["a", "b"]), agents: { b }, project });
    await expect(rig.run()).rejects.toThrow(
      /lab\/new has no known price.*\n.*prices: \{"lab\/new": \{input: 1, output: 2\}\}\n.*provider lab: free: true/,
    );
    const { code, json } = await rig.cli("check", "--json");
    expect([code, json.problems]).toMatchObject([2, [{ severity: "error", file: "agents/b.yaml" }]]);
    expect(rig.model.requests).toEqual([]);
  });

  test("PR11: is refused to a caller under the default quota", async () => {
    const rig = await setUp({ replies: { a: "Hi" }, project: NO_PRICES });
    const server = await startServer(rig);
    const token = await server.admit("a");
    const { status } = await server.api("POST", "/runs", { token, body: { name: "a", input: "Go" } });
    expect([status, rig.model.requests]).toEqual([503, []]);
  });

  test("PR11: holds up a stored run until the line is added, and does not keep one from being canceled", async () => {
    const rig = await setUp({ replies: { a: "Hi" } });
    const first = await rig.open();
    const [kept, dropped] = [await first.run("a", "Go", { async: true }), await first.run("a", "Go", { async: true })];
    rig.redefine({ project: NO_PRICES });
    const second = await rig.open();
    await expect(second.resume(kept.id)).rejects.toThrow("free: true");
    expect((await second.cancel(dropped.id)).status).toBe("canceled");
    expect(rig.model.requests).toEqual([]);

    rig.redefine({ project: { prices: {}, max_daily_usd: 0 } });
    const result = await (await (await rig.open()).resume(kept.id)).result();
    expect(result).toMatchObject({ status: "completed", cost_usd: 0, usage: { unpriced: false } });
  });

  test.each([
    [{ base_url: "https://api.groq.com/openai/v1" }, "llama-3.3-70b-versatile", 0.59],
    [{ base_url: "https://openrouter.ai/api/v1" }, "anthropic/claude-sonnet-4.5", 3],
    [{ base_url: "https://api.groq.com/openai/v1", type: "openai" }, "llama-3.3-70b-versatile", 0.59],
    [{ base_url: "https://api.groq.com/openai/v1", free: true }, "llama-3.3-70b-versatile", 0],
    [{ type: "ollama", free: true }, "glm-4.6:cloud", 0],
  ])("PR11: is first looked up: %j sells %s at $%d", async (own, id, input) => {
    expect((await resolve(`own/${id}`, { providers: { own } })).price(1).input).toBe(input);
  });

  test.each([
    [{ base_url: "https://gateway.example.com/v1" }, "gpt-5-mini"],
    [{ base_url: "https://api.groq.com/openai/v1", type: "openai" }, "gpt-5-mini"],
    [{ base_url: "https://ollama.com/v1", type: "ollama" }, "gpt-oss:120b"],
  ])("PR11: gets no other seller's price: %j has none for %s", async (own, id) => {
    await expect(resolve(`own/${id}`, { providers: { own } })).rejects.toThrow("no known price");
  });

  test("PR11: from the AI SDK is looked up by its own name, and is otherwise refused", async () => {
    const { createAnthropic } = await import("@ai-sdk/anthropic");
    const anthropic = createAnthropic({ baseURL: "http://127.0.0.1:1", apiKey: "dummy-key" });
    const host = { "own/known": anthropic("claude-haiku-4-5"), "own/new": anthropic("claude-99") };
    expect((await resolve("own/known", {}, host)).price(1)).toMatchObject({ input: 1, output: 5 });
    await expect(resolve("own/new", {}, host)).rejects.toThrow("providers: {own: {free: true}}");
    expect((await resolve("own/new", { providers: { own: { free: true } } }, host)).price(1).output).toBe(0);
  });
});

describe("a cost that the provider reports", () => {
  test("PR12: is charged for OpenRouter's router, to the run, the day and the usage", async () => {
    const rig = await setUpRouter({ a: costing({ cost: 8 }) }, { project: { max_daily_usd: 8.1 } });
    const { dept, result, events } = await rig.run();
    expect(result).toMatchObject({ status: "completed", cost_usd: 8, assumed_usd: 0, usage: { unpriced: false } });
    expect(chargesIn(events)).toMatchObject([{ cost_usd: 8, cost_basis: "reported" }]);
    expect(await dept.usage()).toMatchObject([{ cost_usd: 8, assumed_usd: 0 }]);
    await rig.run();
    expect((await rig.run()).result.reason.code).toBe("max_daily_usd");
  });

  test.each([
    [{ cost: 0.5, is_byok: false, cost_details: { upstream_inference_cost: 0.5 } }, 0.5, "reported"],
    [{ cost: 0.05, is_byok: true, cost_details: { upstream_inference_cost: 1 } }, 1.05, "reported"],
    [{ cost: 0.05, cost_details: { upstream_inference_cost: 1 } }, 1.05, "reported"],
    [{ cost_in_usd_ticks: 3e9 }, 0.3, "reported"],
    [{ cost: { total_cost: 0.4 } }, 0.4, "reported"],
    [{ estimated_cost: 0.2 }, 0.2, "reported"],
    [{ cost: 0.2, prompt_tokens: undefined }, 0.2, "reported"],
    [{ cost: 0.0001, is_byok: true }, LISTED_USD, "counted"],
    [{ cost: 0 }, LISTED_USD, "counted"],
    [{ cost: -3 }, LISTED_USD, "counted"],
    [{ cost: "a lot" }, LISTED_USD, "counted"],
  ])("PR12: as %j comes to $%d, %s", async (reported, cost_usd, cost_basis) => {
    const { result, events } = await (await setUp({ replies: { a: costing(reported) } })).run();
    expect([result.cost_usd, result.assumed_usd, chargesIn(events)[0].cost_basis]).toEqual([cost_usd, 0, cost_basis]);
  });

  test.each([
    ["the default", {}, { prompt: 10, completion: 50 }],
    [
      "a written price",
      { project: { prices: { "openrouter/openrouter/auto": { input: 1, output: 4 } } } },
      { prompt: 1, completion: 4 },
    ],
    [
      "the author's max_price",
      { provider: { extra_body: { provider: { max_price: { completion: 90 } } } } },
      { prompt: 10, completion: 90 },
    ],
  ])("PR12: a router is reserved for at %s, and is sent that ceiling", async (_, settings, ceiling) => {
    const rig = await setUpRouter({ a: costing({ cost: 0 }) }, settings);
    const { result, events } = await rig.run();
    const { body } = rig.model.requests[0];
    expect([body.provider.max_price, result.cost_usd]).toEqual([ceiling, 0]);
    const { reserved_usd } = events.find(({ type }) => type === "model.requested");
    expect(reserved_usd).toBeGreaterThan((body.max_tokens * ceiling.completion) / 1e6);
  });

  test("PR12: a router that reports none is charged its ceiling, as assumed", async () => {
    const { dept, result } = await (await setUpRouter({ a: costing({}) })).run();
    expect([result, ...(await dept.usage())]).toMatchObject(Array(2).fill({ cost_usd: 0.035, assumed_usd: 0.035 }));
  });

  test("PR12: once it has passed the reservation, the run's next call must have room for as much", async () => {
    const look = (request) => costing({ cost: 2 }, { calls: [call("look", { turn: request.turn })] });
    const { result } = await (await setUp({ replies: { a: look }, agents: withTool })).run();
    expect(result).toMatchObject({ status: "stopped", reason: { code: "max_budget_usd" }, cost_usd: 4 });
  });

  test("PR12: counts towards the day even from a provider that is marked free, whose other models go on", async () => {
    const project = { prices: {}, max_daily_usd: 1 };
    const rig = await setUp({
      replies: { a: costing({ cost: 1 }), b: "Hi" },
      agents: { b: { model: "lab/own" } },
      project,
    });
    expect((await rig.run()).result.cost_usd).toBe(1);
    expect((await rig.run()).result).toMatchObject({ cost_usd: 0, reason: { code: "max_daily_usd" } });
    expect((await rig.run("Go", { name: "b" })).result.status).toBe("completed");
  });
});

describe("a coding agent", () => {
  const DEAR_TURN = [{ cost: 0.6 }, { cost: 1.2 }, { until: "never" }, { cost: 28 }, { say: "Done." }];

  test("PR13: is stopped at max_daily_usd, and is not started again that day", async () => {
    const rig = await setUpCoder([DEAR_TURN], { project: { max_daily_usd: 1 }, replies: { a: "Hi" } });
    const stopped = { status: "stopped", reason: { code: "max_daily_usd" } };
    expect((await rig.run()).result).toMatchObject({ ...stopped, cost_usd: 1.2, assumed_usd: 0 });
    await rig.allEnded();
    expect((await rig.run()).result).toMatchObject({ ...stopped, cost_usd: 0 });
    expect((await rig.run("Go", { name: "a" })).result).toMatchObject(stopped);
    expect([rig.pids().length, rig.model.requests]).toEqual([1, []]);
  });

  test("PR13: is stopped at its caller's quota", async () => {
    const rig = await setUpCoder([DEAR_TURN]);
    const server = await startServer(rig);
    const request = {
      token: await server.admit("coder", "shop", { max_daily_usd: 1 }),
      body: { name: "coder", input: "Go" },
    };
    expect((await server.api("POST", "/runs?wait=1", request)).body.reason.code).toBe("quota");
    expect((await server.api("POST", "/runs?wait=1", request)).status).toBe(429);
  });

  test("PR13: works on under the cap, and each dollar is counted once", async () => {
    const turn = [{ cost: 0.1 }, { cost: 0.3 }, { say: "Done." }, { cost: 0.5 }];
    const rig = await setUpCoder([turn, turn], { project: { max_daily_usd: 1 } });
    for (const _ of [1, 2]) expect((await rig.run()).result).toMatchObject({ status: "completed", cost_usd: 0.5 });
    expect((await rig.run()).result.reason).toMatchObject({ code: "max_daily_usd", used: 1 });
  });

  test("PR13: what it has reported counts while it works, and after kill -9", async () => {
    const rig = await setUpCoder([[{ cost: 1 }, { until: "never" }]], { project: { max_daily_usd: 1 } });
    const running = rig.start("run", "coder", "Go");
    await rig.isWaiting();
    const dept = await rig.open();
    const [{ run_id }] = await dept.runs();
    for await (const { type } of (await dept.get(run_id)).events()) if (type === "coding.spent") break;
    await running.kill("SIGKILL");
    expect(await (await dept.resume(run_id)).result()).toMatchObject({ cost_usd: 1, assumed_usd: 0 });
    expect((await rig.run()).result.reason.code).toBe("max_daily_usd");
  });

  test.each([
    [{}, 0.5, "stopped"],
    [{ "acp/scripted": { input: 6, output: 0 } }, 0.5, "stopped"],
    [{ "acp/scripted": { input: 0, output: 0 } }, 0, "completed"],
  ])("PR13: that reports nothing is bounded by the caps, with the prices %j", async (prices, usd, third) => {
    const rig = await setUpCoder(Array(3).fill([{ say: "Done." }]), { project: { max_daily_usd: 1, prices } });
    for (const _ of [1, 2]) {
      expect((await rig.run()).result).toMatchObject({ status: "completed", cost_usd: usd, assumed_usd: usd });
    }
    expect((await rig.run()).result.status).toBe(third);
  });

  test.each([
    [{}, { cost_usd: 0.75, assumed_usd: 0.75 }],
    [{ "acp/scripted": { input: 6, output: 0 } }, { cost_usd: 0.6, assumed_usd: 0 }],
  ])("PR13: that reports only tokens is charged for them, with the prices %j", async (prices, costs) => {
    const usage = { inputTokens: 100_000, outputTokens: 10_000, totalTokens: 110_000 };
    const turn = [{ say: "Done." }, { end: { stopReason: "end_turn", usage } }];
    const rig = await setUpCoder([turn], { project: { max_daily_usd: 0.5, prices } });
    expect((await rig.run()).result).toMatchObject({ ...costs, usage: { unpriced: false } });
    expect((await rig.run()).result.reason.code).toBe("max_daily_usd");
  });
});
