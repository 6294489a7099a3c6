import type { Charge, Usage } from "../../journal/events.ts";
import type { InFlight } from "../../journal/state.ts";
import type { ModelReply } from "../../models/model.ts";
import { calculateCost } from "../../models/prices.ts";
import { isAmount, sanitizeUsage } from "../../models/usage.ts";
import type { ReservedRequest } from "../request/prepare.ts";

type Reserved = Pick<InFlight, "message" | "reserved" | "reserved_usd" | "reportedUsd">;

/** The provider may have done all the work, so a call whose end is not known costs its reservation. */
export function chargeInFull({ message, reserved, reserved_usd, reportedUsd }: Reserved): Charge {
  if (reportedUsd) return { message, usage: reserved, cost_usd: reportedUsd, cost_basis: "reported" };
  return { message, usage: { ...reserved, estimated: true }, cost_usd: reserved_usd, cost_basis: "assumed" };
}

/** Three bytes are taken for a token, which errs high for prose. */
function estimateUsage(
  { parts }: Pick<ModelReply, "parts">,
  { worstCase, reservation, bytes }: ReservedRequest,
): Usage {
  const written = parts.map((part) => (part.type === "call" ? part.tool + part.input : part.text)).join("");
  return {
    input_tokens: Math.min(worstCase.inputTokens, Math.ceil(bytes / 3)),
    output_tokens: Math.min(reservation.outputTokens, Math.ceil(Buffer.byteLength(written) / 3)),
    estimated: true,
  };
}

/** The cost that the provider reported, else its count at the model's price, else an estimate at that price. */
export function calculateCharge(reply: Omit<ModelReply, "finish">, sent: ReservedRequest): Charge {
  const { message, resolved } = sent;
  const { cost_usd: reported, ...counts } = reply.usage ?? { input_tokens: 0, output_tokens: 0 };
  const usage = sanitizeUsage(counts) ?? estimateUsage(reply, sent);
  if (isAmount(reported) && (reported > 0 || resolved.reportsFreeCalls)) {
    return { message, usage, cost_usd: reported, cost_basis: "reported" };
  }
  const cost_basis = usage.estimated || resolved.isCeiling ? "assumed" : "counted";
  return { message, usage, cost_usd: calculateCost(resolved.price, usage), cost_basis };
}
