import type { Member } from "../definitions/team.ts";
import type { Outcome, Reason } from "../journal/events.ts";
import { type CallState, callsOf, pathOf, type TaskState } from "../journal/state.ts";
import { keepBudgetBack, runAgent } from "../members/agent-loop.ts";
import type { Assignment } from "../members/request.ts";
import type { Models } from "../models/registry.ts";
import { canceledAlone, Halt, unlessAborted } from "../policy/halt.ts";
import { deadlineOf, limitReason } from "../policy/limits.ts";
import { closePending } from "../policy/pendings.ts";
import { passRails } from "../policy/rails.ts";
import type { Scope } from "../policy/scope.ts";
import { type BareTask, type LiveRun, record, type Task } from "../policy/task.ts";
import type { Tool } from "../tools/tool.ts";
import { instructionsFor } from "./instructions.ts";
import { isDegraded, partialOf } from "./results.ts";
import { earlierInThread } from "./threads.ts";

export interface TeamRun extends LiveRun {
  models: Models;
  toolsOf(member: Member): Tool[];
  /** Takes up a task's children that were at work in the background. */
  resumeChildren(task: Task): void;
  beforeAnswer: Assignment["beforeAnswer"];
}

/** Who does a task: a member, given a brief, or a person, whom `ask` waits for. */
type Doer = { member: Member; brief(): string } | { label: string; ask(task: BareTask): Promise<unknown> };

export type Order = Doer & {
  id: string;
  thread: string;
  /** The task and the call by which a model chose this one. Without them, the wiring did. */
  caller?: { task: TaskState; call: CallState };
  /** For a subagent: resolves when it may start. */
  turn?: Promise<void>;
  /** The tasks that fell short before it. */
  buildsOn?: TaskState[];
};

/** The limit on hops or depth that forbids `count` new tasks. */
export function refusalOf(
  { limits, state }: LiveRun,
  caller: TaskState,
  callee: string,
  count = 1,
): Reason | undefined {
  const chain = `could not delegate (${[...pathOf(caller), callee].join(" > ")})`;
  const [depth, hops] = [limits.ofRun("max_depth"), limits.ofRun("max_hops")];
  const { member: alias } = caller.origin;
  if (caller.depth >= depth.value) return limitReason(depth, alias, caller.depth, `${chain} at depth ${caller.depth}`);
  if (state.hops + count > hops.value) return limitReason(hops, alias, state.hops, `${chain} after ${state.hops} hops`);
  return undefined;
}

async function doAsMember(run: TeamRun, task: Task, brief: () => string): Promise<unknown> {
  const { state, member, scope } = task;
  const assignment = {
    ...task,
    models: run.models,
    system: instructionsFor(run, member, state.parent !== undefined),
    tools: run.toolsOf(member),
    earlier: earlierInThread(run, state),
    beforeAnswer: run.beforeAnswer,
  };
  try {
    if (state.history.length === 0) {
      await scope.hold();
      record(task, { type: "task.told", kind: "brief", text: await passRails(task, "input", brief()) });
    }
    const atWork = state.children.filter(({ isSpawned, outcome }) => isSpawned && !outcome).length;
    try {
      if (atWork > 0) await keepBudgetBack(assignment, atWork);
    } finally {
      run.resumeChildren(task);
    }
    return await runAgent(assignment);
  } finally {
    run.budget.forget(assignment);
  }
}

/** No child outlives its task. */
async function outcomeOf(run: TeamRun, task: BareTask, order: Order): Promise<Outcome> {
  const { state, scope } = task;
  try {
    // A task that is aborted in the queue still goes through its loop, where a write may be in doubt.
    if (order.turn) await scope.idle(unlessAborted(order.turn, scope.signal)).catch(() => {});
    const output = await ("ask" in order
      ? order.ask(task)
      : doAsMember(run, { ...task, member: order.member }, order.brief));
    return { status: "completed", output, degraded: isDegraded(state) || undefined };
  } catch (error) {
    scope.abort(error);
    await scope.join();
    if (!(error instanceof Halt)) throw error;
    const { status, reason } = error;
    return { status, reason, output: status === "failed" ? null : partialOf(run.team, state) };
  }
}

function startTask(run: TeamRun, order: Order): Reason | undefined {
  const { id, caller, thread, turn, buildsOn = [] } = order;
  const member = "ask" in order ? order.label : order.member.alias;
  const refused = caller && refusalOf(run, caller.task, member);
  if (refused) return refused;
  const builds_on = buildsOn.filter(({ isBuiltOn }) => !isBuiltOn).map(({ origin }) => origin.task);
  run.journal.append({
    type: "task.started",
    depth: caller ? caller.task.depth + 1 : 0,
    thread,
    call: caller?.call.key,
    spawned: turn && true,
    builds_on: builds_on.length > 0 ? builds_on : undefined,
    task: id,
    parent: caller?.task.origin.task ?? null,
    member,
  });
  return undefined;
}

/**
 * The one way in which a task is done, whoever ordered it. Hops, depth, time, slots and input rails are enforced here.
 * A task that has ended gives its recorded outcome, and one that was interrupted goes on.
 */
export async function runTask(run: TeamRun, above: Scope, order: Order): Promise<Outcome | { refused: Reason }> {
  if (!run.state.tasks.has(order.id)) {
    above.signal.throwIfAborted();
    const refused = startTask(run, order);
    if (refused) return { refused };
  }
  const state = run.state.tasks.get(order.id) as TaskState;
  if (state.outcome) return state.outcome;

  const { member: alias } = state.origin;
  const timeout = "member" in order ? run.limits.time(order.member, state) : undefined;
  return above.child(alias, state.workedMs, timeout && deadlineOf(timeout, alias), async (scope) => {
    const task = { run, state, scope };
    if (state.isCanceled) scope.abort(canceledAlone(alias));
    run.scopes.set(order.id, scope);
    const outcome = await outcomeOf(run, task, order).finally(() => run.scopes.delete(order.id));
    for (const pending of [state, ...callsOf(state)].flatMap(({ pendings }) => pendings)) {
      closePending(run.journal, pending, { verdict: "void" });
    }
    record(task, { type: "task.ended", outcome });
    return state.outcome as Outcome;
  });
}
