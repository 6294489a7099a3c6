import { z } from "zod";
import type { AgentDefinition } from "../../definitions/schemas/agent.ts";
import { object } from "../../definitions/schemas/common.ts";
import { form } from "../../definitions/schemas/form.ts";

const varName = z
  .string()
  .regex(/^(?!vars\.)[^\s={}]+$/, "is not the name of a var.\nWrite it alone, as in customer_id.");

export const agentKeys = {
  memory: object({
    per: z
      .array(varName)
      .max(4)
      .optional()
      .describe(
        "The vars whose values keep memories apart. A run must be given each. Default: the user, if there is one.",
      )
      .meta(form("Kept apart by these vars", { item: "a var" })),
  })
    .optional()
    .describe("Lets the agent keep notes from one run to the next, with remember, recall and forget.")
    .meta(form("Remembers between runs", { section: { title: "Memory", about: "Notes that it keeps between runs." } })),
};

export type MemoryAgent = AgentDefinition & z.infer<z.ZodObject<typeof agentKeys>>;

/** The var that keeps memories apart when `per` names none. */
export const USER = "user";

export const listPer = ({ memory }: MemoryAgent): string[] => memory?.per ?? [];
