import { DeptError } from "../base/errors.ts";
import type { Answer, CallPart } from "../journal/events.ts";
import type { TaskState } from "../journal/state.ts";
import type { Message } from "../models/model.ts";
import { failure } from "../policy/halt.ts";
import type { Task } from "../policy/task.ts";
import { readArguments } from "./arguments.ts";
import { type Arguments, parseArguments, type Tool } from "./tool.ts";

/** For a kit whose texts must stay erasable. The journal only refers to them, and they are put in for each request. */
export interface References {
  /** Stores the texts in a call to any tool, if they are the kit's. Gives the call as it is to be recorded. */
  store(call: CallPart, args: Arguments): Promise<CallPart>;
  /** Called before each request, with the tasks whose histories it may hold. */
  load(thread: TaskState[]): Promise<void>;
  expandInstructions(text: string): string;
  expandMessage(message: Message): Message;
}

/** Gives a call as it is to be recorded. */
export async function storeTexts(all: References[], tool: Tool | undefined, call: CallPart): Promise<CallPart> {
  if (all.length === 0 || !tool) return call;
  const read = readArguments(call.input, tool.schema);
  const args = "args" in read ? read.args : parseArguments(call.input);
  let recorded = call;
  for (const references of args ? all : []) recorded = await references.store(recorded, args as Arguments);
  return recorded;
}

/** What one of a member's kits gives it for a task. A kit is equipped again each time that the task is taken up. */
export interface Equipment {
  tools: Tool[];
  /** Added to the system prompt. It must come out the same each time, for the provider's cache. */
  instructions?: string;
  references?: References;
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
