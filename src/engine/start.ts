import { DeptError, refuse } from "../base/errors.ts";
import { isUnsafeInteger, replaceBigInt } from "../base/exact-numbers.ts";
import { sha256 } from "../base/hash.ts";
import { newId } from "../base/ids.ts";
import { findExcess, isRecord, MAX_PROMPT_BYTES } from "../base/input-limits.ts";
import type { Team } from "../definitions/compile/team.ts";
import { getProperties } from "../definitions/schemas/json-schema.ts";
import type { RunStarted } from "../journal/events.ts";
import {
  FORMAT,
  type LimitOverrides,
  type Lineage,
  type RequestFacts,
  RUN_ORIGIN,
  type Trial,
} from "../journal/events.ts";
import { fold } from "../journal/fold.ts";
import type { Destination } from "../journal/notifications.ts";
import type { RunRow } from "../journal/store.ts";
import type { Subscriber } from "../journal/subscription-store.ts";
import { findNextLedger } from "../policy/ledger.ts";
import { checkOverrides } from "../policy/limits.ts";
import { findInputError } from "../teams/run-team.ts";
import { checkModelName } from "./check-models.ts";
import { attach, type Upload } from "./files.ts";
import { createHandle, type Run } from "./handle.ts";
import { cleanInput } from "./intake.ts";
import { describeMissingKeys, preflight, refuseAll } from "./preflight.ts";
import type { LoadedTeam } from "./project.ts";
import type { Worker } from "./worker.ts";
import { explainMissingWorkspaces, findMissingWorkspaces } from "./workspaces.ts";

export interface LimitOptions {
  /** Short for `limits: {max_budget_usd}`. */
  budget?: number;
  /** By setting: `max_turns`, or `<alias>.max_turns` for one member. */
  limits?: LimitOverrides;
}

export interface RunOptions extends LimitOptions {
  /** Fixed for the context: a later run may leave them out, and may not change them. */
  vars?: Record<string, string>;
  /** The conversation to go on with, or to start under this name. */
  context?: string;
  /** provider/model, for every member. */
  model?: string;
  /** Only queues the run, for whichever process resumes it. */
  async?: boolean;
  /** Each is a new file, or the id of one in the store. */
  files?: (Upload | string)[];
  /** The same key gives the same run, from any process. With another request, it is refused. */
  key?: string;
}

/** What a server knows of a request, beside what was asked. */
export interface RunOrigin {
  caller?: string;
  /** The person who asks for it, such as a message's author. They cannot decide what `by` keeps from them. */
  startedBy?: string | string[];
  /** Goes before the context's name, so that no two callers can mean the same one. */
  contextPrefix?: string;
  /** @internal The names of the vars that the caller itself sent. */
  sentVars?: string[];
  request?: RequestFacts;
  subscribers?: Subscriber[];
  /** @internal The thread in which its questions and its answer are posted. */
  replyTo?: Destination;
  trial?: Trial;
  /** @internal */
  lineage?: Lineage;
  /** In place of what the files and grants say now. */
  listed?: LoadedTeam;
  /** A replay makes the ids of its threads from the run's, and an evaluation finds its runs again by theirs. */
  runId?: string;
  /** In a test: what expressions read as `now`. */
  now?: number;
}

const CONTEXT_ID = /^[^\p{C}\s]{1,200}$/u;
const MAX_VARS_BYTES = 64 * 1024;

const VARS_GO: Record<NonNullable<RequestFacts["via"]>, string> = {
  api: "Send it in `vars`.",
  a2a: "Send it in the message's metadata.vars. From Dept, that is --var of `dept a2a send`, or remote.vars in a file.",
  chat: "Send it in `metadata`, or have it pinned to your token.",
  app: "The app must give it to chat() in `vars`.",
  trigger: "Give it in `vars` of the trigger's file.",
  mcp: "It must be pinned to your token, or given to `dept mcp` with --var.",
};

export function toOverrides({ budget, limits }: LimitOptions): LimitOverrides {
  return { ...limits, ...(budget !== undefined && { max_budget_usd: budget }) };
}

/** A program that passes such a number has lost its last digits already. */
function keepExact(key: string, value: unknown): unknown {
  if (typeof value === "number" && isUnsafeInteger(value)) {
    refuse(`The input holds ${value}, which is too long to be exact as a number.`, "Pass it as a string or a bigint.");
  }
  return replaceBigInt(key, value);
}

