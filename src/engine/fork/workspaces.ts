import { readdirSync } from "node:fs";
import { cp, lstat } from "node:fs/promises";
import { getMessage } from "../../base/errors.ts";
import type { Member, Team } from "../../definitions/compile/team.ts";
import { fold } from "../../journal/fold.ts";
import { isWrite, listCalls, type RunState } from "../../journal/state.ts";
import { findFileKit, listFileWriters } from "../../kits/kit.ts";
import type { Task } from "../../policy/task.ts";
import { openWorkspace } from "../../policy/workspace/place.ts";
import type { Worker } from "../worker.ts";

/** How many newer runs of the context are read. With more, its workspaces count as changed. */
const MAX_LATER_RUNS = 50;

/** How often a run may have changed a member's files. */
function countChanges({ tasks }: RunState, { alias }: Member, writers: string[]): number {
  return [...tasks.values()]
    .filter(({ origin }) => origin.member === alias)
    .flatMap((task) => [
      task.coding?.prompts ?? 0,
      ...listCalls(task).map((call) => (isWrite(call) && writers.includes(call.part.tool) ? call.sends : 0)),
    ])
    .reduce((sum, count) => sum + count, 0);
}

async function readLaterRuns({ store }: Worker, { start }: RunState): Promise<RunState[] | undefined> {
  const rows = await store.runs({ context: start.context_id, limit: MAX_LATER_RUNS + 1 });
  const count = rows.findIndex(({ run_id }) => run_id === start.run_id);
  // A folder that a run is at work in could change under the copy.
  if (count < 0 || rows.some(({ owned, status }) => owned && status === "working")) return undefined;
  return Promise.all(rows.slice(0, count).map(async ({ run_id }) => fold(await store.read(run_id))));
}

async function isPlain(path: string): Promise<boolean> {
  const stats = await lstat(path);
  return stats.isFile() || stats.isDirectory() || stats.isSymbolicLink();
}

/**
 * A fork has workspaces of its own. Old states of a folder are not kept, so one is copied only while it holds nothing
 * but what the fork reuses. A checkout is never copied: it is made again from what was pushed. Gives a warning for
 * each member whose files could not be had, by its alias.
 */
export async function copyWorkspaces(
  worker: Worker,
  team: Team,
  first: RunState,
  fork: RunState,
): Promise<Map<string, string>> {
  const { host, kits } = worker.project;
  const members = [...team.members.values()].filter(
    (member) =>
      (member.agent.coding_agent || findFileKit(kits, member.agent)) && !member.kits.some((kit) => kit.checksOut),
  );
  const warnings = new Map<string, string>();
  if (members.length === 0) return warnings;
  const later = await readLaterRuns(worker, first);
  const [past] = await worker.store.runs({ context: first.start.context_id, before: first.start.run_id, limit: 1 });
  for (const member of members) {
    const getFolder = (state: RunState): string => openWorkspace({ run: { state, host }, member } as Task).files;
    const writers = listFileWriters(member, findFileKit(kits, member.agent));
    const from = getFolder(first);
    const reused = countChanges(fork, member, writers);
    if (readdirSync(from).length === 0) continue;
    if (
      countChanges(first, member, writers) === reused &&
      later?.every((run) => countChanges(run, member, writers) === 0)
    ) {
      await cp(from, getFolder(fork), { recursive: true, verbatimSymlinks: true, filter: isPlain }).catch((error) =>
        warnings.set(member.alias, `The workspace of ${member.alias} was not copied in full.\n${getMessage(error)}`),
      );
    } else if (reused > 0 || past || first.start.fork) {
      const cause = `The workspace of ${member.alias} starts empty: work that this fork does not reuse has changed it.`;
      warnings.set(member.alias, `${cause}\nIf it needs its earlier files, fork at the first task that wrote them.`);
    }
  }
  return warnings;
}
