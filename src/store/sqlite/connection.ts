import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { DeptError, getMessage } from "../../base/errors.ts";
import { LeaseLost } from "../../journal/lease.ts";
import { newerStoreError } from "../errors.ts";
import { StoreUnavailable } from "../outages.ts";
import { withoutNul } from "../sql.ts";
import { MIGRATIONS } from "./migrations.ts";

export type Value = string | number | null | Uint8Array;

interface Write {
  work: () => unknown;
  resolve: (value: unknown) => void;
  reject: (error: unknown) => void;
}

const BUSY_MS = 10_000;
/** Waiting for the lock blocks the process, so a commit waits only briefly, and tries again in a later turn. */
const BRIEF_BUSY_MS = 20;
/** Then its writes fail. Runs wait for longer, in `Outages`. */
const PATIENCE_MS = 4000;
/** SQLite's codes for a lock that another holds, an error of the disk, and a full one. */
const [BUSY, IOERR, FULL] = [5, 10, 13];

const getPrimaryCode = (error: unknown): number => Number(Object(error).errcode) & 0xff;

/**
 * A long queue is committed in parts, so that the runs at its head call their models while the rest are stored.
 * Otherwise all runs move in step, and the process and its providers take turns to wait. A part is a share of the queue,
 * so that a write waits only a few turns of the event loop however many there are.
 */
const countWritesToCommit = (queued: number): number => Math.max(16, Math.ceil(queued / 4));

/** A SQLite connection that commits the writes of one turn of the event loop together, with one sync. */
export class Connection {
  readonly #file: string;
  readonly #driver: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  #queue: Write[] = [];
  #last?: Promise<unknown>;
  /** When the commit that is under way began. */
  #commitTime?: number;
  /** For how long the queued writes have waited for the lock. */
  #lockedMs = 0;
  wasMigrated = false;

  private constructor(file: string) {
    this.#file = file;
    this.#driver = new DatabaseSync(file, { timeout: BUSY_MS });
    this.#driver.function("now_ms", { deterministic: true }, () => this.#commitTime ?? Date.now());
  }

  static async open(file: string): Promise<Connection> {
    let connection: Connection | undefined;
    try {
      // SQLite would make it readable by all, and gives its log the same mode.
      if (file !== ":memory:" && !existsSync(file)) writeFileSync(file, "", { flag: "a", mode: 0o600 });
      connection = new Connection(file);
      await connection.#prepare();
      return connection;
    } catch (error) {
      if (connection) connection.#driver.close();
      throw explain(file, error);
    }
  }

  /** One read of a table, which an older format may lack. It migrates nothing. */
  static peek<Row>(table: string, query: string, file: string): Row[] {
    let connection: Connection | undefined;
    try {
      connection = new Connection(file);
      return connection.get("SELECT 1 FROM sqlite_schema WHERE name = ?", table) ? connection.all<Row>(query) : [];
    } catch (error) {
      throw explain(file, error);
    } finally {
      connection?.close();
    }
  }