function checkInput(given: unknown): unknown {
  const isJustText = isRecord(given) && typeof given.text === "string" && Object.keys(given).length === 1;
  const input = isJustText ? given.text : given;
  if (input == null || typeof input === "function" || (typeof input === "string" && !input.trim())) {
    refuse("The request is empty.", "Give a prompt, or JSON input.");
  }
  const excess = findExcess(input);
  if (excess) refuse(`The input ${excess}.`, "Simplify it.");
  const text = typeof input === "string" ? input : JSON.stringify(input, keepExact);
  if (Buffer.byteLength(text) > MAX_PROMPT_BYTES) {
    throw new DeptError("too_large", `The request is larger than ${MAX_PROMPT_BYTES / 1024} KiB.`, "Shorten it.");
  }
  return typeof input === "string" ? input : JSON.parse(text);
}

async function checkInputSchema(team: Team, input: unknown, request?: RequestFacts): Promise<void> {
  const fault = await findInputError(team, input);
  if (!fault) return;
  const { driver, file } = team;
  const fields =
    Object.keys(getProperties(driver.kind === "graph" && driver.inputSchema)).join(", ") || "what it asks for";
  const [schema, verb] = request?.via ? [`of ${team.name}`, "Send it"] : [`in ${file}`, "Pass --input,"];
  const subject = typeof input === "string" ? "The input is plain text, which" : "The input";
  const hasLongNumber = typeof input !== "string" && /"-?[\d.]{16,}"/.test(JSON.stringify(input));
  const hint = hasLongNumber ? " A number that is too long to be kept exactly is text, and needs the type string." : "";
  refuse(`${subject} does not meet the input_schema ${schema}: ${fault}.`, `${verb} as JSON with ${fields}.${hint}`);
}

function checkOptions({ context, model, vars = {} }: RunOptions): void {
  if (context !== undefined && !(typeof context === "string" && CONTEXT_ID.test(context))) {
    refuse("That is not a valid context id.", "Use 1 to 200 characters, with no spaces.");
  }
  checkModelName(model);
  const notText = Object.keys(vars).find((name) => typeof vars[name] !== "string");
  if (notText) refuse(`The var "${notText}" is not text.`, "Pass it as a string.");
  if (Buffer.byteLength(JSON.stringify(vars)) > MAX_VARS_BYTES) {
    refuse(`The vars are larger than ${MAX_VARS_BYTES / 1024} KiB.`, "Shorten them.");
  }
}

function describeMissingVars(needed: string[], vars: Record<string, string>, request?: RequestFacts): string[] {
  const missing = needed.filter((name) => !Object.hasOwn(vars, name) || vars[name] === "");
  const flags = missing.map((name) => `--var ${name}=<value>`).join(" ");
  const remedy = request?.via ? VARS_GO[request.via] : `Pass ${flags}.`;
  return missing.length === 0 ? [] : [`The run needs a value for ${missing.join(", ")}.\n${remedy}`];
}

/** Throws what `startRun` would refuse this input and these vars for, so that many can be checked before any starts. */
export async function checkRequest(listed: LoadedTeam, given: unknown, vars: Record<string, string>): Promise<void> {
  await checkInputSchema(listed.team, checkInput(given));
  checkOptions({ vars });
  refuseAll(describeMissingVars(listed.vars, vars));
}

async function returnExistingRun(worker: Worker, row: RunRow, request?: RequestFacts): Promise<Run> {
  const [start] = await worker.store.read(row.run_id, 0, 1);
  if (start?.type === "run.started" && start.request?.digest !== request?.digest) {
    const remedy = `It started ${row.run_id}. Give each request its own.`;
    throw new DeptError("conflict", "This idempotency key was used for another request.", remedy);
  }
  return createHandle(worker, row, { takeOver: worker.continueRun });
}

/**
 * Gives nothing when the run is to wait in the queue: behind another of its context, or because its caller has all that
 * this process can give. Otherwise it keeps a place until the function that it gives is called.
 */
