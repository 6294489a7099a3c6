import type { KitDefinition } from "./kit.ts";

export const mcpKit: KitDefinition = {
  name: "mcp",
  isUsedBy: (agent) => (agent.mcp_servers ?? []).length > 0,
  tools: () => [],
  reach: () => ({}),
  check: () => {},
};
