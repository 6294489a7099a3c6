import { DeptError } from "../base/errors.ts";
import type { Answer } from "../journal/events.ts";
import { failure } from "../policy/halt.ts";
import type { Task } from "../policy/task.ts";
import type { Tool } from "./tool.ts";

/** What one of a member's kits gives it for a task. A kit is equipped again each time that the task is taken up. */
export interface Equipment {
  tools: Tool[];
  /** Added to the system prompt. It must come out the same each time, for the provider's cache. */
  instructions?: string;
  /** Says why the task cannot answer yet, in words that complete "Your answer is not accepted: ". */
  objection?(): Promise<string | undefined>;
  /** For a coding agent, which calls no tools: has it do its `work`, and then makes the calls that it cannot. */
  deliver?(work: () => Promise<Answer>): Promise<Answer>;
  /** Called once the task has an outcome, whichever that is, and not when its run only waits. It must not throw. */
  finish?(): Promise<void>;
}

/** What a kit's error becomes: a DeptError fails the task, with its cause and remedy. Any other stays as it is. */
export function asFailure({ member: { alias } }: Task, error: unknown): unknown {
  if (!(error instanceof DeptError) || error.code === "store") return error;
  return failure("unavailable", alias, `${alias} cannot work: ${error.message.replaceAll("\n", " ")}`);
}

export async function orFail<T>(task: Task, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw asFailure(task, error);
  }
}