  async #prepare(): Promise<void> {
    const version = (): number => this.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
    if (version() > MIGRATIONS.length) throw newerStoreError(this.#file);
    // With small pages, an event of a few KB strands less room. It takes effect only in a new file.
    // The log is merged at 4 MB, as it would be with the usual pages.
    this.#driver.exec("PRAGMA page_size = 2048; PRAGMA wal_autocheckpoint = 2000");
    // On macOS a plain sync stops at the drive's cache.
    this.#driver.exec("PRAGMA fullfsync = ON");
    // What is pruned or redacted is overwritten, and not merely marked as free.
    this.#driver.exec("PRAGMA secure_delete = ON");
    // Changing the mode ignores the busy timeout, so processes that create a store at once must try again.
    for (let tries = 1; ; tries++) {
      try {
        this.#driver.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
        break;
      } catch (error) {
        if (tries === 100 || !/locked/.test(getMessage(error))) throw error;
        await sleep(20);
      }
    }
    if (version() === MIGRATIONS.length) return;
    // If this fails the connection is closed, which rolls it back.
    this.run("BEGIN IMMEDIATE");
    // A newer Dept may have come first.
    if (version() > MIGRATIONS.length) throw newerStoreError(this.#file);
    this.wasMigrated = version() > 0 && version() < MIGRATIONS.length;
    for (const migration of MIGRATIONS.slice(version())) this.#driver.exec(migration);
    this.#driver.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
    this.run("COMMIT");
  }

  #statement(sql: string): StatementSyncInstance {
    const statement = this.#statements.get(sql) ?? this.#driver.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  /** Gives the number of rows changed. */
  run(sql: string, ...values: Value[]): number {
    return Number(this.#statement(sql).run(...values.map(withoutNul)).changes);
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#statement(sql).all(...values.map(withoutNul)) as Row[];
  }

  iterate<Row>(sql: string, ...values: Value[]): Iterable<Row> {
    return this.#statement(sql).iterate(...values.map(withoutNul)) as Iterable<Row>;
  }

  /** A write whose old values must not linger in free pages or in the log. */
  async erase<T>(work: () => T): Promise<T> {
    const result = await this.write(work);
    this.#driver.exec("PRAGMA wal_checkpoint(TRUNCATE)");
    return result;
  }

  async emptyLog(patienceMs: number): Promise<boolean> {
    for (const until = performance.now() + patienceMs; ; await sleep(5 * BRIEF_BUSY_MS)) {
      this.#driver.exec(`PRAGMA busy_timeout = ${BRIEF_BUSY_MS}`);
      try {
        if (!this.get<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)")?.busy) return true;
      } catch (error) {
        throw explain(this.#file, error);
      } finally {
        this.#driver.exec(`PRAGMA busy_timeout = ${BUSY_MS}`);
      }
      if (performance.now() >= until) return false;
    }
  }

  /** For a connection that has no other user. It holds the write lock from its start, unless it only reads. */
  async transaction<T>(isReadOnly: boolean, work: () => Promise<T>): Promise<T> {
    try {
      this.run(isReadOnly ? "BEGIN" : "BEGIN IMMEDIATE");
      const value = await work();
      this.run("COMMIT");
      return value;
    } catch (error) {
      if (this.#driver.isTransaction) this.#driver.exec("ROLLBACK");
      throw explain(this.#file, error);
    }
  }

  /** Gives the free pages back to the file system. */
  compact(): void {
    try {
      // Erased memories keep their places until now, since only VACUUM clears what moving the others leaves behind.
      this.#driver.exec("DELETE FROM memory_texts WHERE number NOT IN (SELECT number FROM memories)");
      this.#driver.exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch (error) {
      throw explain(this.#file, error);
    }
  }

  /** `work` may refuse, with a DeptError or LeaseLost, only before it has changed anything. */
  write<T>(work: () => T): Promise<T> {
    const written = new Promise<T>((resolve, reject) => {
      if (this.#queue.push({ work, resolve: resolve as Write["resolve"], reject }) === 1) {
        setImmediate(() => this.#commit());
      }
    });
    this.#last = written;
    return written;
  }

  /** As `write`, but ahead of those that are queued. */
  writeFirst<T>(work: () => T): Promise<T> {
    if (this.#queue.length === 0) return this.write(work);
    return new Promise((resolve, reject) =>
      this.#queue.unshift({ work, resolve: resolve as Write["resolve"], reject }),
    );
  }

  /** True while that write has not begun, and no other has been queued behind it. */
  isLastQueued(written: Promise<unknown>): boolean {
    return this.#queue.length > 0 && this.#last === written;
  }

  /** False while another connection has the lock, and it is worth trying again. */
  #begin(isLastTry: boolean): boolean {
    const lockedMs = this.#lockedMs + 2 * BRIEF_BUSY_MS;
    this.#lockedMs = 0;
    this.#driver.exec(`PRAGMA busy_timeout = ${BRIEF_BUSY_MS}`);
    try {
      this.run("BEGIN IMMEDIATE");
      return true;
    } catch (error) {
      if (getPrimaryCode(error) !== BUSY || isLastTry || lockedMs >= PATIENCE_MS) throw error;
      this.#lockedMs = lockedMs;
      return false;
    } finally {
      this.#driver.exec(`PRAGMA busy_timeout = ${BUSY_MS}`);
    }
  }

  #commit(isLastTry = false): void {
    if (this.#queue.length === 0) return;
    let writes: Write[] = [];
    try {
      if (!this.#begin(isLastTry)) return void setTimeout(() => this.#commit(), BRIEF_BUSY_MS);
      writes = this.#queue.splice(0, countWritesToCommit(this.#queue.length));
      if (this.#queue.length > 0) setImmediate(() => this.#commit());
      this.#commitTime = Date.now();
      const replies = writes.map(({ work, resolve, reject }) => {
        try {
          const value = work();
          return () => resolve(value);
        } catch (error) {
          if (error instanceof DeptError || error instanceof LeaseLost) return () => reject(error);
          throw error;
        }
      });
      this.run("COMMIT");
      for (const reply of replies) reply();
    } catch (error) {
      if (this.#driver.isOpen && this.#driver.isTransaction) this.#driver.exec("ROLLBACK");
      // The rest would meet the same fault, and each part would wait out a locked file again.
      for (const { reject } of [...writes, ...this.#queue.splice(0)]) reject(explain(this.#file, error));
    } finally {
      this.#commitTime = undefined;
    }
  }

  /** Resolves when the writes that are queued have been committed or have failed. */
  async flush(): Promise<void> {
    if (this.#queue.length > 0) await Promise.allSettled([this.#last]);
  }

  close(): void {
    while (this.#queue.length > 0) this.#commit(true);
    if (!this.#driver.isOpen) return;
    try {
      // The driver keeps the file open until its statements are collected, so closing alone would leave the log unmerged.
      this.#driver.exec("PRAGMA wal_checkpoint(PASSIVE)");
    } catch {
      // Nothing is lost: the next connection reads the log.
    }
    this.#driver.close();
  }
}

function explain(file: string, error: unknown): DeptError {
  if (error instanceof DeptError) return error;
  const remedy = "Check that it is a Dept store, that you may write to its folder, and that the disk has room.";
  const summary = `The store ${file} cannot be used: ${getMessage(error)}.`;
  const code = getPrimaryCode(error);
  if (code === BUSY) return new StoreUnavailable(summary, "Let the program that has locked it finish, or end it.");
  return code === IOERR || code === FULL
    ? new StoreUnavailable(summary, remedy)
    : new DeptError("store", summary, remedy);
}
