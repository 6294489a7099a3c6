import type { Dispatcher } from "undici";
import type { Provider } from "../definitions/providers.ts";
import { ChatReply } from "./chat-reply.ts";
import { chatBody, OPTIONAL_FIELDS } from "./chat-request.ts";
import { readEvents } from "./event-stream.ts";
import { notAStream, statusError, wellFormed } from "./http.ts";
import type { Model } from "./model.ts";

/**
 * The chat completions API, which OpenRouter, Ollama and most other servers speak.
 * It is written out here because the general clients spend several times the CPU on each chunk.
 */
export function chatModel(provider: Provider, id: string, key: () => string | undefined, http: Dispatcher): Model {
  const url = new URL(provider.baseUrl);
  const path = `${url.pathname.replace(/\/$/, "")}/chat/completions${url.search}`;
  /** Optional fields that this server has turned down. */
  const rejected = new Set<string>();

  return {
    async stream(request, onDelta) {
      for (;;) {
        const apiKey = key();
        const body = chatBody(provider, id, request, rejected);
        const post = {
          origin: url.origin,
          path,
          method: "POST",
          headers: {
            "content-type": "application/json",
            accept: "text/event-stream",
            // Firewalls in front of hosted servers turn away a request that has none.
            "user-agent": "dept-agents",
            authorization: apiKey && `Bearer ${apiKey}`,
          },
          body: wellFormed(JSON.stringify(body)),
        };
        const reply = new ChatReply(onDelta);
        let sawDone = false;
        const refusal = await readEvents(http, post, request.signal, (data) => {
          sawDone ||= data === "[DONE]";
          if (data && !sawDone) reply.add(data);
          return sawDone;
        });
        if (!refusal) return reply.end(sawDone);
        const { status, headers, text } = refusal;
        if (status === 200) throw notAStream(text);
        const error = statusError(status, headers, text);
        const mayBeOption = (status === 400 || status === 422) && error.kind === "permanent";
        const field = OPTIONAL_FIELDS.find(({ name, mention }) => body[name] !== undefined && mention.test(text));
        if (!mayBeOption || !field) throw error;
        rejected.add(field.name);
      }
    },
  };
}
