import { unlessAborted } from "../base/abort.ts";
import { isRecord } from "../base/input-limits.ts";
import { hasTooManyValues } from "../base/json-count.ts";
import { readText } from "../base/read-text.ts";
import { type Fields, getServerRoot, type ModelEndpoint, prepareRequest } from "./endpoint.ts";
import type { ServerFacts } from "./model.ts";

const ANSWER_MS = 5000;
/** Ollama knows a model's window only once it has loaded it. */
const LOAD_MS = 300_000;
const MAX_ANSWER_BYTES = 4 * 1024 * 1024;
/** A local server is often started again with another model or template. */
const FACTS_TTL_MS = 60_000;

/** Gives the JSON object that the server answers with, or an empty one. With a `body`, it is a POST. */
type Ask = (url: string, body?: Fields, timeoutMs?: number) => Promise<Fields>;

const asFields = (value: unknown): Fields => (isRecord(value) ? value : {});
const asList = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(asFields) : []);
const asBoolean = (value: unknown): boolean | undefined => (typeof value === "boolean" ? value : undefined);
const findFirstCount = (...values: unknown[]): number | undefined =>
  values.find((value): value is number => Number.isSafeInteger(value) && (value as number) > 0);

async function askOllama(ask: Ask, endpoint: ModelEndpoint): Promise<ServerFacts | undefined> {
  const api = `${getServerRoot(endpoint)}/api`;
  const model = endpoint.id;
  // Nothing is posted to a server until it has shown that it is Ollama.
  const running = await ask(`${api}/ps`);
  if (!Array.isArray(running.models)) return undefined;
  const shown = await ask(`${api}/show`, { model });
  if (!shown.capabilities && !shown.model_info) return undefined;
  const info = asFields(shown.model_info);
  const trained = findFirstCount(info[`${info["general.architecture"]}.context_length`]);
  const names = [model, `${model}:latest`].map((name) => name.toLowerCase());
  const findLoaded = ({ models }: Fields): Fields | undefined =>
    asList(models).find(({ name }) => names.includes(String(name).toLowerCase()));
  async function load(): Promise<Fields | undefined> {
    const { done } = await ask(`${api}/generate`, { model, stream: false }, LOAD_MS);
    const now = await ask(`${api}/ps`);
    // Models with the same weights share an entry, under the name that was loaded first. The one just used is listed first.
    return findLoaded(now) ?? (done ? asList(now.models)[0] : undefined);
  }
  const has = (name: string): boolean | undefined =>
    Array.isArray(shown.capabilities) ? shown.capabilities.includes(name) : undefined;
  return {
    server: "Ollama",
    window: shown.remote_host ? trained : findFirstCount((findLoaded(running) ?? (await load()))?.context_length),
    maxWindow: trained ?? Number.POSITIVE_INFINITY,
    takesTools: has("tools"),
    takesImages: has("vision"),
    thinks: has("thinking"),
  };
}

async function askLlamaCpp(ask: Ask, endpoint: ModelEndpoint): Promise<ServerFacts | undefined> {
  const url = `${getServerRoot(endpoint)}/props`;
  const first = await ask(url);
  const props = first.role === "router" ? await ask(`${url}?model=${encodeURIComponent(endpoint.id)}`) : first;
  if (!props.default_generation_settings && !props.chat_template_caps) return undefined;
  return {
    server: "llama.cpp",
    window: findFirstCount(asFields(props.default_generation_settings).n_ctx),
    takesTools: asBoolean(asFields(props.chat_template_caps).supports_tools),
    takesImages: asBoolean(asFields(props.modalities).vision),
  };
}

/** vLLM, SGLang, Groq, Mistral and others give the window in their list of models, each under its own name. */
async function askModelList(ask: Ask, { provider, id }: ModelEndpoint): Promise<ServerFacts | undefined> {
  const listed = asList((await ask(`${provider.baseUrl}/models`)).data).find((model) => model.id === id) ?? {};
  const { max_model_len, context_window, context_length, max_context_length } = listed;
  const window = findFirstCount(max_model_len, context_window, context_length, max_context_length);
  return window === undefined ? undefined : { window };
}

/** The first probe that gets an answer counts. */
const PROBES = { ollama: [askOllama], "openai-compatible": [askOllama, askLlamaCpp, askModelList] };

/** `isFinal` is false when asking again could bring more: the server was down, slow or still loading. */
async function askServer(endpoint: ModelEndpoint): Promise<{ facts?: ServerFacts; isFinal: boolean }> {
  let isFinal = true;
  const ask: Ask = async (url, body, timeoutMs = ANSWER_MS) => {
    const signal = AbortSignal.timeout(timeoutMs);
    const request = {
      ...prepareRequest(endpoint, url, "application/json"),
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      signal,
    };
    try {
      const response = await unlessAborted(endpoint.http.request(request), signal);
      const text = await readText(response.body, url, MAX_ANSWER_BYTES);
      isFinal &&= response.statusCode < 500;
      return response.statusCode === 200 && /^\s*\{/.test(text) && !hasTooManyValues(text) ? JSON.parse(text) : {};
    } catch {
      isFinal = false;
      return {};
    }
  };
  const probes = PROBES[endpoint.provider.type as keyof typeof PROBES] ?? [];
  const answers = await Promise.all(probes.map((probe) => probe(ask, endpoint)));
  return { facts: answers.find(Boolean), isFinal };
}

/** What one model's server says of it. A server that answers no question is asked only once. */
export class ServerProbe {
  #facts?: Promise<ServerFacts>;
  #expiresAt = 0;
  #last?: ServerFacts;

  facts(endpoint: ModelEndpoint): Promise<ServerFacts> {
    if (this.#facts && performance.now() < this.#expiresAt) return this.#facts;
    this.#expiresAt = Number.POSITIVE_INFINITY;
    this.#facts = askServer(endpoint).then(({ facts, isFinal }) => {
      if (facts || !isFinal) this.#expiresAt = performance.now() + FACTS_TTL_MS;
      // A server that is too busy to answer is taken to be what it was, or else what it is declared as.
      const declared: ServerFacts =
        endpoint.provider.type === "ollama" ? { server: "Ollama", maxWindow: Number.POSITIVE_INFINITY } : {};
      this.#last = facts ?? (isFinal ? {} : (this.#last ?? declared));
      return this.#last;
    });
    return this.#facts;
  }

  /** After a failure the server may have been started, or changed, so it is asked again. */
  invalidate(): void {
    if (Number.isFinite(this.#expiresAt)) this.#expiresAt = 0;
  }
}
