import { type KitDefinition, selectKits } from "../kit.ts";
import type { Filed } from "../parse/source.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { DepartmentDefinition, MemberDefinition } from "../schemas/department.ts";
import type { Step } from "../schemas/orchestration.ts";
import { flattenSteps } from "./dag.ts";
import type { Pinned } from "./pin.ts";
import type { OwnedSlot } from "./slots.ts";
import type { Member, RailSet, Team } from "./team.ts";
import { listCallees, usesModel } from "./team.ts";
import {
  findEntry,
  getMode,
  isStaged,
  listPeers,
  listPlanTargets,
  listReachable,
  listRoutes,
  listSpawnableSlugs,
  listSpawnTargets,
  selectBriefable,
} from "./wiring.ts";

const DEFAULT_REPLAN_DEPTH = 2;

type SlotOwner = AgentDefinition | DepartmentDefinition;

function withSlotOwner<Owner extends SlotOwner>(owner: string, value: Owner): Owner {
  const slots = value.credential_slots?.map((slot): OwnedSlot => ({ ...slot, owner }));
  return slots ? { ...value, credential_slots: slots } : value;
}

function collectRails(owner: string, { file, value }: Filed<SlotOwner>): RailSet[] {
  const { guardrails, credential_slots: slots = [] } = withSlotOwner(owner, value);
  return guardrails ? [{ ...guardrails, file, slots }] : [];
}

/** What an agent's file and its department forbid it. */
export function collectRestrictions(
  slug: string,
  agent: Filed<AgentDefinition>,
  terms: Partial<MemberDefinition>,
  name: string,
  department?: Filed<DepartmentDefinition>,
): Pick<Member, "deniedTools" | "gatedTools" | "rails"> {
  const { deny_tools = [], require_approval = [] } = department?.value ?? {};

  return {
    deniedTools: [...deny_tools, ...(terms.deny_tools ?? [])],
    gatedTools: [...require_approval, ...(terms.require_approval ?? [])],
    rails: [...collectRails(slug, agent), ...(department ? collectRails(name, department) : [])],
  };
}

function buildPipeline({ members }: DepartmentDefinition): Step[] {
  return members.map(({ alias }, index) => ({
    id: alias,
    member: alias,
    depends_on: members.slice(Math.max(0, index - 1), index).map((previous) => previous.alias),
  }));
}

function chooseDriver(name: string, department: DepartmentDefinition | undefined): Team["driver"] {
  const entry = department ? findEntry(department) : name;
  if (!department || entry !== undefined) return { kind: "member", entry: entry ?? name };
  const { steps = buildPipeline(department), output, input_schema } = department.orchestration ?? {};
  return { kind: "graph", steps, output, inputSchema: input_schema };
}

/** A member that no step briefs, and that no briefed member can call, does only its tool steps. It calls nobody. */
function confineToToolSteps({ driver, members }: Team): void {
  const steps = driver.kind === "graph" ? flattenSteps(driver.steps) : [];
  const briefed = new Set(steps.flatMap(({ member, tool }) => (tool === undefined && member) || []));
  for (const alias of briefed) for (const callee of listCallees(members.get(alias) as Member)) briefed.add(callee);
  for (const [alias, member] of members) {
    const tools = steps.flatMap((step) => (step.member === alias && step.tool) || []);
    if (tools.length === 0 || briefed.has(alias)) continue;
    const reads = (member.agent.tools ?? []).flatMap(
      ({ name, confirm }) => (tools.includes(name) && confirm?.tool) || [],
    );
    members.set(alias, { ...member, stepTools: [...new Set([...tools, ...reads])], routes: [], spawns: [] });
  }
}

