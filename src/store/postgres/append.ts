import type { JournalEvent } from "../../journal/events.ts";
import { readEnding, readStatus } from "../../journal/fold.ts";
import { type Lease, LeaseLost } from "../../journal/lease.ts";
import type { EncodedEvent } from "../../journal/store.ts";
import { changesBy } from "../changes.ts";
import { type Database, jsonbOf } from "./database.ts";

/** The two arguments that `append` and `create_run` take for some events. */
export function batchOf(encoded: EncodedEvent[]): [bodies: string[], batch: string] {
  const events = encoded.map(({ event }) => event);
  const last = events.at(-1) as JournalEvent;
  const changes = encoded.flatMap(changesBy);
  const batch = {
    ...{ first: events[0]?.id, status: readStatus(last), at: last.at, changes },
    degraded: readEnding(last)?.degraded === true,
    usd: changes.reduce((sum, change) => sum + (change.is === "charge" ? change.usd : 0), 0),
  };
  return [encoded.map(({ json }) => json), jsonbOf(batch)];
}

interface Line {
  /** Those that have not been sent yet. */
  waiting?: EncodedEvent[];
  written: Promise<void>;
}

/** A run's events are stored in order. Those that come while a batch is on its way share the next one. */
export class Appender {
  readonly #db: Database;
  readonly #lines = new Map<string, Line>();

  constructor(db: Database) {
    this.#db = db;
  }

  append(lease: Lease, events: EncodedEvent[]): Promise<void> {
    const key = `${lease.epoch} ${lease.run}`;
    const before = this.#lines.get(key);
    if (before?.waiting) {
      before.waiting.push(...events);
      return before.written;
    }
    const waiting = [...events];
    const send = async (): Promise<void> => {
      await (before?.written ?? new Promise(setImmediate));
      line.waiting = undefined;
      if (!(await this.#db.call("append", lease.run, lease.epoch, ...batchOf(waiting)))) throw new LeaseLost(lease.run);
    };
    const line: Line = {
      waiting,
      written: send().finally(() => this.#lines.get(key) === line && this.#lines.delete(key)),
    };
    this.#lines.set(key, line);
    return line.written;
  }

  /** Resolves when all that was appended under this lease, or under any, has been stored or has failed. */
  async settled(lease?: Lease): Promise<void> {
    const lines = lease ? [this.#lines.get(`${lease.epoch} ${lease.run}`)] : [...this.#lines.values()];
    await Promise.allSettled(lines.map((line) => line?.written));
  }
}
