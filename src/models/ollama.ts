import { parseExactly } from "../base/exact-numbers.ts";
import { joinText } from "../journal/events.ts";
import { toFunctionTools } from "./chat-completions.ts";
import { ChatReply, parseChunk } from "./chat-reply.ts";
import { type Fields, getServerRoot, type ModelClient, type WireRequest } from "./endpoint.ts";
import { JSON_LINES, readStream } from "./event-stream.ts";
import { type Message, ModelError } from "./model.ts";

interface Line {
  error?: unknown;
  message?: { content?: string; thinking?: string; tool_calls?: { id?: string; function?: Fields }[] };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

function toWireMessages(message: Message): Fields[] {
  if (message.role === "tool") {
    return message.results.map(({ id, tool, text }) => ({
      role: "tool",
      tool_call_id: id,
      tool_name: tool,
      content: text,
    }));
  }
  if (message.role === "user") {
    if (message.files?.some(({ media_type }) => !media_type.startsWith("image/"))) {
      throw new ModelError("permanent", "Ollama takes no file but an image", false);
    }
    const images = message.files?.map(({ data }) => Buffer.from(data as Uint8Array).toString("base64"));
    return [{ role: "user", content: message.text, images }];
  }
  const { parts } = message;
  const calls = parts.flatMap((part) =>
    part.type === "call" ? { id: part.id, function: { name: part.tool, arguments: parseExactly(part.input) } } : [],
  );
  const thinking = joinText(parts, "reasoning") || undefined;
  return [{ role: "assistant", content: joinText(parts), thinking, tool_calls: calls.length > 0 ? calls : undefined }];
}

function buildOllamaBody(id: string, request: WireRequest): Fields {
  const { system, messages, tools, forbidCalls, reasoning } = request;
  return {
    model: id,
    messages: [{ role: "system", content: system }, ...messages.flatMap(toWireMessages)],
    stream: true,
    // Ollama has no way to list tools and forbid their use.
    tools: tools.length > 0 && !forbidCalls ? toFunctionTools(tools) : undefined,
    format: request.outputSchema,
    think: reasoning === "none" ? false : reasoning,
    // By default it makes room by dropping the oldest messages, which hold the request, and says nothing.
    truncate: false,
    shift: false,
    options: { num_predict: request.maxOutputTokens, num_ctx: request.window, temperature: request.temperature },
  };
}

const listCalls = ({ message }: Line) => message?.tool_calls?.map((call) => call.function);

/** Ollama's own API. Its chat completions API can neither set the window nor refuse a request that is too long. */
export const ollamaClient: ModelClient = async (endpoint, request, onDelta) => {
  const url = `${getServerRoot(endpoint)}/api/chat`;
  const body = buildOllamaBody(endpoint.id, request);
  const reply = new ChatReply(onDelta);
  let calls = 0;
  await readStream(endpoint, { url, body, framing: JSON_LINES }, request, (data) => {
    const line = parseChunk(data, listCalls, "a line");
    const { error, message = {}, done = false, done_reason, prompt_eval_count, eval_count } = line;
    const tool_calls = message.tool_calls?.map((call) => ({ ...call, index: calls++ }));
    const delta = { content: message.content, reasoning: message.thinking, tool_calls };
    reply.addChunk({
      error,
      choices: [{ delta, finish_reason: done ? done_reason || "stop" : undefined }],
      usage: { prompt_tokens: prompt_eval_count, completion_tokens: eval_count },
    });
    return done;
  });
  return reply.end(false);
};
