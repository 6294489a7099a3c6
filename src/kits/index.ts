import type { z } from "zod";
import { createAgentSchema } from "../definitions/schemas/agent.ts";
import { createProjectSchema } from "../definitions/schemas/project.ts";
import { gitKit } from "./git/kit.ts";
import { mcpKit } from "./mcp/kit.ts";
import { memoryKit } from "./memory/kit.ts";
import { researchKit } from "./research/kit.ts";
import { workspaceKit } from "./workspace/kit.ts";

/** A model is given the kits' tools and instructions in this order. Add a new kit at the end. */
export const KITS = [workspaceKit, gitKit, researchKit, mcpKit, memoryKit];

export const agentSchema = createAgentSchema(KITS);
export const projectSchema = createProjectSchema(KITS);

/** A manifest as its author writes it, with every kit's keys. */
export type WrittenAgent = z.input<typeof agentSchema>;
/** dept.yaml, with every kit's keys. */
export type WrittenProject = z.infer<typeof projectSchema>;
