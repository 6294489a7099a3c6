import { memberOf, type Team } from "../definitions/team.ts";
import { agentCaller } from "../journal/access-store.ts";
import type { Limit } from "../policy/limits.ts";
import type { Worker } from "./worker.ts";

/** By alias: a quota that somebody wrote for an agent on whose grant this member may work, at any depth. */
export async function peerQuotasOf({ project, store }: Worker, team: Team): Promise<Map<string, Limit>> {
  const quotas = new Map<string, Limit>();
  if (team.isDepartment) return quotas;
  for (const { slug, routes, department } of team.members.values()) {
    if (department || routes.length === 0) continue;
    const quota = project.quotaOf(await store.access.identity(agentCaller(slug)));
    const reached = new Set(quota.isWritten ? routes : []);
    for (const alias of reached) {
      quotas.set(alias, quota);
      const member = memberOf(team, alias);
      for (const next of [...member.routes, ...member.spawns]) reached.add(next);
      for (const inner of team.members.values()) if (inner.department === alias) reached.add(inner.alias);
    }
  }
  return quotas;
}
