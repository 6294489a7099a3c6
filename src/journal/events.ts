import type { Effect } from "../definitions/tool-traits.ts";
import type { Destination } from "./notifications.ts";
import type { Trail } from "./posts.ts";
import type {
  Attachment,
  CallPart,
  ChatTurn,
  Commit,
  Decision,
  EndStatus,
  FileLink,
  Finish,
  GivenFile,
  LimitOverrides,
  NoticeKind,
  Outcome,
  Part,
  Pending,
  Reason,
  RefusedFiles,
  Reopening,
  RequestFacts,
  RunStatus,
  SentWrite,
  Spend,
  StepSummary,
  ToolResult,
  Trial,
  Usage,
} from "./values.ts";

export type * from "./values.ts";

// A field that is marked internal is stored like any other, but is left out of the package's types.

/** The version of these events and of the keys in them. Each run records the one that it was written in. */
export const FORMAT = 2;

/** Where a run that is a fork comes from. */
export interface Fork {
  run: string;
  /** The task that is run again. */
  task: string;
  /** @internal The run that all the forks before it go back to. */
  family: string;
  /** In place of the brief that the task would be given. */
  brief?: string;
  /** The members whose workspaces lack files that earlier work wrote. */
  lacks_files?: string[];
  /** How many copied events follow the first. */
  copied: number;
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
  /** @internal The names of those that its caller sent. A caller is not shown the others, which its token pins. */
  sent_vars?: string[];
  model?: string;
  limits: LimitOverrides;
  /** The zone in which its members are told the date. Runs of format 1 have none. */
  timezone?: string;
  /** @internal What expressions read as `now`, when that is not this event's time: in a fork, or in a test. */
  now?: number;
  /** @internal The models that were objects in the process that started it. */
  host_models: string[];
  files?: Attachment[];
  /** Whose grant it runs under. Absent when the operator started it. */
  caller?: string;
  /** The people who asked for it: the holder of a token, or a message's author. A fork adds to those of its origin. */
  started_by?: string[];
  /** @internal */
  request?: RequestFacts;
  /** @internal */
  trial?: Trial;
  fork?: Fork;
  /** @internal The name under which its caps, writes and denials are kept, when that is not its context's. */
  ledger?: string;
  /** Its request, or the conversation that it goes on from, holds outside text. This says where that came from. */
  outside?: string;
  /** @internal */
  chat?: ChatTurn;
  /** @internal The thread in which its questions and its answer are posted. */
  reply_to?: Destination;
  /** @internal */
  trail?: Trail;
}

/** @internal What a run has from the conversation that it comes from. */
export type Lineage = Pick<RunStarted, "chat" | "ledger" | "outside" | "trail">;

/** The run is about to end without being loaded. Until it is retried, readers get no event between the first and this. */
export interface RunSetAside {
  type: "run.set_aside";
  /** @internal */
  spent: Spend;
  /** @internal */
  spent_by: (Spend & { member: string })[];
  /** @internal */
  scripted: boolean;
  /** @internal */
  writes: SentWrite[];
}

export type RunEventBody =
  | RunStarted
  | RunSetAside
  | { type: "run.waiting" }
  /** `lacks_files`: the members whose workspaces a person has abandoned. */
  | { type: "run.changed"; limits: LimitOverrides; definition?: string; lacks_files?: string[] }
  | {
      type: "run.reopened";
      cause: "resume" | "retry";
      /** Who took it up again, unless that was the operator. */
      started_by?: string[];
      /** @internal */
      tasks: Reopening[];
    }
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
  /** @internal */
  reserved: Usage;
  reserved_usd: number;
  /** @internal */
  bytes: number;
  /** Some history was cut or left out to fit. The journal keeps all of it. */
  trimmed?: boolean;
  /** By call: how many characters of its result there was room for. The model can ask for the rest. */
  shown?: Record<string, number>;
  /** The reply was written in advance, and comes from no real model. */
  scripted?: boolean;
}

