import type { GatedTool } from "../../definitions/tool-traits.ts";
import type { ResearchAgent } from "./schema.ts";

const reader = (name: string, openWorldHint: boolean): GatedTool => ({
  name,
  effect: "read",
  isLocal: !openWorldHint,
  annotations: { readOnlyHint: true, openWorldHint },
});

export const WEB_FETCH = reader("web_fetch", true);
export const webFetchOf = ({ web_fetch }: ResearchAgent): GatedTool => ({
  ...WEB_FETCH,
  sendsAnyUrl: web_fetch?.allowed_hosts === "public",
});
export const SEARCH_KNOWLEDGE = reader("search_knowledge", false);
export const READ_KNOWLEDGE = reader("read_knowledge", false);
export const LOAD_SKILL = reader("load_skill", false);

export const UNREAD_REMEDY = "It is not searched. Put a readable copy in its place, or remove it.";
