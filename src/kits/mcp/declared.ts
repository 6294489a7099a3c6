import { getOwn } from "../../base/input-limits.ts";
import type { GatedTool } from "../../definitions/tool-traits.ts";
import type { McpAgent, McpProject, McpServer, ServerUse } from "./schema.ts";

export function listServerUses({ mcp_servers = [] }: McpAgent): ServerUse[] {
  return mcp_servers.map((use) => (typeof use === "string" ? { name: use } : use));
}

export function findServer(name: string, project: McpProject): McpServer | undefined {
  return getOwn(project.mcp_servers, name);
}

/** No server's name holds "__" or ends in "_", so the start of a tool's name tells whose it is. */
export function getToolPrefix({ name }: ServerUse): string {
  return `${name}__`;
}

/** The manifest's word on a server's tools. One that it does not call read-only is a write. */
export function listDeclaredTools(use: ServerUse): GatedTool[] {
  return (use.tools ?? ["*"]).map((written) => {
    const { name, read_only, ...gates } = typeof written === "string" ? { name: written, read_only: false } : written;
    return {
      ...gates,
      name: getToolPrefix(use) + name,
      effect: read_only ? "read" : "write",
      approval: gates.approval ?? use.approval,
      auth_ref: use.auth_ref,
      annotations: { openWorldHint: true },
    };
  });
}
