import type { ForeignTool, ForeignTools } from "../kit.ts";
import type { McpProject } from "./schema.ts";

/** `mcp__server__tool`. With no tool, or with `*`, it stands for all of the server's. */
function parseName({ name }: ForeignTool): { server: string; tool?: string } {
  const [, server = "", ...rest] = name.split("__");
  return { server, tool: rest.join("__").replace(/^\*$/, "") || undefined };
}

export const foreignTools: ForeignTools<McpProject> = {
  names: { server: "mcp__*" },
  includes(one, other) {
    const wanted = parseName(one);
    const { server, tool } = parseName(other);
    return [wanted.server, "*"].includes(server) && (!wanted.tool || !tool || wanted.tool === tool);
  },
  findObstacle(tool, _slug, { mcp_servers = {} }) {
    const { server } = parseName(tool);
    if (Object.hasOwn(mcp_servers, server)) return undefined;
    return `declare mcp_servers.${server} in dept.yaml, and add the agent again.`;
  },
  toKeys(tools) {
    const uses = tools.map(parseName);
    const servers = [...new Set(uses.map(({ server }) => server))].map((name) => {
      const named = uses.filter(({ server }) => server === name).map(({ tool }) => tool);
      return named.includes(undefined) ? name : { name, tools: [...new Set(named as string[])] };
    });
    return { mcp_servers: servers };
  },
};
