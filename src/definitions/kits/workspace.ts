import type { KitDefinition } from "./kit.ts";

export const workspaceKit: KitDefinition = {
  name: "workspace",
  isUsedBy: (agent) => !agent.coding_agent && Boolean(agent.workspace ?? agent.terminal),
  tools: () => [],
  reach: () => ({}),
  check: () => {},
};
