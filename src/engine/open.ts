import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import { join, resolve } from "node:path";
import { DeptError } from "../base/errors.ts";
import { tidy } from "../base/money.ts";
import { refuseBadSettings } from "../definitions/catalog.ts";
import { findProjectFolder } from "../definitions/load.ts";
import type { Attachment, Decision, Pending, RunStatus } from "../journal/events.ts";
import type { RunRow, UsageRow } from "../journal/store.ts";
import { fileOfStore, IN_MEMORY, isPostgres, openStore } from "../store/open.ts";
import { decide } from "./decide.ts";
import { findFile } from "./files.ts";
import { type ForkOptions, forkRun } from "./fork/fork.ts";
import { warnOfReuse } from "./listings.ts";
import { getStoreAddress, Project, type ProjectOptions } from "./project.ts";
import { Reloader } from "./reloader.ts";
import type { RunResult } from "./result.ts";
import { type ResumeOptions, resumeRun } from "./resume.ts";
import { cancelRun, createHandle, findRun, type Run } from "./run.ts";
import { type RunOptions, startRun } from "./start.ts";
import { steer } from "./steer.ts";
import { Worker } from "./worker.ts";

export interface OpenOptions extends ProjectOptions {
  /** A SQLite file, a postgres:// URL or ":memory:". Default: DEPT_STORE, `store` in dept.yaml, .dept/dept.db; memory with no folder. */
  store?: string;
}

export type RunSummary = Pick<
  RunResult,
  | "run_id"
  | "context_id"
  | "name"
  | "caller"
  | "status"
  | "degraded"
  | "cost_usd"
  | "assumed_usd"
  | "started_at"
  | "interrupted"
  | "moved"
>;

export interface RunFilter {
  /** Default 50. */
  limit?: number;
  status?: RunStatus;
  context?: string;
  caller?: string;
  /** Only runs older than the one with this id, for paging. */
  before?: string;
}

export interface DecisionOptions {
  /** Who decides, for the record. Default: `operator:<the account that runs this process>`. */
  by?: string;
}

/** An open project. Every method that a person can put right fails with a `DeptError` that says how. */
export interface Dept {
  /** Starts an agent or a department on text or a JSON value. Resolves once the run is on disk. */
  run(name: string, input: unknown, options?: RunOptions): Promise<Run>;
  /** Only watches: it never drives the run. */
  get(run: string): Promise<Run>;
  /** Newest first. */
  runs(filter?: RunFilter): Promise<RunSummary[]>;
  /** Goes on with an interrupted run, or a stopped one whose limit is raised. Any other is left as it is. */
  resume(run: string, options?: ResumeOptions): Promise<Run>;
  /** Runs again what failed or was stopped, and nothing that succeeded. */
  retry(run: string, options?: ResumeOptions): Promise<Run>;
  /** Starts a new run that does `task` again with the current files, and reuses all that did not depend on it. */
  fork(run: string, task: string, options?: ForkOptions): Promise<Run>;
  cancel(run: string): Promise<RunResult>;
  /** Ends one task and those below it. `task` is its id, or its member's alias if that is at work only once. */
  cancelTask(run: string, task: string): Promise<Run>;
  /** Adds a note to one task's next model request. */
  note(run: string, task: string, text: string): Promise<Run>;
  /** What waits for a person, oldest first. */
  pending(run?: string): Promise<Pending[]>;
  approve(pending: string, options?: DecisionOptions): Promise<Run>;
  deny(pending: string, reason?: string, options?: DecisionOptions): Promise<Run>;
  answer(pending: string, text: string, options?: DecisionOptions): Promise<Run>;
  /** Says what became of a write whose answer was lost. The note is given to the model. */
  resolve(
    pending: string,
    outcome: "done" | "failed" | "retry",
    note?: string,
    options?: DecisionOptions,
  ): Promise<Run>;
  /** A file that a run was given or handed back. */
  file(id: string): Promise<Attachment & { data: Uint8Array }>;
  /** By UTC day, team, member, caller and model. `since` is a day, as YYYY-MM-DD. */
  usage(since?: string): Promise<UsageRow[]>;
  /** Resolves when this process is driving no run. */
  idle(): Promise<void>;
  /** Runs at work are left for `resume`. Writes under way end first, and so do model calls, within `stop_grace_secs`. */
  close(): Promise<void>;
}

const OUTCOMES: unknown[] = ["done", "failed", "retry"];

function tidyCosts<Row extends { cost_usd: number; assumed_usd: number }>(row: Row): Row {
  return { ...row, cost_usd: tidy(row.cost_usd), assumed_usd: tidy(row.assumed_usd) };
}

