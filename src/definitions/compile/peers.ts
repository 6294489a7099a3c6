import type { AgentDefinition } from "../schemas/agent.ts";
import { listSpawnableSlugs } from "./wiring.ts";

/** By an agent's slug: the exposed agents and departments that it has a grant for. */
export type Peers = Record<string, string[]>;

export const listPeers = (peers: Peers | undefined, slug: string): string[] =>
  peers && Object.hasOwn(peers, slug) ? (peers[slug] as string[]) : [];

/** All that an agent reaches outside any department, by spawning or on grants. A department is a leaf here. */
export function listReachable(
  name: string,
  agentOf: (slug: string) => AgentDefinition | undefined,
  listed: string[],
  peers?: Peers,
): string[] {
  const slugs = new Set([name]);
  for (const slug of slugs) {
    const agent = agentOf(slug);
    if (!agent || agent.remote || agent.coding_agent) continue;
    for (const next of [...listSpawnableSlugs(slug, agent, listed), ...listPeers(peers, slug)]) slugs.add(next);
  }
  return [...slugs];
}
