import { z } from "zod";
import type { AgentDefinition } from "../../definitions/schemas/agent.ts";
import { host, object, seconds, text } from "../../definitions/schemas/common.ts";

export const agentKeys = {
  web_fetch: object({
    allowed_hosts: z
      .union(
        [z.literal("public"), z.array(host).min(1).max(256)],
        "is not a list of hosts.\nList them, or write public for any.",
      )
      .describe("The hosts whose pages it may read, or public for any. A URL can carry data out to them."),
    timeout_secs: seconds.optional().describe("For one page, with its redirects. Default 30."),
  })
    .optional()
    .describe("Lets the agent read web pages, with no credential."),
  knowledge: text.optional().describe("A folder of text, PDF, Word, Excel and email files that the agent can search."),
  skills: text.optional().describe("A folder of skills, each a folder with a SKILL.md."),
};

export type ResearchAgent = AgentDefinition & z.infer<z.ZodObject<typeof agentKeys>>;
