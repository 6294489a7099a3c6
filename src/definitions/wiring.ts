import type { DepartmentDefinition } from "./schemas/department.ts";

/** The member that receives the request. A pipeline has none: the graph drives it. */
export function entryOf({ topology, members }: DepartmentDefinition): string | undefined {
  if (topology.pattern === "hub-orchestrator") return topology.hub;
  return topology.pattern === "peer-to-peer" ? (topology.entry ?? members[0]?.alias) : undefined;
}

/** The closed list of members that this one may call. */
export function routesOf({ topology, members }: DepartmentDefinition, alias: string): string[] {
  const others = members.map((member) => member.alias).filter((other) => other !== alias);
  if (topology.pattern === "pipeline") return [];
  if (topology.pattern === "hub-orchestrator") return alias === topology.hub ? others : [];
  return others.filter((other) => topology.edges?.some(([from, to]) => from === alias && to === other) ?? true);
}
