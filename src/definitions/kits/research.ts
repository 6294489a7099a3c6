import type { KitDefinition } from "./kit.ts";

export const researchKit: KitDefinition = {
  name: "research",
  isUsedBy: (agent) => Boolean(agent.web_fetch ?? agent.knowledge ?? agent.skills),
  tools: () => [],
  reach: () => ({}),
  check: () => {},
};
