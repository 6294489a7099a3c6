import { findReach, parseHosts } from "../../definitions/compile/reach.ts";
import { describeSignIns } from "../../definitions/compile/sign-in.ts";
import { listOAuthHosts } from "../../definitions/compile/slots.ts";
import { type Member, needsModel, type Team } from "../../definitions/compile/team.ts";
import { listUsableTools, listUsedKeys, listUsedSlots } from "../../definitions/compile/team-needs.ts";
import { listTools } from "../../definitions/kit.ts";
import { type Deciders, findToolDeciders, listNamedPeople, readDeciders } from "../../definitions/people.ts";
import type { People } from "../../definitions/schemas/people.ts";
import { DEFAULT_MAX_PAGES } from "../../definitions/schemas/tool.ts";
import { type GatedTool, getEffect, isAmong, readsOutside, writesOutside } from "../../definitions/tool-traits.ts";
import type { Project } from "../../engine/project.ts";
import { listMemberModels } from "../../members/request/prepare.ts";
import { findApprovalRule } from "../../policy/gates/approval.ts";
import { wholeTaskTool } from "../../policy/gates/whole-task.ts";

export interface ReportedDeciders extends Deciders {
  /** Those whom `by` stands for now. */
  people: string[];
}

export function reportDeciders(deciders: Deciders | undefined, people?: People): ReportedDeciders | undefined {
  return deciders && { ...deciders, people: listNamedPeople(people, deciders.by) };
}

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
  /** Who alone may decide about its calls. */
  deciders?: ReportedDeciders;
  /** It has no `approval` key, so it waits for a person once its task has seen outside text. */
  gated_after_outside_text?: boolean;
  /** The most pages that one call reads, if it reads more than one. */
  max_pages?: number;
  /** The read that is tried when its outcome is unknown. */
  confirmed_by?: string;
}

/** All that one member can reach outside its team. */
export type MemberAccess = ReturnType<typeof describeAccess>;

export function listNamedModels(team: Team, member: Member): string[] {
  return needsModel(member) && (member.agent.model ?? team.model) ? listMemberModels(team, member, {}) : [];
}

function describeTool(team: Team, member: Member, tool: GatedTool, people?: People): ToolAccess {
  const effect = getEffect(tool);
  const gate = findApprovalRule(team, member, tool);
  const paging = tool.action?.type === "http" && tool.action.paging;
  return {
    name: tool.name,
    writes: writesOutside(tool),
    edits: (tool.isContained && effect !== "read" && effect !== "none") || undefined,
    untrusted: readsOutside(tool),
    gate: gate ? (gate.when ?? "always") : null,
    deciders: reportDeciders(findToolDeciders(member, tool.name), people),
    gated_after_outside_text: (!gate && writesOutside(tool) && tool.approval === undefined) || undefined,
    max_pages: typeof paging === "object" ? (paging.max_pages ?? DEFAULT_MAX_PAGES) : undefined,
    confirmed_by: tool.confirm?.tool,
  };
}

/** A pattern on either side can stand for the other's name. */
function listDenied(member: Member): string[] {
  const { deniedTools } = member;
  const own = listTools(member).map(({ name }) => name);
  const named = deniedTools.filter((name) => isAmong(name, own));
  return [...new Set([...own.filter((name) => isAmong(name, deniedTools)), ...named])];
}

export function describeAccess(project: Project, team: Team, member: Member) {
  const { settings, env } = project.host;
  const tools = listUsableTools(member, settings);
  const models = listNamedModels(team, member);
  const remote = member.agent.remote?.card_url;
  const reach = findReach(member, settings);
  const slots = listUsedSlots(member, settings);
  const urls = [
    remote,
    ...tools.map(({ action }) => (action?.type === "http" ? action.url : undefined)),
    ...member.rails.flatMap(({ input, output }) => [input?.http?.url, output?.http?.url]),
  ];
  const modelKeys = models.flatMap((model) => project.models.listKeyVariables(model));
  const keys = [
    ...modelKeys.map((key) => ({ env: key, set: Boolean(env[key]?.trim()) })),
    ...listUsedKeys(member, settings, env),
  ];
  return {
    alias: member.alias,
    agent: member.slug,
    /** The URL of its card, when it runs elsewhere. Dept cannot bound what it then spends or does. */
    remote,
    /** Its model, then its fallbacks. Empty when none is set. */
    models,
    /** Tool steps are all that it does, so it needs no model, and `tools` has only those that they call. */
    tool_steps_only: member.stepTools && true,
    /** The program that does its tasks. Dept cannot bound what that spends or does either. */
    coding_agent: member.agent.coding_agent,
    /** For a remote or coding agent: who alone may decide about its tasks and requests. */
    deciders: reportDeciders(readDeciders(wholeTaskTool(member.agent).approval), settings.people),
    hosts: [...new Set([...parseHosts(urls), ...reach.hosts, ...slots.flatMap(listOAuthHosts)])],
    keys: [...new Map(keys.map((key) => [key.env, key])).values()],
    tools: tools.map((tool) => describeTool(team, member, tool, settings.people)),
    denied_tools: listDenied(member),
    /** Its files, repositories and programs, each as a phrase. */
    other: [...reach.access, ...describeSignIns(slots)],
  };
}
