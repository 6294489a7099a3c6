import type { Dispatcher } from "undici";
import type { Provider } from "../definitions/providers.ts";
import { fromAiSdk, type Tuning } from "./ai-sdk.ts";
import { anthropicText, openAiText, type TextOf } from "./joined-deltas.ts";
import { fetchOn } from "./library-fetch.ts";
import type { Message, Model, ToolOffer } from "./model.ts";
import { wireSchema, withoutBounds } from "./wire-schema.ts";

const TEXT_OF: Partial<Record<Provider["type"], TextOf>> = { openai: openAiText, anthropic: anthropicText };
const THINKING_SHARE = { low: 0.25, medium: 0.5, high: 0.75 };
const MIN_CLAUDE_THINKING = 1024;
const MIN_GEMINI_THINKING = 512;
const MAX_GEMINI_THINKING = 24_576;
/** Claude up to 4.5, and other makers' models in this format, take a budget. Later ones take only an effort. */
const TAKES_BUDGET = /^(?!.*claude-)|claude-3|claude-[a-z]+-4(-[015](?!\d)|-\d{8}|@|$)/;

/** Nothing is stored at OpenAI, so reasoning comes back encrypted and is kept in the journal. */
const tuneOpenAi: Tuning = (options, { reasoning, outputSchema: schema }) => {
  options.providerOptions = { openai: { store: false, strictJsonSchema: false, reasoningEffort: reasoning } };
  options.tools = options.tools?.map((tool) => ({ ...tool, strict: false }));
  if (schema) options.responseFormat = { type: "json", name: "answer", schema: wireSchema(schema) };
};

/** A run of calls that began without thinking, on another model or before a trim, is refused if it goes on with it. */
function beganWithoutThinking(messages: Message[]): boolean {
  const start = messages.findLastIndex(({ role }, at) => role === "user" && messages[at - 1]?.role !== "tool");
  const first = messages[start + 1];
  return first?.role === "assistant" && first.parts[0]?.type !== "reasoning";
}

const tuneAnthropic =
  (id: string): Tuning =>
  (options, { reasoning, maxOutputTokens, messages }) => {
    // One mark caches the tools and instructions across tasks, and the other this task's history for its next turn.
    for (const message of [options.prompt[0], options.prompt.at(-1)]) {
      if (message) message.providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
    }
    if (!reasoning) return;
    if (!TAKES_BUDGET.test(id)) {
      const thinking = { type: "adaptive", display: "summarized" };
      options.providerOptions = { anthropic: { thinking, effort: reasoning } };
      return;
    }
    if (maxOutputTokens <= MIN_CLAUDE_THINKING || beganWithoutThinking(messages)) return;
    const budgetTokens = Math.max(MIN_CLAUDE_THINKING, Math.floor(maxOutputTokens * THINKING_SHARE[reasoning]));
    options.providerOptions = { anthropic: { thinking: { type: "enabled", budgetTokens } } };
    // The library adds the budget to the cap, and only the cap was reserved.
    options.maxOutputTokens = maxOutputTokens - budgetTokens;
  };

/**
 * The library turns a tool's schema into Gemini's older dialect, in which a map, a tuple or most references fail every
 * request. So it is given none, and they are put into its request as JSON Schema.
 */
function withJsonSchemas(send: typeof fetch, tools: ToolOffer[]): typeof fetch {
  if (tools.length === 0) return send;
  const functionDeclarations = tools.map(({ name, description, schema }) => ({
    name,
    description,
    parametersJsonSchema: withoutBounds(schema),
  }));
  return (url, init) =>
    send(url, {
      ...init,
      body: JSON.stringify({ ...JSON.parse(init?.body as string), tools: [{ functionDeclarations }] }),
    });
}

const tuneGoogle =
  (id: string): Tuning =>
  (options, { reasoning, maxOutputTokens, outputSchema }) => {
    options.tools = options.tools?.map((tool) => ({ ...tool, inputSchema: {} }));
    if (!id.includes("gemini-")) return;
    // Only the format: the library would drop the parts of a schema that Gemini's older dialect lacks.
    if (outputSchema) options.responseFormat = { type: "json" };
    if (!reasoning || /gemini-(1|2\.0)/.test(id)) return;
    const share = Math.floor(maxOutputTokens * THINKING_SHARE[reasoning]);
    const effort = id.includes("gemini-2")
      ? { thinkingBudget: Math.min(MAX_GEMINI_THINKING, Math.max(MIN_GEMINI_THINKING, share)) }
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
  const fetch = fetchOn(http, TEXT_OF[provider.type]);
  const settings = () => ({ baseURL: provider.baseUrl, apiKey: key() ?? "", fetch });
  if (provider.type === "openai") {
    const { createOpenAI } = await import("@ai-sdk/openai");
    return fromAiSdk(() => createOpenAI(settings()).responses(id), tuneOpenAi);
  }
  if (provider.type === "anthropic") {
    const { createAnthropic } = await import("@ai-sdk/anthropic");
    return fromAiSdk(() => createAnthropic(settings())(id), tuneAnthropic(id));
  }
  const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
  const inPath = id.split("/").map(encodeURIComponent).join("/");
  return fromAiSdk(
    ({ tools }) => createGoogleGenerativeAI({ ...settings(), fetch: withJsonSchemas(fetch, tools) })(inPath),
    tuneGoogle(id),
  );
}
