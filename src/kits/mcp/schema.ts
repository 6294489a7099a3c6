import { z } from "zod";
import type { AgentDefinition } from "../../definitions/schemas/agent.ts";
import { fixedHeaders, flag, name, object, seconds, slotRef, text } from "../../definitions/schemas/common.ts";
import { form, shorthand } from "../../definitions/schemas/form.ts";
import { program } from "../../definitions/schemas/programs.ts";
import type { ProjectDefinition } from "../../definitions/schemas/project.ts";
import { gates } from "../../definitions/schemas/tool.ts";

const mcpServer = object({
  ...program,
  command: program.command.optional(),
  url: text.optional().describe("For a server on Streamable HTTP, in place of command."),
  headers: fixedHeaders,
  timeout_secs: seconds.optional().describe("For each try of a call, whatever progress it reports. Default 60."),
  start_timeout_secs: seconds.optional().describe("For starting, and for listing its tools. Default 60."),
  idle_secs: seconds.optional().describe("A process or session that is unused for so long is ended. Default 300."),
});

const mcpTool = object({
  name: text.describe("As the server lists it.").meta(form("Its name on the server")),
  read_only: flag.describe("It changes nothing, so it is retried freely."),
  ...gates,
});

const serverUse = object({
  name: name.describe("A server in dept.yaml.").meta(form("Server", { options: "mcp_servers" })),
  tools: z
    .array(z.union([text, mcpTool]).meta(shorthand("name")))
    .max(128)
    .optional()
    .describe("The only tools that are offered. Default: all, also those that it adds later.")
    .meta(form("Allowed tools", { item: "an allowed tool", isFolded: true })),
  approval: gates.approval
    .describe("For its tools that have no approval of their own, read-only ones too.")
    .meta(form("Its calls need approval", { widget: "approval" })),
  auth_ref: slotRef.describe("For a server with a url: the ref of one of this agent's slots."),
});

const mcpUse = z.union([name, serverUse], "is not a server.\nWrite its name, or {name, tools, approval}.");

export const agentKeys = {
  mcp_servers: z
    .array(mcpUse.meta(shorthand("name")))
    .max(32)
    .optional()
    .describe("Servers in dept.yaml whose tools it gets.")
    .meta(form("MCP servers", { item: "an MCP server" })),
};

export const projectKeys = {
  mcp_servers: z.record(name, mcpServer).optional().describe("The MCP servers that agents may name."),
};

export type McpServer = z.infer<typeof mcpServer>;
/** A server as an agent names it, in the long form. */
export type ServerUse = z.infer<typeof serverUse>;
export type McpAgent = AgentDefinition & z.infer<z.ZodObject<typeof agentKeys>>;
export type McpProject = ProjectDefinition & z.infer<z.ZodObject<typeof projectKeys>>;
