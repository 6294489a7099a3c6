import { DeptError } from "../definitions/errors.ts";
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
  started_at: number;
  changed_at: number;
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
    started_at: new Date(row.started_at).toISOString(),
    changed_at: new Date(row.changed_at).toISOString(),
    owned,
  };
}

/** Equal vars give equal text. */
export function sortedJson(vars: Record<string, string>): string {
  return JSON.stringify(vars, Object.keys(vars).sort());
}

export function contextTaken(id: string, knownName: string, name: string): DeptError {
  const cause = `The context ${id} was started with ${knownName === name ? "other vars" : `"${knownName}"`}.`;
  return new DeptError("conflict", `${cause}\nA context keeps its team and its vars: start a new one.`);
}

export function identityTaken(known: Identity, role: Role): DeptError {
  const cause = `"${known.name}" already has ${known.role === role ? "other vars" : `the role ${known.role}`}.`;
  return new DeptError("conflict", `${cause}\nA name keeps its role and its vars: choose another name.`);
}
