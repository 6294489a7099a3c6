import type { Team } from "../../definitions/compile/team.ts";
import type { Decision, Pending } from "../../journal/values.ts";
import { isHiddenByRails, listRailedMembers } from "../../policy/rails/rails.ts";
import type { PendingItem } from "../channels/channel.ts";

// A channel is outside, so what no output rail has read yet is held against them here. Where a team's
// rails are not known, they count as hiding all of it.

const WITHHELD = "A guardrail hides this request. See it in the web UI, or with `dept pending`.";

/** `hasPassedRails` is for a write's approval. A question's words are shown to callers, so they have passed them too. */
export function withholdFromPending(
  team: Team | undefined,
  pending: Pending,
  decision: Decision | undefined,
  hasPassedRails: boolean,
): Pick<PendingItem, "pending" | "decision" | "isWithheld"> {
  const { kind, step, rule, late_answer } = pending;
  const member = step ? undefined : team?.members.get(pending.member);
  const members = team && listRailedMembers(team, pending);
  const hides = (value: unknown, trustsService = false): boolean =>
    value !== undefined && (!members || isHiddenByRails(members, value, { trustsService }));
  const exempt = member?.agent.tools?.find(({ name }) => name === pending.tool)?.skip_rails ?? [];
  const isHidden = (args: Pending["arguments"] = {}): boolean => {
    const read = Object.fromEntries(Object.entries(args).filter(([name]) => !exempt.includes(name)));
    return hides(read, kind === "outcome_unknown");
  };
  const isWithheld =
    !hasPassedRails &&
    kind !== "question" &&
    ([pending.arguments, decision?.arguments].some(isHidden) || hides(pending.question));
  // These can quote a web page's address, or a service's answer.
  const earlier = pending.causes?.find(({ writes }) => writes)?.writes?.map((write) => write.arguments);
  const quotes = isWithheld || hides(rule, kind !== "outcome_unknown") || hides(earlier);
  const request = isWithheld && { arguments: {}, request: undefined, question: undefined, input_schema: undefined };
  return {
    pending: {
      ...pending,
      ...request,
      // A caller answers an `ask` step without seeing what it is about, so a person can too.
      ...(kind === "question" && step && isHidden(pending.arguments) && { arguments: {} }),
      ...(quotes && { rule: isWithheld ? WITHHELD : undefined, causes: undefined }),
      ...(hides(late_answer) && { late_answer: undefined }),
    },
    decision: decision && {
      ...decision,
      ...(isWithheld && { arguments: undefined, request: undefined }),
      ...(hides(decision.text) && { text: undefined }),
    },
    ...(isWithheld && { isWithheld }),
  };
}
