import type { ToolDefinition } from "../../definitions/schemas/tool.ts";
import type { Member, Team } from "../../definitions/team.ts";
import { slotsInUse, usableTools } from "../../definitions/team-needs.ts";
import { effectOf } from "../../definitions/tool-traits.ts";
import { modelsOf } from "../../members/request.ts";
import { gateOf } from "../../policy/gates.ts";
import type { Project } from "../project.ts";

export interface ToolAccess {
  name: string;
  writes: boolean;
  /** What it gives back comes from outside, and may have been written by anyone. */
  untrusted: boolean;
  /** "always", or the condition under which a call waits for a person. */
  gate: string | null;
}

/** All that one member can reach outside its team. */
export interface MemberAccess {
  alias: string;
  agent: string;
  /** The URL of its card, when it runs elsewhere. Dept cannot bound what it then spends or does. */
  remote?: string;
  /** Its model, then its fallbacks. Empty when none is set. */
  models: string[];
  hosts: string[];
  keys: { env: string; set: boolean }[];
  tools: ToolAccess[];
  denied_tools: string[];
}

export function namedModels(team: Team, member: Member): string[] {
  return !member.agent.remote && (member.agent.model ?? team.model) ? modelsOf(team, member, {}) : [];
}

function accessOfTool(team: Team, member: Member, tool: ToolDefinition): ToolAccess {
  const effect = effectOf(tool);
  const gate = gateOf(team, member, tool);
  return {
    name: tool.name,
    writes: effect === "write" || effect === "idempotent",
    untrusted: tool.annotations?.openWorldHint ?? effect === "read",
    gate: gate ? (gate.when ?? "always") : null,
  };
}

export function accessOf(project: Project, team: Team, member: Member): MemberAccess {
  const tools = usableTools(member);
  const models = namedModels(team, member);
  const remote = member.agent.remote?.card_url;
  const urls = [
    ...(remote ? [remote] : []),
    ...tools.flatMap(({ action }) => (action.type === "http" ? [action.url] : [])),
    ...member.rails.flatMap(({ input, output }) => [input?.http?.url ?? [], output?.http?.url ?? []].flat()),
  ];
  const keys = [
    ...models.flatMap((model) => project.models.keyOf(model) ?? []),
    ...slotsInUse(member).map(({ env }) => env),
  ];
  return {
    alias: member.alias,
    agent: member.slug,
    ...(remote && { remote }),
    models,
    hosts: [...new Set(urls.map((url) => new URL(url).host))],
    keys: [...new Set(keys)].map((env) => ({ env, set: Boolean(project.catalog.env[env]?.trim()) })),
    tools: tools.map((tool) => accessOfTool(team, member, tool)),
    denied_tools: (member.agent.tools ?? []).filter((tool) => !tools.includes(tool)).map(({ name }) => name),
  };
}
