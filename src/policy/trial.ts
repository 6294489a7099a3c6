import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../definitions/input-limits.ts";
import type { RunState } from "../journal/state.ts";

/** A test's run reaches nothing outside its process. */
export const isOffline = ({ start }: RunState): boolean => start.trial?.reach === "nothing";

export const mayWrite = ({ start }: RunState): boolean => (start.trial?.reach ?? "everything") === "everything";

/** Whether `value` has all that `wanted` has. It may have more keys, at any depth, but a list is matched item by item. */
export function holds(value: unknown, wanted: unknown): boolean {
  if (isRecord(wanted))
    return isRecord(value) && Object.entries(wanted).every(([key, inner]) => holds(value[key], inner));
  if (!Array.isArray(wanted)) return isDeepStrictEqual(value, wanted);
  return Array.isArray(value) && value.length === wanted.length && wanted.every((inner, at) => holds(value[at], inner));
}
