import type { EventBody, JournalEvent, Origin } from "./events.ts";
import { apply } from "./fold.ts";
import type { RunState } from "./state.ts";
import type { Encoded, Lease, Store } from "./store.ts";

/** Serialises an event, with any secret in it masked. */
export type Encoder = (event: JournalEvent) => Encoded;

/** A reply that is still streaming. Its chunks are live only: the journal gets the whole. */
export interface OpenMessage {
  origin: Origin;
  /** The id of the event that requested it. */
  after: number;
  text: string[];
  reasoning: string[];
}

/** The one way in which a run changes. An event takes effect in `state` at once, and reaches the disk in order. */
export class Journal {
  readonly state: RunState;
  readonly lease: Lease;
  readonly open = new Map<string, OpenMessage>();
  /** The last event that is on disk. Readers are shown nothing later. */
  durableId: number;
  /** Called once if a write fails. Nothing is stored after that. */
  onBroken: (error: unknown) => void = () => {};
  readonly #store: Store;
  readonly #encode: Encoder;
  #written: Promise<void> = Promise.resolve();
  #failure?: { error: unknown };
  #readers: (() => void)[] = [];

  constructor(store: Store, lease: Lease, state: RunState, encode: Encoder) {
    this.#store = store;
    this.#encode = encode;
    this.lease = lease;
    this.state = state;
    this.durableId = state.lastId;
  }

  append(body: EventBody & { clocks?: number[] }): void {
    const encoded = this.#encode({ id: this.state.lastId + 1, at: Date.now(), ...body });
    apply(this.state, encoded.event);
    if (this.#failure) return;
    this.#written = this.#store.append(this.lease, [encoded]).then(
      () => {
        this.durableId = encoded.event.id;
        this.notify();
      },
      (error) => {
        if (this.#failure) return;
        this.#failure = { error };
        this.onBroken(error);
      },
    );
  }

  /** Resolves when all that was appended is on disk. Nothing may leave the process before that. */
  async durable(): Promise<void> {
    await this.#written;
    if (this.#failure) throw this.#failure.error;
  }

  /** Resolves at the next stored event or streamed chunk. */
  changed(): Promise<void> {
    return new Promise((resolve) => this.#readers.push(resolve));
  }

  notify(): void {
    if (this.#readers.length > 0) for (const wake of this.#readers.splice(0)) wake();
  }
}
