import { ChatReply } from "./chat-reply.ts";
import { buildChatBody } from "./chat-request.ts";
import type { Client } from "./endpoint.ts";
import { readStream, SERVER_SENT_EVENTS } from "./event-stream.ts";

/**
 * The chat completions API, which OpenRouter and most other servers speak.
 * It is written out here because the general clients spend several times the CPU on each chunk.
 */
export const chatClient: Client = async (endpoint, request, onDelta, adaptBody) => {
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
