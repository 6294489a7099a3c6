import type { Provider } from "../definitions/providers.ts";
import { type Part, textOf } from "../journal/events.ts";
import type { Message, ModelRequest } from "./model.ts";

/** Fields that some servers refuse. A 400 that mentions one is answered by doing without it. */
export const OPTIONAL_FIELDS = [
  { name: "stream_options", mention: /stream_options|include_usage/i },
  { name: "response_format", mention: /response_format|json_schema|grammar/i },
  { name: "reasoning_effort", mention: /reasoning_effort|support thinking/i },
  { name: "temperature", mention: /unsupported.{0,20}temperature|temperature.{0,20}(not support|deprecated)/i },
  { name: "max_tokens", mention: /max_completion_tokens/ },
];

function assistantMessage(parts: Part[]): object {
  const calls = parts.filter((part) => part.type === "call");
  const reasoning = parts.find((part) => part.type === "reasoning");
  const { field, ...signed } = reasoning?.opaque?.chat ?? {};
  return {
    role: "assistant",
    content: textOf(parts) || null,
    // Servers that stream reasoning_content need it back beside the calls that it led to.
    reasoning_content: field === "reasoning_content" && calls.length > 0 ? textOf(parts, "reasoning") : undefined,
    ...signed,
    tool_calls:
      calls.length === 0
        ? undefined
        : calls.map(({ id, tool, input, opaque }) => ({
            id,
            type: "function",
            function: { name: tool, arguments: input },
            ...opaque?.chat,
          })),
  };
}

function userContent({ text, files = [] }: Message & { role: "user" }): string | object[] {
  const parts = files.map(({ name, media_type, data }) => {
    const url = `data:${media_type};base64,${Buffer.from(data as Uint8Array).toString("base64")}`;
    return media_type.startsWith("image/")
      ? { type: "image_url", image_url: { url } }
      : { type: "file", file: { filename: name, file_data: url } };
  });
  return parts.length > 0 ? [{ type: "text", text }, ...parts] : text;
}

function wireMessages(message: Message): object[] {
  if (message.role === "user") return [{ role: "user", content: userContent(message) }];
  if (message.role === "assistant") return [assistantMessage(message.parts)];
  return message.results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text }));
}

export function chatBody(
  provider: Provider,
  id: string,
  request: ModelRequest,
  rejected: Set<string>,
): Record<string, unknown> {
  const { system, messages, tools, outputSchema: schema, reasoning } = request;
  const isOpenRouter = provider.type === "openrouter";
  const body: Record<string, unknown> = {
    model: id,
    messages: [{ role: "system", content: system }, ...messages.flatMap(wireMessages)],
    stream: true,
    stream_options: { include_usage: true },
    [rejected.has("max_tokens") ? "max_completion_tokens" : "max_tokens"]: request.maxOutputTokens,
    temperature: request.temperature,
  };
  if (tools.length > 0) {
    body.tools = tools.map(({ name, description, schema: parameters }) => ({
      type: "function",
      function: { name, description, parameters },
    }));
    if (request.forbidCalls) body.tool_choice = "none";
  }
  if (schema) body.response_format = { type: "json_schema", json_schema: { name: "answer", schema } };
  if (reasoning && isOpenRouter) body.reasoning = { effort: reasoning };
  else body.reasoning_effort = reasoning;
  // Anthropic's models cache only when asked to.
  if (isOpenRouter && id.startsWith("anthropic/")) body.cache_control = { type: "ephemeral" };
  for (const field of rejected) body[field] = undefined;
  return body;
}
