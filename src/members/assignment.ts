import type { NoticeKind, Reason } from "../journal/events.ts";
import type { TaskState } from "../journal/state.ts";
import type { Models } from "../models/registry.ts";
import type { Task } from "../policy/task.ts";
import type { References } from "../tools/equipment.ts";
import type { Tool } from "../tools/tool.ts";

/** A task, with what its team gives it. */
export interface Assignment extends Task {
  models: Models;
  system: string;
  tools: Tool[];
  references: References[];
  /** The tasks that came before it in its thread. */
  earlier: TaskState[];
  /** The smallest daily quota of those that it works for. */
  quotaUsd?: number;
  /** Gives what the task must do before its answer can stand, if anything. */
  beforeAnswer(task: Task): Promise<NextStep | undefined>;
}

export type NextStep =
  | { do: "answer"; output: unknown }
  | { do: "tell"; kind: NoticeKind; text: string; limit?: Reason }
  /** With `last`, a limit has been met and this reply is to report on the work so far. */
  | { do: "ask"; last?: Reason };
