import { foldName } from "../../definitions/people.ts";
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
  // Only a starter who could also decide makes a difference.
  const people = Object.entries(project.catalog.project.value.people ?? {});
  const aliases = people.flatMap(([name, { email, slack }]) => [name, email ?? [], slack ?? []].flat().map(foldName));
  const groups = new Map<string, WaitingGroup>();
  for (const { name, terms, person, count, since, id, run } of await store.overview.listWaiting(aliases)) {
    const judgement = await judge(scope, name, {
      ...JSON.parse(terms),
      ...(person && { started_by: [person] }),
      run_id: run,
    });
    const key = JSON.stringify(judgement);
    const group = groups.get(key) ?? { ...judgement, count: 0, since: toIso(since), pending_id: id };
    groups.set(key, { ...group, count: group.count + count });
  }
  return [...groups.values()];
}
