import { sha256 } from "../base/hash.ts";
import type { ProviderType } from "../definitions/schemas/project.ts";
import { type Api, type Fields, mergeFields, type WireRequest } from "./endpoint.ts";
import type { Message } from "./model.ts";

export interface Target {
  type: ProviderType;
  host: string;
  id: string;
}

/** One way in which some providers or models differ from the rest, and what Dept sends them instead. */
export interface Quirk {
  /** The one API that it is for. Default: all. One that has `body` is always for chat completions alone. */
  api?: Api;
  /** Whether it applies from the first request. */
  isKnown?(target: Target): boolean;
  /** It applies once a server has refused a request in these words. */
  learnedFrom?: RegExp;
  /** It no longer applies once a server has refused a request in these words. */
  undoneBy?: RegExp;
  request?(request: WireRequest): WireRequest;
  /** Changes a chat completions body. */
  body?(body: Fields, request: WireRequest): Fields;
}

type WireMessage = Fields & { role: string; content?: string | Fields[] | null };

const omit = (fields: Fields, ...names: string[]): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([name]) => !names.includes(name)));

const changeMessages =
  (change: (message: WireMessage, at: number, all: WireMessage[]) => Fields | Fields[]) =>
  (body: Fields): Fields => ({ ...body, messages: (body.messages as WireMessage[]).flatMap(change) });

/** The agent's own options come before these. */
const addOptions = (request: WireRequest, options: Fields): WireRequest => ({
  ...request,
  options: mergeFields(options, request.options),
});

const REFUSED_EFFORT =
  /reasoning[_.]effort|support thinking|thinking.?(budget|level).{0,60}(invalid|not supported)|only works in thinking mode|reasoning is mandatory/i;
const CACHE_MARK = { type: "ephemeral" };

function markForCache(message: WireMessage): Fields {
  const { content } = message;
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
  return { ...message, content: [...parts.slice(0, -1), { ...parts.at(-1), cache_control: CACHE_MARK }] };
}

function shortenCallIds(message: Message): Message {
  const shorten = (id: string): string => (/^[A-Za-z0-9]{9}$/.test(id) ? id : sha256(id).slice(0, 9));
  if (message.role === "user") return message;
  if (message.role === "tool") {
    return { ...message, results: message.results.map((result) => ({ ...result, id: shorten(result.id) })) };
  }
  return {
    ...message,
    parts: message.parts.map((part) => (part.type === "call" ? { ...part, id: shorten(part.id) } : part)),
  };
}

const isMistral = ({ host, id }: Target): boolean =>
  /(^|\.)mistral\.ai$/.test(host) || /(mis|mix|pix|[a-z]s)tral/i.test(id);
const isOwnName = ({ id }: Target): boolean => !/^(ft:)?(gpt-\d|chatgpt-|o\d)/.test(id);

