import { findLikelyPerson } from "../../definitions/people.ts";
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

type Judgement = Omit<WaitingGroup, "count" | "since" | "pending_id">;

async function judge(scope: Scope, name: string, pending: Pending): Promise<Judgement> {
  const { worker, role = "admin" } = scope;
  const { kind, tool } = pending;
  const { refusal, deciders } = await judgeDecider(worker, pending, scope);
  const is_mine = !refusal && (role === "admin" || (role === "approver" && kind !== "sign_in"));
  return { name, kind, tool, is_mine, deciders: is_mine ? undefined : deciders };
}

/** Oldest first. One pending is judged for all that have its terms. The decision itself is judged when it is made. */
export async function listWaiting(scope: Scope): Promise<WaitingGroup[]> {
  const { store, project } = scope.worker;
  const { people } = project.catalog.project.value;
  const groups = new Map<string, WaitingGroup>();
  const byTerms = new Map<string, WaitingGroup>();
  for (const { name, terms, count, since, id, run } of await store.overview.listWaiting()) {
    const pending: Pending = JSON.parse(terms);
    // Thousands of an app's users may have started them, and only a starter who could also decide makes a difference.
    pending.started_by &&= pending.started_by.filter((starter) => findLikelyPerson(people, starter));
    const same = name + JSON.stringify(pending);
    let group = byTerms.get(same);
    if (!group) {
      const judgement = await judge(scope, name, { ...pending, run_id: run });
      const key = JSON.stringify(judgement);
      group = groups.get(key) ?? { ...judgement, count: 0, since: toIso(since), pending_id: id };
      groups.set(key, group);
      byTerms.set(same, group);
    }
    group.count += count;
  }
  return [...groups.values()];
}
