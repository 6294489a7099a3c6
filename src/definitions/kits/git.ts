import type { KitDefinition } from "./kit.ts";

export const gitKit: KitDefinition = {
  name: "git",
  isUsedBy: (agent) => agent.workspace?.repository !== undefined,
  tools: () => [],
  reach: () => ({}),
  check: () => {},
};
