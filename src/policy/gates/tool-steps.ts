import { isDeepStrictEqual } from "node:util";
import { follows } from "../../definitions/compile/step-order.ts";
import { listRoots } from "../../journal/conversation.ts";
import type { ToolResult } from "../../journal/events.ts";
import type { Mark } from "../../journal/mark-store.ts";
import { type CallState, listCalls } from "../../journal/state.ts";
import { readStart } from "../ledger.ts";
import type { TaskView } from "../task.ts";
import type { Proposal } from "./intent.ts";
import type { Repeat } from "./past-writes.ts";

// Where the gates ask what came before a call, a tool step has the wiring in place of a model's history.

/** The calls of these tools that the member has made in the steps that this one waits for, however far back. */
export function listCallsOfEarlierSteps({ run, state }: TaskView, tools: string[]): CallState[] {
  const { driver } = run.team;
  if (driver.kind !== "graph") return [];
  const prefix = state.parent ? `${state.parent.origin.task}:` : "";
  const key = state.origin.task.slice(prefix.length);
  return (state.parent?.children ?? listRoots(run.state))
    .filter(({ origin, tool }) => origin.member === state.origin.member && (!tool || tools.includes(tool)))
    .filter(({ origin }) => follows(driver.steps, key, origin.task.slice(prefix.length)))
    .flatMap(listCalls);
}

/**
 * A tool step sends what its author meant it to, so an equal write is no repeat, unless this very step made it: in an
 * earlier try, or for the same message of a chat that has been regenerated.
 */
export async function isRepeatOfStep({ run, state }: TaskView, mark: Mark): Promise<boolean> {
  const { run_id, chat } = run.state.start;
  if (mark.call.slice(0, mark.call.lastIndexOf("/")) !== state.origin.task) return false;
  if (mark.run === run_id) return true;
  return chat !== undefined && (await readStart(run.store, mark.run))?.chat?.turn === chat.turn;
}

/** When a person will not have a step's write sent again, the result of the very same call stands for it. */
export function answerDeniedStep({ task, args }: Proposal, { writes, isPrivate }: Repeat): ToolResult | undefined {
  const same = (isPrivate ? [] : writes).find(
    ({ call, task: { origin } }) =>
      call?.result?.ok && origin.member === task.member.alias && isDeepStrictEqual(call.arguments, args),
  );
  return same?.call?.result && { ...same.call.result, same_as: same.call.key };
}
