import type { ProjectDefinition } from "../definitions/schemas/project.ts";
import type { Usage } from "../journal/events.ts";

/** USD for a million tokens. */
export type Rates = NonNullable<ProjectDefinition["prices"]>[string];

/** Long requests can cost more for every token, so the rates depend on the size of the input. */
export type Price = (inputTokens: number) => Rates;

export const FREE: Price = () => ({ input: 0, output: 0 });

export function calculateCost(price: Price, usage: Usage): number {
  const { input, output, cache_read = input, cache_write = input } = price(usage.input_tokens);
  const { cache_read_tokens: read = 0, cache_write_tokens: written = 0 } = usage;
  const fresh = Math.max(0, usage.input_tokens - read - written);
  return (fresh * input + read * cache_read + written * cache_write + usage.output_tokens * output) / 1e6;
}

/** For each token, the most that a request of this size can be charged. */
export function findHighestRates(price: Price, inputTokens: number): { inputRate: number; outputRate: number } {
  const { input, output, cache_read = 0, cache_write = 0 } = price(inputTokens);
  return { inputRate: Math.max(input, cache_read, cache_write) / 1e6, outputRate: output / 1e6 };
}
