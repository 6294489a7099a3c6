import { DeptError } from "../base/errors.ts";
import { weigh } from "../base/weigh.ts";
import type { Spend } from "./events.ts";
import {
  type Answer,
  assumedUsd,
  type Charge,
  FORMAT,
  type JournalEvent,
  type ModelFailed,
  type ModelReplied,
  type ModelRequested,
  NOTE_BLOCKED,
  type Origin,
  type Outcome,
  type Reopening,
  type RunStatus,
  type TaskEventBody,
  type TaskStarted,
} from "./events.ts";
import { applySetAside, applyToHiddenTask, knowsSubject } from "./fold-aside.ts";
import { applyToCoding, reopenCoding } from "./fold-coding.ts";
import { applyToRemote, reopenRemote, taintAsRemote } from "./fold-remote.ts";
import {
  type Attempts,
  type CallState,
  listPeerTasks,
  listSpawners,
  type Reply,
  type RunState,
  type TaskState,
} from "./state.ts";

type Stamp = Origin & Pick<JournalEvent, "at" | "reused" | "sender">;

const DEPT = "dept";

const noSpend = (): Spend => ({
  calls: 0,
  usd: 0,
  assumedUsd: 0,
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  estimated: false,
  unpriced: false,
});
const noAttempts = (): Attempts => ({ fallback: 0, failures: 0, overflows: 0 });

function known<T>(map: Map<string, T>, key: string): T {
  const value = map.get(key);
  if (value === undefined) throw new Error(`The journal refers to "${key}" before it records it`);
  return value;
}

function addToPeers(state: RunState, task: TaskState, usd: number, tokens: number, hops: number): void {
  for (const name of new Set(listPeerTasks(task).map(({ origin }) => origin.member))) {
    const used = state.usedByPeers.get(name) ?? { usd: 0, tokens: 0, hops: 0 };
    state.usedByPeers.set(name, { usd: used.usd + usd, tokens: used.tokens + tokens, hops: used.hops + hops });
  }
}

function charge(state: RunState, event: Charge & Stamp): ModelRequested {
  const request = known(state.inFlight, event.message);
  state.inFlight.delete(event.message);
  if (event.reused) return request;
  if (event.cost_basis === "reported" && event.cost_usd > request.reserved_usd) {
    state.overruns.set(request.model, Math.max(event.cost_usd, state.overruns.get(request.model) ?? 0));
  }
  const own = state.spentBy.get(event.member) ?? noSpend();
  state.spentBy.set(event.member, own);
  for (const spend of [state.spent, own]) {
    spend.calls += 1;
    spend.usd += event.cost_usd;
    spend.assumedUsd += assumedUsd(event);
    spend.inputTokens += event.usage.input_tokens;
    spend.outputTokens += event.usage.output_tokens;
    spend.cacheReadTokens += event.usage.cache_read_tokens ?? 0;
    spend.estimated ||= event.usage.estimated === true;
    spend.unpriced ||= event.unpriced === true;
  }
  const task = known(state.tasks, event.task);
  for (const alias of listSpawners(task)) {
    state.spentBySubagents.set(alias, (state.spentBySubagents.get(alias) ?? 0) + event.cost_usd);
  }
  const { input_tokens, output_tokens, cache_read_tokens = 0 } = event.usage;
  addToPeers(state, task, event.cost_usd, input_tokens + output_tokens - cache_read_tokens, 0);
  return request;
}

function addToHistory(state: RunState, task: TaskState, reply: Omit<Reply, "role" | "calls">): void {
  const turn = ++task.replies;
  const { outside } = task;
  const parts = reply.parts.filter((part) => part.type === "call");
  const calls = parts.map((part, index): CallState => {
    const key = `${task.origin.task}/${turn}.${index + 1}`;
    return { key, part, outside, sends: 0, pendings: [], tasks: [] };
  });
  for (const call of calls) state.calls.set(call.key, call);
  task.history.push({ role: "assistant", ...reply, calls, outside });
}

