import type { Pin } from "../definitions/compile/pin.ts";
import type { Attachment, Decision, JournalEvent, Pending, RunStarted, RunStatus } from "./events.ts";
import type { Lease, Owner } from "./lease.ts";
import type { NewNotification } from "./notifications.ts";
import type { NeedsWhole } from "./outline.ts";
import type { Subscriber } from "./subscription-store.ts";

/** An event with its JSON, so that it is serialised once. */
export interface EncodedEvent {
  event: JournalEvent;
  json: string;
  /** Those that it causes. They are saved in the same commit. */
  notifications?: NewNotification[];
}

/** The part of the store that a journal writes to. */
export interface EventLog {
  /** Resolves once they are on disk. Throws LeaseLost unless the lease is the newest and they follow the last one stored. */
  append(lease: Lease, events: EncodedEvent[]): Promise<void>;
}

/** What a person sends to one task, or word that someone who may not approve has tried to. */
export type TaskMessage = { id: string; task: string } & (
  | { kind: "note"; text: string }
  | { kind: "cancel_task" }
  | { kind: "refused"; pending: string; by: string }
);
export type RunMessage = { kind: "decision"; pending: string; decision: Decision } | { kind: "cancel" } | TaskMessage;

/** A message to a run's owner. It stays in the store until the journal has taken it in. */
export type InboxMessage = { run: string } & RunMessage;

export interface RunRow {
  run_id: string;
  context_id: string;
  name: string;
  /** Null when the operator started it. */
  caller: string | null;
  status: RunStatus;
  degraded: boolean;
  cost_usd: number;
  assumed_usd: number;
  started_at: string;
  /** When its status last changed. */
  changed_at: string;
  /** A live process holds it. */
  owned: boolean;
  /** The last process to take it up could not go on with it. */
  hasObstacle?: true;
  /** It has gone to another store. Here it can only be read. */
  moved?: true;
  /** Its process has died holding it at least twice in a row, so a server drives it only in a child process. */
  suspect?: true;
  /** It was ended without being loaded, and readers are given only the ends of its journal. */
  set_aside?: true;
  /** No work on it has begun, and nothing is known to be in its way. */
  queued?: true;
}

/** What a list shows of a run's first event. */
export interface RunPreview {
  /** Its start, as one line. */
  request: string;
  /** The first few, with long values cut. */
  vars: Record<string, string>;
  /** @internal */
  sent_vars?: string[];
  /** The people who asked for it. */
  started_by?: string[];
  /** What it is a part of: "test", "doctor", or an evaluation's id. */
  trial?: string;
}

/** Stands for the operator where runs are chosen by their caller. */
export const OPERATOR = "operator";

export interface RunQuery {
  limit: number;
  status?: RunStatus | RunStatus[];
  degraded?: boolean;
  context?: string;
  caller?: string;
  /** Of these teams only. */
  names?: string[];
  /** One that whoever started it may answer. */
  hasQuestion?: boolean;
  /** That of its request. */
  digest?: string;
  /** Only those that no caller started. */
  byOperator?: true;
  /** Leaves out the runs of tests, evaluations and the doctor. */
  withoutTrials?: true;
  /** Words that it must all have. `withHidden`: also in what a caller is not shown. */
  search?: { text: string; withHidden: boolean };
  startedSince?: number;
  startedUntil?: number;
  changedSince?: number;
  changedUntil?: number;
  /** By the last change of status, in place of the start. */
  byChange?: boolean;
  /** A run's id. Only those that come after it in the order. */
  before?: string;
}

/** The part of the store that a conversation reads its earlier runs from. */
export interface RunReader {
  read(run: string): Promise<JournalEvent[]>;
  readOutlined(run: string, needsWhole: NeedsWhole): Promise<JournalEvent[]>;
  runs(query: RunQuery): Promise<RunRow[]>;
  forkedFrom(context: string): Promise<RunRow | undefined>;
}

export interface PendingQuery extends Pick<RunQuery, "caller" | "names"> {
  run?: string;
  /** A pending's id. */
  after?: string;
  limit?: number;
}

export interface Context {
  name: string;
  vars: Record<string, string>;
}

export interface NewRun {
  start: EncodedEvent & { event: RunStarted };
  pin: Pin;
  /** With none, it is queued. */
  owner?: Owner;
  subscribers?: Subscriber[];
  /** For a fork: the events that follow `start`. They are charged to nobody, and nobody is notified of them. */
  copied?: EncodedEvent[];
}

/** With `earlier`, that run has the same request key, and nothing was stored. */
export interface Created<Run = RunRow> {
  lease?: Lease;
  earlier?: Run;
}

export interface StoredFile extends Attachment {
  /** The caller that may read it. The operator always may. */
  owner: string | null;
}

export interface DecisionResult {
  pending: Pending;
  /** False when something else was decided first, which `verdict` then gives. */
  accepted: boolean;
  verdict: Decision["verdict"];
}

/** An amount taken from a total that several runs and processes share. */
export interface Draw {
  key: string;
  amount: number;
  pools: { pool: string; limit: number }[];
}

export interface Shortfall {
  pool: string;
  limit: number;
  used: number;
}

export interface UsageRow {
  day: string;
  name: string;
  member: string;
  agent: string;
  /** Whoever started the run, else the agent whose peer did the work. Null for the operator's own. */
  caller: string | null;
  provider: string;
  model: string;
  calls: number;
  input_tokens: number;
  output_tokens: number;
  cost_usd: number;
  /** The part of `cost_usd` for which no provider has vouched. It holds the reservations of calls under way. */
  assumed_usd: number;
  estimated: boolean;
}

/** Names one attempt at a tool's call, in its run. */
export const nameAttempt = (call: string, subject: string): string => `${call} ${subject}`;

export function utcDay(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** The pool of a UTC day's model spending, in all or for one caller. The store keeps it up to date from the events. */
export function dailyPool(time: number, caller?: string): string {
  return `usd/${utcDay(time)}${caller === undefined ? "" : `/${caller}`}`;
}
