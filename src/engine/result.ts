import { roundUsd } from "../base/money.ts";
import { listRunCommits } from "../journal/commits.ts";
import type { JournalEvent, KeptWorkspace, SentWrite } from "../journal/events.ts";
import {
  type Attachment,
  type Commit,
  type Decision,
  type FileLink,
  type Gap,
  joinText,
  type Pending,
  type Reason,
  type RunStatus,
  type StepSummary,
} from "../journal/events.ts";
import {
  type CallState,
  listCalls,
  listReplies,
  type PendingState,
  type RunState,
  type TaskState,
} from "../journal/state.ts";
import { SEND_MESSAGE } from "../policy/gates/whole-task.ts";
import { type CallSummary, summariseCall, wasStubbed } from "./stubbed.ts";

export interface TaskSummary {
  task: string;
  parent: string | null;
  member: string;
  status: RunStatus;
  /** For a task that has not ended: a model, a tool, a member, a person or a free slot. */
  waiting_for?: string;
  reason?: Reason;
  /** Why it is degraded, although it completed. */
  gaps?: Gap[];
  output?: unknown;
  commits?: Commit[];
  /** It may push, and has put on record that nothing needed changing. */
  unchanged?: boolean;
  /** In a fork: it was done in an earlier run, and cost nothing here. */
  reused?: boolean;
  /** All that it wrote, its working included. Only in a full snapshot. */
  text?: string;
}

/** A request that was really sent. Nothing that a model says can add one. */
export interface Action extends CallSummary {
  outcome: "succeeded" | "failed" | "unknown";
  /** In a fork: an earlier run sent it. */
  reused?: boolean;
}

/** What was decided about one pending, and by whom. */
export interface DecisionRecord extends Pick<Decision, "verdict" | "text" | "by" | "via" | "at"> {
  pending_id: string;
  kind: Pending["kind"];
  member: string;
  /** The tool, or the step. */
  tool: string;
  /** Set when the approver changed the call: its arguments as they were asked for, and as they were approved. */
  changed?: { from: Record<string, unknown>; to: Record<string, unknown> };
}

export interface RunResult {
  run_id: string;
  context_id: string;
  name: string;
  /** Whose grant it runs under. Null when the operator started it. */
  caller: string | null;
  /** For a fork. `reused_events` counts the copied events, which follow the first. */
  forked_from?: { run_id: string; task: string; reused_events: number };
  status: RunStatus;
  /** Completed, although some of the work was not. */
  degraded: boolean;
  /** Why it is degraded. */
  gaps: Gap[];
  /** Text, or the value that `output_schema` asked for. Null while there is none, and for a failed run. */
  output: unknown;
  /** `output` is what there was when the run was stopped or canceled. */
  partial: boolean;
  /** What it hands back beside its answer. */
  files: (Attachment | FileLink)[];
  /** The newest commit that the run pushed to each branch, oldest first. Absent when there is none. */
  commits?: Commit[];
  reason: Reason | null;
  cost_usd: number;
  /** The part of `cost_usd` for which no provider has vouched, as for a call that was cut. */
  assumed_usd: number;
  usage: {
    input_tokens: number;
    output_tokens: number;
    cache_read_tokens: number;
    /** A provider reported no usage for some call, or its reply was lost. */
    estimated: boolean;
    /** A remote or coding agent told nothing of its cost, so `cost_usd` is too low. */
    unpriced: boolean;
  };
  /** Some reply was written in advance, and came from no real model. */
  scripted: boolean;
  members: Record<string, { calls: number; cost_usd: number; assumed_usd: number }>;
  pending: Pending[];
  /** What people have decided, and what has expired, in the order that it was asked. Absent when there is none. */
  decisions?: DecisionRecord[];
  tasks: TaskSummary[];
  /** The steps of a pipeline, a workflow or a plan that have settled, the skipped ones too. */
  steps: StepSummary[];
  actions: Action[];
  /** It has work to do and no process is doing it. `resume` takes it up. */
  interrupted: boolean;
  /** `dept export --move` gave it up, so it can go on only in the store that imported it. */
  moved?: true;
  /** Workspaces that only one machine has. The run can go on only there. */
  kept_workspaces?: KeptWorkspace[];
  /** Its process has died under it twice, so a server drives it in a child process. A large one shows no tasks meanwhile. */
  suspect?: true;
  /** It was ended without being loaded, so its history is not shown: it has no `tasks`, and only its writes in `actions`. */
  set_aside?: true;
  /** The run keeps the definitions that it started with, and the files now say something else. */
  definition_changed: boolean;
  started_at: string;
  /** For `events({after})`, to see only what comes next. */
  last_event_id: number;
}

