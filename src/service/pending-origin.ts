import { formatPlainly } from "../base/flatten.ts";
import { truncate } from "../base/text.ts";
import { readStart } from "../policy/ledger.ts";
import type { Store } from "../store/store.ts";

/** The request that led to a pending. */
export interface PendingOrigin {
  /** The agent or the department that was asked. */
  team: string;
  caller: string | null;
  vars: Record<string, string>;
  /** Its start, as plain text. */
  request: string;
  /** The run has more of the request or the vars. */
  is_cut: boolean;
}

const MAX_REQUEST_CHARS = 2000;
const MAX_VARS = 10;
const MAX_VAR_CHARS = 200;
const MAX_KEPT = 1000;

/** By run. An inbox is listed again every few seconds, and a run's first event is large and never changes. */
const origins = new WeakMap<Store, Map<string, PendingOrigin>>();

/** A slice would keep the whole text in memory. */
const copyStart = (text: string, length: number): string => structuredClone(truncate(text, length));

async function loadOrigin(store: Store, run: string): Promise<PendingOrigin> {
  const { name, caller = null, input, vars } = await readStart(store, run);
  const whole = formatPlainly(input);
  const given = Object.entries(vars);
  return {
    team: name,
    caller,
    vars: Object.fromEntries(given.slice(0, MAX_VARS).map(([key, value]) => [key, copyStart(value, MAX_VAR_CHARS)])),
    request: copyStart(whole, MAX_REQUEST_CHARS),
    is_cut:
      whole.length > MAX_REQUEST_CHARS ||
      given.length > MAX_VARS ||
      given.some(([, value]) => value.length > MAX_VAR_CHARS),
  };
}

export async function readPendingOrigin(store: Store, run: string): Promise<PendingOrigin> {
  const known = origins.get(store) ?? new Map<string, PendingOrigin>();
  origins.set(store, known);
  const origin = known.get(run) ?? (await loadOrigin(store, run));
  if (known.size >= MAX_KEPT) known.clear();
  known.set(run, origin);
  return origin;
}