async function admit({ admission, store }: Worker, start: RunStarted, hasContext: boolean) {
  // An evaluation bounds its own runs.
  if (!admission || start.trial) return () => {};
  if (hasContext && (await store.isContextBusy(start.context_id))) return undefined;
  return admission.tryToEnter(start.run_id, start.caller ?? "");
}

/** Checks the request, stores the run and, unless it is queued, starts driving it. All that can refuse it comes first. */
export async function startRun(
  worker: Worker,
  name: string,
  given: unknown,
  options: RunOptions,
  origin: RunOrigin = {},
): Promise<Run> {
  const { caller, contextPrefix = "", request, subscribers = [], trial, lineage, listed, now } = origin;
  if (!listed) await worker.refresh(String(name).normalize());
  const { project, store } = worker;
  const before = request?.key === undefined ? undefined : await store.runByKey(request.key);
  if (before) return returnExistingRun(worker, before, request);
  worker.refuseIfDraining();
  const { pin, team, vars: neededVars } = listed ?? (await worker.loadTeam(String(name).normalize()));
  const input = checkInput(given);
  await checkInputSchema(team, input, request);
  checkOptions(options);
  const limits = toOverrides(options);
  checkOverrides(team, limits);
  const contextId = contextPrefix + (options.context ?? newId("ctx"));
  const context = options.context === undefined ? undefined : await store.context(contextId);
  const vars = { ...context?.vars, ...options.vars };
  const found = await preflight(project, team, { model: options.model, trial });
  const { errors, missingKeys, missingFunctions, warnings, hostModels } = found;
  const runId = origin.runId ?? newId("run");
  const names = { run_id: runId, context_id: contextId, trial };
  const elsewhere = context ? await findMissingWorkspaces(worker, { team, start: names }) : [];
  if (elsewhere.length > 0) warnings.push(explainMissingWorkspaces(runId, elsewhere).message);
  // Any server may take a trigger's event, and not only the program that has its team's functions.
  const isForProgram = request?.via === "trigger" && missingFunctions.length > 0;
  const isLeft = options.async || isForProgram || elsewhere.length > 0;
  const isQueued = isLeft || worker.isQueueOnly;
  // A queued run needs its keys and functions where it will be driven.
  (isQueued ? warnings : errors).push(...missingFunctions, ...describeMissingKeys(missingKeys));
  refuseAll([...errors, ...describeMissingVars(neededVars, vars, request)]);
  const secrets = project.secrets(team);
  const cleaned = cleanInput(team, secrets, input);
  const files = await attach(worker, team, options.files ?? [], caller);

  const ledger = lineage?.ledger ?? (context && (await findNextLedger(store, contextId)));
  const starters = [origin.startedBy ?? []].flat();
  const start = secrets.encode({
    id: 1,
    at: Date.now(),
    type: "run.started" as const,
    format: FORMAT,
    run_id: runId,
    context_id: contextId,
    name: team.name,
    definition: pin.hash,
    input: cleaned,
    vars,
    sent_vars: origin.sentVars,
    model: options.model,
    limits,
    timezone: project.host.timezone,
    now,
    host_models: hostModels,
    files: files.length > 0 ? files : undefined,
    caller,
    started_by: starters.length > 0 ? starters : undefined,
    request,
    trial,
    reply_to: origin.replyTo,
    ...lineage,
    ledger,
    ...RUN_ORIGIN,
  });
  // Nobody outside is told of a test or an evaluation.
  const webhooks = (trial ? [] : (project.catalog.project.value.webhooks ?? [])).map(
    ({ url }): Subscriber => ({ kind: "webhook", id: sha256(url), settings: {} }),
  );
  const leave = isQueued ? undefined : await admit(worker, start.event, context !== undefined);
  const newRun = { start, pin, owner: leave && worker.owner, subscribers: [...webhooks, ...subscribers] };
  try {
    const { lease, earlier } = await worker.noteIfLost(start.event.run_id, store.create(newRun));
    if (earlier) return returnExistingRun(worker, earlier, request);
    if (lease) worker.startDriving({ lease, state: fold([start.event]), team, isFresh: options.context === undefined });
    else worker.onQueued?.();
    const takeOver = isLeft ? undefined : worker.continueRun;
    return createHandle(worker, start.event, { warnings, isLocal: lease !== undefined, takeOver });
  } finally {
    leave?.();
  }
}