function describeWaits(state: RunState, task: TaskState): { isParked: boolean; what: string } {
  const request = [...state.inFlight.values()].find((sent) => sent.task === task.origin.task);
  if (request && task.remote) {
    return { isParked: false, what: task.remote.isHeld ? "an authorisation on the other side" : "the remote agent" };
  }
  if (request && task.coding) return { isParked: false, what: "the coding agent" };
  if (request) return { isParked: false, what: `the model ${request.model}` };
  if (task.delay) return { isParked: false, what: `its model, because ${task.delay}` };
  const isOpen = ({ decision }: PendingState): boolean => !decision;
  const ownWaits = listCalls(task)
    .filter(({ result, tasks, part }) => !result && tasks.length === 0 && part.tool !== "collect_agents")
    .map(({ part, pendings }) => {
      const isParked = pendings.some(isOpen);
      return { isParked, what: isParked ? `a person, about ${part.tool}` : `the tool ${part.tool}` };
    });
  const waits = [
    ...task.pendings.filter(isOpen).map(() => ({ isParked: true, what: "a person" })),
    ...ownWaits,
    ...task.children
      .filter(({ outcome }) => !outcome)
      .map((child) => ({ isParked: describeWaits(state, child).isParked, what: `the member ${child.origin.member}` })),
  ];
  if (waits.length === 0) return { isParked: state.status === "waiting", what: "a free slot or room in the budget" };
  const what = [...new Set(waits.map((wait) => wait.what))].join(", ");
  return { isParked: waits.every(({ isParked }) => isParked), what };
}

const markReused = ({ reusedFrom }: { reusedFrom?: string }): { reused?: true } => (reusedFrom ? { reused: true } : {});

function summarise(state: RunState, task: TaskState, full: boolean): TaskSummary {
  const texts = full ? listReplies(task.history).map(({ parts }) => joinText(parts)) : undefined;
  const base = { ...task.origin, ...(texts && { text: texts.filter(Boolean).join("\n\n") }) };
  if (task.outcome) {
    const { status, output, reason, gaps, commits, unchanged } = task.outcome;
    return {
      ...base,
      status,
      ...(gaps && { gaps }),
      output,
      ...(reason && { reason }),
      ...(commits && { commits }),
      ...(unchanged && { unchanged }),
      ...markReused(task),
    };
  }
  const { isParked, what } = describeWaits(state, task);
  return { ...base, status: isParked ? "waiting" : "working", waiting_for: what };
}

/** What a person has said of a write that has no result, as after a cancel. */
function getReportedOutcome(pendings: PendingState[]): Action["outcome"] {
  const verdict = pendings.at(-1)?.decision?.verdict;
  return verdict === "done" ? "succeeded" : verdict === "failed" ? "failed" : "unknown";
}

/** A remote agent may do anything with a message, so the exchange counts as one write. */
function listRemoteActions({ origin: { task, member }, remote, pendings }: TaskState): Action[] {
  if (!remote) return [];
  const isOpen = remote.phase === "sent" || remote.taskId !== undefined;
  const ended = remote.hasCompleted ? "succeeded" : "failed";
  const outcome = isOpen ? getReportedOutcome(pendings) : ended;
  const args = { card_url: remote.cardUrl, task_id: remote.taskId };
  return [{ task, member, tool: SEND_MESSAGE, arguments: args, write: true, outcome }];
}

export const isAction = (state: RunState, call: CallState): boolean =>
  call.effect !== undefined && call.effect !== "none" && !wasStubbed(state, call);

