import { listCalls, type RunState, type TaskState } from "./state.ts";
import type { Commit, Outcome } from "./values.ts";

// Commits are part of the stored format: an outcome carries them from task to task, as it does files.

/** The newest of each branch, oldest first. Nothing when there are none. */
export function keepNewestCommits(...lists: (Commit[] | undefined)[]): Commit[] | undefined {
  const all = lists.flatMap((list) => list ?? []).sort((a, b) => a.pushed_at.localeCompare(b.pushed_at));
  const newest = new Set(new Map(all.map((one) => [`${one.repository} ${one.branch}`, one])).values());
  return all.length > 0 ? [...new Set(all)].filter((one) => newest.has(one)) : undefined;
}

export function collectCommits(results: Pick<Outcome, "commits">[]): Commit[] | undefined {
  return keepNewestCommits(results.flatMap(({ commits }) => commits ?? []));
}

function listOwnPushes(task: TaskState): Commit[] {
  return listCalls(task).flatMap(({ result }) => result?.pushed ?? []);
}

/** What a task has pushed, with those of its callees that have ended. */
export function listTaskCommits(task: TaskState, callees = task.children): Commit[] | undefined {
  return keepNewestCommits(listOwnPushes(task), collectCommits(callees.flatMap(({ outcome }) => outcome ?? [])));
}

export function listRunCommits({ tasks }: RunState): Commit[] | undefined {
  return keepNewestCommits([...tasks.values()].flatMap(listOwnPushes));
}
