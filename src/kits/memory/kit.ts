import type { Reach } from "../../definitions/kit.ts";
import type { Kit } from "../kit.ts";
import { FORGET, RECALL, REMEMBER } from "./declared.ts";
import { agentKeys, listPer, type MemoryAgent, USER } from "./schema.ts";

function reach(agent: MemoryAgent): Reach {
  const per = listPer(agent);
  const remembers = "remembers notes between runs, apart for each caller and each";
  if (per.length > 0) return { vars: per, access: [`${remembers} ${per.join(" and ")}`] };
  const rest = "a caller's runs that name no user share theirs, and a chat or a webhook that names none has none";
  return { optionalVars: [USER], access: [`${remembers} ${USER}: ${rest}`] };
}

export const memoryKit = {
  agentKeys,
  callTraits: { [RECALL.name]: { echoes: true } },
  offline: "runs",
  isUsedBy: (agent) => agent.memory !== undefined,
  tools: () => [REMEMBER, RECALL, FORGET],
  reach,
  equip: async (task) => (await import("./equip.ts")).equipMemory(task),
} satisfies Kit<MemoryAgent>;
