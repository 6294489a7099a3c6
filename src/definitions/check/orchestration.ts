import type { Catalog } from "../catalog.ts";
import { flattenSteps } from "../compile/dag.ts";
import { type Report, within } from "../parse/source.ts";
import type { DepartmentDefinition } from "../schemas/department.ts";
import { MAX_STEPS } from "../schemas/orchestration.ts";
import { TEXT } from "./expression.ts";
import { checkAlias } from "./gates.ts";
import { checkToolSteps } from "./tool-steps.ts";
import { checkWorkflow } from "./workflow.ts";

const MODE_OF_KEY = {
  steps: "workflow",
  input_schema: "workflow",
  output: "workflow",
  planner: "orchestrator",
  style: "orchestrator",
  max_replan_depth: "orchestrator",
} as const;

export async function checkOrchestration(team: DepartmentDefinition, catalog: Catalog, report: Report): Promise<void> {
  const { members, topology, orchestration = {} } = team;
  const { mode = "topology", planner, style = "static" } = orchestration;
  const here = within(report, "orchestration");
  const aliases = members.map(({ alias }) => alias);
  for (const [key, needed] of Object.entries(MODE_OF_KEY)) {
    if (orchestration[key as keyof typeof MODE_OF_KEY] === undefined || mode === needed) continue;
    here.error([key], `"${key}" has no meaning in the mode ${mode}.`, `Remove it, or add mode: ${needed}.`);
  }
  if (!topology && mode === "topology" && !orchestration.steps && !planner) {
    report.error([], '"topology" is missing.', "Add topology: {pattern: pipeline}, or another pattern.");
  }
  if (mode === "orchestrator") {
    if (planner) checkAlias(planner, aliases, within(here, "planner"));
    else here.error([], "An orchestrator has no planner.", `Add planner: <alias>, one of: ${aliases.join(", ")}.`);
    if (style === "static" && !topology) {
      here.error([], "A static planner has no topology to drive.", "Add a topology, or use style: dynamic.");
    }
    if (style === "static" && orchestration.max_replan_depth !== undefined) {
      here.warning(["max_replan_depth"], "A static planner never plans again.", "Remove it, or use style: dynamic.");
    }
  }
  if (mode !== "workflow") return;
  if (!orchestration.steps)
    return here.error([], "A workflow has no steps.", "Add steps, each with an id and a member.");
  const getAnswerType = (slug: string): unknown => {
    const agent = catalog.agents.get(slug)?.value;
    return agent ? (agent.output_schema ?? TEXT) : {};
  };
  await checkWorkflow(orchestration, new Map(members.map(({ alias, agent }) => [alias, getAnswerType(agent)])), here);
  if (flattenSteps(orchestration.steps).length <= MAX_STEPS) checkToolSteps(team, catalog, here);
}
