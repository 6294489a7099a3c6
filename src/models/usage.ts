import type { Usage } from "../journal/events.ts";

/** Undefined for usage that must not reach a budget: all zeros, which means that none was counted, or invalid numbers. */
export function sanitizeUsage(usage: Usage | undefined): Usage | undefined {
  if (!usage) return undefined;
  const { input_tokens: input, output_tokens: output, cache_read_tokens: read, cache_write_tokens: written } = usage;
  const cached = (read ?? 0) + (written ?? 0);
  const areCounts = [input, output, read ?? 0, written ?? 0].every(
    (count) => Number.isSafeInteger(count) && count >= 0,
  );
  if (!areCounts || input + output === 0) return undefined;
  // Some gateways leave the cached tokens out of the input.
  return cached > input ? { ...usage, input_tokens: input + cached } : usage;
}
