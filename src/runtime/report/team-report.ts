import { allSteps } from "../../definitions/dag.ts";
import type { Kind, Listing } from "../../definitions/discover.ts";
import { startersOf, type Team } from "../../definitions/team.ts";
import type { Limits } from "../../policy/limits.ts";
import { preflight } from "../preflight.ts";
import type { Listed, Project } from "../project.ts";
import { accessOf, type MemberAccess } from "./access.ts";
import { type Advice, adviceOn } from "./advice.ts";
import { mermaidOf } from "./mermaid.ts";
import { type MostCost, mostCostOf } from "./most-cost.ts";

export interface Route {
  from: string;
  /** The tool that takes it. A department that is a peer reaches its own members by its wiring. */
  by: "delegate" | "spawn_agent" | "submit_plan" | "wiring";
  to: string[];
}

/** What can be known of a team before any money is spent. */
export interface TeamReport {
  name: string;
  kind: Kind;
  file: string;
  mode: Team["mode"];
  pattern: Team["pattern"] | null;
  members: string[];
  /** The member that gets the request, unless steps drive the team. */
  entry: string | null;
  steps: { id: string; member: string | null; depends_on: string[] }[];
  /** Every call that a model can choose to make. There are no others. */
  routes: Route[];
  access: MemberAccess[];
  /** Every limit in force, by setting. */
  limits: Record<string, number>;
  most_cost: MostCost;
  vars: string[];
  missing_keys: string[];
  advice: Advice[];
  mermaid: string;
}

function routesIn({ members, departments }: Team): Route[] {
  const chosen = [...members.values()].flatMap(({ alias: from, routes, spawns, plans }): Route[] => [
    { from, by: "delegate", to: routes },
    { from, by: "submit_plan", to: plans },
    { from, by: "spawn_agent", to: spawns },
  ]);
  const wired = [...departments].map(
    ([from, { team }]): Route => ({ from, by: "wiring", to: startersOf(team as Team) }),
  );
  return [...chosen, ...wired].filter(({ to }) => to.length > 0);
}

export async function reportOn(
  project: Project,
  { slug, kind, file }: Listing,
  { team, vars }: Listed,
  limits: Limits,
): Promise<TeamReport> {
  const { driver } = team;
  const access = [...team.members.values()].map((member) => accessOf(project, team, member));
  const steps = allSteps(driver.kind === "graph" ? driver.steps : []);
  return {
    name: slug,
    kind,
    file,
    mode: team.mode,
    pattern: team.pattern ?? null,
    members: [...team.members.keys()],
    entry: driver.kind === "member" ? driver.entry : null,
    steps: steps.map(({ id, member = null, depends_on = [] }) => ({ id, member, depends_on })),
    routes: routesIn(team),
    access,
    limits: limits.all(),
    most_cost: await mostCostOf(project, team, limits),
    vars,
    missing_keys: (await preflight(project, team, { limits: {} })).missingKeys,
    advice: adviceOn(team, access),
    mermaid: mermaidOf(team),
  };
}
