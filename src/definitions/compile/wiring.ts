import { getOwn } from "../../base/input-limits.ts";
import type { Catalog } from "../catalog.ts";
import type { Filed } from "../parse/source.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { DepartmentDefinition } from "../schemas/department.ts";

export type Mode = "topology" | "workflow" | "static" | "dynamic";

export function getMode({ orchestration }: DepartmentDefinition): Mode {
  const { mode = "topology", style = "static" } = orchestration ?? {};
  return mode === "orchestrator" ? style : mode;
}

function findPlanner({ orchestration }: DepartmentDefinition): string | undefined {
  return orchestration?.mode === "orchestrator" ? orchestration.planner : undefined;
}

function listOthers({ members }: DepartmentDefinition, alias: string): string[] {
  return members.map((member) => member.alias).filter((other) => other !== alias);
}

function findTopologyHead(department: DepartmentDefinition): string | undefined {
  const { topology, members } = department;
  if (topology?.pattern === "hub-orchestrator") return topology.hub;
  if (topology?.pattern !== "peer-to-peer") return undefined;
  return topology.entry ?? findPlanner(department) ?? members[0]?.alias;
}

function listEdgeTargets(department: DepartmentDefinition, alias: string): string[] {
  const { pattern, hub, edges } = department.topology ?? {};
  const others = listOthers(department, alias);
  if (pattern !== "peer-to-peer") return alias === hub ? others : [];
  return others.filter((other) => edges?.some(([from, to]) => from === alias && to === other) ?? true);
}

/** The member that receives the request. A pipeline or a workflow has none: the graph drives it. */
export function findEntry(department: DepartmentDefinition): string | undefined {
  return getMode(department) === "workflow" ? undefined : (findPlanner(department) ?? findTopologyHead(department));
}

/** A static planner over a pipeline must call every other member, once and in order. */
export function isStaged(department: DepartmentDefinition): boolean {
  return getMode(department) === "static" && department.topology?.pattern === "pipeline";
}

/** The closed list of members that this one may delegate to. Nobody calls a planner. */
export function listRoutes(department: DepartmentDefinition, alias: string): string[] {
  const planner = findPlanner(department);
  if (alias !== planner) return listEdgeTargets(department, alias).filter((other) => other !== planner);
  if (getMode(department) === "dynamic") return [];
  const head = findTopologyHead(department);
  if (head === undefined) return listOthers(department, alias);
  return head === planner ? listEdgeTargets(department, alias) : [head];
}

/** The members that a dynamic planner may name in a plan. */
export function listPlanTargets(department: DepartmentDefinition, alias: string): string[] {
  if (getMode(department) !== "dynamic" || alias !== findPlanner(department)) return [];
  return department.topology?.edges ? listEdgeTargets(department, alias) : listOthers(department, alias);
}

export function listAgentSlugs({ files }: Pick<Catalog, "files">): string[] {
  return [...files.values()].flatMap(({ slug, kind }) => (kind === "agent" ? [slug] : []));
}

/** An agent with no prompt for its model only lends its tools to a workflow's tool steps. */
export function isToolsOnly({ system_prompt, remote, coding_agent }: AgentDefinition): boolean {
  return !system_prompt && !remote && !coding_agent;
}

/** Those of `slugs` that can be given a brief. */
export function selectBriefable(slugs: string[], agents: Agents): string[] {
  return slugs.filter((slug) => {
    const agent = agents.get(slug)?.value;
    return !agent || !isToolsOnly(agent);
  });
}

/** The slugs that an agent may spawn when it runs alone. */
export function listSpawnableSlugs(slug: string, { sub_agents }: AgentDefinition, listed: string[]): string[] {
  if (!sub_agents?.enabled) return [];
  const { allowed_agents = [] } = sub_agents;
  return allowed_agents.length > 0 ? [...new Set(allowed_agents)] : listed.filter((other) => other !== slug);
}

/** The aliases that a member may spawn. A staged planner has none, as spawning would get round the order. */
export function listSpawnTargets(department: DepartmentDefinition, alias: string, agent: AgentDefinition): string[] {
  const { members } = department;
  const toSlug = (name: string): string => members.find((member) => member.alias === name)?.agent ?? name;
  const slugs = members.map((member) => member.agent);
  const allowed = listSpawnableSlugs(toSlug(alias), agent, slugs);
  return isStaged(department) ? [] : listRoutes(department, alias).filter((other) => allowed.includes(toSlug(other)));
}

/** By an agent's slug: the exposed agents and departments that it has a grant for. */
export type Peers = Record<string, string[]>;

type Agents = Map<string, Filed<AgentDefinition>>;

export const listPeers = (peers: Peers | undefined, slug: string): string[] => getOwn(peers, slug) ?? [];

/** All that an agent reaches outside any department, by spawning or on grants. A department is a leaf here. */
export function listReachable(name: string, agents: Agents, listed: string[], peers?: Peers): string[] {
  const slugs = new Set([name]);
  const briefable = selectBriefable(listed, agents);
  for (const slug of slugs) {
    const agent = agents.get(slug)?.value;
    if (!agent || agent.remote || agent.coding_agent) continue;
    for (const next of [...listSpawnableSlugs(slug, agent, briefable), ...listPeers(peers, slug)]) slugs.add(next);
  }
  return [...slugs];
}
