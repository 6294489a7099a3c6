import { suggest } from "../../base/suggest.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { CodingAgent } from "../schemas/programs.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import type { KitDefinition } from "./kit.ts";
import { checkSlotsFor, describeConfinement, reachOfVariables } from "./variables.ts";

const KEYS_THAT_APPLY = [
  ...["$schema", "kind", "name", "description", "coding_agent", "system_prompt", "workspace", "credential_slots"],
  ...["guardrails", "output_schema", "output_optional", "approval"],
];

export function programOf(agent: AgentDefinition, { coding_agents = {} }: ProjectDefinition): CodingAgent | undefined {
  const name = agent.coding_agent ?? "";
  return Object.hasOwn(coding_agents, name) ? coding_agents[name] : undefined;
}

export const codingKit: KitDefinition = {
  name: "coding",
  isUsedBy: (agent) => agent.coding_agent !== undefined,
  tools: () => [],

  reach(agent, _slug, project) {
    const { command, args = [], env, unsandboxed } = programOf(agent, project) ?? {};
    const access = [
      `runs the program ${[command ?? agent.coding_agent, ...args].join(" ")} in its workspace, ${describeConfinement(unsandboxed)}`,
      agent.workspace?.access === "write"
        ? "waits for a person whenever that program asks for permission"
        : "is refused whenever that program asks to write or to run a command",
      "is not bounded by Dept in what it spends, or in what it reads, writes, runs and sends without asking",
    ];
    return { ...reachOfVariables(env), access };
  },

  check({ value: agent }, _slug, { project: { value: project } }, report) {
    // A remote agent's own check refuses coding_agent.
    if (agent.remote) return;
    for (const [key, value] of Object.entries(agent)) {
      if (KEYS_THAT_APPLY.includes(key) || value === undefined) continue;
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
    const name = agent.coding_agent ?? "";
    const program = programOf(agent, project);
    if (program) return checkSlotsFor(program.env, `The coding agent "${name}"`, agent, report);
    const remedy = `Declare it under coding_agents in dept.yaml. ${suggest(name, Object.keys(project.coding_agents ?? {}))}`;
    report.error(["coding_agent"], `There is no coding agent "${name}".`, remedy.trim());
  },
};
