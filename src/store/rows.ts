import { DeptError } from "../base/errors.ts";
import type { Identity, Role } from "../journal/access-store.ts";
import type { RunStatus } from "../journal/events.ts";
import type { RunRow } from "../journal/store.ts";

// What the two stores have in common.

/** Sums of floats drift, and a cap of 0.3 must admit 0.1 and 0.2. */
export const SLACK = 1e-9;
export const PAGE_EVENTS = 100;
/** The subject of a cancel in the inbox. */
export const CANCEL = "";

export interface StoredRun {
  id: string;
  context: string;
  name: string;
  caller: string | null;
  status: RunStatus;
  degraded: number | boolean;
  cost_usd: number;
  assumed_usd: number;
  started_at: number;
  changed_at: number;
  /** When it was exported for a move, or 0 while that is under way. */
  moved: number | null;
}

export function toRunRow(row: StoredRun, owned: boolean): RunRow {
  return {
    run_id: row.id,
    context_id: row.context,
    name: row.name,
    caller: row.caller,
    status: row.status,
    degraded: Boolean(row.degraded),
    cost_usd: row.cost_usd,
    assumed_usd: row.assumed_usd,
    started_at: new Date(row.started_at).toISOString(),
    changed_at: new Date(row.changed_at).toISOString(),
    owned,
    ...(row.moved !== null && { moved: true }),
  };
}

/** Every call, and what those of pruned runs came to. `schema` goes before each table's name. */
export const usageIn = (schema: string): string => `
  SELECT day, name, member, agent, calls.caller, model, 1 AS calls, input_tokens, output_tokens, calls.cost_usd, estimated,
      CASE WHEN estimated THEN calls.cost_usd ELSE 0 END AS assumed_usd
    FROM ${schema}calls JOIN ${schema}runs ON runs.number = calls.run
  UNION ALL SELECT day, name, member, agent, nullif(caller, ''), model, calls, input_tokens, output_tokens, cost_usd, estimated,
      assumed_usd
    FROM ${schema}past_usage`;

/** A column for a query of `runs`. Few calls are assumed, and only those are in the index that it reads. */
export const assumedOfRun = (schema: string): string => `
  (SELECT coalesce(sum(calls.cost_usd), 0) FROM ${schema}calls WHERE calls.run = runs.number AND estimated AND settled)
    AS assumed_usd`;

/** `pool` is the mark of the parameter that names the pool. */
export const assumedInPool = (schema: string, pool: string): string => `
  SELECT coalesce(sum(amount), 0) AS total FROM ${schema}calls CROSS JOIN ${schema}draws
    WHERE estimated AND settled AND draws.run = calls.run AND key = message AND pool = ${pool}`;

/** PostgreSQL refuses a NUL in text, and SQLite's driver ends the text there. What is stored as JSON has none. */
export const withoutNul = <Value>(value: Value): Value | string =>
  typeof value === "string" ? value.replaceAll("\0", "\ufffd") : value;

/** Equal vars give equal text. */
export function sortedJson(vars: Record<string, string>): string {
  return JSON.stringify(vars, Object.keys(vars).sort());
}

export function contextTaken(id: string, knownName: string, name: string): DeptError {
  const cause = `The context ${id} was started with ${knownName === name ? "other vars" : `"${knownName}"`}.`;
  return new DeptError("conflict", cause, "A context keeps its team and its vars: start a new one.");
}

export const movedError = (): DeptError =>
  new DeptError(
    "conflict",
    "This conversation has moved to another store.",
    "Set `store` or DEPT_STORE to the one that it was imported into.",
  );
export const prunedError = (): DeptError =>
  new DeptError(
    "conflict",
    "A run or a file that this request names has just been pruned.",
    "Start a new run, and send its files again.",
  );

export function identityTaken(known: Identity, role: Role): DeptError {
  const cause = `"${known.name}" already has ${known.role === role ? "other vars" : `the role ${known.role}`}.`;
  return new DeptError("conflict", cause, "A name keeps its role and its vars: choose another name.");
}
