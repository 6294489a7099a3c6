import { joinText, type Part } from "../journal/events.ts";
import { ChatReply } from "./chat-reply.ts";
import type { Fields, ModelClient } from "./endpoint.ts";
import { readStream, SERVER_SENT_EVENTS } from "./event-stream.ts";
import type { Message, ModelRequest, ToolOffer } from "./model.ts";

/** Reasoning goes back in the form in which the server gave it. */
function toAssistantMessage(parts: Part[]): Fields {
  const calls = parts.filter((part) => part.type === "call");
  const text = joinText(parts);
  const message: Fields = { role: "assistant", content: text || null };
  const reasoning = parts.find((part) => part.type === "reasoning" && part.opaque?.chat);
  if (reasoning?.type === "reasoning") {
    const { field, ...signed } = reasoning.opaque?.chat ?? {};
    if (field === "content") {
      const thought = { type: "thinking", thinking: [{ type: "text", text: reasoning.text }] };
      message.content = text ? [thought, { type: "text", text }] : [thought];
    } else if (typeof field === "string" && Object.keys(signed).length === 0) message[field] = reasoning.text;
    Object.assign(message, signed);
  }
  if (calls.length === 0) return message;
  const tool_calls = calls.map(({ id, tool, input, opaque }) => ({
    id,
    type: "function",
    function: { name: tool, arguments: input },
    ...opaque?.chat,
  }));
  return { ...message, tool_calls };
}

function toUserContent({ text, files = [] }: Message & { role: "user" }): string | object[] {
  const parts = files.map(({ name, media_type, data }) => {
    const url = `data:${media_type};base64,${Buffer.from(data as Uint8Array).toString("base64")}`;
    return media_type.startsWith("image/")
      ? { type: "image_url", image_url: { url } }
      : { type: "file", file: { filename: name, file_data: url } };
  });
  return parts.length > 0 ? [{ type: "text", text }, ...parts] : text;
}

function toWireMessages(message: Message): object[] {
  if (message.role === "user") return [{ role: "user", content: toUserContent(message) }];
  if (message.role === "assistant") return [toAssistantMessage(message.parts)];
  return message.results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text }));
}

export function toFunctionTools(tools: ToolOffer[]): object[] {
  return tools.map(({ name, description, schema: parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
}

function buildChatBody(id: string, request: ModelRequest): Fields {
  const { system, messages, tools, outputSchema: schema } = request;
  const body: Fields = {
    model: id,
    messages: [{ role: "system", content: system }, ...messages.flatMap(toWireMessages)],
    stream: true,
    stream_options: { include_usage: true },
    max_tokens: request.maxOutputTokens,
    temperature: request.temperature,
    reasoning_effort: request.reasoning,
  };
  if (tools.length > 0) {
    body.tools = toFunctionTools(tools);
    if (request.forbidCalls) body.tool_choice = "none";
  }
  if (schema) body.response_format = { type: "json_schema", json_schema: { name: "answer", schema } };
  return body;
}

/**
 * The chat completions API, which OpenRouter and most other servers speak.
 * It is written out here because the general clients spend several times the CPU on each chunk.
 */
export const chatClient: ModelClient = async (endpoint, request, onDelta, adaptBody) => {
  const url = `${endpoint.provider.baseUrl}/chat/completions`;
  const body = adaptBody(buildChatBody(endpoint.id, request));
  const reply = new ChatReply(onDelta);
  let sawDone = false;
  await readStream(endpoint, { url, body, framing: SERVER_SENT_EVENTS }, request, (data) => {
    sawDone ||= data === "[DONE]";
    if (data && !sawDone) reply.add(data);
    return sawDone;
  });
  return reply.end(sawDone);
};
