import type { Dispatcher } from "undici";
import { isCloud } from "../definitions/providers/clouds.ts";
import { type Env, listProviderVariables, type Provider, resolveHeaders } from "../definitions/providers/providers.ts";
import { CLOUD_ACCESS, type CloudRoute, findMakersName, findRoute } from "./clouds/routes.ts";
import type { CloudToken, SignIn } from "./clouds/sign-in.ts";
import type { ModelEndpoint } from "./endpoint.ts";
import { ModelError } from "./model.ts";

type Headers = ModelEndpoint["headers"];

/** Each library sends its own maker's header, even with no key. */
const NO_CREDENTIAL: Headers = { authorization: undefined, "x-api-key": undefined, "x-goog-api-key": undefined };

const buildHeaders = (header: string, secret: string): Headers => ({
  ...NO_CREDENTIAL,
  [header]: header === "authorization" ? `Bearer ${secret}` : secret,
});

/** Google's access tokens and Microsoft's, which somebody may have put where a key would be. */
const isToken = (key: string): boolean => /^(ya29\.|eyJ[\w-]+\.)/.test(key);

export function buildTokenHeaders(
  { tokenHeader = "authorization" }: CloudRoute,
  { value, headers }: CloudToken,
): Headers {
  return { ...buildHeaders(tokenHeader, value), ...headers };
}

/** Undefined when the route takes no such key. */
function buildKeyHeaders(route: CloudRoute, key: string): Headers | undefined {
  if (isToken(key)) return buildTokenHeaders(route, { value: key });
  return route.keyHeader === undefined ? undefined : buildHeaders(route.keyHeader, key);
}

export interface Connection {
  route: CloudRoute;
  endpoint: ModelEndpoint;
  /** Present when the endpoint has no key that its route takes, and so needs a token. */
  signIn?: SignIn;
}

function refuseBadVariables(provider: Provider, env: Env): void {
  for (const variable of listProviderVariables(provider)) {
    const value = env[variable]?.trim();
    if (value && /^[ -~]+$/.test(value)) continue;
    const fault = value ? "holds a line break or another character that no key has" : "is not set";
    throw new ModelError("permanent", `${variable} ${fault}`, false);
  }
  if (!/^https?:$/.test(URL.parse(provider.baseUrl)?.protocol ?? "")) {
    const remedy = `Correct the variable that gives it, or set base_url for the provider ${provider.name}`;
    throw new ModelError("permanent", `its address, "${provider.baseUrl}", is not a URL. ${remedy}`, false);
  }
}

/** Undefined where the wire format's own header is all there is, or a cloud's route takes no such key. */
function chooseKeyHeaders({ type }: Provider, route: CloudRoute, key: string): Headers | undefined {
  if (isCloud(type)) return buildKeyHeaders(route, key);
  if (!route.keyHeader) return undefined;
  // Another type at Azure also keeps its own header, since a gateway in between may want either.
  return { ...buildKeyHeaders(route, key), ...(route.api !== "messages" && { authorization: `Bearer ${key}` }) };
}

/** Puts together a provider's settings, its variables as they are now, and the route of one of its models. */
export function prepareConnection(provider: Provider, id: string, env: Env, http: Dispatcher): Connection {
  refuseBadVariables(provider, env);
  const model = findMakersName(provider, id);
  const route = findRoute(provider, id, model);
  const key = provider.keyEnv && env[provider.keyEnv]?.trim();
  const credential = key ? chooseKeyHeaders(provider, route, key) : undefined;
  const headers = { ...credential, ...route.headers, ...resolveHeaders(provider, env) };
  // A library is given the maker's name for the model, and would send that.
  const fields = { ...(model !== id && route.api !== "gemini" && { model: id }), ...route.fields };
  const extraBody = Object.keys(fields).length > 0 ? { ...fields, ...provider.extraBody } : provider.extraBody;
  const routed = { ...provider, baseUrl: route.baseUrl, extraBody };
  return {
    route,
    endpoint: { provider: routed, id, model, url: route.url, http, key, headers },
    signIn: isCloud(provider.type) && !credential ? CLOUD_ACCESS[provider.type].signIn : undefined,
  };
}
