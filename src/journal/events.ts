import type { Stubs } from "../definitions/schemas/trial.ts";
import type { Effect } from "../definitions/tool-traits.ts";

/** The version of these events and of the keys in them. Each run records the one that it was written in. */
export const FORMAT = 1;

export type EndStatus = "completed" | "failed" | "stopped" | "canceled";
export type RunStatus = "working" | "waiting" | EndStatus;

export interface Reason {
  /** For a limit, the name of the setting. */
  code: string;
  message: string;
  member?: string;
  /** For a limit, the key that `--limit` takes to raise it. */
  setting?: string;
  used?: number;
  limit?: number;
}

/** A file in the store. Events hold only this reference, never its bytes. */
export interface Attachment {
  id: string;
  name: string;
  media_type: string;
  size: number;
  sha256: string;
}

/** A file that comes with a brief. */
export interface GivenFile extends Attachment {
  /** Set when its model is sent the file itself. An image is one page. */
  pages?: number;
}

/** A file that is elsewhere. Dept passes the address on, and never fetches it. */
export interface FileLink {
  url: string;
  name: string;
  media_type: string;
}

/** A commit that Dept pushed. It comes from the record, never from a model's words. */
export interface Commit {
  /** Its name in dept.yaml. */
  repository: string;
  branch: string;
  commit: string;
  /** Where the work began, and so where its diff starts. */
  base: string;
  member: string;
  pushed_at: string;
}

export interface Outcome {
  status: EndStatus;
  /** The answer. For stopped or canceled work it is what there was by then, and for failed work it is null. */
  output: unknown;
  reason?: Reason;
  /** Completed, although some of the work below it was not. */
  degraded?: boolean;
  /** What it hands back beside its answer. */
  files?: (Attachment | FileLink)[];
  /** The newest on each branch that it, or a task below it, pushed to. */
  commits?: Commit[];
  /** It may push, and has put on record that nothing needed changing. */
  unchanged?: boolean;
}

export interface Usage {
  /** Includes the cached tokens. */
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens?: number;
  cache_write_tokens?: number;
  /** The provider reported none. */
  estimated?: boolean;
}

/** A provider's opaque data, such as a signature. It goes back unchanged, and only to the model that gave it. */
export type Opaque = Record<string, Record<string, unknown>>;

export interface CallPart {
  type: "call";
  id: string;
  tool: string;
  /** The arguments as the model wrote them, which may not be JSON. */
  input: string;
  opaque?: Opaque;
}

export type Part = { type: "text" | "reasoning"; text: string; opaque?: Opaque } | CallPart;
export type Finish = "stop" | "length" | "filtered";

export interface ToolResult {
  ok: boolean;
  /** What the model is told. */
  text: string;
  /** Why the call was not made. */
  refused?: "invalid" | "rule" | "denied" | "expired" | "limit";
  /** The rule that refused it, and where that is declared. */
  rule?: string;
  /** The `context_id` of the task that this call ran. */
  thread?: string;
  /** Becomes the caller's own answer. */
  answer?: string;
  /** The caller hands these back beside its answer. */
  files?: (Attachment | FileLink)[];
  /** The call was not really made: the run is a test or an evaluation. */
  stubbed?: boolean;
  /** What this call pushed. */
  pushed?: Commit;
  /** Ends the caller at once. */
  ends?: { status: EndStatus; reason: Reason };
  /** The run-wide limit that this call met. */
  limit?: Reason;
}

export type PendingKind = "approval" | "question" | "outcome_unknown";

/** What a person is asked. */
export interface Ask {
  kind: PendingKind;
  tool: string;
  arguments: Record<string, unknown>;
  /** The exact request, without its credential. */
  request?: { method: string; url: string; headers: Record<string, string>; body?: string };
  /** Why a person is needed, and where that is declared. */
  rule?: string;
  question?: string;
  /** Set when a workflow's step asks, and not a member. `tool` is then the step's id too. */
  step?: string;
}

export interface Pending extends Ask {
  id: string;
  run_id: string;
  member: string;
  /** The members from the root down to this one. */
  path: string[];
  expires_at?: string;
}

export interface Decision {
  verdict: "approved" | "denied" | "expired" | "answered" | "done" | "failed" | "retry" | "void";
  /** The answer, or the person's reason. */
  text?: string;
  /** The name on the token that decided. Absent for the command line and the library. */
  by?: string;
  /** The id of the A2A message that brought it. */
  message_id?: string;
}

export type NoticeKind =
  | "brief"
  | "note"
  | "wake"
  | "results"
  | "empty"
  | "must_call"
  | "schema"
  | "stages"
  | "unverified"
  | "last_call"
  | "reopened"
  | "answer";

