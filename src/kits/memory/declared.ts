import type { GatedTool } from "../../definitions/tool-traits.ts";

/** It changes only the agent's own notes, so outside text marks it and does not gate it. */
const WRITER = { effect: "idempotent", isContained: true, isLocal: true, repeatable: true } as const;

export const REMEMBER: GatedTool = { name: "remember", parameters: ["text"], ...WRITER, leavesLater: true };
// A tool step's answer stays in the journal, where no erasure could reach it.
export const RECALL: GatedTool = {
  name: "recall",
  parameters: ["query"],
  effect: "read",
  isLocal: true,
  needsModel: true,
};
export const FORGET: GatedTool = { name: "forget", parameters: ["id"], ...WRITER };
