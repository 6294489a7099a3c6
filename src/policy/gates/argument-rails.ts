import { isRecord } from "../../base/input-limits.ts";
import { changesOutside } from "../../definitions/tool-traits.ts";
import type { ToolResult } from "../../journal/events.ts";
import { MASK } from "../../net/secrets.ts";
import { findTrippedRail, hasOutputRails } from "../rails/rails.ts";
import { record } from "../task.ts";
import { type Intent, refuseByRule } from "./intent.ts";

/** Each value stands after its key, which tells an order's number from a card's. Keys are the model's words too. */
function listLabelledTexts(value: unknown, label = ""): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => listLabelledTexts(item, label));
  if (!isRecord(value)) return [`${label}${value}`];
  return Object.entries(value).flatMap(([key, inner]) => [key, ...listLabelledTexts(inner, `${key}: `)]);
}

function listValues(value: unknown): string[] {
  return Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(listValues) : [String(value)];
}

/** A model's calls are masked like all that it says, so the service would get the mask in place of what was meant. */
export function checkMasked({ call, tool, args }: Intent): ToolResult | undefined {
  if (!call || !changesOutside(tool) || !listLabelledTexts(args).some((text) => text.includes(MASK))) return undefined;
  return refuseByRule(
    "the masking of secrets",
    `the call was not made, because its arguments hold a secret, or the ${MASK} that stands for one. Call again without that, or say that it could not be sent.`,
  );
}

/** A write is refused and never redacted: a request that says "[email]" would do something that nobody asked for. */
export async function checkArgumentRails({ task, call, tool, args }: Intent): Promise<ToolResult | undefined> {
  // A brief has passed the rails of the member that wrote it.
  if (!call || !(changesOutside(tool) || tool.leavesLater) || !hasOutputRails(task.member)) return undefined;
  const read = Object.fromEntries(Object.entries(args).filter(([name]) => !tool.skip_rails?.includes(name)));
  const tripped = await findTrippedRail(task, listLabelledTexts(read), listValues(read));
  if (!tripped) return undefined;
  record(task, { type: "rail.blocked", rule: tripped.rule });
  return refuseByRule(
    tripped.rule,
    `the call was not made, because ${tripped.cause}. Call again without that, or say that it could not be sent.`,
  );
}