/** An agent that runs alone is a team of itself, its subagents and its peers, so that every run takes one path. */
export function compileTeam(pinned: Pinned, kits: readonly KitDefinition[]): Team {
  const { name, department, agents, peers, departments = [], model, limits } = pinned;
  const team = department?.value;
  const mode = team ? getMode(team) : "topology";
  const hasStages = team !== undefined && isStaged(team);
  const bySlug = new Map(agents.map((agent) => [agent.slug, agent]));
  const slugs = selectBriefable([...bySlug.keys()], bySlug);
  const reached = team ? [] : listReachable(name, bySlug, slugs, peers);
  const roster: MemberDefinition[] =
    team?.members ?? reached.filter((slug) => bySlug.has(slug)).map((slug) => ({ alias: slug, agent: slug }));
  const members = roster.map((terms): Member => {
    const { slug, file, value } = bySlug.get(terms.agent) as Pinned["agents"][number];
    const agent = withSlotOwner(slug, value);
    return {
      alias: terms.alias,
      slug,
      file,
      agent,
      kits: selectKits(kits, agent),
      terms,
      routes: !usesModel(agent) ? [] : team ? listRoutes(team, terms.alias) : listPeers(peers, slug),
      spawns: team ? listSpawnTargets(team, terms.alias, agent) : listSpawnableSlugs(slug, agent, slugs),
      plans: team ? listPlanTargets(team, terms.alias) : [],
      isStaged: hasStages && terms.alias === findEntry(team),
      onFailure: terms.on_failure ?? (hasStages ? "fail" : "continue"),
      ...collectRestrictions(slug, { file, value }, terms, name, department),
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
    driver: chooseDriver(name, team),
    maxReplanDepth: mode === "dynamic" ? (team?.orchestration?.max_replan_depth ?? DEFAULT_REPLAN_DEPTH) : undefined,
    model,
    limits: { ...limits, ...team?.limits },
  };
  confineToToolSteps(compiled);
  for (const { slug, ...source } of departments) {
    const peer = compileTeam({ name: slug, department: source, agents, model }, kits);
    joinAsPeer(compiled, peer, source.value.description, reached);
  }
  return compiled;
}

/**
 * Makes a department one peer in another's run, with its members listed beside that run's own. An alias that is taken
 * there gets the department's name in front.
 */
function joinAsPeer(host: Team, department: Team, description: string | undefined, reserved: string[]): void {
  const aliases = new Map<string, string>();
  for (const alias of department.members.keys()) {
    let free = alias;
    const isTaken = (): boolean =>
      host.members.has(free) || reserved.includes(free) || (free !== alias && department.members.has(free));
    while (isTaken()) free = `${department.name}.${free}`;
    aliases.set(alias, free);
  }
  const renamed = (alias: string): string => aliases.get(alias) as string;
  const inStep = ({ member, steps, ...step }: Step): Step => ({
    ...step,
    member: member && renamed(member),
    steps: steps?.map(inStep),
  });
  for (const { alias, routes, spawns, plans, ...rest } of department.members.values()) {
    const wiring = { routes: routes.map(renamed), spawns: spawns.map(renamed), plans: plans.map(renamed) };
    host.members.set(renamed(alias), { ...rest, ...wiring, alias: renamed(alias), department: department.name });
  }
  const { name, file, driver: own, limits } = department;
  const driver =
    own.kind === "graph" ? { ...own, steps: own.steps.map(inStep) } : { ...own, entry: renamed(own.entry) };
  const team: Team = { ...department, members: host.members, departments: host.departments, driver };
  const schema = driver.kind === "graph" && driver.inputSchema;
  const role = [description, schema && `Its goal must be JSON that meets: ${JSON.stringify(schema)}`];
  host.departments.set(name, {
    alias: name,
    slug: name,
    file,
    team,
    agent: { system_prompt: "", description: role.filter(Boolean).join(" ") },
    kits: [],
    terms: { timeout_secs: limits.timeout_secs },
    onFailure: "continue",
    isStaged: false,
    routes: [],
    spawns: [],
    plans: [],
    deniedTools: [],
    gatedTools: [],
    rails: [],
  });
}