function addReply(state: RunState, task: TaskState, event: ModelReplied & Stamp): void {
  const { model, bytes, trimmed, shown = {} } = charge(state, event);
  for (const [key, length] of Object.entries(shown)) known(state.calls, key).shown = length;
  const { parts, finish, limit, malformed } = event;
  // Format 1 stored a delivery as a reply of Dept's.
  const delivers = model === DEPT ? (parts[0]?.opaque?.[DEPT] as Answer) : undefined;
  addToHistory(state, task, { model, parts, finish, limit, malformed, delivers });
  task.hasForgotten ||= trimmed && task.attempts.gaveNoSummary;
  const isCounted = !(event.usage.estimated || trimmed || event.reused);
  task.measured = isCounted ? { model, tokens: event.usage.input_tokens, bytes } : undefined;
  task.attempts = { ...task.attempts, failures: 0, overflows: 0, cutText: undefined };
}

function addSummary(state: RunState, task: TaskState, event: ModelReplied & Stamp): void {
  charge(state, event);
  const { summary } = event;
  if (summary?.text) task[summary.of_requests ? "recap" : "summary"] = summary;
  else task.hasForgotten ||= summary?.of_requests;
  task.measured = undefined;
  task.attempts = { ...task.attempts, failures: 0, overflows: 0, gaveNoSummary: !summary?.text };
}

/** The failures were the summary's, so the task's own work starts from its first model. */
function forgoSummary(task: TaskState, { no_summary }: ModelFailed): void {
  task.hasForgotten ||= no_summary === "requests";
  task.attempts = { ...noAttempts(), gaveNoSummary: true, noneGaveSummary: true };
}

function addFailure(task: TaskState, event: ModelFailed): void {
  const { next, text, max_bytes, max_output_tokens, window, thinks, refused } = event;
  if (next === "fallback") {
    const { fallback, noneGaveSummary } = task.attempts;
    task.attempts = { ...noAttempts(), fallback: fallback + 1, gaveNoSummary: noneGaveSummary, noneGaveSummary };
  }
  const { attempts } = task;
  if (next === "retry" && !refused) attempts.failures += 1;
  if (next === "shrink") attempts.overflows += 1;
  attempts.maxBytes = max_bytes ?? attempts.maxBytes;
  attempts.maxOutputTokens = max_output_tokens ?? attempts.maxOutputTokens;
  attempts.window = window ?? attempts.window;
  attempts.thinks ||= thinks;
  attempts.cutText = next === "end" ? text : undefined;
}

function startTask(state: RunState, event: TaskStarted & Stamp): void {
  const { task: id, parent, member, depth, thread } = event;
  const task: TaskState = {
    origin: { task: id, parent, member },
    run: state.start.run_id,
    follows: event.follows,
    startedAt: event.at,
    parent: parent === null ? undefined : known(state.tasks, parent),
    call: event.call === undefined ? undefined : known(state.calls, event.call),
    children: [],
    depth,
    thread,
    caller: event.caller,
    tool: event.tool,
    isSpawned: event.spawned === true,
    isBuiltOn: false,
    isCanceled: false,
    notes: [],
    pendings: [],
    retries: 0,
    history: [],
    countFrom: 0,
    replies: 0,
    requests: 0,
    attempts: noAttempts(),
    workedMs: 0,
  };
  const briefed = task.call ? task.call.outside : task.parent?.outsideInBrief;
  task.outsideInBrief = event.outside ?? briefed ?? state.threads.get(thread)?.at(-1)?.outside;
  task.outside = task.outsideInBrief;
  if (task.parent && task.call) {
    state.hops += 1;
    addToPeers(state, task.parent, 0, 0, 1);
  }
  state.tasks.set(id, task);
  state.threads.set(thread, [...(state.threads.get(thread) ?? []), task]);
  task.parent?.children.push(task);
  task.call?.tasks.push(task);
  for (const earlier of event.builds_on ?? []) known(state.tasks, earlier).isBuiltOn = true;
}