export function summariseRun({ owned, changed_at: _changed, ...row }: RunRow): RunSummary {
  return { ...tidyCosts(row), interrupted: row.status === "working" && !owned && !row.moved };
}

/** A container may run under an id that has no name. */
function nameOperator(): string {
  try {
    return `operator:${userInfo().username}`;
  } catch {
    return "operator";
  }
}

function nameDecider({ by = nameOperator() }: DecisionOptions = {}): string {
  if (typeof by === "string" && by.trim() && /^\P{C}{1,200}$/u.test(by)) return by;
  throw new DeptError("usage", "`by` is not a name.", "Give 1 to 200 characters on one line, or leave it out.");
}

export function deptOf(worker: Worker): Dept {
  const { store } = worker;
  const settle = (id: string, decision: Decision, options?: DecisionOptions): Promise<Run> =>
    worker.use(() => decide(worker, id, { ...decision, by: nameDecider(options) }));
  return {
    run: (name, input, options = {}) => worker.use(() => startRun(worker, name, input, options)),
    get: (run) => worker.use(async () => createHandle(worker, await findRun(worker, run))),
    runs: ({ limit = 50, status, context, caller, before } = {}) =>
      worker.use(async () => (await store.runs({ limit, status, context, caller, before })).map(summariseRun)),
    resume: (run, options = {}) => worker.use(() => resumeRun(worker, run, "resume", options)),
    retry: (run, options = {}) => worker.use(() => resumeRun(worker, run, "retry", options)),
    fork: (run, task, options = {}) => worker.use(() => forkRun(worker, run, task, options)),
    cancel: (run) => worker.use(() => cancelRun(worker, run)),
    cancelTask: (run, task) => worker.use(() => steer(worker, run, task)),
    note: (run, task, text) => worker.use(() => steer(worker, run, task, { text })),
    pending: (run) => worker.use(async () => store.pendings({ run: run && (await findRun(worker, run)).run_id })),
    approve: (id, options) => settle(id, { verdict: "approved" }, options),
    deny: (id, text, options) => settle(id, { verdict: "denied", text }, options),
    answer: (id, text, options) => settle(id, { verdict: "answered", text }, options),
    resolve: async (id, verdict, text, options) => {
      if (!OUTCOMES.includes(verdict))
        throw new DeptError("usage", "That is no outcome.", "Use done, failed or retry.");
      return settle(id, { verdict, text }, options);
    },
    file: (id) =>
      worker.use(async () => ({ ...(await findFile(store, String(id), undefined)), data: await store.readFile(id) })),
    usage: (since) => worker.use(async () => (await store.usage(since)).map(tidyCosts)),
    idle: () => worker.idle(),
    close: () => worker.close(),
  };
}

async function attachStore(project: Project, address: string | undefined, reloader?: Reloader): Promise<Worker> {
  const dir = project.catalog.dir ?? ".";
  if (!isPostgres(address) && address !== IN_MEMORY) project.host.storeFile = fileOfStore(dir, address);
  const worker = new Worker(project, await openStore(dir, address), reloader);
  await worker.reconcile().catch(async (error) => {
    await worker.close();
    throw error;
  });
  return worker;
}

export async function openWorker(given: OpenOptions): Promise<Worker> {
  // The process may move to another folder later.
  const folder = findProjectFolder(given);
  const options = { ...given, dir: folder && resolve(folder) };
  const reloader = new Reloader(options);
  const project = await Project.load(options);
  const { dir, files } = project.catalog;
  refuseBadSettings(project.catalog);
  // Nothing can run in a folder that is no project, so no store is left behind there.
  const hasNoPlace = dir === undefined || (files.size === 0 && !existsSync(join(dir, ".dept")));
  const address = options.store ?? getStoreAddress(project.catalog) ?? (hasNoPlace ? IN_MEMORY : undefined);
  return attachStore(project, address, reloader);
}

/** Gives nothing when the project has no store yet. */
export async function openExisting(project: Project): Promise<Worker | undefined> {
  const [dir, address] = [project.catalog.dir ?? ".", getStoreAddress(project.catalog)];
  const isThere = isPostgres(address) || existsSync(fileOfStore(dir, address));
  return isThere ? attachStore(project, address) : undefined;
}

/** Opens the project's store, and follows its files as they change. An error in one team's files stops only that team's runs. */
export async function open(options: OpenOptions = {}): Promise<Dept> {
  const worker = await openWorker(options);
  worker.onNameReused = warnOfReuse;
  return deptOf(worker);
}
