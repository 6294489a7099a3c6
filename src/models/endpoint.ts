import type { Dispatcher } from "undici";
import { isRecord } from "../base/input-limits.ts";
import type { Provider } from "../definitions/providers/providers.ts";
import type { ModelReply, ModelRequest, OnDelta } from "./model.ts";

export type Fields = Record<string, unknown>;

/** The wire formats that Dept speaks. */
export type Api = "chat" | "ollama" | "responses" | "messages" | "gemini";

/** One model at one provider, with the current credentials. */
export interface ModelEndpoint {
  /** Its `baseUrl` and `extraBody` are those for this model. */
  provider: Provider;
  /** The model's name, as the provider knows it. */
  id: string;
  /** The name that its maker gives the model, which tells what it can do. */
  model: string;
  /** Replaces the address that a library would post to. */
  url?: string;
  http: Dispatcher;
  key: string | undefined;
  /** The provider's own headers. They replace any of the same name, and one that is undefined removes it. */
  headers: Record<string, string | undefined>;
}

/** `options` are the agent's `provider_options` for this provider. */
export type WireRequest = ModelRequest & { options?: Fields };

/** Makes one attempt at a reply in one wire format. `adaptBody` applies the quirks to a chat completions body. */
export type ModelClient = (
  endpoint: ModelEndpoint,
  request: WireRequest,
  onDelta: OnDelta,
  adaptBody: (body: Fields) => Fields,
) => Promise<ModelReply>;

/** Objects are merged at every depth, and a null in `over` removes the field. */
export function mergeFields(base: Fields, over: Fields | undefined): Fields {
  if (!over) return base;
  const merged = Object.entries(over).map(([key, value]) => {
    const under = Object.hasOwn(base, key) ? base[key] : undefined;
    return [key, isRecord(value) ? mergeFields(isRecord(under) ? under : {}, value) : (value ?? undefined)];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

/** The address of a request, with the query of the provider's `base_url` after any of its own. */
export function resolveAddress({ provider }: ModelEndpoint, url: string): { origin: string; path: string } {
  const { origin, pathname, search } = new URL(url);
  const query = [search.slice(1), provider.query].filter(Boolean).join("&");
  return { origin, path: query ? `${pathname}?${query}` : pathname };
}

/** The address and the headers of a request that Dept's own clients send. */
export function prepareRequest(endpoint: ModelEndpoint, url: string, accept: string) {
  const headers: ModelEndpoint["headers"] = {
    "content-type": "application/json",
    accept,
    // Firewalls in front of hosted servers turn away a request that has none.
    "user-agent": "dept-agents",
    authorization: endpoint.key && `Bearer ${endpoint.key}`,
    ...endpoint.headers,
  };
  return { ...resolveAddress(endpoint, url), headers };
}

/** Local servers keep their own routes beside `/v1`. */
export const getServerRoot = ({ provider }: ModelEndpoint): string => provider.baseUrl.replace(/\/v1$/, "");
