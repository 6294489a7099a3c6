import { DeptError, refuse } from "../base/errors.ts";
import type { Choice } from "../engine/decide.ts";
import type { ForkOptions } from "../engine/fork/fork.ts";
import type { Run } from "../engine/handle.ts";
import type { RunResult } from "../engine/result.ts";
import type { ResumeOptions } from "../engine/resume.ts";
import type { RunOptions } from "../engine/start.ts";
import type { Attachment, Pending, RunStatus } from "../journal/events.ts";
import type { FetchHandler, HandlerOptions } from "../server/handler.ts";
import type { Memory, MemoryErasure, MemorySearch } from "../service/operations/memories.ts";
import type { RunSummary } from "../service/operations/runs.ts";
import { createOperator } from "../service/principal.ts";
import { openService, type Service } from "../service/service.ts";
import type { MarkedRow } from "../service/usage.ts";
import type { ChatOptions } from "./chat.ts";
import type { Deployment } from "./deployment.ts";
import type { CloseOptions, OpenOptions } from "./options.ts";

export interface RunFilter {
  /** Default 50. */
  limit?: number;
  status?: RunStatus;
  context?: string;
  /** "operator" gives the runs that no caller started. */
  caller?: string;
  /** Of this agent or department. */
  name?: string;
  /** Words that a run must all have, in its request, answer, vars, ids or tools' arguments. */
  search?: string;
  /** When it started, both ends included. Text is a UTC day or an ISO 8601 time. */
  since?: string | Date;
  until?: string | Date;
  /** Add the runs of tests, evaluations and `dept doctor`. */
  trials?: boolean;
  /** Only runs older than the one with this id, for paging. */
  before?: string;
}

export interface DecisionOptions {
  /**
   * Who decides, by this program's word. What a file keeps for named people needs one of them here. Default:
   * `operator:<the account that runs this process>`.
   */
  by?: string;
}

export interface ApprovalOptions extends DecisionOptions {
  /** These replace the call's own arguments of the same names. A null removes one. */
  arguments?: Record<string, unknown>;
}

export interface StarterOptions {
  /** The person who asks for it. They cannot then decide what a file keeps for named people, unless it says `self`. */
  by?: string;
}

/** An open project. Every method that a person can put right fails with a `DeptError` that says how. */
export interface Dept {
  /** Starts an agent or a department on text or a JSON value. Resolves once the run is on disk. */
  run(name: string, input: unknown, options?: RunOptions & StarterOptions): Promise<Run>;
  /** Only watches: it never drives the run. */
  get(run: string): Promise<Run>;
  /** Newest first. */
  runs(filter?: RunFilter): Promise<RunSummary[]>;
  /** Goes on with an interrupted run, or a stopped one whose limit is raised. Any other is left as it is. */
  resume(run: string, options?: ResumeOptions & StarterOptions): Promise<Run>;
  /** Runs again what failed or was stopped, and nothing that succeeded. */
  retry(run: string, options?: ResumeOptions & StarterOptions): Promise<Run>;
  /** Starts a new run that does `task` again with the current files, and reuses all that did not depend on it. */
  fork(run: string, task: string, options?: ForkOptions & StarterOptions): Promise<Run>;
  cancel(run: string): Promise<RunResult>;
  /** Ends one task and those below it. `task` is its id, or its member's alias if that is at work only once. */
  cancelTask(run: string, task: string): Promise<Run>;
  /** Adds a note to one task's next model request. */
  note(run: string, task: string, text: string): Promise<Run>;
  /** What waits for a person, oldest first. */
  pending(run?: string): Promise<Pending[]>;
  approve(pending: string, options?: ApprovalOptions): Promise<Run>;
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
  /** What agents remember, newest first. */
  memories(search?: MemorySearch): Promise<Memory[]>;
  /** Erases the memories that meet all of the filter, and gives how many. */
  forget(filter: MemoryErasure): Promise<number>;
  /** By UTC day, team, member, caller and model. `since` is a day, as YYYY-MM-DD. */
  usage(since?: string): Promise<MarkedRow[]>;
  /** All that `dept serve` answers, for an app to mount. Every request needs a token, as there. It needs `work: true`. */
  handler(options?: HandlerOptions): FetchHandler;
  /** Answers a request of the AI SDK's `useChat`, with a UI message stream. It needs `work: true`. */
  chat(request: Request, options: ChatOptions): Promise<Response>;
  /** Resolves when this process is driving no run. */
  idle(): Promise<void>;
  /** Runs at work are left for `resume`. Writes under way end first, and so do model calls, within `stop_grace_secs`. */
  close(options?: CloseOptions): Promise<void>;
}

