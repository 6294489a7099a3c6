import {
  APICallError,
  type LanguageModelV3,
  type LanguageModelV3CallOptions,
  type LanguageModelV3Message,
  type LanguageModelV3StreamPart,
  type LanguageModelV3Usage,
  type SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import { messageOf } from "../definitions/errors.ts";
import type { Finish, Opaque, Part, Usage } from "../journal/events.ts";
import { brokenOff, cutShort, networkError, statusError, streamError, tooLarge } from "./http.ts";
import {
  MAX_REPLY_BYTES,
  type Message,
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type OnDelta,
} from "./model.ts";

/** Adds what one provider needs to the options of a call. */
export type Tuning = (options: LanguageModelV3CallOptions, request: ModelRequest) => void;

type Written = Part & { type: "text" | "reasoning" };

function promptMessage(message: Message): LanguageModelV3Message {
  if (message.role === "user") {
    const files = (message.files ?? []).map(({ name, media_type, data }) => {
      return { type: "file" as const, filename: name, mediaType: media_type, data: data as Uint8Array };
    });
    return { role: "user", content: [{ type: "text", text: message.text }, ...files] };
  }
  if (message.role === "tool") {
    const content = message.results.map(({ id, tool, ok, text }) => ({
      type: "tool-result" as const,
      toolCallId: id,
      toolName: tool,
      output: { type: ok ? ("text" as const) : ("error-text" as const), value: text },
    }));
    return { role: "tool", content };
  }
  const content = message.parts.map((part) => {
    const providerOptions = part.opaque as SharedV3ProviderOptions | undefined;
    if (part.type !== "call") return { type: part.type, text: part.text, providerOptions };
    const input: unknown = JSON.parse(part.input);
    return { type: "tool-call" as const, toolCallId: part.id, toolName: part.tool, input, providerOptions };
  });
  return { role: "assistant", content };
}

function callOptions({ system, messages, tools, forbidCalls, ...request }: ModelRequest): LanguageModelV3CallOptions {
  return {
    prompt: [{ role: "system", content: system }, ...messages.map(promptMessage)],
    tools: tools.map(({ name, description, schema }) => ({ type: "function", name, description, inputSchema: schema })),
    toolChoice: forbidCalls && tools.length > 0 ? { type: "none" } : undefined,
    maxOutputTokens: request.maxOutputTokens,
    temperature: request.temperature,
    abortSignal: request.signal,
  };
}

function usageOf({ inputTokens: input, outputTokens: output }: LanguageModelV3Usage): Usage | undefined {
  if (input.total === undefined || output.total === undefined) return undefined;
  return {
    input_tokens: input.total,
    output_tokens: output.total,
    cache_read_tokens: input.cacheRead || undefined,
    cache_write_tokens: input.cacheWrite || undefined,
  };
}

function toModelError(error: unknown): ModelError {
  if (error instanceof ModelError) return error;
  if (!APICallError.isInstance(error)) return new ModelError("permanent", messageOf(error), false);
  const { statusCode: status = 200, responseHeaders = {}, responseBody, message } = error;
  return status === 200 ? networkError(error) : statusError(status, responseHeaders, responseBody ?? message);
}

function merged(earlier: Opaque | undefined, later: Opaque | undefined): Opaque | undefined {
  if (!earlier || !later) return earlier ?? later;
  const entries = Object.entries(later).map(([provider, data]) => [provider, { ...earlier[provider], ...data }]);
  return { ...earlier, ...Object.fromEntries(entries) };
}

const broken = (error: unknown): Promise<never> => Promise.reject(networkError(error));

async function collect(
  reader: ReadableStreamDefaultReader<LanguageModelV3StreamPart>,
  onDelta: OnDelta,
): Promise<ModelReply> {
  const parts: Part[] = [];
  const open = new Map<string, Written>();
  let size = 0;
  for (;;) {
    const { done, value: event } = await reader.read().catch(broken);
    if (done) throw cutShort();
    if ("delta" in event) size += event.delta.length;
    if (size > MAX_REPLY_BYTES) throw tooLarge();
    const [, type, phase] = /^(text|reasoning)-(\w+)$/.exec(event.type) ?? [];
    if (type && "id" in event) {
      const key = `${type} ${event.id}`;
      const part = (phase !== "start" && open.get(key)) || { type: type as Written["type"], text: "" };
      if (open.get(key) !== part) parts.push(part);
      open.set(key, part);
      if ("providerMetadata" in event) part.opaque = merged(part.opaque, event.providerMetadata);
      if ("delta" in event && event.delta) {
        part.text += event.delta;
        onDelta(part.type, event.delta);
      }
    } else if (event.type === "tool-call") {
      const { toolCallId: id, toolName: tool, input, providerMetadata: opaque } = event;
      parts.push({ type: "call", id, tool, input, opaque });
    } else if (event.type === "error") {
      throw streamError(event.error, parts.length > 0 || size > 0);
    } else if (event.type === "finish") {
      const { unified, raw } = event.finishReason;
      // A stream that is cut does not throw: it finishes with no reason of the provider's.
      if (unified === "error" || unified === "other") throw raw ? brokenOff(raw, usageOf(event.usage)) : cutShort();
      const finish: Finish = unified === "length" ? "length" : unified === "content-filter" ? "filtered" : "stop";
      return { parts, finish, usage: usageOf(event.usage) };
    }
  }
}

/** `model` is called for each request, so that a rotated key is picked up. */
export function fromAiSdk(model: (request: ModelRequest) => LanguageModelV3, tune: Tuning = () => {}): Model {
  return {
    async stream(request, onDelta) {
      const options = callOptions(request);
      tune(options, request);
      let stream: ReadableStream<LanguageModelV3StreamPart>;
      try {
        ({ stream } = await model(request).doStream(options));
      } catch (error) {
        throw toModelError(error);
      }
      const reader = stream.getReader();
      return collect(reader, onDelta).finally(() => void reader.cancel().catch(() => {}));
    },
  };
}