/** Each has the key of its call, or of its remote task. */
function listActions(state: RunState, task: TaskState): (Action & { key: string })[] {
  if (task.remote)
    return listRemoteActions(task).map((action) => ({ key: action.task, ...action, ...markReused(task) }));
  return listCalls(task)
    .filter((call) => isAction(state, call))
    .map((call) => ({
      key: call.key,
      ...summariseCall(task, call),
      outcome: !call.result ? getReportedOutcome(call.pendings) : call.result.ok ? "succeeded" : "failed",
      ...markReused(call),
    }));
}

/** What a run that is set aside still shows of its actions. */
export function listWrites(state: RunState): SentWrite[] {
  const actions = [...state.tasks.values()].flatMap((task) => listActions(state, task));
  return actions.flatMap(({ write, ...action }) => (write ? action : []));
}

function listShownActions(state: RunState): Action[] {
  if (!state.aside) {
    return [...state.tasks.values()].flatMap((task) => listActions(state, task).map(({ key: _key, ...rest }) => rest));
  }
  return state.aside.writes.map(({ key, ...action }) => {
    const asked = [...state.pendings.values()].filter(({ call, task }) => (call ?? task.origin.task) === key);
    return {
      ...action,
      write: true,
      outcome: action.outcome === "unknown" ? getReportedOutcome(asked) : action.outcome,
    };
  });
}

function listDecisions({ pendings }: RunState): DecisionRecord[] | undefined {
  const records = [...pendings.values()].flatMap(({ pending, decision }) => {
    if (!decision || decision.verdict === "void") return [];
    const { id: pending_id, kind, member, tool } = pending;
    const { verdict, text, by, via, arguments: to } = decision;
    const at = verdict === "expired" ? pending.expires_at : decision.at;
    return {
      pending_id,
      kind,
      member,
      tool,
      verdict,
      text,
      by,
      via,
      at,
      changed: to && { from: pending.arguments, to },
    };
  });
  return records.length > 0 ? records : undefined;
}

/** Whether a result shows more of this event than its outline holds. */
export function isInResult({ type }: JournalEvent, full: boolean): boolean {
  return type === "task.ended" || type === "tool.started" || (full && type === "model.replied");
}

type Surroundings = Pick<
  RunResult,
  "status" | "pending" | "interrupted" | "moved" | "kept_workspaces" | "definition_changed"
>;

export function buildResult(state: RunState, around: Surroundings, full: boolean): RunResult {
  const { start, outcome, spent } = state;
  const { fork } = start;
  const output = outcome?.output ?? null;
  return {
    run_id: start.run_id,
    context_id: start.context_id,
    name: start.name,
    caller: start.caller ?? null,
    ...(fork && { forked_from: { run_id: fork.run, task: fork.task, reused_events: fork.copied } }),
    status: around.status,
    degraded: outcome?.degraded ?? false,
    gaps: outcome?.gaps ?? [],
    output,
    partial: output !== null && outcome?.status !== "completed",
    files: outcome?.files ?? [],
    commits: listRunCommits(state),
    reason: outcome?.reason ?? null,
    cost_usd: roundUsd(spent.usd),
    assumed_usd: roundUsd(spent.assumedUsd),
    usage: {
      input_tokens: spent.inputTokens,
      output_tokens: spent.outputTokens,
      cache_read_tokens: spent.cacheReadTokens,
      estimated: spent.estimated,
      unpriced: spent.unpriced,
    },
    scripted: state.scripted,
    members: Object.fromEntries(
      [...state.spentBy].map(([alias, { calls, usd, assumedUsd }]) => [
        alias,
        { calls, cost_usd: roundUsd(usd), assumed_usd: roundUsd(assumedUsd) },
      ]),
    ),
    pending: around.pending,
    decisions: listDecisions(state),
    tasks: [...state.tasks.values()].map((task) => summarise(state, task, full)),
    steps: [...state.steps.values()],
    actions: listShownActions(state),
    interrupted: around.interrupted,
    ...(around.moved && { moved: true }),
    ...(around.kept_workspaces?.length && { kept_workspaces: around.kept_workspaces }),
    ...(state.aside && { set_aside: true }),
    definition_changed: around.definition_changed,
    started_at: new Date(state.startedAt).toISOString(),
    last_event_id: state.lastId,
  };
}
