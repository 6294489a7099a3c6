import { type CloudType, isAzureHost, isAzureResource, isCloud } from "../../definitions/providers/clouds.ts";
import type { Provider } from "../../definitions/providers/providers.ts";
import type { Api, Fields } from "../endpoint.ts";
import { ModelError } from "../model.ts";
import { type SignIn, signInToAws, signInToAzure, signInToGoogle } from "./sign-in.ts";

/** Where one model's requests go, and in what form. */
export interface CloudRoute {
  api: Api;
  baseUrl: string;
  /** The whole address, where it is not the one that the wire format has under `baseUrl`. */
  url?: string;
  /** Merged into each request. A null removes a field. */
  fields?: Fields;
  /** A header that is undefined is not sent. */
  headers?: Record<string, string | undefined>;
  /** The header for an API key. Absent when the route takes none. */
  keyHeader?: string;
  /** The header for a token. Default: authorization. */
  tokenHeader?: string;
}

/** `id` is the name that the provider knows, and `model` is the maker's own name for the model behind it. */
type FindRoute = (provider: Provider, id: string, model: string) => CloudRoute;

const isClaude = (model: string): boolean => /claude/i.test(model);

/** Azure serves other makers' models through chat completions only. */
const OTHER_MAKERS = /deepseek|llama|[sx]tral|grok|kimi|qwen|cohere|gpt-oss|^(phi|mai)-|model-router/i;

/** The portal shows whole addresses, so `base_url` may end anywhere between the resource and the operation. */
function findAzureRoute({ baseUrl: given, query }: Provider, id: string, model: string): CloudRoute {
  const [, base = "", operation] = /^(.*?)(?:\/(chat\/completions|responses|messages))?$/.exec(given) ?? [];
  const root = base.replace(/\/(openai|anthropic)(\/v1)?$/, "");
  const openAi = (api: Api, baseUrl: string): CloudRoute => ({ api, baseUrl, keyHeader: "api-key" });
  if (/\/(deployments\/[^/]+|models)$/.test(base)) return openAi("chat", base);
  if (isClaude(model) || /\/anthropic(\/v1)?$/.test(base)) {
    return { api: "messages", baseUrl: `${root}/anthropic/v1`, keyHeader: "x-api-key" };
  }
  if (/(^|&)api-version=\d/.test(query) && !base.endsWith("/v1")) {
    if (operation === "responses") return openAi("responses", `${root}/openai`);
    return openAi("chat", `${root}/openai/deployments/${encodeURIComponent(id)}`);
  }
  const isChat = operation ? operation === "chat/completions" : OTHER_MAKERS.test(model);
  return openAi(isChat ? "chat" : "responses", `${root}/openai/v1`);
}

function findBedrockRoute({ baseUrl }: Provider, _id: string, model: string): CloudRoute {
  const root = baseUrl.replace(/(\/openai|\/anthropic)?(\/v1)?$/, "");
  if (isClaude(model)) {
    return { api: "messages", baseUrl: `${root}/anthropic/v1`, keyHeader: "x-api-key", tokenHeader: "x-api-key" };
  }
  if (/^gpt-\d/.test(model)) return { api: "responses", baseUrl: `${root}/openai/v1`, keyHeader: "authorization" };
  const path = root.includes("bedrock-mantle.") ? "/v1" : "/openai/v1";
  return { api: "chat", baseUrl: root + path, keyHeader: "authorization" };
}

function findVertexRoute({ name, baseUrl, place = {} }: Provider, id: string, model: string): CloudRoute {
  const root = baseUrl.replace(/\/v1(beta1)?$/, "");
  const { project, location = "global" } = place;
  const parent = project ? `/projects/${project}/locations/${location}` : "";
  if (!isClaude(model) && !id.includes("/")) {
    return { api: "gemini", baseUrl: `${root}/v1beta1${parent}/publishers/google`, keyHeader: "x-goog-api-key" };
  }
  if (!project) {
    const remedy = `Set \`project\` for the provider ${name} in dept.yaml`;
    throw new ModelError("permanent", `a Vertex API key serves only Gemini. ${remedy}`, false);
  }
  if (!isClaude(model)) return { api: "chat", baseUrl: `${root}/v1${parent}/endpoints/openapi` };
  const publisher = `${root}/v1${parent}/publishers/anthropic`;
  return {
    api: "messages",
    baseUrl: publisher,
    url: `${publisher}/models/${encodeURIComponent(id).replaceAll("%40", "@")}:streamRawPredict`,
    fields: { model: null, anthropic_version: "vertex-2023-10-16" },
    headers: { "anthropic-version": undefined },
  };
}

/** How each cloud is called. `definitions/clouds.ts` says how it is set up. */
export const CLOUD_ACCESS: Record<CloudType, { findRoute: FindRoute; signIn: SignIn }> = {
  azure: { findRoute: findAzureRoute, signIn: signInToAzure },
  bedrock: { findRoute: findBedrockRoute, signIn: signInToAws },
  vertex: { findRoute: findVertexRoute, signIn: signInToGoogle },
};

const APIS: Record<Exclude<Provider["type"], CloudType>, Api> = {
  openai: "responses",
  anthropic: "messages",
  google: "gemini",
  openrouter: "chat",
  ollama: "chat",
  "openai-compatible": "chat",
};

export function findRoute(provider: Provider, id: string, model: string): CloudRoute {
  const { type, baseUrl, query } = provider;
  if (isCloud(type)) return CLOUD_ACCESS[type].findRoute(provider, id, model);
  const own = { api: APIS[type], baseUrl };
  const isAtAzure = isAzureHost(baseUrl) || /(^|&)api-version=/.test(query);
  if (!isAtAzure || (type !== "openai" && type !== "openai-compatible")) return own;
  // The type's own API is kept wherever Azure serves it.
  const isServed = !isAzureResource(baseUrl) && !/\/(deployments\/[^/]+|chat\/completions|responses)$/.test(baseUrl);
  return isServed ? { ...own, keyHeader: "api-key" } : findAzureRoute(provider, id, model);
}

/** Bedrock puts an area and a maker before a model's name, as in `us.openai.gpt-6-luna`. */
export function findMakersName({ type, deployments }: Provider, id: string): string {
  const model = deployments?.get(id) ?? id;
  return type === "bedrock" ? model.replace(/^([a-z-]+\.)?(anthropic|openai)\./, "") : model;
}
