import type { KitDefinition } from "./kit.ts";

export const codingKit: KitDefinition = {
  name: "coding",
  isUsedBy: (agent) => agent.coding_agent !== undefined,
  tools: () => [],
  reach: () => ({}),
  check: () => {},
};
