import { posix } from "node:path";
import { type CallState, isWrite, listCalls } from "../../journal/state.ts";
import { markOnce } from "../../policy/ledger.ts";
import { findOutsideText, readOutsideMark } from "../../policy/outside-text.ts";
import type { Task } from "../../policy/task.ts";
import { makesRealWrites } from "../../policy/trial.ts";
import type { Arguments } from "../../tools/tool.ts";
import { listSharedFolders } from "./declared.ts";
import { SHARED, WORKSPACE } from "./view.ts";

// Outside text that is written to a file is still outside text when it is read back. Whole folders are marked, since a
// command can move it from one file to another.

const WRITERS = ["write_file", "edit_file", "delete_file"];

const toLedger = (folder: string): string => `shared folder ${folder}`;

type Touched = Record<"read" | "written", string[]>;

/** The shared folders that a call may read and write. A command reaches all of them. */
export function listTouchedFolders({ member, run }: Task, tool: string, args: Arguments): Touched {
  const all = listSharedFolders(member.agent, run.host.settings);
  const holding = (path: unknown): string[] => {
    const whole = `${posix.resolve(WORKSPACE, String(path ?? "."))}/`;
    return all.flatMap(({ name }) => (whole.startsWith(`${SHARED}/${name}/`) ? name : []));
  };
  if (tool === "run_command") {
    return { read: all.map(({ name }) => name), written: all.flatMap((one) => (one.isWritable ? one.name : [])) };
  }
  if (tool === "copy_file") return { read: holding(args.from), written: holding(args.to) };
  return WRITERS.includes(tool) ? { read: [], written: holding(args.path) } : { read: holding(args.path), written: [] };
}

/** What any task of this agent had read, in this run, when it changed the workspace that they share. */
function findInWorkspace({ run, member }: Task): string | undefined {
  return [...run.state.tasks.values()]
    .filter(({ origin }) => run.team.members.get(origin.member)?.slug === member.slug)
    .flatMap(listCalls)
    .filter((call) => isWrite(call) && [...WRITERS, "copy_file", "run_command"].includes(call.part.tool))
    .map(({ outside, result }) => outside ?? result?.outside)
    .find((source) => source !== undefined);
}

/** Call before a workspace's tool acts. It marks the folders that it writes, and gives the source of what it may read. */
export async function trackOutsideText(
  task: Task,
  call: CallState,
  tool: string,
  args: Arguments,
): Promise<string | undefined> {
  const { run } = task;
  const { read, written } = listTouchedFolders(task, tool, args);

  const marks = await Promise.all(read.map((folder) => readOutsideMark(run.store, toLedger(folder))));
  const source = marks.find(Boolean) ?? (WRITERS.includes(tool) ? undefined : findInWorkspace(task));
  const carried =
    written.length > 0 && makesRealWrites(run.state) && (await findOutsideText(run, call.outside ?? source));
  for (const folder of carried ? written : []) {
    const note = `${carried}, by way of the shared folder ${folder}`;
    await markOnce(run, { ledger: toLedger(folder), topic: "outside", digest: "", context: "", call: call.key, note });
  }
  return source;
}
