import type { Report } from "../parse/source.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { Variables } from "../schemas/programs.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import type { Reach } from "./kit.ts";

export function reachOfVariables(env: Variables = {}): Required<Pick<Reach, "slots" | "variables">> {
  const secret = Object.values(env).filter((value) => typeof value === "object");
  return {
    slots: secret.flatMap((value) => ("slot" in value ? value.slot : [])),
    variables: secret.flatMap((value) => ("from" in value ? value.from : [])),
  };
}

/** The operator's variables that any program is given. */
export function programKeyEnvs({
  mcp_servers,
  coding_agents,
  terminals,
  repositories = {},
}: ProjectDefinition): string[] {
  const programs = [mcp_servers, coding_agents, terminals].flatMap((declared) => Object.values(declared ?? {}));
  const ofGit = Object.values(repositories).flatMap(({ key_env }) => key_env ?? []);
  return [...programs.flatMap(({ env }) => reachOfVariables(env).variables), ...ofGit];
}

/** `program` completes "... is given". */
export function checkSlotsFor(
  env: Variables | undefined,
  program: string,
  agent: AgentDefinition,
  report: Report,
): void {
  for (const ref of reachOfVariables(env).slots) {
    if (agent.credential_slots?.some((slot) => slot.ref === ref)) continue;
    const remedy = `Add {ref: ${ref}} to credential_slots, and store its key with \`dept secret set\`.`;
    report.error([], `${program} is given the slot "${ref}", which this agent does not have.`, remedy);
  }
}

export const describeConfinement = (unsandboxed: boolean | undefined): string =>
  unsandboxed ? "with no sandbox" : "with all of Dept's access but to .env and the store";

/** What dept.yaml gives its programs as plain text. An argument goes by the flag before it. */
export function writtenVariables({ mcp_servers, coding_agents }: ProjectDefinition): Record<string, string>[] {
  const found: Record<string, string>[] = [];
  for (const { env = {}, args = [] } of [...Object.values(mcp_servers ?? {}), ...Object.values(coding_agents ?? {})]) {
    for (const [name, value] of Object.entries(env)) if (typeof value === "string") found.push({ [name]: value });
    args.forEach((arg, at) => {
      const before = args[at - 1] ?? "";
      const flag = /^--[\w-]+$/.test(before) && !arg.startsWith("-") ? before : "";
      found.push({ [flag]: arg.replace(/^--/, "") });
    });
  }
  return found;
}
