import { findProvider as tableOf } from "@pydantic/genai-prices";
import { expect, onTestFinished, test, vi } from "vitest";
import { defaultModel, splitModel } from "../../src/definitions/providers/providers.ts";
import { lookUpModel } from "../../src/models/price-table.ts";
import { calculateCost } from "../../src/models/prices.ts";
import { findPricing } from "../../src/models/pricing.ts";

async function priceOf(model) {
  const [type, id] = splitModel(model);
  const provider = { name: type, type, baseUrl: "" };
  return findPricing({}, model, provider, (await lookUpModel(provider, id)).price)?.price;
}

test.each([
  ["openai/gpt-5-mini", 0.25, 2],
  ["openai/gpt-5-mini-2025-08-07", 0.25, 2],
  ["openai/gpt-4o-2024-05-13", 5, 15],
  ["openai/gpt-5-codex", 1.25, 10],
  ["anthropic/claude-sonnet-4-5-20250929", 3, 15],
  ["anthropic/claude-sonnet-4-20250514", 3, 15],
  ["anthropic/claude-3-5-haiku-latest", 0.8, 4],
  ["google/gemini-2.0-flash-001", 0.1, 0.4],
  ["google/gemini-2.5-pro", 1.25, 10],
  ["openrouter/anthropic/claude-sonnet-4.5", 3, 15],
  ["openrouter/deepseek/deepseek-r1:free", 0, 0],
  ["ollama/gpt-oss-20b", 0, 0],
])("%s costs $%d and $%d", async (model, input, output) => {
  expect((await priceOf(model))(1000)).toMatchObject({ input, output });
});

test.each([
  "openai/gpt-5-nano-pro",
  "openai/my-moderation-agent",
  "openai/computer-use-2",
  "openai/text-embedding-3-small",
  "anthropic/claude-20",
  "anthropic/claude-haiku-4-5-max",
  "anthropic/claude-opus-4-10",
  "google/gemini-2.5-pro-deep-think",
  "google/gemma-3-900b-paid",
  "ollama/gpt-oss:120b-cloud",
  "ollama/glm-4.6:cloud",
  "openai-compatible/gpt-5-mini",
])("%s has no price", async (model) => {
  expect(await priceOf(model)).toBeUndefined();
});

test.each(["openai", "anthropic", "google", "openrouter"])(
  "no name that only starts or ends like a model of %s gets its price",
  async (providerId) => {
    const names = tableOf({ providerId })
      .models.filter(({ id }) => !id.endsWith(":free"))
      .flatMap(({ id }) => [`${id}-mega`, `mega-${id}`, `${id}77`]);
    const priced = [];
    for (const name of names) if (await priceOf(`${providerId}/${name}`)) priced.push(name);

    expect(names.length).toBeGreaterThan(60);
    expect(priced).toEqual([]);
  },
);

test.each(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"])(
  "the model that %s selects has a price",
  async (variable) => {
    expect((await priceOf(defaultModel({}, { [variable]: "dummy" })))(1).output).toBeGreaterThan(0);
  },
);

test("a price that changes on a date does so in a process that is already running", async () => {
  vi.setSystemTime("2026-12-31T23:30:00Z");
  onTestFinished(() => void vi.useRealTimers());
  const price = await priceOf("google/gemini-3.8-flash");
  expect(price(1).output).toBe(3.75);
  vi.setSystemTime("2027-01-01T00:30:00Z");
  expect(price(1).output).toBe(7.5);
});

test("a long request pays its tier's rate for every token", async () => {
  const price = await priceOf("google/gemini-2.5-pro");
  expect(calculateCost(price, { input_tokens: 200_000, output_tokens: 1000 })).toBeCloseTo(0.25 + 0.01, 9);
  expect(calculateCost(price, { input_tokens: 400_000, output_tokens: 1000 })).toBeCloseTo(1 + 0.015, 9);
});
