import { ChatReply } from "./chat-reply.ts";
import { buildChatBody } from "./chat-request.ts";
import { buildRequestHeaders, type Client, mergeFields, resolveAddress } from "./endpoint.ts";
import { readStream, SERVER_SENT_EVENTS } from "./event-stream.ts";
import { stringifyWellFormed } from "./http.ts";

/**
 * The chat completions API, which OpenRouter and most other servers speak.
 * It is written out here because the general clients spend several times the CPU on each chunk.
 */
export const chatClient: Client = async (endpoint, request, onDelta, adaptBody) => {
  const { provider, id, http } = endpoint;
  const body = mergeFields(mergeFields(adaptBody(buildChatBody(id, request)), provider.extraBody), request.options);
  const post = {
    ...resolveAddress(endpoint, `${provider.baseUrl}/chat/completions`),
    method: "POST",
    headers: buildRequestHeaders(endpoint, "text/event-stream"),
    body: stringifyWellFormed(body),
  };
  const reply = new ChatReply(onDelta);
  let sawDone = false;
  await readStream(http, post, request.signal, SERVER_SENT_EVENTS, (data) => {
    sawDone ||= data === "[DONE]";
    if (data && !sawDone) reply.add(data);
    return sawDone;
  });
  return reply.end(sawDone);
};
