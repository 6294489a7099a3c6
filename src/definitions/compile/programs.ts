import { getOwn } from "../../base/input-limits.ts";
import { listReferences, type VariableReference } from "../../base/variable-references.ts";
import type { KitDefinition, Reach, Resources } from "../kit.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { CodingAgent, ProgramDefinition, Variables } from "../schemas/programs.ts";
import type { ProjectDefinition } from "../schemas/project.ts";

const POSIX_VARIABLES = ["PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR"];
const WINDOWS_VARIABLES = ["SystemRoot", "PATHEXT", "TEMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA"];

/** All that a program sees of Dept's own environment, unless dept.yaml gives it more. */
export const BASE_VARIABLES = [...POSIX_VARIABLES, ...WINDOWS_VARIABLES];

/** The operator's variables that these values name. Those of the base environment, such as HOME, are no secret. */
function listOwnVariables(env: Variables): VariableReference[] {
  return Object.values(env).flatMap((value) => {
    if (typeof value === "string") return listReferences(value).filter(({ name }) => !BASE_VARIABLES.includes(name));
    return "from" in value ? { name: value.from } : [];
  });
}

/** The slots and variables that must be set for these values to be filled in. */
export function listSecretSources(env: Variables = {}): Required<Pick<Reach, "slots" | "variables">> {
  return {
    slots: Object.values(env).flatMap((value) => (typeof value === "object" && "slot" in value ? value.slot : [])),
    variables: listOwnVariables(env).flatMap(({ name, fallback }) => (fallback === undefined ? name : [])),
  };
}

/** The variables to mask, those that have a default included. */
export const listKeyVariables = (env: Variables = {}): string[] => listOwnVariables(env).map(({ name }) => name);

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
  const ofPrograms = programs.flatMap(({ env }) => listKeyVariables(env));
  return {
    programs,
    keyVariables: [...ofPrograms, ...all.flatMap((one) => one.keyVariables ?? [])],
    headers: all.flatMap((one) => one.headers ?? []),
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
    for (const [name, value] of Object.entries(env)) {
      if (typeof value === "string" && listReferences(value).length === 0) found.push({ [name]: value });
    }
    args.forEach((arg, at) => {
      const before = args[at - 1] ?? "";
      const flag = /^--[\w-]+$/.test(before) && !arg.startsWith("-") ? before : "";
      found.push({ [flag]: arg.replace(/^--/, "") });
    });
  }
  return found;
}