/** A coding agent's session holds all that the first run went on to do, so a fork never takes it up. */
export function disownSession({ coding }: TaskState): void {
  if (coding) coding.program = "";
}

function applyToTask(state: RunState, event: TaskEventBody & Stamp): void {
  if (event.type === "task.started") startTask(state, event);
  const task = known(state.tasks, event.task);
  task.delay = undefined;
  applyToRemote(task, event);
  applyToCoding(state, task, event);
  switch (event.type) {
    case "task.told": {
      const { kind, text, files, limit, replaces } = event;
      task.history.push({ role: "user", kind, text, files, limit, replaces });
      if (kind === "note") task.notes.shift();
      break;
    }
    case "task.recalled":
      task.recalled = { memories: event.memories, has_more: event.has_more };
      task.outside ??= event.outside;
      break;
    case "task.paused":
      task.pausedAfter = task.replies;
      break;
    case "task.retried":
      for (const reopening of event.tasks) reopen(state, reopening, true);
      task.retries += 1;
      break;
    case "task.noted":
      state.mail.add(event.mail);
      task.notes.push(event.text);
      break;
    case "task.canceling":
      state.mail.add(event.mail);
      task.isCanceled ||= !task.outcome;
      break;
    case "approval.refused":
      state.mail.add(event.mail);
      break;
    case "task.ended":
      task.outcome = event.outcome;
      task.reusedFrom = event.reused;
      if (event.outcome.same_as !== undefined) taintAsRemote(task);
      if (task.parent) task.parent.outside ??= task.outside;
      if (event.reused) disownSession(task);
      if (event.outcome.reason?.code === NOTE_BLOCKED && event.outcome.reason.member === event.member)
        task.notes.shift();
      break;
    case "model.waiting":
      task.delay = event.cause;
      break;
    case "model.requested":
      task.requests += 1;
      state.inFlight.set(event.message, event);
      state.scripted ||= event.scripted === true;
      break;
    case "model.replied":
      if (event.summary) addSummary(state, task, event);
      else addReply(state, task, event);
      break;
    case "model.failed":
      charge(state, event);
      if (!event.reused) (event.no_summary ? forgoSummary : addFailure)(task, event);
      break;
    case "task.delivering":
      addToHistory(state, task, { model: DEPT, parts: event.calls, finish: "stop", delivers: event.answer });
      break;
    case "task.calling":
      addToHistory(state, task, { model: DEPT, parts: event.calls, finish: "stop" });
      break;
    case "tool.started": {
      const call = known(state.calls, event.call);
      call.sends += 1;
      call.effect = event.effect;
      call.arguments = event.arguments;
      call.target = event.target;
      call.sender = event.sender;
      call.reusedFrom = event.reused;
      break;
    }
    case "tool.unsent": {
      const call = known(state.calls, event.call);
      call.sends -= 1;
      if (call.sends === 0) Object.assign(call, { effect: undefined, arguments: undefined, target: undefined });
      break;
    }
    case "tool.took": {
      const call = known(state.calls, event.call);
      call.took = event.files;
      call.outside ??= event.outside;
      break;
    }
    case "tool.ended":
      known(state.calls, event.call).result = event.result;
      task.outside ??= event.result.outside;
      break;
    case "pending.opened": {
      const pending = { pending: event.pending, task, subject: event.subject, call: event.call };
      state.pendings.set(event.pending.id, pending);
      (event.call === undefined ? task : known(state.calls, event.call)).pendings.push(pending);
      break;
    }
    case "pending.closed":
      known(state.pendings, event.pending_id).decision = event.decision;
      break;
  }
}

