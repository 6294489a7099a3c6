import type { Catalog } from "../catalog.ts";
import { listExpressions, parseExpression } from "../expressions/steps.ts";
import { listPlaceholders, parseVarName } from "../expressions/template.ts";
import { findTool, listTools } from "../kit.ts";
import type { Env } from "../providers/providers.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import { compileCondition, type GatedTool, isAmong, listResponseExpressions, pickTemplates } from "../tool-traits.ts";
import { flattenSteps } from "./dag.ts";
import { findReach } from "./reach.ts";
import { listRefs, listSlotKeys, type OwnedSlot } from "./slots.ts";
import { type Graph, listGraphs, type Member, type Team } from "./team.ts";

export function listUsableTools(member: Member, project?: ProjectDefinition): GatedTool[] {
  const { stepTools, deniedTools } = member;
  const tools = stepTools?.flatMap((name) => findTool(member, name, project) ?? []) ?? listTools(member, project);
  return tools.filter(({ name }) => !isAmong(name, deniedTools));
}

/** Whether some workflow's tool step calls one of this agent's tools. */
export function isUsedInToolSteps({ departments }: Catalog, slug: string): boolean {
  return [...departments.values()].some(({ value: { members, orchestration } }) => {
    const aliases = members.flatMap(({ alias, agent }) => (agent === slug ? alias : []));
    return flattenSteps(orchestration?.steps ?? []).some(({ member = "", tool }) => tool && aliases.includes(member));
  });
}

function listExpressionSources({ steps, output }: Graph): string[] {
  const ofSteps = flattenSteps(steps).flatMap((s) => [s.when, s.for_each, s.input, s.output, s.repeat?.until]);
  return [...ofSteps, output].flatMap(listExpressions).map(({ source }) => source);
}

/** The vars that a run of this team must be given. */
export async function listRequiredVars(team: Team): Promise<string[]> {
  const names: (string | undefined)[] = [];
  const reads: string[][] = [];
  for (const member of team.members.values()) {
    const tools = listUsableTools(member);
    const prompt = member.stepTools ? undefined : member.agent.system_prompt;
    const templates = [prompt, member.agent.remote?.vars, tools.map(({ action }) => pickTemplates(action))];
    names.push(...listPlaceholders(templates).map(parseVarName), ...findReach(member, {}).vars);
    for (const tool of tools) reads.push(...((await compileCondition(tool))?.reads ?? []));
    for (const source of tools.flatMap(listResponseExpressions)) reads.push(...(await parseExpression(source)).reads);
  }
  for (const source of listGraphs(team).flatMap(listExpressionSources))
    reads.push(...(await parseExpression(source)).reads);
  for (const [root, field] of reads) if (root === "vars") names.push(field);
  return [...new Set(names)].filter((name) => name !== undefined);
}

export function listOptionalVars({ members }: Team): string[] {
  return [...members.values()].flatMap((member) => findReach(member, {}).optionalVars);
}

/** The slots that this member really uses: for its tools, its programs, its rails, or its own address. */
export function listUsedSlots(member: Member, project: ProjectDefinition): OwnedSlot[] {
  const { agent, rails } = member;
  const reach = findReach(member, project);
  const ofTools = listUsableTools(member).flatMap(({ action }) =>
    action?.type === "http" ? listRefs(action.auth_ref) : [],
  );
  const refs = [...ofTools, ...reach.slots, agent.remote?.auth_ref];
  return [
    ...(agent.credential_slots ?? []).filter(({ ref }) => refs.includes(ref)),
    ...rails.flatMap(({ slots, input, output }) =>
      slots.filter(({ ref }) => ref === input?.http?.auth_ref || ref === output?.http?.auth_ref),
    ),
  ];
}

export function listUsedKeys(member: Member, project: ProjectDefinition, env: Env): { env: string; set: boolean }[] {
  return [
    ...listUsedSlots(member, project)
      .flatMap((slot) => listSlotKeys(slot, env))
      .map(({ env, set }) => ({ env, set })),
    ...findReach(member, project).variables.map((name) => ({ env: name, set: Boolean(env[name]?.trim()) })),
  ];
}
