import { createParser } from "eventsource-parser";
import type { Dispatcher } from "undici";
import type { Provider } from "../definitions/providers.ts";
import { ChatReply } from "./chat-reply.ts";
import { chatBody, OPTIONAL_FIELDS } from "./chat-request.ts";
import { isStream, networkError, notAStream, startOf, statusError, tooLarge } from "./http.ts";
import { MAX_REPLY_BYTES, type Model, type ModelReply, type OnDelta } from "./model.ts";

/** Events carry far more framing than text. */
const MAX_STREAM_BYTES = 8 * MAX_REPLY_BYTES;

function readEvents({ body }: Dispatcher.ResponseData, onDelta: OnDelta): Promise<ModelReply> {
  return new Promise((resolve, reject) => {
    const reply = new ChatReply(onDelta);
    const decoder = new TextDecoder();
    let size = 0;
    const parser = createParser({
      onEvent: ({ data }) => {
        if (data === "[DONE]") resolve(reply.end(true));
        else if (data) reply.add(data);
      },
    });
    const guarded = (step: () => void): void => {
      try {
        step();
      } catch (error) {
        reject(error);
        body.destroy();
      }
    };
    body.on("data", (chunk: Buffer) =>
      guarded(() => {
        size += chunk.length;
        if (size > MAX_STREAM_BYTES) throw tooLarge();
        parser.feed(decoder.decode(chunk, { stream: true }));
      }),
    );
    body.on("end", () =>
      guarded(() => {
        parser.feed("\n\n");
        resolve(reply.end(false));
      }),
    );
    body.on("error", (error) => reject(networkError(error)));
  });
}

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
        const response = await http
          .request({
            origin: url.origin,
            path,
            method: "POST",
            headers: {
              "content-type": "application/json",
              accept: "text/event-stream",
              authorization: apiKey && `Bearer ${apiKey}`,
            },
            body: JSON.stringify(body),
            signal: request.signal,
          })
          .catch((error) => Promise.reject(networkError(error)));
        const { statusCode: status, headers } = response;
        if (status === 200 && isStream(headers["content-type"])) return readEvents(response, onDelta);
        const text = await startOf(response.body);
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