/** How a step of a graph, one of its items or one of its rounds has settled. Its answer is in its tasks. */
export interface StepSummary {
  /** Its id, with `[n]` for an item and `@n` for a round, after those of its groups and a colon. */
  step: string;
  status: EndStatus | "skipped";
  reason?: Reason;
}

/** Values by setting: `max_turns`, or `<alias>.max_turns` for one member. */
export type LimitOverrides = Record<string, number>;

export interface Reopening {
  task: string;
  /** How many entries of its history stay. Those dropped had no effect outside. */
  keep: number;
  /** The calls whose results are forgotten, so that they are settled again. */
  redo: string[];
  notice?: string;
}

/** How a run came in, when that was not by the command line or the library. */
export interface RequestFacts {
  via: "api" | "a2a" | "mcp" | "chat";
  /** No two runs have the same. It is a hash, and includes who sent it. */
  key?: string;
  /** A hash of what was asked, to tell a repeat from another request under the same key. */
  digest?: string;
  /** The id of the A2A message that brought it. */
  message_id?: string;
}

/** The terms of a run that is a test, or a case of an evaluation. */
export interface Trial {
  /** "test", or the evaluation's id. */
  of: string;
  /** Which calls with no stub are really made. */
  reach: "nothing" | "reads" | "everything";
  /** Under "reads", a write with no stub fails, and is not told that it was done. */
  refuses_writes?: boolean;
  stubs?: Stubs;
  /** Under "nothing", an HTTP rail blocks the texts that hold one of these. */
  rail_blocks?: string[];
}

export interface RunStarted {
  type: "run.started";
  format: number;
  run_id: string;
  context_id: string;
  name: string;
  /** The hash of the pinned definitions. */
  definition: string;
  input: unknown;
  vars: Record<string, string>;
  model?: string;
  limits: LimitOverrides;
  /** The models that were objects in the process that started it. */
  host_models: string[];
  files?: Attachment[];
  /** Whose grant it runs under. Absent when the operator started it. */
  caller?: string;
  request?: RequestFacts;
  trial?: Trial;
}

export type RunEventBody =
  | RunStarted
  | { type: "run.waiting" }
  | { type: "run.changed"; limits: LimitOverrides; definition?: string }
  | { type: "run.reopened"; cause: "resume" | "retry"; tasks: Reopening[] }
  | ({ type: "step.ended" } & StepSummary)
  | { type: "run.ended"; outcome: Outcome };

export interface ModelRequested {
  type: "model.requested";
  /** Shared by this request's deltas, and by the event that settles it. */
  message: string;
  /** The member's slug. */
  agent: string;
  /** Those whose quotas it counts against, the outermost first. */
  callers?: string[];
  model: string;
  reserved: Usage;
  reserved_usd: number;
  bytes: number;
  /** Some history was cut or left out to fit. The journal keeps all of it. */
  trimmed?: boolean;
  /** The reply was written in advance, and comes from no real model. */
  scripted?: boolean;
}

export interface Charge {
  message: string;
  usage: Usage;
  cost_usd: number;
  /** The model has no known price, so `cost_usd` is not its real cost. */
  unpriced?: boolean;
}

export type RemoteEnd = "completed" | "failed" | "rejected" | "canceled";

/** How a remote agent's task stood when it ended, or stopped to ask. */
export interface RemoteRest {
  state: RemoteEnd | "input_required";
  context_id?: string;
  /** What it said of that state: its question, or why it failed. */
  text: string;
  /** Tells this question from the next. */
  mark?: string;
  /** It says, as a Dept does, that some of the work behind its answer did not complete. */
  degraded?: boolean;
  files?: (Attachment | FileLink)[];
}

/** What becomes of a message to a remote agent. Its reply is recorded as a model's is, at no cost. */
export type RemoteEventBody =
  | { type: "remote.sending"; message_id: string; card_url: string }
  /** The message is known not to have arrived. */
  | { type: "remote.unsent" }
  | { type: "remote.accepted"; task_id: string; context_id: string }
  /** The other side waits for an authorisation of its own, or has stopped waiting. */
  | { type: "remote.held"; held: boolean; text: string }
  /** Dept has given the exchange up. With `error`, the remote task could not be canceled, and may still be at work. */
  | { type: "remote.left"; ends: NonNullable<ToolResult["ends"]>; state?: RemoteEnd; error?: string };

/** The first five are a coding agent's own words. The others are for a turn that it did not end itself. */
export type CodingStop =
  | "end_turn"
  | "max_tokens"
  | "max_turn_requests"
  | "refusal"
  | "cancelled"
  | "error"
  | "interrupted"
  | "confirmed_done"
  | "confirmed_failed";

