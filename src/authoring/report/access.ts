import { findReach } from "../../definitions/compile/reach.ts";
import { type Member, type Team, usesModel } from "../../definitions/compile/team.ts";
import { listUsableTools, listUsedKeys } from "../../definitions/compile/team-needs.ts";
import { listTools } from "../../definitions/kit.ts";
import { type GatedTool, getEffect, isAmong, readsOutside, writesOutside } from "../../definitions/tool-traits.ts";
import type { Project } from "../../engine/project.ts";
import { listMemberModels } from "../../members/request/prepare.ts";
import { findApprovalRule } from "../../policy/gates/approval.ts";

export interface ToolAccess {
  name: string;
  /** It changes something beyond the member's own workspace. */
  writes: boolean;
  /** It changes the member's own workspace, and nothing else. */
  edits?: boolean;
  /** What it gives back comes from outside, and may have been written by anyone. */
  untrusted: boolean;
  /** "always", or the condition under which a call waits for a person. */
  gate: string | null;
  /** It has no `approval` key, so it waits for a person once its task has seen outside text. */
  gated_after_outside_text?: boolean;
}

/** All that one member can reach outside its team. */
export interface MemberAccess {
  alias: string;
  agent: string;
  /** The URL of its card, when it runs elsewhere. Dept cannot bound what it then spends or does. */
  remote?: string;
  /** The program that does its tasks. Dept cannot bound what that spends or does either. */
  coding_agent?: string;
  /** Its model, then its fallbacks. Empty when none is set. */
  models: string[];
  hosts: string[];
  keys: { env: string; set: boolean }[];
  tools: ToolAccess[];
  denied_tools: string[];
  /** Its files, repositories and programs, each as a phrase. */
  other: string[];
}

export function namedModels(team: Team, member: Member): string[] {
  return usesModel(member.agent) && (member.agent.model ?? team.model) ? listMemberModels(team, member, {}) : [];
}

function accessOfTool(team: Team, member: Member, tool: GatedTool): ToolAccess {
  const effect = getEffect(tool);
  const gate = findApprovalRule(team, member, tool);
  return {
    name: tool.name,
    writes: writesOutside(tool),
    edits: (tool.isContained && effect !== "read" && effect !== "none") || undefined,
    untrusted: readsOutside(tool),
    gate: gate ? (gate.when ?? "always") : null,
    gated_after_outside_text: (!gate && writesOutside(tool) && tool.approval === undefined) || undefined,
  };
}

/** A pattern on either side can stand for the other's name. */
function listDenied(member: Member): string[] {
  const { deniedTools } = member;
  const own = listTools(member).map(({ name }) => name);
  const named = deniedTools.filter((name) => isAmong(name, own));
  return [...new Set([...own.filter((name) => isAmong(name, deniedTools)), ...named])];
}

export function describeAccess(project: Project, team: Team, member: Member): MemberAccess {
  const tools = listUsableTools(member, project.host.settings);
  const models = namedModels(team, member);
  const remote = member.agent.remote?.card_url;
  const urls = [
    ...(remote ? [remote] : []),
    ...tools.flatMap(({ action }) => (action?.type === "http" ? [action.url] : [])),
    ...member.rails.flatMap(({ input, output }) => [input?.http?.url ?? [], output?.http?.url ?? []].flat()),
  ];
  const { settings, env } = project.host;
  const reach = findReach(member, settings);
  const keys = [
    ...models
      .flatMap((model) => project.models.keysOf(model))
      .map((key) => ({ env: key, set: Boolean(env[key]?.trim()) })),
    ...listUsedKeys(member, settings, env),
  ];
  return {
    alias: member.alias,
    agent: member.slug,
    ...(remote && { remote }),
    models,
    ...(member.agent.coding_agent && { coding_agent: member.agent.coding_agent }),
    hosts: [...new Set([...urls.map((url) => new URL(url).host), ...reach.hosts])],
    keys: [...new Map(keys.map((key) => [key.env, key])).values()],
    tools: tools.map((tool) => accessOfTool(team, member, tool)),
    denied_tools: listDenied(member),
    other: reach.access,
  };
}