function reopen(state: RunState, { task: id, keep, redo, notice }: Reopening, afresh: boolean): void {
  const task = known(state.tasks, id);
  task.outcome = undefined;
  task.reusedFrom = undefined;
  task.measured = undefined;
  task.isCanceled = false;
  task.pendings = [];
  task.history.length = keep;
  // A summary would hide the results that are about to change.
  if (redo.length > 0 || keep < (task.summary?.covers ?? 0)) task.summary = undefined;
  if (task.remote) reopenRemote(task.remote);
  if (task.coding) reopenCoding(task.coding, keep);
  if (notice) task.history.push({ role: "user", kind: "reopened", text: notice });
  for (const key of redo) Object.assign(known(state.calls, key), { result: undefined, shown: undefined, pendings: [] });
  if (afresh) Object.assign(task, { countFrom: keep, attempts: noAttempts(), hasForgotten: undefined, workedMs: 0 });
}

function setClocks(state: RunState, id: string, clocks: number[]): void {
  let task = state.tasks.get(id);
  for (const workedMs of clocks) {
    (task ?? state).workedMs = workedMs;
    task = task?.parent;
  }
}

/** How the run has ended, if it is at its end after this event. */
export function readEnding(event: JournalEvent): Pick<Outcome, "status" | "degraded"> | undefined {
  if (event.type === "run.ended") return event.outcome;
  return event.type === "pending.closed" ? event.after_end : undefined;
}

export function readStatus(event: JournalEvent): RunStatus {
  return readEnding(event)?.status ?? (event.type === "run.waiting" ? "waiting" : "working");
}

export function apply(state: RunState, event: JournalEvent): void {
  if (event.type === "run.set_aside") state.isAbridged ||= event.id > state.lastId + 1;
  state.lastId = event.id;
  state.bytes += weigh(event);
  state.status = readStatus(event);
  if (event.type === "run.ended") state.outcome = event.outcome;
  else if (!readEnding(event)) state.outcome = undefined;
  if (event.task !== null && state.aside && !knowsSubject(state, event)) applyToHiddenTask(state, event);
  else if (event.task !== null) {
    applyToTask(state, event);
    if (event.sender && event.type !== "tool.started") known(state.tasks, event.task).sender = event.sender;
    if (event.clocks) setClocks(state, event.task, event.clocks);
  } else if (event.type === "run.changed") {
    state.limits = { ...state.limits, ...event.limits };
    state.definition = event.definition ?? state.definition;
    for (const member of event.lacks_files ?? []) state.lacksFiles.add(member);
  } else if (event.type === "run.set_aside") applySetAside(state, event);
  else if (event.type === "run.reopened") {
    state.aside = undefined;
    for (const name of event.started_by ?? []) state.starters.add(name);
    for (const reopening of event.tasks) reopen(state, reopening, event.cause === "retry");
    for (const { task } of event.cause === "retry" ? event.tasks : []) known(state.tasks, task).retries = 0;
    for (const { step, status } of state.steps.values()) if (status !== "completed") state.steps.delete(step);
  } else if (event.type === "step.ended") {
    state.steps.set(event.step, { step: event.step, status: event.status, reason: event.reason });
  }
}

export function fold(events: JournalEvent[]): RunState {
  const [start] = events;
  if (start?.type !== "run.started") throw new Error("A journal starts with run.started");
  if (start.format > FORMAT) {
    throw new DeptError("store", `The run ${start.run_id} was written by a newer Dept.`, "Upgrade dept-agents.");
  }
  const state: RunState = {
    start,
    startedAt: start.at,
    starters: new Set([start.caller ?? [], start.started_by ?? []].flat()),
    lastId: start.id,
    bytes: 0,
    status: "working",
    definition: start.definition,
    limits: start.limits,
    workedMs: 0,
    hops: 0,
    tasks: new Map(),
    threads: new Map(),
    steps: new Map(),
    mail: new Set(),
    calls: new Map(),
    pendings: new Map(),
    inFlight: new Map(),
    spent: noSpend(),
    spentBy: new Map(),
    overruns: new Map(),
    spentBySubagents: new Map(),
    usedByPeers: new Map(),
    lacksFiles: new Set(),
    scripted: false,
  };
  for (const event of events) apply(state, event);
  return state;
}
