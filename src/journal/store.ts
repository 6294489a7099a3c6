import type { Pin } from "../definitions/compile/pin.ts";
import type { AccessStore } from "./access-store.ts";
import type { Attachment, Decision, JournalEvent, Pending, RunStarted, RunStatus } from "./events.ts";
import type { Lease, Owner } from "./lease.ts";
import type { MarkStore } from "./mark-store.ts";
import type { Subscriber, SubscriptionStore } from "./subscription-store.ts";

/** An event with its JSON, so that it is serialised once. */
export interface EncodedEvent {
  event: JournalEvent;
  json: string;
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
  /** It has gone to another store. Here it can only be read. */
  moved?: true;
}

export interface RunQuery {
  limit: number;
  status?: RunStatus | RunStatus[];
  degraded?: boolean;
  context?: string;
  caller?: string;
  /** Of these teams only. */
  names?: string[];
  hasQuestion?: boolean;
  /** That of its request. */
  digest?: string;
  changedSince?: number;
  changedUntil?: number;
  /** By the last change of status, in place of the start. */
  byChange?: boolean;
  /** A run's id. Only those that come after it in the order. */
  before?: string;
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
  /** For a fork: the events that follow `start`. They are charged to nobody, and are news to nobody. */
  copied?: EncodedEvent[];
}

/** With `earlier`, that run has the same request key, and nothing was stored. */
export interface Created {
  lease?: Lease;
  earlier?: RunRow;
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

/** Every write is synced to disk before its promise resolves. */
export interface Store {
  access: AccessStore;
  subscriptions: SubscriptionStore;
  marks: MarkStore;

  /** Throws a conflict when the context belongs to another team, has other vars or has moved, or what it names was pruned. */
  create(run: NewRun): Promise<Created>;
  /** Gives nothing while another live process holds the run. Like all that posts mail, it throws a conflict for one that has moved. */
  claim(run: string, owner: Owner): Promise<Lease | undefined>;
  /** Extends the owner's leases, and says which runs it still holds. */
  renew(owner: Owner): Promise<string[]>;
  /** With `unlessMail`, keeps the lease and gives false when mail is waiting, so that no wake-up is lost. */
  release(lease: Lease, unlessMessages: boolean): Promise<boolean>;
  /** True once no run that claimed this context earlier is still at work. */
  hasTurn(run: string): Promise<boolean>;
  /** Throws LeaseLost unless the lease is the newest and the events follow the last one stored. */
  append(lease: Lease, events: EncodedEvent[]): Promise<void>;
  read(run: string, after?: number, limit?: number): Promise<JournalEvent[]>;
  /** As many as fit in `maxBytes`, and at least one. */
  readPage(run: string, after: number, maxBytes: number): Promise<{ events: JournalEvent[]; hasMore: boolean }>;

  saveDefinition(pin: Pin): Promise<void>;
  definition(hash: string): Promise<string>;
  context(id: string): Promise<Context | undefined>;
  /** For a context that a fork began: the run that was forked. */
  forkedFrom(context: string): Promise<RunRow | undefined>;
  /** A run and all the forks that go back to it, oldest first. */
  family(run: string): Promise<string[]>;
  run(id: string): Promise<RunRow | undefined>;
  runByKey(requestKey: string): Promise<RunRow | undefined>;
  /** Newest first. */
  runs(query: RunQuery): Promise<RunRow[]>;
  countRuns(query: Omit<RunQuery, "limit">): Promise<number>;
  /** The runs that have work to do and no live process, oldest first. The owner's own are left out. */
  claimableRuns(owner: Owner, limit: number): Promise<string[]>;
  /** The ids of those whose expiry has passed, and is not yet recorded. */
  expiredPendings(): Promise<string[]>;
  /** Those that a person can still decide, oldest first. */
  pendings(query: PendingQuery): Promise<Pending[]>;
  pending(id: string): Promise<Pending | undefined>;
  usage(sinceDay?: string): Promise<UsageRow[]>;

  /** A file that has this id already stays as it is. */
  saveFile(file: StoredFile, bytes: Uint8Array): Promise<void>;
  /** Erases what the file held. False when a run has used it, and it then stays as it is. */
  replaceUnusedFile(file: Attachment, bytes: Uint8Array): Promise<boolean>;
  file(id: string): Promise<StoredFile | undefined>;
  readFile(file: string): Promise<Uint8Array>;

  /** The first decision wins, and one that comes after the expiry is recorded as the expiry. */
  decide(pending: string, decision: Decision): Promise<DecisionResult>;
  /** These two give false when the run has ended. */
  requestCancel(run: string): Promise<boolean>;
  sendToTask(run: string, letter: TaskMessage): Promise<boolean>;
  inbox(owner: Owner): Promise<InboxMessage[]>;

  /** Takes from all the pools or from none. A draw under the same key replaces the earlier one. */
  draw(lease: Lease, draw: Draw, options?: { dryRun: boolean }): Promise<Shortfall | undefined>;
  refund(lease: Lease, key: string): Promise<void>;
  drawn(pool: string): Promise<number>;
  /** The part of that which is the assumed cost of calls that have ended. */
  assumed(pool: string): Promise<number>;
  /** Whether any live process has a model call in flight, whose unused reservation will come back to this pool. */
  hasCallsInFlight(pool: string): Promise<boolean>;
  close(): Promise<void>;
}

export function utcDay(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** The pool of a UTC day's model spending, in all or for one caller. The store keeps it up to date from the events. */
export function dailyPool(time: number, caller?: string): string {
  return `usd/${utcDay(time)}${caller === undefined ? "" : `/${caller}`}`;
}
