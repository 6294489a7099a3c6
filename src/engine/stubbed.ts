import { type CallState, isWrite, listCalls, type RunState, type TaskState } from "../journal/state.ts";

/** A stub that loses its answer leaves no result of its own: there is none, or the one that a person vouched for. */
export function wasStubbed({ start }: RunState, { part, sends, result, pendings }: CallState): boolean {
  if (result?.stubbed) return true;
  const { stubs = {} } = start.trial ?? {};
  const written = Object.hasOwn(stubs, part.tool) ? [stubs[part.tool]].flat() : [];
  const isLost = sends > 0 && pendings.some(({ pending }) => pending.kind === "outcome_unknown");
  return isLost && written.some((stub) => typeof stub === "object" && stub.lost);
}

export interface CallSummary {
  task: string;
  member: string;
  tool: string;
  arguments: Record<string, unknown>;
  write: boolean;
}

export function summariseCall({ origin: { task, member } }: TaskState, call: CallState): CallSummary {
  return { task, member, tool: call.part.tool, arguments: call.arguments ?? {}, write: isWrite(call) };
}

export function listStubbedCalls(state: RunState): CallSummary[] {
  return [...state.tasks.values()].flatMap((task) =>
    listCalls(task).flatMap((call) => (wasStubbed(state, call) ? summariseCall(task, call) : [])),
  );
}
