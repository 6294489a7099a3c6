import { allToolsOf, reachOf } from "../kits/all.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { ProjectDefinition } from "../schemas/project.ts";

const hostsIn = (urls: (string | undefined)[]): string[] => urls.flatMap((url) => URL.parse(url ?? "")?.host ?? []);

export function hostsOfRails({ guardrails }: Pick<AgentDefinition, "guardrails">): string[] {
  return hostsIn([guardrails?.input?.http?.url, guardrails?.output?.http?.url]);
}

/** All that a manifest reaches: as a remote agent, and through its rails, its actions and its kits. */
export function hostsOfAgent(agent: AgentDefinition, slug: string, settings: ProjectDefinition): string[] {
  const actions = allToolsOf(agent, slug, settings).map(({ action }) =>
    action?.type === "http" ? action.url : undefined,
  );
  return [
    ...hostsIn([agent.remote?.card_url]),
    ...hostsOfRails(agent),
    ...hostsIn(actions),
    ...reachOf(agent, slug, settings).hosts,
  ];
}
