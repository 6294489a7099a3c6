import { listStarters, type Team } from "../../definitions/compile/team.ts";
import type { Kind, Listing } from "../../definitions/parse/discover.ts";
import type { Step } from "../../definitions/schemas/orchestration.ts";
import { preflight } from "../../engine/preflight.ts";
import type { LoadedTeam, Project } from "../../engine/project.ts";
import type { Limits } from "../../policy/limits.ts";
import { describeAccess, type MemberAccess } from "./access.ts";
import { type Advice, giveAdvice } from "./advice.ts";
import { drawMermaid } from "./mermaid.ts";
import { estimateMostCost, type MostCost } from "./most-cost.ts";

export interface Route {
  from: string;
  /** The tool that takes it. A department that is a peer reaches its own members by its wiring. */
  by: "delegate" | "spawn_agent" | "submit_plan" | "wiring";
  to: string[];
}

/** All that is needed to draw a team. */
export interface Shape {
  mode: Team["mode"];
  pattern: Team["pattern"] | null;
  members: string[];
  /** The member that gets the request, unless steps drive the team. */
  entry: string | null;
  /** `group` is the step that it is inside. */
  steps: (Pick<Step, "id" | "when" | "ask" | "approve"> & {
    member: string | null;
    depends_on: string[];
    group: string | null;
  })[];
  /** Every call that a model can choose to make. There are no others. */
  routes: Route[];
}

/** What can be known of a team before any money is spent. */
export interface TeamReport extends Shape {
  name: string;
  kind: Kind;
  file: string;
  access: MemberAccess[];
  /** Every limit in force, by setting. */
  limits: Record<string, number>;
  most_cost: MostCost;
  vars: string[];
  missing_keys: string[];
  advice: Advice[];
  mermaid: string;
}

function listRoutes({ members, departments }: Team): Route[] {
  const chosen = [...members.values()].flatMap(({ alias: from, routes, spawns, plans }): Route[] => [
    { from, by: "delegate", to: routes },
    { from, by: "submit_plan", to: plans },
    { from, by: "spawn_agent", to: spawns },
  ]);
  const wired = [...departments].map(
    ([from, { team }]): Route => ({ from, by: "wiring", to: listStarters(team as Team) }),
  );
  return [...chosen, ...wired].filter(({ to }) => to.length > 0);
}

function listSteps(steps: Step[] = [], group: string | null = null): Shape["steps"] {
  return steps.flatMap(({ id, member = null, depends_on = [], when, ask, approve, steps: inner }) => [
    { id, member, depends_on, group, when, ask, approve },
    ...listSteps(inner, id),
  ]);
}

export function describeShape(team: Team): Shape {
  const { driver } = team;
  return {
    mode: team.mode,
    pattern: team.pattern ?? null,
    members: [...team.members.keys()],
    entry: driver.kind === "member" ? driver.entry : null,
    steps: driver.kind === "graph" ? listSteps(driver.steps) : [],
    routes: listRoutes(team),
  };
}

export async function buildTeamReport(
  project: Project,
  { slug, kind, file }: Listing,
  { team, vars }: LoadedTeam,
  limits: Limits,
): Promise<TeamReport> {
  const access = [...team.members.values()].map((member) => describeAccess(project, team, member));
  return {
    name: slug,
    kind,
    file,
    ...describeShape(team),
    access,
    limits: limits.all(),
    most_cost: await estimateMostCost(project, team, limits),
    vars,
    missing_keys: (await preflight(project, team, {})).missingKeys,
    advice: giveAdvice(team, access),
    mermaid: drawMermaid(team),
  };
}
