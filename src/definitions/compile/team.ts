import type { KitDefinition } from "../kit.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { CredentialSlot, Guardrails, JsonSchema, WrittenLimits } from "../schemas/common.ts";
import type { DepartmentDefinition, MemberDefinition } from "../schemas/department.ts";
import type { Mapping, Step } from "../schemas/orchestration.ts";
import { flattenSteps } from "./dag.ts";
import type { Mode } from "./wiring.ts";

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
  /** Set when tool steps are all that it does, so that it needs no model: the tools that they call, with their `confirm` reads. */
  stepTools?: string[];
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

export function getMember(team: Team, alias: string): Member {
  const member = team.members.get(alias) ?? team.departments.get(alias);
  if (!member) throw new Error(`${team.name} has no member "${alias}"`);
  return member;
}

/** Every member that this one can reach in one hop. */
export function listCallees({ routes, spawns, plans }: Member): string[] {
  return [...new Set([...routes, ...spawns, ...plans])];
}

/** The graphs that a run of this team may interpret: its own, and its peers'. */
export function listGraphs(team: Team): Graph[] {
  const teams = [team, ...[...team.departments.values()].flatMap((peer) => peer.team ?? [])];
  return teams.flatMap(({ driver }) => (driver.kind === "graph" ? [driver] : []));
}

/** The members that the wiring itself sets to work. */
export function listStarters({ driver }: Team): string[] {
  if (driver.kind === "member") return [driver.entry];
  return [...new Set(flattenSteps(driver.steps).flatMap(({ member }) => member ?? []))];
}

/** A remote or coding agent has models of its own, which Dept neither calls nor bounds. */
export function usesModel({ remote, coding_agent }: AgentDefinition): boolean {
  return !remote && !coding_agent;
}

/** Whether a run of its team may ask a model for this member. */
export function needsModel({ agent, stepTools }: Member): boolean {
  return usesModel(agent) && !stepTools;
}
