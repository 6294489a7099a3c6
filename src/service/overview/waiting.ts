import { judgeDecider } from "../../engine/deciders.ts";
import type { Pending } from "../../journal/events.ts";
import type { Scope } from "../scopes/scope.ts";
import { toIso } from "./periods.ts";

export interface WaitingGroup extends Pick<Pending, "kind" | "tool"> {
  name: string;
  is_mine: boolean;
  /** Those who may decide, when the files name any. */
  deciders?: string[];
  count: number;
  /** When the oldest was opened. */
  since: string;
  pending_id: string;
}

/** Oldest first. One pending is judged for all that have its terms. The decision itself is judged when it is made. */
export async function listWaiting(scope: Scope): Promise<WaitingGroup[]> {
  const { worker, role = "admin" } = scope;
  const groups = new Map<string, WaitingGroup>();
  const sampleRuns = new Map<string, string>();
  for (const { name, terms, count, since, id, run } of await worker.store.overview.listWaiting()) {
    const pending: Pending = JSON.parse(terms);
    const { kind, tool, path, started_by } = pending;
    // Each of an app's users has terms of their own, and one run's first event serves them all.
    const sample = started_by ? JSON.stringify([name, path]) : run;
    if (!sampleRuns.has(sample)) sampleRuns.set(sample, run);
    const { refusal, deciders } = await judgeDecider(
      worker,
      { ...pending, run_id: sampleRuns.get(sample) ?? run },
      scope,
    );
    const is_mine = !refusal && (role === "admin" || (role === "approver" && kind !== "sign_in"));
    const same = { name, kind, tool, is_mine, deciders: is_mine ? undefined : deciders };
    const key = JSON.stringify(same);
    const group = groups.get(key) ?? { ...same, count: 0, since: toIso(since), pending_id: id };
    groups.set(key, { ...group, count: group.count + count });
  }
  return [...groups.values()];
}
