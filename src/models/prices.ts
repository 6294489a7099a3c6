import type { Provider } from "../definitions/providers.ts";
import type { ProjectDefinition } from "../definitions/schemas/project.ts";
import type { Usage } from "../journal/events.ts";

/** USD for a million tokens. */
type Rates = NonNullable<ProjectDefinition["prices"]>[string];

/** Long requests can cost more for every token, so the rates depend on the size of the input. */
export type Price = (inputTokens: number) => Rates;

export const FREE: Price = () => ({ input: 0, output: 0 });

type Tiered = number | { base: number; tiers: { start: number; price: number }[] } | undefined;

function rateAt(rate: Tiered, inputTokens: number): number | undefined {
  if (typeof rate !== "object") return rate;
  return Math.max(rate.base, ...rate.tiers.filter(({ start }) => inputTokens > start).map(({ price }) => price));
}

/** The table matches names loosely, so it is asked only about the providers that it describes. */
export async function bundledFacts(provider: Provider, id: string): Promise<{ price?: Price; window?: number }> {
  if (provider.type === "ollama") return { price: FREE };
  if (provider.type === "openai-compatible") return {};
  const { calcPrice } = await import("@pydantic/genai-prices");
  const found = calcPrice({ input_tokens: 1, output_tokens: 1 }, id, { providerId: provider.type });
  if (!found) return {};
  const rates = found.model_price as Record<string, Tiered>;
  const price: Price = (inputTokens) => ({
    input: rateAt(rates.input_mtok, inputTokens) ?? 0,
    output: rateAt(rates.output_mtok, inputTokens) ?? 0,
    cache_read: rateAt(rates.cache_read_mtok, inputTokens),
    cache_write: rateAt(rates.cache_write_mtok, inputTokens),
  });
  return { price, window: found.model.context_window };
}

export function costOf(price: Price, usage: Usage): number {
  const { input, output, cache_read = input, cache_write = input } = price(usage.input_tokens);
  const { cache_read_tokens: read = 0, cache_write_tokens: written = 0 } = usage;
  const fresh = Math.max(0, usage.input_tokens - read - written);
  return (fresh * input + read * cache_read + written * cache_write + usage.output_tokens * output) / 1e6;
}

/** For each token, the most that a request of this size can be charged. */
export function dearestRates(price: Price, inputTokens: number): { inputRate: number; outputRate: number } {
  const { input, output, cache_read = 0, cache_write = 0 } = price(inputTokens);
  return { inputRate: Math.max(input, cache_read, cache_write) / 1e6, outputRate: output / 1e6 };
}
