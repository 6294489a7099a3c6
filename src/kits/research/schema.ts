import { z } from "zod";
import type { AgentDefinition } from "../../definitions/schemas/agent.ts";
import { host, object, seconds, text } from "../../definitions/schemas/common.ts";
import { form } from "../../definitions/schemas/form.ts";

const section = { title: "Research", about: "Web pages, documents and skills that it may read." };

export const agentKeys = {
  web_fetch: object({
    allowed_hosts: z
      .union(
        [z.literal("public"), z.array(host).min(1).max(256).meta({ title: "Hosts of pages" })],
        "is not a list of hosts.\nList them, or write public for any.",
      )
      .describe("The hosts whose pages it may read, or public for any. A URL can carry data out to them.")
      .meta(form("Hosts", { labels: { public: "Those of any public host", array: "Those of listed hosts" } })),
    timeout_secs: seconds.optional().describe("For one page, with its redirects. Default 30."),
  })
    .optional()
    .describe("Lets the agent read web pages, with no credential.")
    .meta(form("Web pages that it may read", { section, switchKey: "allowed_hosts" })),
  knowledge: text
    .optional()
    .describe("A folder of text, PDF, Word, Excel and email files that the agent can search.")
    .meta(form("Knowledge folder", { section })),
  skills: text
    .optional()
    .describe("A folder of skills, each a folder with a SKILL.md.")
    .meta(form("Skills folder", { section })),
};

export type ResearchAgent = AgentDefinition & z.infer<z.ZodObject<typeof agentKeys>>;
