import type { Catalog } from "../catalog.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { DepartmentDefinition } from "../schemas/department.ts";

export type Mode = "topology" | "workflow" | "static" | "dynamic";

export function modeOf({ orchestration }: DepartmentDefinition): Mode {
  const { mode = "topology", style = "static" } = orchestration ?? {};
  return mode === "orchestrator" ? style : mode;
}

function plannerOf({ orchestration }: DepartmentDefinition): string | undefined {
  return orchestration?.mode === "orchestrator" ? orchestration.planner : undefined;
}

function othersOf({ members }: DepartmentDefinition, alias: string): string[] {
  return members.map((member) => member.alias).filter((other) => other !== alias);
}

function headOfTopology(department: DepartmentDefinition): string | undefined {
  const { topology, members } = department;
  if (topology?.pattern === "hub-orchestrator") return topology.hub;
  return topology?.pattern === "peer-to-peer"
    ? (topology.entry ?? plannerOf(department) ?? members[0]?.alias)
    : undefined;
}

function edgesFrom(department: DepartmentDefinition, alias: string): string[] {
  const { pattern, hub, edges } = department.topology ?? {};
  const others = othersOf(department, alias);
  if (pattern !== "peer-to-peer") return alias === hub ? others : [];
  return others.filter((other) => edges?.some(([from, to]) => from === alias && to === other) ?? true);
}

/** The member that receives the request. A pipeline or a workflow has none: the graph drives it. */
export function entryOf(department: DepartmentDefinition): string | undefined {
  return modeOf(department) === "workflow" ? undefined : (plannerOf(department) ?? headOfTopology(department));
}

/** A static planner over a pipeline must call every other member, once and in order. */
export function isStaged(department: DepartmentDefinition): boolean {
  return modeOf(department) === "static" && department.topology?.pattern === "pipeline";
}

/** The closed list of members that this one may delegate to. Nobody calls a planner. */
export function routesOf(department: DepartmentDefinition, alias: string): string[] {
  const planner = plannerOf(department);
  if (alias !== planner) return edgesFrom(department, alias).filter((other) => other !== planner);
  if (modeOf(department) === "dynamic") return [];
  const head = headOfTopology(department);
  if (head === undefined) return othersOf(department, alias);
  return head === planner ? edgesFrom(department, alias) : [head];
}

/** The members that a dynamic planner may name in a plan. */
export function plansOf(department: DepartmentDefinition, alias: string): string[] {
  if (modeOf(department) !== "dynamic" || alias !== plannerOf(department)) return [];
  return department.topology?.edges ? edgesFrom(department, alias) : othersOf(department, alias);
}

export function listedAgents({ files }: Pick<Catalog, "files">): string[] {
  return [...files.values()].flatMap(({ slug, kind }) => (kind === "agent" ? [slug] : []));
}

/** The slugs that an agent may spawn when it runs alone. */
export function spawnableBy(slug: string, { sub_agents }: AgentDefinition, listed: string[]): string[] {
  if (!sub_agents?.enabled) return [];
  const { allowed_agents = [] } = sub_agents;
  return allowed_agents.length > 0 ? [...new Set(allowed_agents)] : listed.filter((other) => other !== slug);
}

/** The aliases that a member may spawn. A staged planner has none, as spawning would get round the order. */
export function spawnsOf(department: DepartmentDefinition, alias: string, agent: AgentDefinition): string[] {
  const { members } = department;
  const slugOf = (name: string): string => members.find((member) => member.alias === name)?.agent ?? name;
  const allowed = spawnableBy(
    slugOf(alias),
    agent,
    members.map((member) => member.agent),
  );
  return isStaged(department) ? [] : routesOf(department, alias).filter((other) => allowed.includes(slugOf(other)));
}
