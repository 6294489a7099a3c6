import type { GatedTool } from "../../definitions/tool-traits.ts";
import type { ResearchAgent } from "./schema.ts";

const declareReader = (name: string, openWorldHint: boolean): GatedTool => ({
  name,
  effect: "read",
  isLocal: !openWorldHint,
  annotations: { readOnlyHint: true, openWorldHint },
});

export const WEB_FETCH = declareReader("web_fetch", true);
export const declareWebFetch = ({ web_fetch }: ResearchAgent): GatedTool => ({
  ...WEB_FETCH,
  sendsAnyUrl: web_fetch?.allowed_hosts === "public",
});
export const SEARCH_KNOWLEDGE = declareReader("search_knowledge", false);
export const READ_KNOWLEDGE = declareReader("read_knowledge", false);
export const LOAD_SKILL = declareReader("load_skill", false);

export const UNREAD_REMEDY = "It is not searched. Put a readable copy in its place, or remove it.";
