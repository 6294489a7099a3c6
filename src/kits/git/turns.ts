import { unlessAborted } from "../../base/abort.ts";
import { keepNewestCommits, listRunCommits, listTaskCommits } from "../../journal/commits.ts";
import { listCalls, listSiblingCalls, type RunState, type TaskState } from "../../journal/state.ts";
import type { Commit } from "../../journal/values.ts";
import { failure, type Halt } from "../../policy/halt.ts";
import { type LiveRun, listEarlierTasks, type Task } from "../../policy/task.ts";
import { GIT_TOOLS } from "./declared.ts";

/** The tasks that have begun to use their checkout, in this process. A recorded brief says the same after a restart. */
const users = new WeakSet<TaskState>();
const waiters = new WeakMap<RunState, (() => void)[]>();

/** The commits of a repository that a task is handed: those of the steps before it, or else all that its caller knows. */
export function listHandedCommits(run: LiveRun, task: TaskState, repository: string): Commit[] {
  const own = (commits: Commit[] = []): Commit[] => commits.filter((one) => one.repository === repository);
  const { parent, call } = task;
  const ofThread = listEarlierTasks(run, task).flatMap((one) => [one.summary?.carried?.commits, listTaskCommits(one)]);
  const ofSteps = own(run.wiredCommits.get(task.origin.task));
  if (ofSteps.length > 0) return own(keepNewestCommits(ofSteps, ...ofThread));
  const { summary, runs } = run.conversation;
  if (!parent) return own(keepNewestCommits(summary?.carried?.commits, ...runs.map(listRunCommits)));
  // Tasks that are ordered together are independent, unless they are a pipeline's stages.
  const isStaged = run.team.members.get(parent.origin.member)?.isStaged;
  const together = call && !isStaged ? listSiblingCalls(parent, call) : [call];
  const before = parent.children.filter((sibling) => !together.includes(sibling.call));
  const ofCaller = listHandedCommits(run, parent, repository);
  return own(keepNewestCommits(ofCaller, listTaskCommits(parent, before), ...ofThread));
}

function listAncestors({ parent }: TaskState): TaskState[] {
  return parent ? [parent, ...listAncestors(parent)] : [];
}

const isInUse = (task: TaskState): boolean => !task.outcome && (users.has(task) || task.history.length > 0);

/** A member has one checkout, so its tasks take turns. The wait holds no slot and uses no working time. */
export async function awaitCheckout({ run, state, scope, member: { alias } }: Task): Promise<void> {
  const above = listAncestors(state);
  const outer = above.findIndex(({ origin }) => origin.member === alias);
  const busy = (): Halt =>
    failure("unavailable", alias, `${alias} cannot work now: another of its tasks has its checkout.`);
  // A caller lends its checkout while it waits. One that has spawned goes on working, and will wait for this task.
  if (outer !== -1 && [state, ...above.slice(0, outer)].some(({ isSpawned }) => isSpawned)) throw busy();
  // A task that is taken up again had the checkout, so it gives way only to one that is really at work on it.
  const isAhead = (other: TaskState): boolean => (state.history.length === 0 || users.has(other)) && isInUse(other);
  const isKin = (one: TaskState): boolean => above.includes(one) || [one, ...listAncestors(one)].includes(state);
  for (;;) {
    const tasks = [...run.state.tasks.values()];
    const other = tasks.find((one) => one.origin.member === alias && isAhead(one) && !isKin(one));
    if (!other || scope.signal.aborted) break;
    // Two tasks that each have a checkout, and each call the other's member, would wait for ever.
    if (above.some((one) => users.has(one)) && other.children.some(({ outcome }) => !outcome)) throw busy();
    const freed = new Promise<void>((wake) => waiters.set(run.state, [...(waiters.get(run.state) ?? []), wake]));
    await scope.idle(unlessAborted(freed, scope.signal)).catch(() => {});
  }
  users.add(state);
}

export function freeCheckout({ state }: LiveRun, task: TaskState): void {
  const woken = users.delete(task) || task.history.length > 0 ? waiters.get(state) : undefined;
  for (const wake of woken?.splice(0) ?? []) wake();
}

export function saidNoChange(task: TaskState): boolean {
  return listCalls(task).some(({ part, result }) => part.tool === GIT_TOOLS.noChange.name && result?.ok);
}