export interface Charge {
  message: string;
  usage: Usage;
  cost_usd: number;
  /**
   * Whether the provider `reported` the cost itself, or it is the tokens that the provider `counted` at the model's
   * price, or it is only `assumed`, as for a call that was cut. Events of format 1 have none.
   */
  cost_basis?: "reported" | "counted" | "assumed";
  /** A remote or coding agent has told nothing of its cost, so `cost_usd` is not its real cost. */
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
  /** `resumed`: the session held what came before, so that was not told again. `charged_usd`: its cost so far. */
  | { type: "coding.prompted"; program: string; session: string; resumed: boolean; charged_usd?: number }
  /** A person's decision is about to reach it. An approval of this subject is now used up. */
  | {
      type: "coding.answered";
      call: string;
      /** @internal */
      subject: string;
    }
  /** What it has reported so far for the reply that is open. A crash loses the reply, and not this cost. */
  | { type: "coding.spent"; message: string; cost_usd: number }
  /** Its program ended in the middle of a turn, which is now in doubt. */
  | { type: "coding.lost"; error: string }
  | { type: "coding.stopped"; stop_reason: CodingStop; text?: string };

/** What the record holds of the turns that a summary stands for, so that later runs need not read those. */
export interface Carried {
  /** How often each tool succeeded. */
  calls?: Record<string, number>;
  files?: Attachment[];
  commits?: Commit[];
  /** The runs among them that had not ended. */
  open?: string[];
  /** Some still older turns are in no summary. */
  lost?: boolean;
}

/** It stands for the earlier tasks of the thread, and for the task's own first entries but the brief. */
export interface Summary {
  /** Empty when the model gave none. Nothing is then replaced. */
  text: string;
  /** @internal */
  covers: number;
  /** @internal How many of the newest earlier turns it does not stand for. */
  keeps?: number;
  /** @internal How many characters of the oldest of those it holds already. */
  into?: number;
  /** @internal */
  carried?: Carried;
  /** @internal Its turns are the earlier requests and answers of a pipeline or a workflow, and no thread. */
  of_requests?: boolean;
}

export interface ModelReplied extends Charge {
  type: "model.replied";
  parts: Part[];
  finish: Finish;
  /** @internal Output rails do not see reasoning, so under them it is kept for the model alone. */
  hide_reasoning?: boolean;
  /** The limit that made this the task's last reply. */
  limit?: Reason;
  /** The model tried to call a tool, and this is why the call cannot be read. */
  malformed?: string;
  /** Its first deltas proved to be reasoning, whose opening tag never came. They are no part of its text. */
  began_in_thought?: boolean;
  /** @internal */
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
  /** The provider refused the call for its rate or load. That uses up no retry. */
  refused?: boolean;
  /** @internal The smaller sizes to try, after an overflow. */
  max_bytes?: number;
  /** @internal */
  max_output_tokens?: number;
  /** @internal The context window that the server's refusal named. */
  window?: number;
  /** @internal The model spent the default cap on reasoning, and gets that of a model that reasons from now on. */
  thinks?: boolean;
  /** @internal No model would write this summary, so the task goes on without it. */
  no_summary?: "history" | "requests";
}

export interface TaskStarted {
  type: "task.started";
  depth: number;
  thread: string;
  /** @internal The earlier run that holds the task before it in its thread. The entry thread needs none. */
  follows?: string;
  /** The key of the call that ordered it. */
  call?: string;
  /** It works in the background, under its parent's `sub_agents`. */
  spawned?: boolean;
  /** @internal Tasks that fell short, and that this one goes on from. They are never retried after that. */
  builds_on?: string[];
  /** The steps before it have read outside text. This says where that came from. */
  outside?: string;
  /** For a peer's task: the agent whose grant allows it, as `agent:<slug>`. */
  caller?: string;
  /** For a tool step: the tool that it calls, with no model. */
  tool?: string;
}

/** The memories that a task's instructions hold, newest first. Their texts are never in a journal. */
export interface TaskRecalled {
  type: "task.recalled";
  memories: string[];
  /** Its agent has older ones. */
  has_more?: boolean;
  /** Some hold outside text. This says where that came from. */
  outside?: string;
}

export interface ToolStarted {
  type: "tool.started";
  call: string;
  tool: string;
  effect: Effect;
  arguments: Record<string, unknown>;
  /** @internal For a write to the outside: a hash of what it acts on, by which it is known under another name. */
  target?: string;
}

export type Answer = Pick<Outcome, "output" | "files" | "degraded" | "same_as">;

export type TaskEventBody =
  | TaskStarted
  | TaskRecalled
  /** Its reply was not its last: it waits for these children, and will be woken. */
  | { type: "task.paused"; children: string[] }
  | {
      type: "task.retried";
      /** @internal */
      tasks: Reopening[];
    }
  | {
      type: "task.noted";
      /** @internal */
      mail: string;
      text: string;
    }
  | {
      type: "task.canceling";
      /** @internal */
      mail: string;
    }
  /** `limit` is the run-wide limit that a result in it met. */
  | {
      type: "task.told";
      kind: NoticeKind;
      text: string;
      files?: GivenFile[];
      limit?: Reason;
      /** @internal */
      replaces?: RefusedFiles;
    }
  | { type: "task.ended"; outcome: Outcome }
  | { type: "model.waiting"; model: string; wait_ms: number; cause: string }
  | ModelRequested
  | ModelReplied
  | ModelFailed
  | RemoteEventBody
  | CodingEventBody
  /** Calls that Dept makes for a coding agent, once that has given its answer. */
  | {
      type: "task.delivering";
      calls: CallPart[];
      /** @internal */
      answer: Answer;
    }
  /** The call of a tool step. A retry makes a new one. */
  | { type: "task.calling"; calls: CallPart[] }
  | ToolStarted
  /** The call's last attempt was turned away for want of a sign-in, and counts as never made. */
  | { type: "tool.unsent"; call: string }
  /** The workspace files that the call hands on, by path, as they were when it was made. */
  /** A write's outcome was unknown, and the read that its `confirm` names was made. */
  | { type: "tool.checked"; call: string; tool: string; arguments: Record<string, unknown>; is_done: boolean }
  | { type: "tool.took"; call: string; files: Record<string, Attachment>; outside?: string }
  | { type: "tool.ended"; call: string; tool: string; result: ToolResult }
  | {
      type: "pending.opened";
      call?: string;
      /** @internal */
      subject: string;
      pending: Pending;
      /** @internal The output rails have read its arguments, as they do those of a write. */
      passed_rails?: boolean;
    }
  /** With `after_end`, the run had ended in that way, and stays so. */
  | { type: "pending.closed"; pending_id: string; decision: Decision; after_end?: Pick<Outcome, "status" | "degraded"> }
  /** Someone who may not approve has tried to. */
  | {
      type: "approval.refused";
      /** @internal */
      mail: string;
      pending_id: string;
      by: string;
    }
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
  /** @internal The working time so far, in milliseconds, of the task, each of its ancestors and the run. */
  clocks?: number[];
  /** @internal On the intent of an effect: the id of the owner that is about to send it. */
  sender?: string;
  /** In a fork: it is a copy, at no cost, of what happened in this run. */
  reused?: string;
};

