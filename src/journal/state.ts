import type { Effect } from "../definitions/tool-traits.ts";
import type {
  Answer,
  Attachment,
  CallPart,
  CodingStop,
  Decision,
  LimitOverrides,
  ModelReplied,
  ModelRequested,
  Origin,
  Outcome,
  Pending,
  RemoteRest,
  RunSetAside,
  RunStarted,
  RunStatus,
  Spend,
  StepSummary,
  Summary,
  TaskEventBody,
  TaskRecalled,
  ToolResult,
} from "./events.ts";

export interface PendingState {
  pending: Pending;
  task: TaskState;
  /** What exactly is being decided. A decision holds for this subject alone. */
  subject: string;
  /** The key of the call that it is about. */
  call?: string;
  decision?: Decision;
}

/** What has become of a pending, or nothing while it waits. Only an unknown outcome outlasts its task. */
export function findDecision({ pending, decision, task }: PendingState): Decision | undefined {
  return decision ?? (task.outcome && pending.kind !== "outcome_unknown" ? { verdict: "void" } : undefined);
}

export interface CallState {
  /** `<task>/<turn>.<index>`, which is also the id of the task that a delegation runs. */
  key: string;
  part: CallPart;
  effect?: Effect;
  arguments?: Record<string, unknown>;
  target?: string;
  /** The outside text that its model had seen in this run when it wrote the call. */
  outside?: string;
  /** In a fork: the run that really made it. */
  reusedFrom?: string;
  /** How often its intent was recorded. With no result, the outcome of the last is unknown. */
  sends: number;
  /** The owner that recorded the last. */
  sender?: string;
  pendings: PendingState[];
  /** The workspace files that it hands on, by path. */
  took?: Record<string, Attachment>;
  /** Those that it ordered. */
  tasks: TaskState[];
  result?: ToolResult;
  /** How many characters of the result its model was sent, when there was no room for all. */
  shown?: number;
}

export interface Reply extends Pick<ModelReplied, "parts" | "finish" | "limit" | "malformed"> {
  role: "assistant";
  model: string;
  calls: CallState[];
  outside?: string;
  /** Set when Dept wrote these calls, to deliver this answer of a coding agent. */
  delivers?: Answer;
}

export type Notice = { role: "user" } & Omit<Extract<TaskEventBody, { type: "task.told" }>, "type">;

export type Entry = Notice | Reply;

/** How a task's requests are going. A retry forgets it. */
export interface Attempts {
  /** The index of the model in use, among the agent's own and its fallbacks. */
  fallback: number;
  /** Since the last reply or fallback. */
  failures: number;
  overflows: number;
  maxBytes?: number;
  maxOutputTokens?: number;
  window?: number;
  thinks?: boolean;
  gaveNoSummary?: boolean;
  /** The fallbacks were asked for that summary too. */
  noneGaveSummary?: boolean;
  /** The text of the last request, when that was cut off. */
  cutText?: string;
}

/** A task's exchange with a remote agent. */
export interface RemoteState {
  cardUrl: string;
  /** Where the last entry of the history is. One that is "sent" is in doubt. */
  phase: "unsent" | "sent" | "accepted";
  /** These two only ever grow. A message that is sent again keeps its number, and so its id. */
  settled: number;
  sends: number;
  contextId?: string;
  /** Set only while the remote task may be open. */
  taskId?: string;
  isHeld?: boolean;
  /** The peer has done some work to the end, whether or not its answer was accepted. */
  hasCompleted?: boolean;
  rest?: RemoteRest;
  /** How the task must end, once Dept has given the exchange up. */
  ends?: ToolResult["ends"];
}

/** A task's exchange with a coding agent. */
export interface CodingState {
  program: string;
  session: string;
  /** A turn that is "working" with no program at work on it is in doubt. One that is "asking" waits for a person. */
  phase: "working" | "asking" | "stopped";
  /** It only ever grows. */
  prompts: number;
  /** How many entries the history had when it was last prompted. */
  told: number;
  /** The call that it last asked about. */
  asked?: string;
  /** The subjects of the approvals that it has not used. They lapse when it ends a turn. */
  grants: string[];
  /** Why the turn is in doubt, when that was seen. */
  error?: string;
  /** How its last turn ended, until the task moves on from that. */
  stop?: { reason: CodingStop; text?: string };
  /** What it has reported as the cost of this task in this session. */
  usd: number;
  /** What earlier tasks were charged for the session. Runs of format 1 do not say. */
  earlierUsd?: number;
}

