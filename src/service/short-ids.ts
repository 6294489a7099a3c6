import { refuse } from "../base/errors.ts";
import type { IdKind } from "../store/ids.ts";
import type { Store } from "../store/store.ts";

const LEADS: Record<IdKind, string> = { run: "run_", pending: "p_" };
const MAX_LISTED = 10;

/**
 * The id that starts with this text, with or without its lead. Text that starts none is given back, for whatever takes it
 * to refuse. Settled pendings count too: otherwise a start that was read a moment ago could come to mean a newer one.
 */
export async function expandId(store: Store, kind: IdKind, given: string): Promise<string> {
  const lead = LEADS[kind];
  const digits = given.startsWith(lead) ? given.slice(lead.length) : given;
  if (!given || !/^[\da-f]*$/.test(digits)) return given;
  const ids = await store.listIds(kind, lead + digits, MAX_LISTED + 1);
  const [first] = ids;
  if (first === undefined) return given;
  if (first === lead + digits || (ids.length === 1 && digits)) return first;
  const listed = ids.slice(0, MAX_LISTED).join(", ") + (ids.length > MAX_LISTED ? " and more" : "");
  refuse(`"${given}" does not say which ${kind} is meant.`, `Give more of its id: ${listed}.`);
}
