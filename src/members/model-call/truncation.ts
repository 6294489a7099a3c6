import type { Reason } from "../../journal/events.ts";
import type { ModelReply } from "../../models/model.ts";
import { outOfRoom } from "../../policy/budget.ts";
import { stopAt } from "../../policy/limits.ts";
import type { Assignment } from "../assignment.ts";
import type { ReservedRequest } from "../request/prepare.ts";
import { suggestWiderWindow } from "./recovery.ts";

/** Why a reply that ran into its output cap is the task's last. It names whatever really set that cap. */
export function explainTruncation({ member }: Assignment, sent: ReservedRequest): Reason {
  const { squeezedBy, outputTokens } = sent.reservation;
  const { alias } = member;
  if (squeezedBy) return outOfRoom(squeezedBy, alias).reason;
  const limit = sent.outputLimit;
  if (outputTokens >= limit.value) return stopAt(limit, alias, outputTokens, "had its reply truncated").reason;
  const cause = `${alias} had its reply truncated at ${outputTokens} tokens, all that its model has room for.`;
  const message = `${cause} ${suggestWiderWindow(member, sent.resolved)}`;
  return { code: "context_window", message, member: alias, used: outputTokens, limit: outputTokens };
}

/** Whether the reply was cut while its model reasoned, under a default cap that was meant for one that does not. */
export function needsRoomToThink({ run, member }: Assignment, sent: ReservedRequest, reply: ModelReply): boolean {
  const cap = sent.reservation.outputTokens;
  const { parts, finish, usage } = reply;
  const hasReasoned =
    parts.some(({ type }) => type === "reasoning") || parts.every((part) => part.type !== "call" && !part.text);
  const limit = sent.outputLimit.value;
  // A server can have a lower cap of its own, which a larger one of Dept's would not lift.
  const metLimit = finish === "length" && cap === limit && (usage?.output_tokens ?? cap) >= 0.9 * cap;
  const { window = Number.POSITIVE_INFINITY } = sent.request;
  return metLimit && hasReasoned && Math.min(run.limits.output(member, true).value, window / 2) > limit;
}