/** Every peculiarity of a provider is a row here. They apply in this order. */
export const QUIRKS: Record<string, Quirk> = {
  "takes no temperature": {
    learnedFrom: /unsupported.{0,20}temperature|temperature.{0,40}(not support|deprecated)|invalid temperature/i,
    request: (request) => ({ ...request, temperature: undefined }),
  },
  "cannot turn reasoning off": {
    learnedFrom: REFUSED_EFFORT,
    request: (request) => (request.reasoning === "none" ? { ...request, reasoning: "low" } : request),
  },
  "takes no reasoning effort, or not this one": {
    learnedFrom: REFUSED_EFFORT,
    request: (request) => ({ ...request, reasoning: undefined }),
  },
  "takes no response format": {
    learnedFrom: /response_format|json_schema|grammar/i,
    request: (request) => ({ ...request, outputSchema: undefined }),
  },
  "takes no stream options": {
    learnedFrom: /stream_options|include_usage/i,
    body: (body) => omit(body, "stream_options"),
  },
  "has another name for the output cap": {
    learnedFrom: /max_completion_tokens/,
    body: (body) => ({ ...omit(body, "max_tokens"), max_completion_tokens: body.max_tokens }),
  },
  "takes no system message": {
    learnedFrom:
      /system (role|messages?).{0,20}not supported|does not support '?system|developer instruction is not enabled/i,
    body(body) {
      const [system, first, ...rest] = body.messages as [WireMessage, WireMessage, ...WireMessage[]];
      const content = Array.isArray(first.content)
        ? [{ type: "text", text: system.content }, ...first.content]
        : `${system.content}\n\n${first.content}`;
      return { ...body, messages: [{ ...first, content }, ...rest] };
    },
  },

  "DeepSeek and Kimi want reasoning on every reply, also on one that had none": {
    isKnown: ({ type, host, id }) =>
      type !== "openrouter" &&
      (/(^|\.)(deepseek\.com|moonshot\.(ai|cn))$/.test(host) || /^deepseek-(reasoner|v[4-9])/.test(id)),
    learnedFrom: /reasoning_content.{0,80}(passed back|missing|required)|missing `?reasoning_content/i,
    body: changeMessages((message) => (message.role === "assistant" ? { reasoning_content: "", ...message } : message)),
  },
  "takes no reasoning back": {
    learnedFrom:
      /(reasoning(_content)?|thinking_blocks)\b.{0,60}(unsupported|not (allowed|permitted|supported))|(extra_forbidden|extra inputs|unknown|unrecognized).{0,80}\b(reasoning(_content)?|thinking_blocks)\b|reasoning_content is an intermediate/i,
    body: changeMessages((message) => omit(message, "reasoning", "reasoning_content", "thinking_blocks")),
  },

  "Mistral takes no user message straight after a tool's result": {
    isKnown: isMistral,
    learnedFrom: /role 'user' after role 'tool'|roles must alternate/i,
    body: changeMessages((message, at, all) =>
      message.role === "user" && all[at - 1]?.role === "tool"
        ? [{ role: "assistant", content: "I have read the results." }, message]
        : message,
    ),
  },
  "Mistral takes only call ids of nine letters and digits": {
    api: "chat",
    isKnown: isMistral,
    learnedFrom: /tool call ids? .{0,120}length( of)? 9/i,
    request: (request) => ({ ...request, messages: request.messages.map(shortenCallIds) }),
  },

  "Claude behind a gateway caches only what is marked": {
    isKnown: ({ type, id }) => type !== "openrouter" && /claude|sonnet|opus|haiku/i.test(id),
    undoneBy: /cache_control|prompt caching|content.{0,20}must be a string/i,
    body: changeMessages((message, at, all) => (at === 0 || at === all.length - 1 ? markForCache(message) : message)),
  },
  "OpenRouter places Claude's cache marks when it is asked to": {
    isKnown: ({ type, id }) => type === "openrouter" && id.startsWith("anthropic/"),
    body: (body) => ({ ...body, cache_control: CACHE_MARK }),
  },
  "OpenRouter has its own field for the reasoning effort": {
    isKnown: ({ type }) => type === "openrouter",
    body: ({ reasoning_effort: effort, ...body }) => (effort ? { ...body, reasoning: { effort } } : body),
  },
  "OpenRouter drops the middle of a request that is too long for a window of up to 8,192 tokens": {
    isKnown: ({ type }) => type === "openrouter",
    undoneBy: /plugins|context-compression/,
    body: (body, { window = 0 }) =>
      window > 8192 ? body : { ...body, plugins: [{ id: "context-compression", enabled: false }] },
  },

  "Claude binds its thinking to all that came before, which a summary or a trim changes": {
    api: "messages",
    isKnown: ({ id }) => /claude-(fable-5-[1-9]|[a-z]+-(5-[5-9]|[6-9]))(?!\d)/.test(id),
    learnedFrom: /bound to a different conversation/,
    undoneBy: /block_binding|thinking-binding|invalid beta flag/i,
    // With thinking turned off there are no blocks, and the API takes no setting for them.
    request: (request) =>
      request.reasoning === "none"
        ? request
        : addOptions(request, { thinking: { blockBinding: { prefixMismatchBehavior: "drop_block" } } }),
  },
  "a deployment's name does not say that its model reasons": {
    api: "responses",
    isKnown: isOwnName,
    request: (request) => (request.reasoning ? addOptions(request, { forceReasoning: true }) : request),
  },
  "a deployment's reasoning is lost unless it is asked for in encrypted form": {
    api: "responses",
    isKnown: isOwnName,
    undoneBy: /encrypted.content.{0,20}not supported|\binclude\b/i,
    request: (request) => addOptions(request, { include: ["reasoning.encrypted_content"] }),
  },
  "Claude at a cloud takes no eager streaming of a call's arguments": {
    api: "messages",
    isKnown: ({ type }) => type === "bedrock" || type === "vertex",
    learnedFrom: /eager_input_streaming/,
    request: (request) => addOptions(request, { toolStreaming: false }),
  },
};
