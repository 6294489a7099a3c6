import type { Pinned } from "./pin.ts";
import type { AgentDefinition } from "./schemas/agent.ts";
import type { CredentialSlot, Guardrails, WrittenLimits } from "./schemas/common.ts";
import type { DepartmentDefinition, MemberDefinition } from "./schemas/department.ts";
import { placeholdersOf, varNameOf } from "./template.ts";
import { conditionOf } from "./tool-traits.ts";
import { entryOf, routesOf } from "./wiring.ts";

/** Rails, with the file that declared them and the slots that they may use. */
export interface RailSet extends Guardrails {
  file: string;
  slots: CredentialSlot[];
}

export interface Member {
  alias: string;
  slug: string;
  file: string;
  agent: AgentDefinition;
  /** What the department says of this member. */
  terms: Partial<MemberDefinition>;
  routes: string[];
  onFailure: "continue" | "fail";
  deniedTools: string[];
  gatedTools: string[];
  rails: RailSet[];
}

export interface Step {
  id: string;
  member: string;
  depends_on: string[];
}

export interface Team {
  name: string;
  file: string;
  members: Map<string, Member>;
  driver: { kind: "member"; entry: string } | { kind: "graph"; steps: Step[] };
  /** The default for agents that name none. */
  model?: string;
  /** The department's limits over the project's. */
  limits: WrittenLimits;
}

function railsOf(file: string, { guardrails, credential_slots }: AgentDefinition | DepartmentDefinition): RailSet[] {
  return guardrails ? [{ ...guardrails, file, slots: credential_slots ?? [] }] : [];
}

function pipelineOf({ members }: DepartmentDefinition): Step[] {
  return members.map(({ alias }, index) => ({
    id: alias,
    member: alias,
    depends_on: members.slice(Math.max(0, index - 1), index).map((previous) => previous.alias),
  }));
}

/** An agent that runs alone is a team of one, so that every run takes the same path. */
export function compileTeam({ name, department, agents, model, limits }: Pinned): Team {
  const team = department?.value;
  const entry = team ? entryOf(team) : name;
  const roster: MemberDefinition[] = team?.members ?? agents.map(({ slug }) => ({ alias: slug, agent: slug }));
  const members = roster.map((terms): Member => {
    const { slug, file, value: agent } = agents.find(({ slug }) => slug === terms.agent) as Pinned["agents"][number];
    return {
      alias: terms.alias,
      slug,
      file,
      agent,
      terms,
      routes: team ? routesOf(team, terms.alias) : [],
      onFailure: terms.on_failure ?? (entry === undefined ? "fail" : "continue"),
      deniedTools: [...(team?.deny_tools ?? []), ...(terms.deny_tools ?? [])],
      gatedTools: [...(team?.require_approval ?? []), ...(terms.require_approval ?? [])],
      rails: [...railsOf(file, agent), ...(department ? railsOf(department.file, department.value) : [])],
    };
  });
  return {
    name,
    file: department?.file ?? (members[0] as Member).file,
    members: new Map(members.map((member) => [member.alias, member])),
    driver:
      team && entry === undefined
        ? { kind: "graph", steps: pipelineOf(team) }
        : { kind: "member", entry: entry ?? name },
    model,
    limits: { ...limits, ...team?.limits },
  };
}

export function memberOf(team: Team, alias: string): Member {
  const member = team.members.get(alias);
  if (!member) throw new Error(`${team.name} has no member "${alias}"`);
  return member;
}

/** The vars that a run of this team must be given. */
export async function varsOf(team: Team): Promise<string[]> {
  const names = new Set<string | undefined>();
  for (const { agent, deniedTools } of team.members.values()) {
    const tools = (agent.tools ?? []).filter(({ name }) => !deniedTools.includes(name));
    for (const placeholder of placeholdersOf([agent.system_prompt, tools.map(({ action }) => action)])) {
      names.add(varNameOf(placeholder));
    }
    for (const tool of tools) {
      for (const [root, field] of (await conditionOf(tool))?.reads ?? []) if (root === "vars") names.add(field);
    }
  }
  return [...names].filter((name) => name !== undefined);
}

/** The slots that this member's tools and rails really use. */
export function slotsInUse({ agent, deniedTools, rails }: Member): CredentialSlot[] {
  const refs = (agent.tools ?? []).flatMap(({ name, action }) =>
    action.type === "http" && !deniedTools.includes(name) ? [action.auth_ref] : [],
  );
  return [
    ...(agent.credential_slots ?? []).filter(({ ref }) => refs.includes(ref)),
    ...rails.flatMap(({ slots, input, output }) =>
      slots.filter(({ ref }) => ref === input?.http?.auth_ref || ref === output?.http?.auth_ref),
    ),
  ];
}
