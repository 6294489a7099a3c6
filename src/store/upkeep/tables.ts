// Upkeep is written once, in the SQL that both stores speak, on a connection of its own.

export type Scalar = string | number | boolean | null | Uint8Array;
export type Row = Record<string, Scalar>;
/** Each is a `?`. A list is written `IN (?)`. */
export type Values = (Scalar | string[] | number[])[];

export interface Sql {
  all<Found>(sql: string, ...values: Values): Promise<Found[]>;
  /** Holds at most `pageRows` in memory. */
  each<Found>(pageRows: number, sql: string): AsyncIterable<Found>;
  /** The rows all have the same keys. `rest` follows the values. */
  insert(table: string, rows: Row[], rest?: string): Promise<void>;
  /** A condition on `runs`: a process has a lease on it. */
  held: string;
  /** The column that gives the order in which a table's rows were added. */
  order: string;
  /** SQLite reads a pending's kind from its JSON. */
  hasPendingKind: boolean;
}

/**
 * `read` sees one moment of the store. `write` excludes other upkeep. `alone` also keeps runs from being started or
 * claimed, and so must be brief.
 */
export type Mode = "read" | "write" | "alone";

export interface Tables {
  transaction<T>(mode: Mode, work: (sql: Sql) => Promise<T>): Promise<T>;
  /** Frees the space of deleted rows, as far as this kind of store can beside running servers. */
  compact(): Promise<void>;
  close(): Promise<void>;
}

/** The `run` of the draws that pruned runs have left behind. */
export const PRUNED_RUNS = 0;

export const distinct = <T>(values: T[]): T[] => [...new Set(values)];