const OUTCOMES: unknown[] = ["done", "failed", "retry"];

function checkName(by: unknown): string {
  if (typeof by === "string" && by.trim() && /^\P{C}{1,200}$/u.test(by)) return by.normalize();
  refuse("`by` is not a name.", "Give 1 to 200 characters on one line, or leave it out.");
}

/** A program that forgot to say who decides must not thereby decide for anyone. */
function askForName(error: unknown): never {
  if (!(error instanceof DeptError) || error.code !== "forbidden") throw error;
  throw new DeptError("forbidden", error.summary, "Say who decides, with `by`.");
}

export function createDept(service: Service, deployment?: Deployment): Dept {
  const requireWork = (method: string): Deployment =>
    deployment ?? refuse(`${method}() needs a Dept that takes up its own runs.`, "Pass `work: true` to open().");
  const { runs, pendings, files, memories, usage } = service.as(createOperator("library"));
  const runsFor = ({ by }: StarterOptions = {}): typeof runs =>
    by === undefined ? runs : service.as({ ...createOperator("library"), actsFor: checkName(by) }).runs;
  const decide = async (id: string, choice: Choice, { by }: DecisionOptions = {}): Promise<Run> => {
    if (by === undefined) return pendings.decide(id, choice).catch(askForName);
    return service.as({ kind: "named", name: checkName(by), via: "library" }).pendings.decide(id, choice);
  };
  return {
    run: async (name, input, options = {}) => runsFor(options).start(name, input, options),
    get: (run) => runs.get(run),
    runs: async ({ limit = 50, status, context, caller, name, search, since, until, trials, before } = {}) =>
      (await runs.list({ limit, status, context, caller, name, search, since, until, trials, before })).runs,
    resume: async (run, options) => runsFor(options).resume(run, options),
    retry: async (run, options) => runsFor(options).retry(run, options),
    fork: async (run, task, options) => runsFor(options).fork(run, task, options),
    cancel: runs.cancel,
    cancelTask: runs.cancelTask,
    note: runs.note,
    pending: pendings.listAll,
    approve: (id, options) => decide(id, { verdict: "approved", arguments: options?.arguments }, options),
    deny: (id, text, options) => decide(id, { verdict: "denied", text }, options),
    answer: (id, text, options) => decide(id, { verdict: "answered", text }, options),
    async resolve(id, verdict, text, options) {
      if (!OUTCOMES.includes(verdict)) refuse("That is no outcome.", "Use done, failed or retry.");
      return decide(id, { verdict, text }, options);
    },
    file: (id) => files.read(String(id)),
    memories: async (search) => (await memories.list(search)).memories,
    forget: memories.forget,
    usage: (since) => usage.list({ since }),
    handler: (options = {}) => requireWork("handler").handler(options),
    chat: async (request, options) => requireWork("chat").chat(request, options),
    idle: () => service.idle(),
    close: ({ drainSecs = 0 } = {}) => deployment?.close(drainSecs * 1000) ?? service.close(),
  };
}

/** Opens the project's store, and follows its files as they change. An error in one team's files stops only that team's runs. */
export async function open(options: OpenOptions = {}): Promise<Dept> {
  if (options.work) {
    const deployment = await (await import("./deployment.ts")).openDeployment(options);
    return createDept(deployment.service, deployment);
  }
  return createDept(await openService(options, (text) => process.emitWarning(text, "DeptAccess")));
}
