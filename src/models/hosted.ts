import { type Dispatcher, fetch } from "undici";
import type { Provider } from "../definitions/providers.ts";
import { fromAiSdk, type Tuning } from "./ai-sdk.ts";
import type { Model } from "./model.ts";

const THINKING_SHARE = { low: 0.25, medium: 0.5, high: 0.75 };
const MIN_THINKING_TOKENS = 1024;

/** Nothing is stored at OpenAI, so reasoning comes back encrypted and is kept in the journal. */
const tuneOpenAi: Tuning = (options, { reasoning, outputSchema: schema }) => {
  options.providerOptions = { openai: { store: false, strictJsonSchema: false, reasoningEffort: reasoning } };
  options.tools = options.tools?.map((tool) => ({ ...tool, strict: false }));
  if (schema) options.responseFormat = { type: "json", name: "answer", schema };
};

const tuneAnthropic: Tuning = (options, { reasoning, maxOutputTokens, forbidCalls }) => {
  // One mark caches the tools and instructions across tasks, and the other caches this task's history for its next turn.
  for (const message of [options.prompt[0], options.prompt.at(-1)]) {
    if (message) message.providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
  }
  // For "none" the library leaves the tools out, which the API refuses when the history holds calls.
  if (forbidCalls) options.toolChoice = undefined;
  if (!reasoning || maxOutputTokens <= MIN_THINKING_TOKENS) return;
  const budgetTokens = Math.max(MIN_THINKING_TOKENS, Math.floor(maxOutputTokens * THINKING_SHARE[reasoning]));
  options.providerOptions = { anthropic: { thinking: { type: "enabled", budgetTokens } } };
  // The library adds the budget to the cap, and only the cap was reserved.
  options.maxOutputTokens = maxOutputTokens - budgetTokens;
};

const tuneGoogle =
  (id: string): Tuning =>
  (options, { reasoning, maxOutputTokens }) => {
    if (!reasoning) return;
    const effort = id.startsWith("gemini-2")
      ? { thinkingBudget: Math.min(24_576, Math.floor(maxOutputTokens * THINKING_SHARE[reasoning])) }
      : { thinkingLevel: reasoning };
    options.providerOptions = { google: { thinkingConfig: { includeThoughts: true, ...effort } } };
  };

/** The providers with wire formats of their own. */
export async function hostedModel(
  provider: Provider,
  id: string,
  key: () => string | undefined,
  http: Dispatcher,
): Promise<Model> {
  // A redirect would carry the key to another host.
  const direct = (url: string, init: object): Promise<unknown> =>
    fetch(url, { ...init, dispatcher: http, redirect: "manual" });
  const settings = () => ({ baseURL: provider.baseUrl, apiKey: key() ?? "", fetch: direct as typeof globalThis.fetch });
  if (provider.type === "openai") {
    const { createOpenAI } = await import("@ai-sdk/openai");
    return fromAiSdk(() => createOpenAI(settings()).responses(id), tuneOpenAi);
  }
  if (provider.type === "anthropic") {
    const { createAnthropic } = await import("@ai-sdk/anthropic");
    return fromAiSdk(() => createAnthropic(settings())(id), tuneAnthropic);
  }
  const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
  return fromAiSdk(() => createGoogleGenerativeAI(settings())(id), tuneGoogle(id));
}
