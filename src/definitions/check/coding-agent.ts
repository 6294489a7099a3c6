import { suggest } from "../../base/suggest.ts";
import { findCodingAgent } from "../compile/programs.ts";
import type { Report } from "../parse/source.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import { CODING_KEYS } from "../schemas/places.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import { checkProgramSlots } from "./access.ts";

export function checkCodingAgent(agent: AgentDefinition, project: ProjectDefinition, report: Report): void {
  // A remote agent's own check refuses coding_agent.
  if (agent.coding_agent === undefined || agent.remote) return;
  for (const [key, value] of Object.entries(agent)) {
    if (CODING_KEYS.includes(key) || value === undefined) continue;
    const remedy = "Remove it: the program brings its own model and tools, and is set up by its args and env.";
    report.error([key], `A coding agent has no "${key}".`, remedy);
  }
  if (agent.workspace?.shared) {
    const remedy = "Remove it, and attach the files to its brief.";
    report.error(["workspace", "shared"], "A coding agent cannot be given shared folders.", remedy);
  }
  if (agent.workspace?.access === undefined) {
    const remedy = "Add workspace: {access: write}, or {access: read} if it is only to read.";
    report.warning(["coding_agent"], "Its workspace is read-only, so its requests to write are refused.", remedy);
  }
  const name = agent.coding_agent;
  const program = findCodingAgent(agent, project);
  if (program) {
    checkProgramSlots(program.env, `The coding agent "${name}"`, agent, report);
    return;
  }
  const remedy = `Declare it under coding_agents in dept.yaml. ${suggest(name, Object.keys(project.coding_agents ?? {}))}`;
  report.error(["coding_agent"], `There is no coding agent "${name}".`, remedy.trim());
}
