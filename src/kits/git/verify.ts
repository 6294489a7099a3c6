import { listTaskCommits } from "../../journal/commits.ts";
import type { Task } from "../../policy/task.ts";
import { Checkout } from "./checkout.ts";
import { saidNoChange } from "./turns.ts";

/** Whether the task's commits leave some file other than it found it. */
export function hasCommitted(checkout: Checkout): Promise<boolean> {
  return checkout.differ(checkout.head, checkout.requireStart().commit);
}

/** Why a builder's answer cannot stand. The record says what it pushed, and the repository must agree. */
export async function findObjection(task: Task): Promise<string | undefined> {
  const checkout = new Checkout(task);
  checkout.clearLocks();
  if (await checkout.isDirty()) return "some changes are not committed. Call git_commit and git_push, or undo them.";
  const { head } = checkout;
  const pushes = (listTaskCommits(task.state) ?? []).filter(({ repository }) => repository === checkout.name);
  const fresh = pushes.filter(({ commit }) => commit !== checkout.requireStart().commit);
  if (!(await hasCommitted(checkout))) {
    const isDelegated = fresh.some(({ member }) => member !== task.member.alias);
    if (!isDelegated && !saidNoChange(task.state)) {
      return "there is no commit. Make the change, then call git_commit and git_push. If none is needed, call no_change.";
    }
    // A change that was pushed and then undone is still on its branch, until the undoing is pushed too.
    if (isDelegated || fresh.length === 0) return undefined;
  }
  if (pushes.length > 0) await checkout.fetch();
  for (const { branch, commit } of pushes) {
    const isThere = await checkout.contains(await checkout.findTip(branch), commit);
    if (!isThere) return `the commit ${commit} is no longer on the branch ${branch}. Call git_push again.`;
  }
  for (const { commit } of pushes) if (await checkout.contains(commit, head)) return undefined;
  return `the commit ${head} is not pushed. Call git_push.`;
}
