import { type Message, type Model, ModelError } from "./model.ts";

/** How Anthropic, OpenAI and Gemini say that they no longer accept their own reasoning. */
const STALE =
  /invalid `?signature`? in|encrypted.content.{0,200}(verified|decrypted)|(corrupted|invalid) thought.?signature|thought.?signature is not valid/i;

function removeReasoning(message: Message): Message {
  if (message.role !== "assistant") return message;
  const parts = message.parts.filter((part) => part.type === "call" || (part.type === "text" && part.text));
  return { ...message, parts: parts.map((part) => ({ ...part, opaque: undefined })) };
}

/**
 * Signed reasoning can be bound to an account, or to all the text before it, which trimming changes. The same request
 * could then never succeed, so it is sent once more without any reasoning. The refused one cost nothing.
 */
export function retryWithoutStaleReasoning(model: Model): Model {
  return {
    stream: (request, onDelta) =>
      model.stream(request, onDelta).catch((error) => {
        if (!(error instanceof ModelError) || error.billable || !STALE.test(error.message)) throw error;
        return model.stream({ ...request, messages: request.messages.map(removeReasoning) }, onDelta);
      }),
  };
}
