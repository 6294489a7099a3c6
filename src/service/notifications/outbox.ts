import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import { getMessage } from "../../base/errors.ts";
import type { Worker } from "../../engine/worker.ts";
import type { JournalEvent } from "../../journal/events.ts";
import type { Subscriber, Subscription } from "../../journal/subscription-store.ts";
import { isNotifiable } from "../../journal/traits.ts";
import type { Outgoing } from "../../net/egress.ts";
import { readRetryAfter } from "../../net/retry-after.ts";

const AT_ONCE = 16;
const TIMEOUT_MS = 15_000;
/** Longer than a delivery can take, so only one that died with its process is taken again. */
const HOLD_MS = TIMEOUT_MS + 5000;
const LONGEST_WAIT_MS = 3_600_000;
/** With the waits doubling from a second, these span about three days. */
const MAX_FAILURES = 84;

/** The request that tells a subscriber of one event, or nothing when it is not to hear of that one. */
export type Composer = (subscription: Subscription, event: JournalEvent) => Promise<Outgoing | undefined>;

interface Failure {
  cause: string;
  isFinal: boolean;
  /** How long the receiver asked to be left. */
  waitMs?: number;
}

/**
 * Notifies the subscribers of runs: in order, at least once, and only at addresses that tools may reach.
 * Each kind has its own, so that callers' slow receivers cannot hold up the operator's webhooks.
 */
export class Outbox {
  readonly #worker: Worker;
  readonly #kind: Subscriber["kind"];
  readonly #compose: Composer;
  readonly #log: Logger;
  readonly #stopping = new AbortController();
  readonly #underWay = new Set<Promise<void>>();
  #lastRound: Promise<unknown> = Promise.resolve();

  constructor(worker: Worker, kind: Subscriber["kind"], compose: Composer, log: Logger) {
    this.#worker = worker;
    this.#kind = kind;
    this.#compose = compose;
    this.#log = log;
    setMaxListeners(AT_ONCE * 2, this.#stopping.signal);
  }

  /** Starts what is due, and does not wait for it: a slow receiver takes up only one of the places. */
  round(): Promise<void> {
    // Rounds take turns, or each would count the same free places.
    const round = this.#lastRound.then(() => this.#startDue());
    this.#lastRound = round.catch(() => {});
    return round;
  }

  async #startDue(): Promise<void> {
    const room = AT_ONCE - this.#underWay.size;
    if (room <= 0 || this.#stopping.signal.aborted) return;
    for (const subscription of await this.#worker.store.subscriptions.takeDue(this.#kind, room, HOLD_MS)) {
      const delivery = this.#deliver(subscription)
        .finally(() => this.#underWay.delete(delivery))
        .then(() => this.round())
        // The hold runs out, and the delivery is then tried again.
        .catch((error) => this.#logFailure(subscription, getMessage(error), false));
      this.#underWay.add(delivery);
    }
  }

  #logFailure({ run, kind }: Subscription, error: string, isGivenUp: boolean): void {
    this.#log[isGivenUp ? "error" : "warn"]({ run, kind, error }, isGivenUp ? "delivery given up" : "delivery failed");
  }

  /** Gives why it failed, if it did. */
  async #send(request: Outgoing): Promise<Failure | undefined> {
    const { project } = this.#worker;
    const options = { isWrite: true, timeoutMs: TIMEOUT_MS, maxBytes: 1024, signal: this.#stopping.signal };
    const exchange = await project.egress(project.secrets()).send(request, options);
    if (!exchange.answered) return { cause: exchange.error, isFinal: exchange.refused === true };
    const { status, headers } = exchange;
    if (status < 300) return undefined;
    return { cause: `HTTP ${status}`, isFinal: status === 410, waitMs: readRetryAfter(headers) };
  }

  /** One event at a time. The subscription stays due while it has more. */
  async #deliver(subscription: Subscription): Promise<void> {
    const { store } = this.#worker;
    const event = (await store.read(subscription.run, subscription.delivered)).find(isNotifiable) as JournalEvent;
    const fault = await this.#compose(subscription, event).then(
      (request) => request && this.#send(request),
      (error): Failure => ({ cause: getMessage(error), isFinal: false }),
    );
    if (fault && this.#stopping.signal.aborted) return store.subscriptions.release(subscription, 0);
    const failures = subscription.failures + 1;
    const isOver = !fault || fault.isFinal || failures >= MAX_FAILURES;
    if (fault) this.#logFailure(subscription, fault.cause, isOver);
    if (isOver) return store.subscriptions.release({ ...subscription, delivered: event.id, failures: 0 }, 0);
    const waitMs = Math.min(LONGEST_WAIT_MS, Math.max(fault.waitMs ?? 0, 1000 * 2 ** (failures - 1)));
    return store.subscriptions.release({ ...subscription, failures }, Date.now() + waitMs);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#lastRound;
    await Promise.all(this.#underWay);
  }
}
