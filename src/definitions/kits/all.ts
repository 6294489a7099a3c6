import type { AgentDefinition } from "../schemas/agent.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import type { GatedTool } from "../tool-traits.ts";
import { codingKit } from "./coding.ts";
import { gitKit } from "./git.ts";
import type { KitDefinition, Reach } from "./kit.ts";
import { mcpKit } from "./mcp.ts";
import { researchKit } from "./research.ts";
import { workspaceKit } from "./workspace.ts";

export const KITS = [workspaceKit, gitKit, researchKit, mcpKit, codingKit];

export function kitsOf(agent: AgentDefinition): KitDefinition[] {
  return KITS.filter((kit) => kit.isUsedBy(agent));
}

/** Those that its manifest writes out, and those that its kits bring. */
export function allToolsOf(agent: AgentDefinition, slug?: string, project?: ProjectDefinition): GatedTool[] {
  return [...(agent.tools ?? []), ...kitsOf(agent).flatMap((kit) => kit.tools(agent, slug, project))];
}

export function reachOf(agent: AgentDefinition, slug: string, project: ProjectDefinition): Required<Reach> {
  const all = kitsOf(agent).map((kit) => kit.reach(agent, slug, project));
  const joined = (key: keyof Reach): string[] => [...new Set(all.flatMap((reach) => reach[key] ?? []))];
  return { hosts: joined("hosts"), slots: joined("slots"), variables: joined("variables"), access: joined("access") };
}