/** The turns of a coding agent. What it says and calls in them is recorded as a model's replies and calls are. */
export type CodingEventBody =
  /** `resumed`: the session held what came before, so that was not told again. */
  | { type: "coding.prompted"; program: string; session: string; resumed: boolean }
  /** A person's decision is about to reach it. An approval of this subject is now used up. */
  | { type: "coding.answered"; call: string; subject: string }
  /** Its program ended in the middle of a turn, which is now in doubt. */
  | { type: "coding.lost"; error: string }
  | { type: "coding.stopped"; stop_reason: CodingStop; text?: string };

/** It stands for the earlier tasks of the thread, and for the task's own first entries but the brief. */
export interface Summary {
  /** Empty when the model gave none. Nothing is then replaced. */
  text: string;
  covers: number;
}

export interface ModelReplied extends Charge {
  type: "model.replied";
  parts: Part[];
  finish: Finish;
  /** Output rails do not see reasoning, so under them it is kept for the model alone. */
  hide_reasoning?: boolean;
  /** The limit that made this the task's last reply. */
  limit?: Reason;
  remote?: RemoteRest;
  /** The reply was asked for to compact the history. It has no parts, and is no turn. */
  summary?: Summary;
}

/** Whatever was streamed for this message is to be discarded, unless the task ends with it as partial work. */
export interface ModelFailed extends Charge {
  type: "model.failed";
  error: string;
  text: string;
  next: "retry" | "shrink" | "fallback" | "end" | "lost";
  /** The smaller sizes to try, after an overflow. */
  max_bytes?: number;
  max_output_tokens?: number;
}

export interface TaskStarted {
  type: "task.started";
  depth: number;
  thread: string;
  /** The key of the call that ordered it. */
  call?: string;
  /** It works in the background, under its caller's `sub_agents`. */
  spawned?: boolean;
  /** Tasks that fell short, and that this one goes on from. They are never retried after that. */
  builds_on?: string[];
  /** For a peer's task: the agent whose grant allows it, as `agent:<slug>`. */
  caller?: string;
}

export type TaskEventBody =
  | TaskStarted
  /** Its reply was not its last: it waits for these children, and will be woken. */
  | { type: "task.paused"; children: string[] }
  | { type: "task.retried"; tasks: Reopening[] }
  | { type: "task.noted"; mail: string; text: string }
  | { type: "task.canceling"; mail: string }
  /** `limit` is the run-wide limit that a result in it met. */
  | { type: "task.told"; kind: NoticeKind; text: string; files?: GivenFile[]; limit?: Reason }
  | { type: "task.ended"; outcome: Outcome }
  | { type: "model.waiting"; model: string; wait_ms: number; cause: string }
  | ModelRequested
  | ModelReplied
  | ModelFailed
  | RemoteEventBody
  | CodingEventBody
  | { type: "tool.started"; call: string; tool: string; effect: Effect; arguments: Record<string, unknown> }
  /** The workspace files that the call hands on, by path, as they were when it was made. */
  | { type: "tool.took"; call: string; files: Record<string, Attachment> }
  | { type: "tool.ended"; call: string; tool: string; result: ToolResult }
  | { type: "pending.opened"; call?: string; subject: string; pending: Pending }
  | { type: "pending.closed"; pending_id: string; decision: Decision }
  /** Someone who may not approve has tried to. */
  | { type: "approval.refused"; mail: string; pending_id: string; by: string }
  | { type: "rail.blocked"; rule: string };

export interface Origin {
  /** A stable path: the alias or step at the root, then `/<turn>.<call>` for each hop, with `:<step>` in a plan. */
  task: string;
  parent: string | null;
  member: string;
}

export type EventBody = (RunEventBody & { task: null; parent: null; member: null }) | (TaskEventBody & Origin);

export type JournalEvent = EventBody & {
  /** Counts from 1 in each run. */
  id: number;
  /** Milliseconds since the epoch. */
  at: number;
  /** The working time so far, in milliseconds, of the task, each of its ancestors and the run. */
  clocks?: number[];
};

/** The code of a task's failure when an input rail blocked a person's note, which is then dropped. */
export const NOTE_BLOCKED = "note_blocked";

export const RUN_ORIGIN = { task: null, parent: null, member: null } as const;

export function textOf(parts: Part[], type: "text" | "reasoning" = "text"): string {
  return parts.reduce((text, part) => (part.type === type ? text + part.text : text), "");
}

export function hasEnded(status: RunStatus): status is EndStatus {
  return status !== "working" && status !== "waiting";
}
