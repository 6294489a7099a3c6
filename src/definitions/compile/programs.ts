import { getOwn } from "../../base/input-limits.ts";
import type { KitDefinition, Reach, Resources } from "../kit.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { CodingAgent, ProgramDefinition, Variables } from "../schemas/programs.ts";
import type { ProjectDefinition } from "../schemas/project.ts";

export function listSecretSources(env: Variables = {}): Required<Pick<Reach, "slots" | "variables">> {
  const secret = Object.values(env).filter((value) => typeof value === "object");
  return {
    slots: secret.flatMap((value) => ("slot" in value ? value.slot : [])),
    variables: secret.flatMap((value) => ("from" in value ? value.from : [])),
  };
}

export function findCodingAgent(agent: AgentDefinition, project: ProjectDefinition): CodingAgent | undefined {
  return getOwn(project.coding_agents, agent.coding_agent ?? "");
}

/** All that dept.yaml declares for the kits, and its coding agents. */
export function listResources(
  project: ProjectDefinition,
  kits: readonly KitDefinition[],
  dir = ".",
): Required<Resources> {
  const all = kits.map((kit) => kit.resources?.(project, dir) ?? {});
  const codingAgents = Object.values(project.coding_agents ?? {}).map((one) => ({ ...one, key: "coding_agents" }));
  const programs = [...all.flatMap((one) => one.programs ?? []), ...codingAgents];
  const ofPrograms = programs.flatMap(({ env }) => listSecretSources(env).variables);
  return {
    programs,
    keyVariables: [...ofPrograms, ...all.flatMap((one) => one.keyVariables ?? [])],
    guardedFolders: all.flatMap((one) => one.guardedFolders ?? []),
    grants: all.flatMap((one) => one.grants ?? []),
  };
}

export const describeConfinement = (unsandboxed: boolean | undefined): string =>
  unsandboxed ? "with no sandbox" : "with all of Dept's access but to .env and the store";

/** What dept.yaml gives its programs as plain text. An argument goes by the flag before it. */
export function listWrittenVariables(programs: Partial<ProgramDefinition>[]): Record<string, string>[] {
  const found: Record<string, string>[] = [];
  for (const { env = {}, args = [] } of programs) {
    for (const [name, value] of Object.entries(env)) if (typeof value === "string") found.push({ [name]: value });
    args.forEach((arg, at) => {
      const before = args[at - 1] ?? "";
      const flag = /^--[\w-]+$/.test(before) && !arg.startsWith("-") ? before : "";
      found.push({ [flag]: arg.replace(/^--/, "") });
    });
  }
  return found;
}
