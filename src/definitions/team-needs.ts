import { allSteps } from "./dag.ts";
import type { CredentialSlot } from "./schemas/common.ts";
import type { ToolDefinition } from "./schemas/tool.ts";
import { expressionsOf, parseExpression } from "./step-expressions.ts";
import { type Graph, graphsOf, type Member, type Team } from "./team.ts";
import { placeholdersOf, varNameOf } from "./template.ts";
import { conditionOf } from "./tool-traits.ts";

export function usableTools({ agent, deniedTools }: Member): ToolDefinition[] {
  return (agent.tools ?? []).filter(({ name }) => !deniedTools.includes(name));
}

function sourcesOf({ steps, output }: Graph): string[] {
  const ofSteps = allSteps(steps).flatMap((s) => [s.when, s.for_each, s.input, s.output, s.repeat?.until]);
  return [...ofSteps, output].flatMap(expressionsOf).map(({ source }) => source);
}

/** The vars that a run of this team must be given. */
export async function varsOf(team: Team): Promise<string[]> {
  const names: (string | undefined)[] = [];
  const reads: string[][] = [];
  for (const member of team.members.values()) {
    const tools = usableTools(member);
    names.push(...[...placeholdersOf([member.agent.system_prompt, tools.map(({ action }) => action)])].map(varNameOf));
    for (const tool of tools) reads.push(...((await conditionOf(tool))?.reads ?? []));
  }
  for (const source of graphsOf(team).flatMap(sourcesOf)) reads.push(...(await parseExpression(source)).reads);
  for (const [root, field] of reads) if (root === "vars") names.push(field);
  return [...new Set(names)].filter((name) => name !== undefined);
}

/** The slots that this member really uses: for its tools, its rails, or its own address. */
export function slotsInUse(member: Member): CredentialSlot[] {
  const refs = usableTools(member).flatMap(({ action }) => (action.type === "http" ? [action.auth_ref] : []));
  refs.push(member.agent.remote?.auth_ref);
  return [
    ...(member.agent.credential_slots ?? []).filter(({ ref }) => refs.includes(ref)),
    ...member.rails.flatMap(({ slots, input, output }) =>
      slots.filter(({ ref }) => ref === input?.http?.auth_ref || ref === output?.http?.auth_ref),
    ),
  ];
}
