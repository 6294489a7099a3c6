import type { Gap } from "../journal/events.ts";
import { type CallState, listReplies, type TaskState } from "../journal/state.ts";

/** An argument says what a call is about if it has such a name, or such a value. */
const NAMES_A_THING =
  /^(id|order|key|sku|number|path|to|email|charge|customer|invoice|ticket|issue|channel|account|user)$|_(id|number|key)$|[a-z]Id$/;
const LOOKS_LIKE_AN_ID = /^(?=.*[a-z])(?=.*\d)[\w#-]{3,39}$/i;

/** A model that corrects a call keeps its subject. A call about another order is no new try at this one. */
function isNewTry(failed: CallState, later: CallState): boolean {
  const after = later.arguments ?? {};
  const isOtherSubject = ([name, value]: [string, unknown]): boolean =>
    (NAMES_A_THING.test(name) || LOOKS_LIKE_AN_ID.test(String(value))) &&
    name in after &&
    String(value) !== String(after[name]);
  return later.part.tool === failed.part.tool && !Object.entries(failed.arguments ?? {}).some(isOtherSubject);
}

/** It was sent and failed, or a rail kept it back. What a cap or a person refuses is meant not to happen. */
function hasFailed({ target, result }: CallState): boolean {
  if (result?.ok !== false) return false;
  return result.refused ? result.rule?.startsWith("guardrails.") === true : target !== undefined;
}

/** The writes to the outside that failed, and that no later reply made good. */
export function findFailedWrites(task: TaskState): Pick<Gap, "code" | "message">[] {
  const turns = listReplies(task.history).map(({ calls }) => calls);
  const isMadeGood = (call: CallState, turn: number): boolean =>
    turns.slice(turn + 1).some((later) => later.some((one) => one.result?.ok && isNewTry(call, one)));
  const failed = turns.flatMap((calls, turn) => calls.filter((call) => hasFailed(call) && !isMadeGood(call, turn)));
  return [...new Set(failed.map(({ part }) => part.tool))].map((tool) => ({
    code: "write_failed",
    message: `A call of ${tool} by ${task.origin.member} failed, and was not made good.`,
  }));
}
