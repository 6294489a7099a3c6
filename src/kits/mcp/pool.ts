import type { Closable } from "../../policy/host.ts";
import type { Connection } from "./connection.ts";
import { McpFault } from "./link.ts";

/** Past this many, those that have been idle longest are ended early. */
const MAX_IDLE = 32;

export interface PoolLease {
  /** Those with the same key share a connection. */
  key: string;
  connect(): Connection;
  /** Is called before `connect`. What it gives tells when that connection must take no new request. */
  watch?(): () => boolean;
  idleSecs: number;
  /** Ends the connection when it aborts. */
  severed: AbortSignal;
}

interface Entry {
  key: string;
  connection: Connection;
  isOutdated?(): boolean;
  uses: number;
  timer?: NodeJS.Timeout;
}

/** One server's connections. One that has failed or is outdated takes no new request, and is ended once those in flight are over. */
export class Pool implements Closable {
  readonly #current = new Map<string, Entry>();
  /** Oldest first. */
  readonly #idle = new Set<Entry>();
  readonly #alive = new Set<Connection>();
  readonly #usedBy = new WeakMap<AbortSignal, Set<Entry>>();
  #isClosed = false;

  async use<T>(lease: PoolLease, work: (connection: Connection) => Promise<T>): Promise<T> {
    const entry = this.#take(lease);
    let hasFailed = false;
    try {
      return await work(entry.connection);
    } catch (error) {
      hasFailed = error instanceof McpFault && !entry.connection.isSound;
      throw error;
    } finally {
      entry.uses -= 1;
      if (hasFailed) this.#retire(entry);
      else if (entry.uses === 0) this.#rest(entry, lease.idleSecs);
    }
  }

  #take({ key, connect, watch, severed }: PoolLease): Entry {
    if (this.#isClosed) throw new McpFault("was ended, since Dept is closing", { hadNoEffect: true });
    const known = this.#current.get(key);
    if (known && (known.connection.hasClosed || known.isOutdated?.())) this.#retire(known);
    const entry = this.#current.get(key) ?? { key, isOutdated: watch?.(), connection: connect(), uses: 0 };
    this.#current.set(key, entry);
    this.#alive.add(entry.connection);
    this.#idle.delete(entry);
    clearTimeout(entry.timer);
    entry.uses += 1;
    this.#trackEntries(severed).add(entry);
    return entry;
  }

  #trackEntries(severed: AbortSignal): Set<Entry> {
    const known = this.#usedBy.get(severed);
    if (known) return known;
    const entries = new Set<Entry>();
    this.#usedBy.set(severed, entries);
    severed.addEventListener("abort", () => {
      for (const entry of entries) this.#retire(entry);
    });
    return entries;
  }

  #rest(entry: Entry, idleSecs: number): void {
    if (this.#isClosed || this.#current.get(entry.key) !== entry || !entry.connection.isSound) {
      this.#retire(entry);
      return;
    }
    entry.timer = setTimeout(() => this.#retire(entry), idleSecs * 1000).unref();
    const [oldest] = this.#idle.add(entry);
    if (oldest && this.#idle.size > MAX_IDLE) this.#retire(oldest);
  }

  #retire(entry: Entry): void {
    const { key, connection, uses, timer } = entry;
    if (this.#current.get(key) === entry) this.#current.delete(key);
    this.#idle.delete(entry);
    clearTimeout(timer);
    if (uses === 0) void connection.end().then(() => this.#alive.delete(connection));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const entry of this.#idle) this.#retire(entry);
    await Promise.all([...this.#alive].map((connection) => connection.end()));
  }
}
