import { GIT_TOOLS } from "../../definitions/kits/git.ts";
import type { Commit, Outcome } from "../../journal/events.ts";
import { listCalls, type RunState, type TaskState } from "../../journal/state.ts";

// What the journal says of commits. Nothing here runs git.

/** The newest of each branch, oldest first. Nothing when there are none. */
export function newest(...lists: (Commit[] | undefined)[]): Commit[] | undefined {
  const all = lists.flatMap((list) => list ?? []).sort((a, b) => a.pushed_at.localeCompare(b.pushed_at));
  const last = new Map(all.map((one) => [`${one.repository} ${one.branch}`, one]));
  return all.length > 0
    ? [...new Set(all)].filter((one) => last.get(`${one.repository} ${one.branch}`) === one)
    : undefined;
}

export function commitsIn(results: Pick<Outcome, "commits">[]): Commit[] | undefined {
  return newest(results.flatMap(({ commits }) => commits ?? []));
}

function ownPushes(task: TaskState): Commit[] {
  return listCalls(task).flatMap(({ result }) => result?.pushed ?? []);
}

/** What a task has pushed, with those of its callees that have ended. */
export function pushedBy(task: TaskState, callees = task.children): Commit[] | undefined {
  return newest(ownPushes(task), commitsIn(callees.flatMap(({ outcome }) => outcome ?? [])));
}

export function pushedIn({ tasks }: RunState): Commit[] | undefined {
  return newest([...tasks.values()].flatMap(ownPushes));
}

export function saidNoChange(task: TaskState): boolean {
  return listCalls(task).some(({ part, result }) => part.tool === GIT_TOOLS.noChange.name && result?.ok);
}

/** What a reader is told of an outcome's commits. */
export function commitLines({ commits = [], unchanged }: Pick<Outcome, "commits" | "unchanged">): string[] {
  return [
    ...commits.map(
      ({ commit, branch, repository }) => `Pushed: commit ${commit}, on the branch ${branch} of ${repository}.`,
    ),
    ...(unchanged ? ["No commit: it put on record that nothing needed changing."] : []),
  ];
}
