import { suggest } from "../../base/suggest.ts";
import type { Catalog } from "../catalog.ts";
import { listAgentSlugs, listSpawnableSlugs, listSpawnTargets, selectBriefable } from "../compile/wiring.ts";
import type { Report } from "../parse/source.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { DepartmentDefinition } from "../schemas/department.ts";

export function checkSubAgents({ sub_agents }: AgentDefinition, catalog: Catalog, report: Report): void {
  if (!sub_agents) return;
  const { enabled, allowed_agents = [] } = sub_agents;
  const listed = listAgentSlugs(catalog);
  allowed_agents.forEach((slug, index) => {
    if (listed.includes(slug)) return;
    const cause = catalog.files.has(slug) ? "is a department, and only agents can be spawned" : "is not a listed agent";
    report.error(["allowed_agents", index], `"${slug}" ${cause}.`, suggest(slug, listed));
  });
  if (enabled === undefined) {
    report.warning([], "sub_agents has no effect until it is enabled.", "Add enabled: true, or enabled: false.");
  } else if (enabled && allowed_agents.length === 0) {
    const remedy = "List in allowed_agents the ones that it needs: a new agent's tools would be in its reach too.";
    report.warning(["allowed_agents"], "This agent may spawn any listed agent.", remedy);
  }
}

/** Membership is the only authorisation, so a department takes routes from `sub_agents` and never gains any. */
export function checkRemovedRoutes(department: DepartmentDefinition, catalog: Catalog, report: Report): void {
  department.members.forEach(({ alias, agent: slug }, index) => {
    const agent = catalog.agents.get(slug)?.value;
    if (!agent?.sub_agents?.enabled) return;
    const spawns = listSpawnTargets(department, alias, agent);
    const kept = department.members.flatMap((member) => (spawns.includes(member.alias) ? [member.agent] : []));
    const removed = listSpawnableSlugs(slug, agent, selectBriefable(listAgentSlugs(catalog), catalog.agents)).filter(
      (other) => !kept.includes(other),
    );
    if (removed.length === 0) return;
    const message = `In this department "${alias}" cannot spawn ${removed.join(", ")}, though its agent allows that.`;
    report.warning([index], message, "A member can spawn only the members that the topology lets it call.");
  });
}
