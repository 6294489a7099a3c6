const aliases = ["coordinator", "billing", "shipping", "returns"];

export const REQUEST = "Where is my order, and why was I charged twice?";

/** A run is five model calls: the hub, three specialists side by side, and the hub. */
export const HUB = {
  agents: Object.fromEntries(aliases.map((slug) => [slug, { system_prompt: `You are the ${slug} desk of a shop.` }])),
  departments: {
    hub: {
      members: aliases.map((alias) => ({ alias, agent: alias, use_when: `it is about ${alias}` })),
      topology: { pattern: "hub-orchestrator", hub: "coordinator" },
    },
  },
};
