import type { Usage } from "../journal/events.ts";

/** Undefined for usage that must not reach a budget: all zeros, which means that none was counted, or invalid numbers. */
export function sanitizeUsage(usage: Usage | undefined): Usage | undefined {
  if (!usage) return undefined;
  const { input_tokens: input, output_tokens: output } = usage;
  const read = usage.cache_read_tokens ?? 0;
  const written = usage.cache_write_tokens ?? 0;
  const areCounts = [input, output, read, written].every((count) => Number.isSafeInteger(count) && count >= 0);
  if (!areCounts || input + output === 0) return undefined;
  // Some gateways leave the cached tokens out of the input.
  return read + written > input ? { ...usage, input_tokens: input + read + written } : usage;
}

const TICKS_PER_USD = 1e10;

export const isAmount = (value: unknown): value is number => Number.isFinite(value) && (value as number) >= 0;

/**
 * What a call cost in USD, if the provider's own usage object says so. OpenRouter, LiteLLM and Vercel's gateway write
 * `cost`, Perplexity `cost.total_cost`, DeepInfra `estimated_cost` and xAI `cost_in_usd_ticks`.
 */
export function readReportedCost(usage: unknown): number | undefined {
  const { cost, cost_details, is_byok, estimated_cost, cost_in_usd_ticks: ticks } = Object(usage);
  if (isAmount(ticks)) return ticks / TICKS_PER_USD;
  const billed = [cost, cost?.total_cost, estimated_cost].find(isAmount);
  if (billed === undefined) return undefined;
  // With the user's own key at OpenRouter, `cost` is only its fee, and the model's maker bills the rest.
  const upstream: unknown = cost_details?.upstream_inference_cost;
  if (!isAmount(upstream)) return is_byok === true ? undefined : billed;
  return (is_byok ?? upstream > billed) ? billed + upstream : billed;
}
