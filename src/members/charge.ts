import type { Charge, ModelRequested, Usage } from "../journal/events.ts";
import type { ModelReply } from "../models/model.ts";
import { costOf } from "../models/prices.ts";
import type { Prepared } from "./request.ts";

/** The provider may have done all the work, so a call whose end is not known costs its reservation. */
export function chargeInFull({ message, reserved, reserved_usd }: ModelRequested): Charge {
  return { message, usage: { ...reserved, estimated: true }, cost_usd: reserved_usd };
}

/** A count that is all zeros is a server's way of having none, and one that is no count must not reach a budget. */
export function believable(usage: Usage | undefined): Usage | undefined {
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

/** Without a count from the provider, three bytes are taken for a token, which errs high for prose. */
export function chargeFor(
  reply: Omit<ModelReply, "finish">,
  sent: ModelRequested,
  { resolved: { price } }: Prepared,
): Charge {
  const written = reply.parts.map((part) => (part.type === "call" ? part.tool + part.input : part.text)).join("");
  const usage = believable(reply.usage) ?? {
    input_tokens: Math.min(sent.reserved.input_tokens, Math.ceil(sent.bytes / 3)),
    output_tokens: Math.min(sent.reserved.output_tokens, Math.ceil(Buffer.byteLength(written) / 3)),
    estimated: true,
  };
  return {
    message: sent.message,
    usage,
    cost_usd: price ? costOf(price, usage) : 0,
    unpriced: price ? undefined : true,
  };
}
