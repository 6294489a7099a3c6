import { allSteps } from "../dag.ts";
import { type KitDefinition, selectKits } from "../kit.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { CredentialSlot, Guardrails, JsonSchema, WrittenLimits } from "../schemas/common.ts";
import type { DepartmentDefinition, MemberDefinition } from "../schemas/department.ts";
import type { Mapping, Step } from "../schemas/orchestration.ts";
import type { OwnedSlot } from "../slots.ts";
import { entryOf, isStaged, type Mode, modeOf, plansOf, routesOf, spawnableBy, spawnsOf } from "../wiring.ts";
import { joinAsPeer, peersOf, reachedFrom } from "./peers.ts";
import type { Pinned } from "./pin.ts";

const DEFAULT_REPLAN_DEPTH = 2;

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
  /** The kits that its agent uses. */
  kits: KitDefinition[];
  /** What the department says of this member. */
  terms: Partial<MemberDefinition>;
  /** The closed lists of aliases that it may delegate to, spawn, and name in a plan. */
  routes: string[];
  spawns: string[];
  plans: string[];
  /** Its routes are a pipeline's stages, each to be called once and in order. */
  isStaged: boolean;
  /** Whether its failure ends a member that called it. */
  onFailure: "continue" | "fail";
  deniedTools: string[];
  gatedTools: string[];
  rails: RailSet[];
  /** Set when this is a whole department, called as a peer. */
  team?: Team;
  /** The peer department that it belongs to. */
  department?: string;
}

export interface Graph {
  kind: "graph";
  steps: Step[];
  output?: Mapping;
  inputSchema?: JsonSchema;
}

export interface Team {
  name: string;
  file: string;
  members: Map<string, Member>;
  /** Those that its agents may call as peers. Their members are in `members`. */
  departments: Map<string, Member>;
  isDepartment: boolean;
  mode: Mode;
  pattern?: NonNullable<DepartmentDefinition["topology"]>["pattern"];
  driver: { kind: "member"; entry: string } | Graph;
  /** Only under a dynamic planner. */
  maxReplanDepth?: number;
  /** The default for agents that name none. */
  model?: string;
  /** The department's limits over the project's. */
  limits: WrittenLimits;
}

function owned<Owner extends AgentDefinition | DepartmentDefinition>(owner: string, value: Owner): Owner {
  const slots = value.credential_slots?.map((slot): OwnedSlot => ({ ...slot, owner }));
  return slots ? { ...value, credential_slots: slots } : value;
}

function railsOf(file: string, { guardrails, credential_slots }: AgentDefinition | DepartmentDefinition): RailSet[] {
  return guardrails ? [{ ...guardrails, file, slots: credential_slots ?? [] }] : [];
}

/** What an agent's file and its department forbid it. */
export function restrictionsOf(
  slug: string,
  agent: { file: string; value: AgentDefinition },
  terms: Partial<MemberDefinition>,
  name: string,
  department?: { file: string; value: DepartmentDefinition },
): Pick<Member, "deniedTools" | "gatedTools" | "rails"> {
  const { deny_tools = [], require_approval = [] } = department?.value ?? {};
  const ofDepartment = department ? railsOf(department.file, owned(name, department.value)) : [];
  return {
    deniedTools: [...deny_tools, ...(terms.deny_tools ?? [])],
    gatedTools: [...require_approval, ...(terms.require_approval ?? [])],
    rails: [...railsOf(agent.file, owned(slug, agent.value)), ...ofDepartment],
  };
}

function pipelineOf({ members }: DepartmentDefinition): Step[] {
  return members.map(({ alias }, index) => ({
    id: alias,
    member: alias,
    depends_on: members.slice(Math.max(0, index - 1), index).map((previous) => previous.alias),
  }));
}

function driverOf(name: string, department: DepartmentDefinition | undefined): Team["driver"] {
  const entry = department ? entryOf(department) : name;
  if (!department || entry !== undefined) return { kind: "member", entry: entry ?? name };
  const { steps = pipelineOf(department), output, input_schema } = department.orchestration ?? {};
  return { kind: "graph", steps, output, inputSchema: input_schema };
}

/** An agent that runs alone is a team of itself, its subagents and its peers, so that every run takes one path. */
export function compileTeam(pinned: Pinned, kits: readonly KitDefinition[]): Team {
  const { name, department, agents, peers, departments = [], model, limits } = pinned;
  const team = department?.value;
  const mode = team ? modeOf(team) : "topology";
  const hasStages = team !== undefined && isStaged(team);
  const slugs = agents.map(({ slug }) => slug);
  const agentOf = (slug: string): AgentDefinition | undefined => agents.find((agent) => agent.slug === slug)?.value;
  const reached = team ? [] : reachedFrom(name, agentOf, slugs, peers);
  const roster: MemberDefinition[] =
    team?.members ?? reached.filter(agentOf).map((slug) => ({ alias: slug, agent: slug }));
  const members = roster.map((terms): Member => {
    const { slug, file, value } = agents.find(({ slug }) => slug === terms.agent) as Pinned["agents"][number];
    const agent = owned(slug, value);
    return {
      alias: terms.alias,
      slug,
      file,
      agent,
      kits: selectKits(kits, agent),
      terms,
      routes: agent.remote || agent.coding_agent ? [] : team ? routesOf(team, terms.alias) : peersOf(peers, slug),
      spawns: team ? spawnsOf(team, terms.alias, agent) : spawnableBy(slug, agent, slugs),
      plans: team ? plansOf(team, terms.alias) : [],
      isStaged: hasStages && terms.alias === entryOf(team),
      onFailure: terms.on_failure ?? (hasStages ? "fail" : "continue"),
      ...restrictionsOf(slug, { file, value }, terms, name, department),
    };
  });
  const compiled: Team = {
    name,
    file: department?.file ?? (members[0] as Member).file,
    members: new Map(members.map((member) => [member.alias, member])),
    departments: new Map(),
    isDepartment: team !== undefined,
    mode,
    pattern: team?.topology?.pattern,
    driver: driverOf(name, team),
    maxReplanDepth: mode === "dynamic" ? (team?.orchestration?.max_replan_depth ?? DEFAULT_REPLAN_DEPTH) : undefined,
    model,
    limits: { ...limits, ...team?.limits },
  };
  for (const { slug, ...source } of departments) {
    joinAsPeer(
      compiled,
      compileTeam({ name: slug, department: source, agents, model }, kits),
      source.value.description,
      reached,
    );
  }
  return compiled;
}

export function memberOf(team: Team, alias: string): Member {
  const member = team.members.get(alias) ?? team.departments.get(alias);
  if (!member) throw new Error(`${team.name} has no member "${alias}"`);
  return member;
}

/** Every member that this one can reach in one hop. */
export function calleesOf({ routes, spawns, plans }: Member): string[] {
  return [...new Set([...routes, ...spawns, ...plans])];
}

/** The graphs that a run of this team may interpret: its own, and its peers'. */
export function graphsOf(team: Team): Graph[] {
  const drivers = [team, ...[...team.departments.values()].map((peer) => peer.team as Team)].map(
    ({ driver }) => driver,
  );
  return drivers.filter((driver) => driver.kind === "graph");
}

/** The members that the wiring itself sets to work. */
export function startersOf({ driver }: Team): string[] {
  return driver.kind === "member"
    ? [driver.entry]
    : [...new Set(allSteps(driver.steps).flatMap(({ member }) => member ?? []))];
}

/** A remote or coding agent has models of its own, which Dept neither calls nor bounds. */
export function usesModel({ remote, coding_agent }: AgentDefinition): boolean {
  return !remote && !coding_agent;
}