/** The code of a task's failure when an input rail blocked a person's note, which is then dropped. */
export const NOTE_BLOCKED = "note_blocked";

/** The code of a task's failure when a remote agent is not sent it again, and the first try left no answer. */
export const REPEATED_TASK = "repeated_task";

/** The code of the failure of a run that was set aside. */
export const SET_ASIDE = "set_aside";

export const NO_USAGE: Usage = { input_tokens: 0, output_tokens: 0 };

export const RUN_ORIGIN = { task: null, parent: null, member: null } as const;

export function joinText(parts: Part[], type: "text" | "reasoning" = "text"): string {
  return parts.reduce((text, part) => (part.type === type ? text + part.text : text), "");
}

/** The part of a charge for which no provider has vouched: all of it, or none. */
export function assumedUsd({ cost_usd, cost_basis, usage }: Charge): number {
  return (cost_basis ? cost_basis === "assumed" : usage.estimated) ? cost_usd : 0;
}

export function hasEnded(status: RunStatus): status is EndStatus {
  return status !== "working" && status !== "waiting";
}

/** Whether it is a question that whoever started the run may be the one to answer. */
export function isForStarter({ kind, by, self }: Pending): boolean {
  return kind === "question" && (!by || self === true);
}

/** To whoever started the run, a question that is for others is one more thing that waits for a person. */
export function getKindForStarter(pending: Pending): Pending["kind"] {
  return pending.kind === "question" && !isForStarter(pending) ? "approval" : pending.kind;
}
