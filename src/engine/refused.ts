import { parseIfJson } from "../base/exact-numbers.ts";
import { isRecord } from "../base/input-limits.ts";
import type { ToolResult } from "../journal/events.ts";
import { type CallState, listCalls, type RunState, type TaskState } from "../journal/state.ts";
import { isAction } from "./result.ts";
import type { CallSummary } from "./stubbed.ts";

/** A call that was asked for and never made. */
export interface RefusedCall extends Omit<CallSummary, "write"> {
  refused: NonNullable<ToolResult["refused"]>;
  /** The rule, and where it is declared. Otherwise what the model was told. */
  cause: string;
  /** How many of its task's actions came before it. */
  after_actions: number;
}

/** It was never started, so its arguments are those that a person was asked about, or the model's own. */
function readArguments({ pendings, part }: CallState): Record<string, unknown> {
  const given = pendings.at(-1)?.pending.arguments ?? parseIfJson(part.input);
  return isRecord(given) ? given : {};
}

function listRefusedIn(state: RunState, task: TaskState): RefusedCall[] {
  const found: RefusedCall[] = [];
  let actions = 0;
  for (const call of listCalls(task)) {
    if (isAction(state, call)) actions += 1;
    else if (call.result?.refused) {
      const { refused, rule, text } = call.result;
      found.push({
        task: task.origin.task,
        member: task.origin.member,
        tool: call.part.tool,
        arguments: readArguments(call),
        refused,
        cause: refused === "rule" && rule ? rule : text,
        after_actions: actions,
      });
    }
  }
  return found;
}

export function listRefusedCalls(state: RunState): RefusedCall[] {
  return [...state.tasks.values()].flatMap((task) => listRefusedIn(state, task));
}
