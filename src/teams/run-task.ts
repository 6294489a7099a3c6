import type { Member } from "../definitions/team.ts";
import type { Outcome, Reason } from "../journal/events.ts";
import { callsOf, pathOf, type TaskState } from "../journal/state.ts";
import { runAgent } from "../members/agent-loop.ts";
import type { Models } from "../models/registry.ts";
import { Halt } from "../policy/halt.ts";
import { deadlineOf, limitReason } from "../policy/limits.ts";
import { closePending } from "../policy/pendings.ts";
import { passRails } from "../policy/rails.ts";
import type { Scope } from "../policy/scope.ts";
import { type LiveRun, record, type Task } from "../policy/task.ts";
import type { Tool } from "../tools/tool.ts";
import { instructionsFor } from "./instructions.ts";
import { isDegraded, partialOf } from "./results.ts";
import { earlierInThread } from "./threads.ts";

export interface TeamRun extends LiveRun {
  models: Models;
  toolsOf(member: Member): Tool[];
}

export interface Order {
  id: string;
  member: Member;
  brief: string;
  thread: string;
  /** The task whose model chose this one. Without it, the wiring did. */
  caller?: TaskState;
}

/** The limit on hops or depth that forbids a new task. */
function refusalOf({ limits, state }: TeamRun, { caller, member }: Order): Reason | undefined {
  if (!caller) return undefined;
  const chain = `could not delegate (${[...pathOf(caller), member.alias].join(" > ")})`;
  const [depth, hops] = [limits.ofRun("max_depth"), limits.ofRun("max_hops")];
  const { member: alias } = caller.origin;
  if (caller.depth >= depth.value) return limitReason(depth, alias, caller.depth, `${chain} at depth ${caller.depth}`);
  if (state.hops >= hops.value) return limitReason(hops, alias, state.hops, `${chain} after ${state.hops} hops`);
  return undefined;
}

async function work(run: TeamRun, task: Task, brief: string): Promise<Outcome> {
  const { state, member, scope } = task;
  const assignment = {
    ...task,
    models: run.models,
    system: instructionsFor(run.team, member, run.state.start.vars, state.parent !== undefined),
    tools: run.toolsOf(member),
    earlier: earlierInThread(run, state),
  };
  try {
    if (state.history.length === 0) {
      await scope.hold();
      record(task, { type: "task.told", kind: "brief", text: await passRails(task, "input", brief) });
    }
    const output = await runAgent(assignment);
    return { status: "completed", output, degraded: isDegraded(run.state, state) || undefined };
  } catch (error) {
    if (!(error instanceof Halt)) throw error;
    const { status, reason } = error;
    return { status, reason, output: status === "failed" ? null : partialOf(run, state) };
  } finally {
    run.budget.forget(assignment);
  }
}

/**
 * The one way in which a task is done, whoever ordered it. Hops, depth, time, slots and input rails are enforced here.
 * A task that has ended gives its recorded outcome, and one that was interrupted goes on.
 */
export async function runTask(run: TeamRun, above: Scope, order: Order): Promise<Outcome | { refused: Reason }> {
  const { id, member, caller, thread } = order;
  if (!run.state.tasks.has(id)) {
    above.signal.throwIfAborted();
    const refused = refusalOf(run, order);
    if (refused) return { refused };
    const origin = { task: id, parent: caller?.origin.task ?? null, member: member.alias };
    run.journal.append({ type: "task.started", depth: caller ? caller.depth + 1 : 0, thread, ...origin });
  }
  const state = run.state.tasks.get(id) as TaskState;
  if (state.outcome) return state.outcome;

  const timeout = run.limits.ofMember(member, "timeout_secs");
  return above.child(member.alias, state.workedMs, timeout && deadlineOf(timeout, member.alias), async (scope) => {
    const task = { run, state, member, scope };
    const outcome = await work(run, task, order.brief);
    for (const pending of callsOf(state).flatMap(({ pendings }) => pendings)) {
      closePending(run.journal, pending, { verdict: "void" });
    }
    record(task, { type: "task.ended", outcome });
    return state.outcome as Outcome;
  });
}
