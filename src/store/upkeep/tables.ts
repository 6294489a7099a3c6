import type { Database } from "../database.ts";
import { raw, type Sql } from "../sql.ts";

/** The store as upkeep sees it, on a connection of its own. */
export type Tables = Pick<Database, "transaction" | "compact" | "close">;

export const tableNamed = (name: string): Sql => raw(`dept.${name}`);

/** The `run` of the draws that pruned runs have left behind. */
export const PRUNED_RUNS = 0;

export const distinct = <T>(values: T[]): T[] => [...new Set(values)];
