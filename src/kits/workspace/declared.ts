import { getOwn } from "../../base/input-limits.ts";
import type { GatedTool } from "../../definitions/tool-traits.ts";
import type { Task } from "../../policy/task.ts";
import type { TerminalGrant, WorkspaceAgent, WorkspaceProject } from "./schema.ts";

export const READERS = ["list_files", "read_file", "search_files"];
const WRITERS = ["write_file", "edit_file", "delete_file", "copy_file"];
const PARAMETERS: Record<string, string[]> = {
  list_files: ["path?"],
  read_file: ["path", "offset?"],
  search_files: ["text", "path?"],
  write_file: ["path", "content"],
  edit_file: ["path", "old_text", "new_text"],
  delete_file: ["path"],
  copy_file: ["from", "to"],
};

export function canWriteWorkspace({ workspace }: WorkspaceAgent): boolean {
  return workspace?.access === "write";
}

type SharedFolder = { name: string; isWritable: boolean };

/** Each with the lesser of the agent's access and the operator's. With no project, the agent's alone. */
export function listSharedFolders(agent: WorkspaceAgent, project?: WorkspaceProject): SharedFolder[] {
  return (agent.workspace?.shared ?? []).map((name) => ({
    name,
    isWritable: canWriteWorkspace(agent) && (!project || project.shared_folders?.[name]?.access === "write"),
  }));
}

export function findTerminalGrant(project: WorkspaceProject, slug: string): TerminalGrant | undefined {
  return getOwn(project.terminals, slug);
}

export function explainMissingGrant(slug: string): [string, string] {
  return [`dept.yaml does not give ${slug} a terminal.`, `If it may run commands, add: terminals: {${slug}: {}}`];
}

/** With no project, a terminal is taken to have the widest grant. */
export function declareWorkspaceTools(agent: WorkspaceAgent, slug = "", project?: WorkspaceProject): GatedTool[] {
  const isContained = !listSharedFolders(agent, project).some(({ isWritable }) => isWritable);
  const approval = isContained ? undefined : agent.workspace?.approval;
  const writer = { effect: "idempotent" as const, isContained, isLocal: true, approval, repeatable: true };
  const tools: GatedTool[] = [
    ...READERS.map((name) => ({ name, effect: "read" as const, isLocal: true })),
    ...(canWriteWorkspace(agent) ? WRITERS.map((name) => ({ name, ...writer })) : []),
  ].map((tool) => ({ ...tool, parameters: PARAMETERS[tool.name] }));
  if (!agent.terminal) return tools;
  const { network, unsandboxed } = project ? (findTerminalGrant(project, slug) ?? {}) : { network: true };
  const isOpen = Boolean(network || unsandboxed);
  const command: GatedTool = {
    name: "run_command",
    effect: isOpen || canWriteWorkspace(agent) ? "write" : "read",
    isContained: isContained && !isOpen,
    // So it waits for a person, unless the manifest says otherwise.
    annotations: isOpen ? { destructiveHint: true, openWorldHint: true } : undefined,
    approval: agent.terminal.approval ?? (isOpen ? undefined : approval),
    repeatable: true,
    input_schema: { type: "object", properties: { command: { type: "string" } }, required: ["command"] },
  };
  return [...tools, command];
}

export function readTerminal({ member }: Task): WorkspaceAgent["terminal"] {
  const agent: WorkspaceAgent = member.agent;
  return agent.terminal;
}
