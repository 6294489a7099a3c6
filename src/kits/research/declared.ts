import type { GatedTool } from "../../definitions/tool-traits.ts";
import type { ResearchAgent } from "./schema.ts";

const declareReader = (name: string, parameters: string[], openWorldHint: boolean): GatedTool => ({
  name,
  parameters,
  effect: "read",
  isLocal: !openWorldHint,
  annotations: { readOnlyHint: true, openWorldHint },
});

export const WEB_FETCH = declareReader("web_fetch", ["url", "offset?"], true);
export const declareWebFetch = ({ web_fetch }: ResearchAgent): GatedTool => ({
  ...WEB_FETCH,
  sendsAnyUrl: web_fetch?.allowed_hosts === "public",
});
export const SEARCH_KNOWLEDGE = declareReader("search_knowledge", ["query", "limit?"], false);
export const READ_KNOWLEDGE = declareReader("read_knowledge", ["file", "passage?"], false);
export const LOAD_SKILL = declareReader("load_skill", ["name", "file?", "offset?"], false);

export const UNREAD_REMEDY = "It is not searched. Put a readable copy in its place, or remove it.";
