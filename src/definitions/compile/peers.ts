import type { AgentDefinition } from "../schemas/agent.ts";
import type { Step } from "../schemas/orchestration.ts";
import { spawnableBy } from "../wiring.ts";
import type { Member, Team } from "./team.ts";

/** By an agent's slug: the exposed agents and departments that it has a grant for. */
export type Peers = Record<string, string[]>;

export const peersOf = (peers: Peers | undefined, slug: string): string[] =>
  peers && Object.hasOwn(peers, slug) ? (peers[slug] as string[]) : [];

/** All that an agent reaches outside any department, by spawning or on grants. A department is a leaf here. */
export function reachedFrom(
  name: string,
  agentOf: (slug: string) => AgentDefinition | undefined,
  listed: string[],
  peers?: Peers,
): string[] {
  const slugs = new Set([name]);
  for (const slug of slugs) {
    const agent = agentOf(slug);
    if (!agent || agent.remote || agent.coding_agent) continue;
    for (const next of [...spawnableBy(slug, agent, listed), ...peersOf(peers, slug)]) slugs.add(next);
  }
  return [...slugs];
}

/**
 * Makes a department one peer in another's run, with its members listed beside that run's own. An alias that is taken
 * there gets the department's name in front.
 */
export function joinAsPeer(host: Team, department: Team, description: string | undefined, reserved: string[]): void {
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
  const { name, file, driver, limits } = department;
  const team: Team = {
    ...department,
    members: host.members,
    departments: host.departments,
    driver:
      driver.kind === "graph"
        ? { ...driver, steps: driver.steps.map(inStep) }
        : { ...driver, entry: renamed(driver.entry) },
  };
  const schema = driver.kind === "graph" && driver.inputSchema;
  const role = [description, schema && `Its goal must be JSON that meets: ${JSON.stringify(schema)}`]
    .filter(Boolean)
    .join(" ");
  const front: Member = {
    alias: name,
    slug: name,
    file,
    team,
    agent: { system_prompt: "", description: role },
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
  };
  host.departments.set(name, front);
}
