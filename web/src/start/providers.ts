import type { Answer } from "../api.ts";

export type FirstSteps = Answer<"GET /start">;
export type Provider = FirstSteps["providers"][number];

/** No provider's name has a space. */
export const OWN_SERVER = "own server";

export const MAKERS = new Map([
  ["anthropic", { title: "Anthropic", about: "Claude", keysAt: "https://console.anthropic.com/settings/keys" }],
  ["openai", { title: "OpenAI", about: "GPT", keysAt: "https://platform.openai.com/api-keys" }],
  ["google", { title: "Google", about: "Gemini", keysAt: "https://aistudio.google.com/apikey" }],
  ["openrouter", { title: "OpenRouter", about: "Many makers, one key", keysAt: "https://openrouter.ai/keys" }],
  ["ollama", { title: "Ollama", about: "Local, with no key", keysAt: undefined }],
]);

export function listOptions({ providers, may_give_address }: FirstSteps) {
  const known = providers.map(({ name, host }) => ({ value: name, title: name, about: host, ...MAKERS.get(name) }));
  const own = { value: OWN_SERVER, title: "Another server", about: "Local or OpenAI-compatible" };
  return may_give_address ? [...known, own] : known;
}
