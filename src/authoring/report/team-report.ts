import { listStarters, type Team } from "../../definitions/compile/team.ts";
import type { Listing } from "../../definitions/parse/discover.ts";
import { readDeciders } from "../../definitions/people.ts";
import type { Step } from "../../definitions/schemas/orchestration.ts";
import type { People } from "../../definitions/schemas/people.ts";
import { preflight } from "../../engine/preflight.ts";
import type { LoadedTeam, Project } from "../../engine/project.ts";
import { Limits } from "../../policy/limits.ts";
import { describeAccess, type ReportedDeciders, reportDeciders } from "./access.ts";
import { giveAdvice } from "./advice.ts";
import { drawMermaid } from "./mermaid.ts";
import { findMostCost } from "./most-cost.ts";
import { listOutsideFeeds, reportTriggers } from "./triggers.ts";

export interface Route {
  from: string;
  /** The tool that takes it. A department that is a peer reaches its own members by its wiring. */
  by: "delegate" | "spawn_agent" | "submit_plan" | "wiring";
  to: string[];
}

/** `group` is the step that it is inside. */
export interface ShapeStep extends Pick<Step, "id" | "tool" | "when" | "ask" | "approve"> {
  member: string | null;
  depends_on: string[];
  group: string | null;
  deciders?: ReportedDeciders;
}

/** All that is needed to draw a team. */
export type Shape = ReturnType<typeof describeShape>;
/** What can be known of a team before any money is spent. */
export type TeamReport = Awaited<ReturnType<typeof buildTeamReport>>;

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

function listSteps(steps: Step[] = [], people?: People, group: string | null = null): ShapeStep[] {
  return steps.flatMap((step) => {
    const { id, member = null, tool, depends_on = [], when, ask, approve } = step;
    const deciders = reportDeciders(readDeciders(step), people);
    return [
      { id, member, tool, depends_on, group, when, ask, approve, deciders },
      ...listSteps(step.steps, people, id),
    ];
  });
}

export function describeShape(team: Team, people?: People) {
  const { driver } = team;
  return {
    mode: team.mode,
    pattern: team.pattern ?? null,
    members: [...team.members.keys()],
    /** The member that gets the request, unless steps drive the team. */
    entry: driver.kind === "member" ? driver.entry : null,
    steps: driver.kind === "graph" ? listSteps(driver.steps, people) : [],
    /** Every call that a model can choose to make. There are no others. */
    routes: listRoutes(team),
  };
}

export async function buildTeamReport(project: Project, { slug, kind, file }: Listing, { team, vars }: LoadedTeam) {
  const limits = new Limits(team, {}, project.maxDailyUsd);
  const access = [...team.members.values()].map((member) => describeAccess(project, team, member));
  const mostCost = await findMostCost(project, team, limits);
  return {
    name: slug,
    kind,
    file,
    ...describeShape(team, project.host.settings.people),
    access,
    /** Every limit in force, by setting. */
    limits: limits.all(),
    most_cost: mostCost,
    triggers: await reportTriggers(project, slug, mostCost),
    vars,
    missing_keys: (await preflight(project, team, {})).missingKeys,
    advice: giveAdvice(team, access, listOutsideFeeds(project, slug)),
    mermaid: drawMermaid(team),
  };
}
