import { z } from "zod";
import { isRecord } from "../../base/input-limits.ts";

/** The fields that Dept must keep to itself, by what to tell whoever sets one. */
const RESERVED: Record<string, string[]> = {
  "would lift the cap that the budget reserves.\nSet max_output_tokens in the agent's file.": [
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "maxOutputTokens",
    "maxCompletionTokens",
    "n_predict",
    "n",
    "best_of",
    "options.num_predict",
    "generationConfig.maxOutputTokens",
    "generationConfig.candidateCount",
  ],
  "is the context window, which Dept must know.\nSet context_window in the agent's file.": ["options.num_ctx"],
  "would call a model that Dept has not priced.\nUse model and fallback_models in the agent's file.": [
    "model",
    "models",
    "fallbacks",
  ],
  "would give the model tools that pass no gate.\nUse tools or mcp_servers in the agent's file.": [
    "tools",
    "mcp_servers",
    "mcpServers",
    "container",
  ],
  "is written by Dept.\nRemove it.": ["messages", "input", "contents", "system", "stream"],
};

/** The part of the path that is set. A value that is no object replaces all that is under it. */
function findSet(fields: unknown, [key = "", ...inner]: string[]): string[] | undefined {
  if (!isRecord(fields) || !Object.hasOwn(fields, key)) return undefined;
  const below = inner.length > 0 && isRecord(fields[key]) ? findSet(fields[key], inner) : [];
  return below && [key, ...below];
}

/** Fields that an author adds to the requests to a model. */
export const requestFields = (error: string) =>
  z.record(z.string(), z.unknown(), error).superRefine((fields, context) => {
    for (const [message, names] of Object.entries(RESERVED)) {
      const path = names.map((name) => findSet(fields, name.split("."))).find(Boolean);
      if (path) context.addIssue({ code: "custom", path, message });
    }
  });
