import type { JournalEvent } from "./events.ts";
import { getTraits } from "./traits.ts";

/** Someone outside who is to be told how one run fares. */
export interface Subscriber {
  kind: "webhook" | "a2a";
  /** Unique for its run and kind. */
  id: string;
  settings: Record<string, unknown>;
}

export interface Subscription extends Subscriber {
  run: string;
  /** It has been told of all up to this event. */
  delivered: number;
  /** Failures in a row. */
  failures: number;
}

/** A subscription falls due in the very commit that stores such an event, so no crash can lose the news. */
export function isNotifiable(event: JournalEvent): boolean {
  return getTraits(event).notifies === true;
}

export interface SubscriptionStore {
  /** It is told of what happens from now on. One with the same id gets the new settings. */
  add(run: string, subscriber: Subscriber): Promise<void>;
  list(run: string, kind: Subscriber["kind"]): Promise<Subscription[]>;
  remove(run: string, kind: Subscriber["kind"], id: string): Promise<void>;
  /** Takes some that have news, and keeps every other process off them for `holdMs`. */
  takeDue(kind: Subscriber["kind"], limit: number, holdMs: number): Promise<Subscription[]>;
  /** Stores `told` and `failures`. It is not due again before `notBefore`. */
  release(subscription: Subscription, notBefore: number): Promise<void>;
}
