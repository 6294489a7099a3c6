const KEYS = [
  "ANTHROPIC_API_KEY",
  "OPENAI_API_KEY",
  "GEMINI_API_KEY",
  "GOOGLE_GENERATIVE_AI_API_KEY",
  "GOOGLE_API_KEY",
  "OPENROUTER_API_KEY",
];

/** The first installed model that can call tools. */
async function findInOllama(address = "127.0.0.1") {
  const origin = address.includes("://") ? address : `http://${address}${/:\d+$/.test(address) ? "" : ":11434"}`;
  const ask = async (path, options) => {
    const response = await fetch(origin.replace(/\/$/, "") + path, { ...options, signal: AbortSignal.timeout(5000) });
    return response.json();
  };
  const { models } = await ask("/api/tags");
  for (const { name } of models) {
    const { capabilities } = await ask("/api/show", { method: "POST", body: JSON.stringify({ model: name }) });
    if (capabilities?.includes("tools")) return name;
  }
  return undefined;
}

/** Gives {model, label}. With no `model`, Dept takes the default of the provider whose key is set. */
export async function chooseModel(env) {
  const key = KEYS.find((name) => env[name]?.trim());
  if (key) return { label: `Using a real model, with the key in ${key}.` };
  const local = await findInOllama(env.OLLAMA_HOST || undefined).catch(() => undefined);
  if (local) return { model: `ollama/${local}`, label: `Using a real model: ${local}, in Ollama.` };
  return {
    model: "scripted/demo",
    label:
      "Using SCRIPTED replies, not a real model. The tool calls, the shop and the approval are real.\n" +
      "For a real model, put a provider's key in .env, or start Ollama with a model that can call tools.",
  };
}
