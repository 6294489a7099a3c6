import { reportRepeats, within } from "../parse/source.ts";
import type { AgentDefinition } from "../schemas/agent.ts";
import type { ProjectDefinition } from "../schemas/project.ts";
import type { TerminalGrant } from "../schemas/workspace.ts";
import type { GatedTool } from "../tool-traits.ts";
import type { KitDefinition } from "./kit.ts";
import { faultOfShared } from "./shared-folders.ts";
import { checkSlotsFor, reachOfVariables } from "./variables.ts";

const READERS = ["list_files", "read_file", "search_files"];
const WRITERS = ["write_file", "edit_file", "delete_file", "copy_file"];

export function mayWrite({ workspace }: AgentDefinition): boolean {
  return workspace?.access === "write";
}

/** Each with the lesser of the agent's access and the operator's. With no project, the agent's alone. */
export function sharedOf(agent: AgentDefinition, project?: ProjectDefinition): { name: string; isWritable: boolean }[] {
  return (agent.workspace?.shared ?? []).map((name) => ({
    name,
    isWritable: mayWrite(agent) && (!project || project.shared_folders?.[name]?.access === "write"),
  }));
}

export function grantOf({ terminals = {} }: ProjectDefinition, slug: string): TerminalGrant | undefined {
  return Object.hasOwn(terminals, slug) ? terminals[slug] : undefined;
}

export function notGranted(slug: string): [string, string] {
  return [`dept.yaml does not give ${slug} a terminal.`, `If it may run commands, add: terminals: {${slug}: {}}`];
}

/** With no project, a terminal is taken to have the widest grant. */
export function workspaceTools(agent: AgentDefinition, slug = "", project?: ProjectDefinition): GatedTool[] {
  const isContained = !sharedOf(agent, project).some(({ isWritable }) => isWritable);
  const approval = isContained ? undefined : agent.workspace?.approval;
  const writer = { effect: "idempotent" as const, isContained, approval, repeatable: true };
  const tools: GatedTool[] = [
    ...READERS.map((name) => ({ name, effect: "read" as const })),
    ...(mayWrite(agent) ? WRITERS.map((name) => ({ name, ...writer })) : []),
  ];
  if (!agent.terminal) return tools;
  const { network, unsandboxed } = project ? (grantOf(project, slug) ?? {}) : { network: true };
  const isOpen = Boolean(network || unsandboxed);
  const command: GatedTool = {
    name: "run_command",
    effect: isOpen || mayWrite(agent) ? "write" : "read",
    isContained: isContained && !isOpen,
    // So it waits for a person, unless the manifest says otherwise.
    annotations: isOpen ? { destructiveHint: true, openWorldHint: true } : undefined,
    approval: agent.terminal.approval ?? (isOpen ? undefined : approval),
    repeatable: true,
    input_schema: { type: "object", properties: { command: { type: "string" } }, required: ["command"] },
  };
  return [...tools, command];
}

function commandsOf(agent: AgentDefinition, { network, unsandboxed }: TerminalGrant): string {
  if (unsandboxed) return "runs commands with no sandbox, which can do all that Dept can";
  const place = mayWrite(agent) ? "its workspace" : "a disposable copy of its workspace";
  return `runs sandboxed commands in ${place}, with ${network ? "the whole network, private hosts too" : "no network"}`;
}

export const workspaceKit: KitDefinition = {
  name: "workspace",
  isUsedBy: (agent) => !agent.coding_agent && Boolean(agent.workspace ?? agent.terminal),
  tools: workspaceTools,
  reach(agent, slug, project) {
    const grant = agent.terminal && grantOf(project, slug);
    const verb = (isWritable: boolean): string => (isWritable ? "reads and writes" : "reads");
    const access = [
      `${verb(mayWrite(agent))} its own workspace`,
      ...sharedOf(agent, project).map(({ name, isWritable }) => `${verb(isWritable)} the shared folder ${name}`),
      ...(grant ? [commandsOf(agent, grant)] : []),
    ];
    return { access, ...reachOfVariables(grant?.env) };
  },
  check({ value: agent }, slug, { dir = ".", project: { value: project } }, report) {
    const shared = agent.workspace?.shared ?? [];
    reportRepeats(shared, "shared folder", (index) => ["workspace", "shared", index], report);
    shared.forEach((name, index) => {
      const fault = faultOfShared(name, dir, project);
      if (fault) report.error(["workspace", "shared", index], ...fault);
    });
    if (!agent.terminal) return;
    const grant = grantOf(project, slug);
    if (grant) checkSlotsFor(grant.env, "Its terminal", agent, within(report, "terminal"));
    else report.error(["terminal"], ...notGranted(slug));
  },
};