export interface TaskState {
  origin: Origin;
  /** The id of its run. */
  run: string;
  startedAt: number;
  /** The owner that sent its last message to a remote or coding agent. */
  sender?: string;
  parent?: TaskState;
  call?: CallState;
  children: TaskState[];
  depth: number;
  thread: string;
  /** The earlier run that holds the task before it in its thread. */
  follows?: string;
  /** The agent whose grant allows it, when it is a peer's. */
  caller?: string;
  /** Set for a tool step, which calls this tool with no model. */
  tool?: string;
  /** The source of the first outside text that has reached it in this run, and of any that came with its brief. */
  outside?: string;
  outsideInBrief?: string;
  recalled?: Pick<TaskRecalled, "memories" | "has_more">;
  isSpawned: boolean;
  isBuiltOn: boolean;
  /** A person has asked for its end. */
  isCanceled: boolean;
  /** A person's notes that it has not been given yet. */
  notes: string[];
  /** What a step or a remote agent waits for a person about. Another member's pendings belong to its calls. */
  pendings: PendingState[];
  /** How many of its step's retries are used. */
  retries: number;
  /** The reply after which it last waited for its children. */
  pausedAfter?: number;
  history: Entry[];
  /** Its latest. The history stays whole. */
  summary?: Summary;
  /** For a step: its latest summary of the team's earlier requests. */
  recap?: Summary;
  /** Its model gave no summary, and so was not sent all of the history. */
  hasForgotten?: boolean;
  /** Where in the history the counts of turns, repairs and repeats start. A retry moves it. */
  countFrom: number;
  /** These two only ever grow, so that no key is used twice. */
  replies: number;
  requests: number;
  attempts: Attempts;
  /** The last input that a provider counted. */
  measured?: { model: string; tokens: number; bytes: number };
  /** Why its next request is held back. */
  delay?: string;
  remote?: RemoteState;
  coding?: CodingState;
  workedMs: number;
  outcome?: Outcome;
  /** In a fork: the run that really did it. */
  reusedFrom?: string;
}

/** `reportedUsd` is what a coding agent has said that this reply has cost so far. */
export type InFlight = ModelRequested & { reportedUsd?: number };

/** All that is known of a run. It is only ever made by folding the run's events. */
export interface RunState {
  start: RunStarted;
  startedAt: number;
  /** Those who started it, forked it or took it up again. */
  starters: Set<string>;
  lastId: number;
  /** About how much memory its events take. */
  bytes: number;
  status: RunStatus;
  outcome?: Outcome;
  definition: string;
  limits: LimitOverrides;
  workedMs: number;
  hops: number;
  tasks: Map<string, TaskState>;
  /** Each thread's tasks, oldest first. */
  threads: Map<string, TaskState[]>;
  steps: Map<string, StepSummary>;
  /** The notes and cancels of single tasks that have been taken in. */
  mail: Set<string>;
  calls: Map<string, CallState>;
  pendings: Map<string, PendingState>;
  /** Requests that were sent and are not yet settled, by message. */
  inFlight: Map<string, InFlight & Origin>;
  spent: Spend;
  spentBy: Map<string, Spend>;
  /** By model: the dearest call that cost more than was reserved for it. */
  overruns: Map<string, number>;
  /** In USD, by the alias of the member that spawned them. */
  spentBySubagents: Map<string, number>;
  /** What each peer has used, with all below it, by its name. */
  usedByPeers: Map<string, { usd: number; tokens: number; hops: number }>;
  /** The members whose workspaces a person has abandoned. */
  lacksFiles: Set<string>;
  /** Some reply was scripted. */
  scripted: boolean;
  /** Set while the run is set aside. */
  aside?: RunSetAside;
  /** It was folded without the events before that one. */
  isAbridged?: boolean;
}

/** What expressions read as `now`. It never moves, so they come out the same after a restart. */
export function getRunTime({ start, startedAt }: RunState): Date {
  return new Date(start.now ?? startedAt);
}

export function listReplies(history: Entry[]): Reply[] {
  return history.filter((entry) => entry.role === "assistant");
}

export function listCalls(task: TaskState): CallState[] {
  return listReplies(task.history).flatMap(({ calls }) => calls);
}

/** The members from the root down to this task. */
export function getMemberPath(task: TaskState): string[] {
  return [...(task.parent ? getMemberPath(task.parent) : []), task.origin.member];
}

export function isWrite({ effect }: Pick<CallState, "effect">): boolean {
  return effect === "write" || effect === "idempotent";
}

/** The aliases whose subagents this task is, or works for. */
export function listSpawners({ parent, isSpawned }: TaskState): Set<string> {
  const above = parent ? listSpawners(parent) : new Set<string>();
  return isSpawned && parent ? above.add(parent.origin.member) : above;
}

/** The peers' tasks that this one is, or works for, the outermost first. */
export function listPeerTasks(task: TaskState): TaskState[] {
  return [...(task.parent ? listPeerTasks(task.parent) : []), ...(task.caller === undefined ? [] : [task])];
}

/** The callers on whose grants this task runs, the outermost first. */
export function listGrantHolders({ start }: RunState, task: TaskState): string[] {
  return [...new Set([start, ...listPeerTasks(task)].flatMap(({ caller }) => caller ?? []))];
}

/** All the calls of the reply that holds this one. */
export function listSiblingCalls(task: TaskState, call: CallState): CallState[] {
  return listReplies(task.history).findLast(({ calls }) => calls.includes(call))?.calls ?? [];
}
