import type { Command } from "commander";
import type { Dept } from "../engine/open.ts";
import type { Project } from "../engine/project.ts";
import type { Worker } from "../engine/worker.ts";
import { warn } from "./output.ts";

export interface Globals {
  dir: string;
  json?: boolean;
}

export function globalsOf(command: Command): Globals {
  return command.optsWithGlobals<Globals>();
}

// The runtime is imported only when a command needs it, so that --help and --version start at once.

async function warnOfLostAccess(worker: Worker): Promise<void> {
  const { describeReuse } = await import("../engine/listings.ts");
  worker.onNameReused = (name) => warn([describeReuse(name)]);
}

/** Gives nothing when the project has no store yet. */
export async function openIfStored(project: Project): Promise<Worker | undefined> {
  const { openExisting } = await import("../engine/open.ts");
  const worker = await openExisting(project);
  if (worker) await warnOfLostAccess(worker);
  return worker;
}

export async function withWorker(
  command: Command,
  work: (worker: Worker, globals: Globals) => Promise<void>,
): Promise<void> {
  const globals = globalsOf(command);
  const { openWorker } = await import("../engine/open.ts");
  const worker = await openWorker({ dir: globals.dir });
  await warnOfLostAccess(worker);
  await work(worker, globals).finally(() => worker.close());
}

export async function withDept(command: Command, work: (dept: Dept, globals: Globals) => Promise<void>): Promise<void> {
  const { deptOf } = await import("../engine/open.ts");
  return withWorker(command, (worker, globals) => work(deptOf(worker), globals));
}

/** For a listing with nothing in it, which in the wrong folder would mislead. */
export async function warnIfNoProject(command: Command): Promise<void> {
  if ((await loadProject(command)).catalog.files.size > 0) return;
  warn(["This folder lists no agent or department.\nGo to the project's folder, or point to it with -C <dir>."]);
}

/** Reads the files, and makes no store. */
export async function loadProject(command: Command): Promise<Project> {
  const { Project } = await import("../engine/project.ts");
  return Project.load({ dir: globalsOf(command).dir });
}
