import { LEASE_MS, SUSPECT_CRASHES } from "../journal/lease.ts";
import { raw, type Scalar, type Sql, sql } from "./sql.ts";

/**
 * Runs the SQL that SQLite and PostgreSQL both speak. Write a table as `dept.runs`, and the database's clock as
 * `dept.now_ms()`, which stands still during a write.
 */
export interface Database {
  dialect: Dialect;
  all<Found>(query: Sql): Promise<Found[]>;
  /** For a read that may go through much of a table to give a few rows. It does not hold this process up. */
  scan<Found>(query: Sql): Promise<Found[]>;
  /**
   * Runs the statements in one transaction, and gives the last one's rows once it is on disk. They are sent together,
   * so a process that freezes holds no lock. They must be safe to run twice: a lost answer makes PostgreSQL's driver
   * send them again.
   */
  write<Found>(...statements: Sql[]): Promise<Found[]>;
  /** A write whose old values must not linger on disk, as far as the database can see to that. */
  erase<Found>(statement: Sql): Promise<Found[]>;
  /** Clears what was deleted out of SQLite's log, without holding the process up. False if readers keep it for that long. */
  emptyLog(patienceMs: number): Promise<boolean>;
  /** Only for upkeep, on a connection of its own. */
  transaction<T>(mode: TransactionMode, work: (transaction: Transaction) => Promise<T>): Promise<T>;
  /** Frees the space of deleted rows, as far as the database can beside running servers. */
  compact(): Promise<void>;
  /** Makes a write that needs new room. It throws, or keeps trying, while the store is full, read-only or away. */
  probe(): Promise<void>;
  close(): Promise<void>;
}

export type Reader = Pick<Database, "dialect" | "all">;

export interface Lookup {
  /** It has only letters, digits, `-` and `_`. */
  term: string;
  /** Longer terms that start so count too. */
  isStart: boolean;
}

/** What to look for in the full-text index of runs. */
export type Search = Lookup | { all: Search[] } | { any: Search[] };

export function writeSearch(search: Search, and: string, or: string, writeLookup: (lookup: Lookup) => string): string {
  if ("term" in search) return writeLookup(search);
  const [parts, operator] = "all" in search ? [search.all, and] : [search.any, or];
  return `(${parts.map((part) => writeSearch(part, and, or, writeLookup)).join(` ${operator} `)})`;
}

/** Where the two databases differ. */
export interface Dialect {
  /** Ends a SELECT, and locks its rows until the write ends. On SQLite a write has the whole database. */
  forUpdate: Sql;
  /** The same, but it passes over the rows that another write has locked. */
  skipLocked: Sql;
  /** Follows a table's name. SQLite has no statistics here, so it is told which index to use. */
  indexedBy(index: string): Sql;
  /** The column that gives the order in which a table's rows were added. */
  rowOrder: Sql;
  /** Selects, as `number`, the memories that the full-text index has under a term of letters and digits. */
  findMemories(term: string): Sql;
  /** A condition on `dept.runs`: the full-text index has the run under these terms. */
  matchRuns(search: Search): Sql;
  /** The same for one row of `dept.run_texts`, without the index. SQLite's is quick enough to need none. */
  matchTerms?(search: Search): Sql;
  /** Takes one short step in clearing the words of deleted runs out of the index, and gives whether more are needed. */
  purgeRunTerms?(db: Reader, isFirstStep: boolean): Promise<boolean>;
  /** A table with a row for each of these, which is JSON in the column `value`. */
  eachOf(rows: object[]): Sql;
  /** A statement after which no run is pruned until the write ends. */
  holdOffPruning: Sql;
  /** Whether `pendings` has the columns `kind` and `decider`. */
  hasPendingDetails: boolean;
}

/**
 * `read` sees one moment of the store. `write` excludes other upkeep. `alone` also keeps runs from being started or
 * claimed, and so must be brief.
 */
export type TransactionMode = "read" | "write" | "alone";

export type Row = Record<string, Scalar>;

export interface Transaction extends Reader {
  /** Holds at most `pageRows` in memory. */
  each<Found>(pageRows: number, query: Sql): AsyncIterable<Found>;
  /** The rows all have the same keys. */
  insert(table: string, rows: Row[], onConflict?: string): Promise<void>;
}

/** A boolean as it is read. SQLite gives 0 and 1. */
export type Flag = boolean | 0 | 1;

/** A condition on `dept.runs`: a live owner holds the run. */
export const IS_LEASED = sql`EXISTS (SELECT 1 FROM dept.live_owners WHERE live_owners.id = runs.owner)`;

/** Follows `dept.runs`, and gives each run its owner's `machine`, `pid` and `lease_until`. */
export const JOIN_OWNERS = sql`LEFT JOIN (SELECT id AS owner, machine, pid, lease_until FROM dept.owners) AS owners USING (owner)`;

/** A condition with `JOIN_OWNERS`: the run's owner has renewed its lease of late, as far as the wall clock can tell. */
export const SEEMS_LEASED = sql`(owner IS NOT NULL AND abs(lease_until - ${raw(String(LEASE_MS))} - dept.now_ms()) <= ${raw(String(LEASE_MS))})`;

/** A condition on a row that names a run: that run has not moved to another store. */
export const HAS_NOT_MOVED = sql`(SELECT moved FROM dept.runs WHERE runs.id = run) IS NULL`;

/** A condition on `dept.runs`. A suspect is cleared only by coming to rest, and not by being handed over. */
export const IS_SUSPECT = `(crashes >= ${SUSPECT_CRASHES} AND status = 'working')`;
