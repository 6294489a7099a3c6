import { getProperties } from "../definitions/schemas/json-schema.ts";
import { type Message, type Model, ModelError, type ModelRequest, type ToolOffer } from "./model.ts";
import { sanitizeUsage } from "./usage.ts";

/** No tokenizer spends less than about a token on a word, or on twelve letters of a long one. */
const WORD = /[\p{L}\p{M}\p{N}]{1,12}/gu;
const MIN_SHORTFALL = 256;

/** Providers leave earlier reasoning out, and count a file in their own ways. */
function listMessageTexts(message: Message): string[] {
  if (message.role === "user") return [message.text];
  if (message.role === "tool") return message.results.map(({ text }) => text);
  return message.parts.flatMap((part) => (part.type === "call" ? part.input : part.type === "text" ? part.text : []));
}

/** Providers rewrite a schema in a shorter form, in which these remain. */
function listToolTexts({ name, description, schema }: ToolOffer): string[] {
  const properties = Object.entries(getProperties(schema));
  return [name, description, ...properties.map(([key, property]) => `${key} ${Object(property).description ?? ""}`)];
}

/** A low estimate of the request's tokens, or undefined when `counted` is plausible for it. */
function estimateAbove(counted: number, { system, messages, tools, forbidCalls }: ModelRequest): number | undefined {
  const texts = [system, ...messages.flatMap(listMessageTexts), ...(forbidCalls ? [] : tools.flatMap(listToolTexts))];
  const least = Math.max(2 * counted + 1, counted + MIN_SHORTFALL);
  // A word and the gap after it take two characters, so the usual request is not scanned.
  if (texts.reduce((most, text) => most + Math.ceil(text.length / 2), 0) < least) return undefined;
  let words = 0;
  for (const text of texts) while (WORD.test(text)) words += 1;
  return words >= least ? words : undefined;
}

/** A reply to a request that the server cut is about something else, so it is paid for and thrown away. */
export function guardAgainstDroppedInput(model: Model): Model {
  return {
    async stream(request, onDelta) {
      const reply = await model.stream(request, onDelta);
      const usage = sanitizeUsage(reply.usage);
      const estimate = usage?.input_tokens ? estimateAbove(usage.input_tokens, request) : undefined;
      if (!usage || estimate === undefined) return reply;
      const cause = `its server dropped part of the request: it counted ${usage.input_tokens} input tokens, and was sent at least ${estimate}`;
      const tools = request.tools.length > 0 ? ", and check that its chat template takes tools" : "";
      const remedy = `Give the server a larger context window or set the agent's context_window to the one that it has${tools}`;
      throw Object.assign(new ModelError("dropped", `${cause}. ${remedy}`, true), { usage });
    },
  };
}
