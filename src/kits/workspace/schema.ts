import { z } from "zod";
import type { AgentDefinition } from "../../definitions/schemas/agent.ts";
import { flag, name, object, seconds, text } from "../../definitions/schemas/common.ts";
import { form } from "../../definitions/schemas/form.ts";
import type { KitKeys } from "../../definitions/schemas/kit-keys.ts";
import { variables } from "../../definitions/schemas/programs.ts";
import type { ProjectDefinition } from "../../definitions/schemas/project.ts";
import { gates } from "../../definitions/schemas/tool.ts";
import { createWorkspaceSchema, fileAccess } from "../../definitions/schemas/workspace.ts";

const terminal = object({
  approval: gates.approval.describe("Whether a command waits for a person. Default: only with network or unsandboxed."),
  timeout_secs: seconds.optional().describe("For each command. Default 120.").meta(form("Seconds for each command")),
});

const sharedFolder = object({
  path: text.describe("From the project's folder."),
  access: fileAccess.optional().describe("The most that any agent may do in it. Default read."),
});

const ceiling = z.int().min(16).optional();
const terminalGrant = object({
  network: flag.describe("Its commands have the machine's whole network. network.allow_private does not narrow it."),
  env: variables.optional(),
  max_memory_mb: ceiling.describe("In MiB, for all of a command's processes. Linux only. Default 4096."),
  max_processes: ceiling.describe("For each command, with the few that run it. Linux only. Default 512."),
  unsandboxed: flag.describe("Its commands run with no sandbox, and can do all that Dept can, and read its keys."),
});

export const agentKeys = {
  // The manifest's schema puts the whole workspace, with other kits' keys in it, in this place.
  workspace: createWorkspaceSchema<KitKeys>([]),
  terminal: terminal
    .optional()
    .describe("Lets it run commands in its workspace, if dept.yaml allows that.")
    .meta(form("It may run commands, in a sandbox", { section: { title: "Workspace" } })),
};

export const projectKeys = {
  shared_folders: z.record(name, sharedFolder).optional().describe("The folders that a workspace may name."),
  terminals: z.record(name, terminalGrant).optional().describe("By slug, the only agents that may run commands."),
};

export type TerminalGrant = z.infer<typeof terminalGrant>;
export type WorkspaceAgent = AgentDefinition & z.infer<z.ZodObject<typeof agentKeys>>;
export type WorkspaceProject = ProjectDefinition & z.infer<z.ZodObject<typeof projectKeys>>;
