import type { Pin } from "../definitions/pin.ts";
import type { Decision, JournalEvent, Pending, RunStarted, RunStatus } from "./events.ts";

export const LEASE_MS = 15_000;

/** One open `Dept`. `machine` and `pid` let a neighbour see at once that it has died. */
export interface Owner {
  id: string;
  machine: string;
  pid: number;
}

export interface Lease {
  run: string;
  /** Grows with every claim. A write under an older epoch is refused. */
  epoch: number;
}

export class LeaseLost extends Error {
  constructor(run: string) {
    super(`Another process has taken over the run ${run}`);
  }
}

/** An event with its JSON, so that it is serialised once. */
export interface Encoded {
  event: JournalEvent;
  json: string;
}

/** What a person sends to one task. */
export type TaskLetter = { id: string; task: string } & ({ kind: "note"; text: string } | { kind: "cancel_task" });
export type Letter = { kind: "decision"; pending: string; decision: Decision } | { kind: "cancel" } | TaskLetter;

/** A message to a run's owner. It stays in the store until the journal has taken it in. */
export type Mail = { run: string } & Letter;

export interface RunRow {
  run_id: string;
  context_id: string;
  name: string;
  status: RunStatus;
  degraded: boolean;
  cost_usd: number;
  started_at: string;
  /** A live process holds it. */
  owned: boolean;
}

export interface Delivery {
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
  model: string;
  calls: number;
  input_tokens: number;
  output_tokens: number;
  cost_usd: number;
  estimated: boolean;
}

/** Every write is synced to disk before its promise resolves. */
export interface Store {
  /** Throws a conflict when the context belongs to another team or has other vars. With no owner, it is queued. */
  create(start: Encoded & { event: RunStarted }, pin: Pin, owner?: Owner): Promise<Lease | undefined>;
  /** Gives nothing while another live process holds the run. */
  claim(run: string, owner: Owner): Promise<Lease | undefined>;
  /** Extends the owner's leases, and says which runs it still holds. */
  renew(owner: Owner): Promise<string[]>;
  /** With `unlessMail`, keeps the lease and gives false when mail is waiting, so that no wake-up is lost. */
  release(lease: Lease, unlessMail: boolean): Promise<boolean>;
  /** True once no run that claimed this context earlier is still at work. */
  hasTurn(run: string): Promise<boolean>;
  /** Throws LeaseLost unless the lease is the newest and the events follow the last one stored. */
  append(lease: Lease, events: Encoded[]): Promise<void>;
  read(run: string, after?: number): Promise<JournalEvent[]>;

  keepDefinition(pin: Pin): Promise<void>;
  definition(hash: string): Promise<string>;
  context(id: string): Promise<{ name: string; vars: Record<string, string> } | undefined>;
  run(id: string): Promise<RunRow | undefined>;
  /** Newest first. `before` is a run's id. */
  runs(filter: { limit: number; status?: RunStatus; context?: string; before?: string }): Promise<RunRow[]>;
  /** Those that a person can still decide, oldest first. */
  pendings(run?: string): Promise<Pending[]>;
  pending(id: string): Promise<Pending | undefined>;
  usage(sinceDay?: string): Promise<UsageRow[]>;

  /** The first decision wins, and one that comes after the expiry is recorded as the expiry. */
  decide(pending: string, decision: Decision): Promise<Delivery>;
  /** These two give false when the run has ended. */
  requestCancel(run: string): Promise<boolean>;
  postToTask(run: string, letter: TaskLetter): Promise<boolean>;
  mail(owner: Owner): Promise<Mail[]>;

  /** Takes from all the pools or from none. A draw under the same key replaces the earlier one. */
  draw(lease: Lease, draw: Draw, options?: { dryRun: boolean }): Promise<Shortfall | undefined>;
  refund(lease: Lease, key: string): Promise<void>;
  /** Whether any live process has a model call in flight, whose unused reservation will come back. */
  hasCallsInFlight(): Promise<boolean>;
  close(): Promise<void>;
}

export function dayOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** The pool of a UTC day's model spending. The store keeps it up to date from the events. */
export function dailyPool(time: number): string {
  return `usd/${dayOf(time)}`;
}
