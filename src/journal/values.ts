import type { StartingMemories, Stubs } from "../definitions/schemas/trial.ts";

// What events carry. Like them, these are the stored format.

export const RUN_STATUSES = ["working", "waiting", "completed", "failed", "stopped", "canceled"] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];
export type EndStatus = Exclude<RunStatus, "working" | "waiting">;

export interface Reason {
  /** For a limit, the name of the setting. */
  code: string;
  message: string;
  member?: string;
  /** For a limit, the key that `--limit` takes to raise it. */
  setting?: string;
  used?: number;
  limit?: number;
  /** @internal For a budget: the tokens that the next reply must reserve. They are priced when the run is to go on. */
  needs_input?: number;
  /** @internal */
  needs_output?: number;
  /** @internal What that budget keeps back for other tasks, in its unit. */
  kept_back?: number;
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

/** The files that a notice stands for, by id, and the model whose server refused them. */
export interface RefusedFiles {
  model: string;
  files: string[];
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

/** One reason why a completed task or run is degraded. */
export interface Gap {
  /** `incomplete` when a task or a step below did not complete. Otherwise it names what is missing in a task's own work. */
  code: string;
  message: string;
  /** The task or the step that it is about. */
  task: string | null;
  member: string | null;
}

export interface Outcome {
  status: EndStatus;
  /** The answer. For stopped or canceled work it is what there was by then, and for failed work it is null. */
  output: unknown;
  reason?: Reason;
  /** Completed, although some of the work below it was not. */
  degraded?: boolean;
  /** Why it is degraded. */
  gaps?: Gap[];
  /** @internal A remote agent was not sent this task: the answer is that of the task with this id. */
  same_as?: string;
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

/** A part of a tool's result, in characters. */
export interface ResultPage {
  /** The id of the whole result. */
  of: string;
  from: number;
  to: number;
  total: number;
  /** The whole result. Only its first page has this. */
  file?: Attachment;
}

export interface ToolResult {
  ok: boolean;
  /** What the model is told. */
  text: string;
  /** Set when `text` is one page of a larger result. */
  page?: ResultPage;
  /** @internal It is read at its two ends, so leaving its middle unread is no gap. */
  log?: boolean;
  /** @internal Its text refers to others, which are put in for each request. So it cannot be read in pages. */
  has_references?: boolean;
  /** What Dept tells the model after it. It is kept apart so that `text` can be JSON. */
  note?: string;
  /** @internal The service has a next page, and the action does not say what to do about pages. */
  more?: boolean;
  /** Why the end of the result is missing for good. */
  lost?: string;
  /** @internal A tool step's write failed, and the answer shows that nothing was done. */
  no_effect?: boolean;
  /** Why the call was not made. */
  refused?: "invalid" | "rule" | "denied" | "expired" | "limit";
  /** Its service did not take its key, or it had none to send. */
  unauthorized?: boolean;
  /** The rule that refused it, and where that is declared. */
  rule?: string;
  /** The call was not made: it repeats the call with this key, whose result this is. */
  same_as?: string;
  /** Its text may have been written by anyone. This says where it came from. */
  outside?: string;
  /** The `context_id` of the task that this call ran. */
  thread?: string;
  /** Becomes the answer of the task that made the call. */
  answer?: string;
  /** That task hands these back beside its answer. */
  files?: (Attachment | FileLink)[];
  /** The call was not really made: the run is a test or an evaluation. */
  stubbed?: boolean;
  /** What this call pushed. */
  pushed?: Commit;
  /** Ends that task at once. */
  ends?: { status: EndStatus; reason: Reason };
  /** The run-wide limit that this call met. */
  limit?: Reason;
}

export type PendingKind = "approval" | "question" | "outcome_unknown" | "sign_in";

/** The credential slot that a person must sign in for. */
export interface SignInAsk {
  agent: string;
  slot: string;
  /** Stands for the slot with its hosts, endpoints and scopes. A sign-in on other terms does not settle this. */
  id: string;
  /** When the sign-in that no longer works was made, or 0. */
  after: number;
}

/** One reason why a call waits for a person. */
export interface ApprovalCause {
  code: "gate" | "repeat" | "denied_before" | "outside_text" | "files_changed";
  text: string;
  /** For a repeat: the first sentences of `text`, and the writes that the rest tells of. */
  summary?: string;
  writes?: EarlierWrite[];
}

/** A write that a call may repeat. */
export interface EarlierWrite {
  run_id: string;
  member: string;
  /** Absent for the task of a remote or a coding agent. */
  tool?: string;
  /** The first of them, each cut short. */
  arguments: { name: string; text: string }[];
  outcome: "succeeded" | "failed" | "unknown" | "unsent";
}

/** What a person is asked. */
export interface Ask {
  kind: PendingKind;
  tool: string;
  arguments: Record<string, unknown>;
  /** The exact request, without its credential. */
  request?: { method: string; url: string; headers: Record<string, string>; body?: string };
  /** Why a person is needed, and where that is declared. */
  rule?: string;
  /** For the approval of a call: the parts of `rule`. */
  causes?: ApprovalCause[];
  question?: string;
  sign_in?: SignInAsk;
  /** For an unknown outcome: it was asked as its run ended, so the write cannot be sent again. */
  run_ended?: boolean;
  /** Set when a workflow's step asks, and not a member. `tool` is then the step's id too. */
  step?: string;
  /** The only people or groups who may decide, by the files that the run keeps. Today's files may allow fewer. */
  by?: string[];
  /** With `by`: whoever started the run may decide too. */
  self?: boolean;
  /** The schema of `arguments`. It is there only if an approver may change them. */
  input_schema?: Record<string, unknown>;
}

export interface Pending extends Ask {
  id: string;
  run_id: string;
  member: string;
  /** The members from the root down to this one. */
  path: string[];
  expires_at?: string;
  /** Those who started its run, forked it or took it up again. The operator is never among them. */
  started_by?: string[];
  /** For an unknown outcome: what became of it, by the word of the worker that had lost the run by then. */
  late_answer?: string;
}

/** What a decision came through. */
export const VIAS = ["cli", "library", "api", "web", "a2a", "mcp", "chat", "slack", "test"] as const;
export type Via = (typeof VIAS)[number];

export interface Decision {
  verdict: "approved" | "denied" | "expired" | "answered" | "done" | "failed" | "retry" | "signed_in" | "void";
  /** The answer, or the person's reason. */
  text?: string;
  /** Who decided: a person, the name on a token, or `operator:<account>`. Absent when nobody did, as at an expiry. */
  by?: string;
  via?: Via;
  /** When it was made. Its run may have taken it in later. */
  at?: string;
  /** Set when an approver changed the call: all its arguments, as they then were. The pending keeps the old ones. */
  arguments?: Record<string, unknown>;
  /** The request that those arguments make. */
  request?: Ask["request"];
  /** @internal A hash of the changed call, which is all that this approval covers. */
  covers?: string;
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
  | "malformed"
  | "repeats"
  | "files"
  | "date"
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

/** The W3C trace context that came with a request. */
export interface TraceContext {
  traceparent: string;
  tracestate?: string;
}

/** How a run came in. One from the command line or the library has this only for its key, and has no `via`. */
export interface RequestFacts {
  via?: "api" | "a2a" | "mcp" | "chat" | "trigger" | "app";
  /** No two runs have the same. It is a hash, and includes who sent it. */
  key?: string;
  /** A hash of what was asked, to tell a repeat from another request under the same key. */
  digest?: string;
  /** The id of the A2A message that brought it. */
  message_id?: string;
  trace?: TraceContext;
}

/** Which message of a chat a run answers. */
export interface ChatTurn {
  /** The same for a message, its edits and its regenerations. */
  turn: string;
  /** A hash of all its messages. That of the request leaves the system messages out. */
  with_notes: string;
  /** The request named no `user`, so an equal one may be a stranger's. */
  anonymous?: boolean;
  /** For a first message: when the first of the equal ones came. */
  opened_at?: number;
}

/** The terms of a run that is a test, a case of an evaluation, or a call of `dept doctor`. */
export interface Trial {
  /** "test", "doctor", or the evaluation's id. */
  of: string;
  /** Which calls with no stub are really made. */
  reach: "nothing" | "reads" | "everything";
  /** Under "reads", a write with no stub fails, and is not told that it was done. */
  refuses_writes?: boolean;
  stubs?: Stubs;
  memories?: StartingMemories;
  /** Under "nothing", an HTTP rail blocks the texts that hold one of these. */
  rail_blocks?: string[];
  /** What all the evaluation's runs may cost together, when this one started. */
  budget_usd?: number;
  /** In an evaluation, the answer to any question. */
  answer?: string;
  /** A model request that fails is not sent again as it was. */
  no_retries?: boolean;
}

export interface Spend {
  calls: number;
  usd: number;
  /** The part of `usd` that is only assumed. */
  assumedUsd: number;
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  estimated: boolean;
  unpriced: boolean;
}

/** A write of a run that is set aside. `key` is that of its call, or of a remote agent's task. */
export interface SentWrite {
  key: string;
  task: string;
  member: string;
  tool: string;
  arguments: Record<string, unknown>;
  outcome: "succeeded" | "failed" | "unknown";
  reused?: boolean;
}

/** A workspace that only one machine has, so that its context's runs can go on only there. */
export interface KeptWorkspace {
  member: string;
  /** The host's name and the folder. Null for one from before Dept recorded that. */
  machine: string | null;
  /** Why the store cannot give it. */
  cause: string;
}
