import { parseExactly } from "../base/exact-numbers.ts";
import { isRecord } from "../base/input-limits.ts";
import { findExcessInJson } from "../base/json-count.ts";
import type { JsonSchema } from "../definitions/schemas/common.ts";
import { type GatedTool, listRequiredTools } from "../definitions/tool-traits.ts";
import type { ToolResult } from "../journal/events.ts";
import type { CallState } from "../journal/state.ts";
import { toWireName } from "../models/wire-names.ts";
import type { Task } from "../policy/task.ts";

export type Arguments = Record<string, unknown>;

export interface Tool {
  name: string;
  description: string;
  schema: JsonSchema;
  /** What the model is shown, when that is less than the tool takes. */
  offered?: JsonSchema;
  /** Its arguments are words for another member or for the user, so its member's output rails apply to them. */
  speaks?: boolean;
  /** It runs other tasks, so its own task keeps enough budget back to report on them. */
  delegates?: boolean;
  /** Such calls in one reply are made one after another, as they were written. */
  isOrdered?: boolean;
  /** Not offered to the model, but still answered if it is called. */
  hidden?: boolean;
  /** Checks the arguments and does the call. It is called again after a restart, until its result is recorded. */
  run(task: Task, call: CallState, args: Arguments): Promise<ToolResult>;
}

/** A model that is not told of `requires` spends a turn on being refused. */
export function describeWithRequires(description: string, tool: GatedTool): string {
  const required = listRequiredTools(tool).map(toWireName);
  return required.length === 0 ? description : `${description} Only after ${required.join(" and ")}.`;
}

export function invalid(text: string): ToolResult {
  return { ok: false, refused: "invalid", text };
}

/** A refusal ends by telling a model what to do next. This is for when a person reads it. */
export function dropAdviceToModel(refusal: string): string {
  return refusal.replace(/ (Call again without that|Correct them and call again|Do not split it)\b.*$/, "");
}

/** No text at all means no arguments, and so does null. Anything else but a JSON object gives undefined. */
export function parseArguments(input: string): Arguments | undefined {
  if (findExcessInJson(input)) return undefined;
  try {
    const value: unknown = parseExactly(input.trim() || "null") ?? {};
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** How one attempt at a call went. A failure with none of the flags is final, and may have had its effect. */
export interface Attempt {
  result: ToolResult;
  /** The answer was lost, so it may or may not have happened. */
  isLost?: boolean;
  /** Another try may go better, after `waitMs` if the other side asked for that. */
  isRetryable?: boolean;
  waitMs?: number;
  /** This failure does not show whether an earlier attempt had its effect. */
  isInconclusive?: boolean;
  hadNoEffect?: boolean;
}

export const succeeded = (text: string): Attempt => ({ result: { ok: true, text } });
export const failed = (text: string): Attempt => ({ result: { ok: false, text } });
