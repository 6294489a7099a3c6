import type { Dispatcher } from "undici";
import { isCloud } from "../definitions/providers/clouds.ts";
import type { Env, Provider } from "../definitions/providers/providers.ts";
import { chooseProxy, describeProxy, readProxySettings, suggestExemption } from "../net/proxy-settings.ts";
import { type Adapter, createAdapter } from "./adapt.ts";
import { type CloudIdentity, createIdentity } from "./clouds/identity.ts";
import { findMakersName } from "./clouds/routes.ts";
import { buildTokenHeaders, type Connection, prepareConnection } from "./connection.ts";
import { guardAgainstDroppedInput } from "./dropped-input.ts";
import type { Api, ModelClient, ModelEndpoint, WireRequest } from "./endpoint.ts";
import { type Model, ModelError, type ModelReply, type ModelRequest, type OnDelta, type ServerFacts } from "./model.ts";
import { ServerProbe } from "./server-facts.ts";
import { retryWithoutStaleReasoning } from "./stale-reasoning.ts";

/** Each library is loaded at its first use. */
const CLIENTS: Record<Api, () => Promise<ModelClient>> = {
  chat: async () => (await import("./chat-completions.ts")).chatClient,
  ollama: async () => (await import("./ollama.ts")).ollamaClient,
  responses: async () => (await import("./hosted.ts")).loadResponsesClient(),
  messages: async () => (await import("./hosted.ts")).loadMessagesClient(),
  gemini: async () => (await import("./hosted.ts")).loadGeminiClient(),
};

export const TOOL_REMEDIES = {
  "llama.cpp": "Start llama-server with --jinja, and with --chat-template-file for a template that does",
  Ollama: 'Use a model for which `ollama show` lists "tools"',
};

/** Such a server drops what its model cannot take, and the model then answers as if it had never been there. */
function refuseUnsupported({ server, takesTools, takesImages }: ServerFacts, { tools, messages }: ModelRequest): void {
  if (server && takesTools === false && tools.length > 0) {
    const cause = `${server} says that the model's chat template takes no tools, so the model would never see them`;
    throw new ModelError("dropped", `${cause}. ${TOOL_REMEDIES[server]}`, false);
  }
  const files = messages.flatMap((message) => (message.role === "user" ? (message.files ?? []) : []));
  if (takesImages === false && files.some(({ media_type }) => media_type.startsWith("image/"))) {
    throw new ModelError("permanent", `${server} says that the model takes no images`, false);
  }
}

/** Many providers say these with a 400 or a 403. */
export const BAD_KEY =
  /(invalid|incorrect|expired).{0,20}(api.?key|bearer token)|(api.?key|bearer token).{0,20}(invalid|not valid|expired)/i;
const PROXY_STATUSES: unknown[] = [403, 500, 502, 503, 504];
const NO_SUCH_MODEL = /model.{0,80}(does not exist|not found|not a valid)|(invalid|unknown) model|model not exist/i;

function addRemedy(error: unknown, { name, type, keyEnv }: Provider, isSignedIn: boolean): unknown {
  if (!(error instanceof ModelError) || error.kind !== "permanent") return error;
  const { status, message } = error;
  const keyRemedy = keyEnv ? `check ${keyEnv}` : `set api_key_env for the provider ${name} in dept.yaml`;
  const modelRemedy = "set `model` to one that it still serves, or check base_url";
  const accessRemedy = isSignedIn ? "check that the identity that signed in may use this model" : keyRemedy;
  const isDenied = status === 401 || (status === 403 && isCloud(type)) || BAD_KEY.test(message);
  const remedy = isDenied ? accessRemedy : (status === 404 || NO_SUCH_MODEL.test(message)) && modelRemedy;
  if (remedy) error.message = message.replace(/^HTTP \d+/, (start) => `${start} (${remedy})`);
  return error;
}

/** Over plain http, a refusal may be the proxy's own with nothing to show it. */
function nameProxy(error: unknown, { baseUrl }: Provider, env: Env): unknown {
  const url = URL.parse(baseUrl);
  if (!(error instanceof ModelError) || url?.protocol !== "http:" || !PROXY_STATUSES.includes(error.status))
    return error;
  const proxy = chooseProxy(readProxySettings(env), url);
  if (proxy)
    error.message = `through ${describeProxy(proxy)}, so ${suggestExemption(url)} if that is not meant: ${error.message}`;
  return error;
}

/** A model at a provider. Its variables are read for each request, so that a rotated key is picked up. */
export function createRemoteModel(provider: Provider, id: string, env: Env, http: () => Promise<Dispatcher>) {
  const host = URL.parse(provider.baseUrl)?.hostname ?? "";
  const target = { type: provider.type, host, id: findMakersName(provider, id) };
  const probe = new ServerProbe();
  const adapters = new Map<Api, Promise<Adapter>>();
  const connect = async (): Promise<Connection> => prepareConnection(provider, id, env, await http());
  let identity: CloudIdentity | undefined;

  function loadAdapter(api: Api): Promise<Adapter> {
    const adapter = adapters.get(api) ?? CLIENTS[api]().then((client) => createAdapter(api, target, client));
    adapters.set(api, adapter);
    return adapter;
  }

  async function send(api: Api, endpoint: ModelEndpoint, facts: ServerFacts, request: WireRequest, onDelta: OnDelta) {
    if (facts.maxWindow) {
      // Ollama loads a model again for each change of window, so the largest that an agent has asked for stays.
      facts.window = Math.max(facts.window ?? 0, request.window ?? 0) || undefined;
      try {
        return await (await loadAdapter("ollama"))(endpoint, { ...request, window: facts.window }, onDelta);
      } catch (error) {
        // A gateway in front of Ollama may pass only its chat completions API.
        if (Object(error).status !== 404) throw error;
        facts.maxWindow = undefined;
      }
    }
    return (await loadAdapter(api))(endpoint, request, onDelta);
  }

  const direct: Model = {
    async stream(request, onDelta) {
      const { route, endpoint, signIn } = await connect();
      if (signIn) identity ??= createIdentity(signIn, env, provider, route);
      const facts = await probe.facts(endpoint);
      const options = request.providerOptions?.[provider.name] ?? request.providerOptions?.[provider.type];
      try {
        refuseUnsupported(facts, request);
        const sendWith = (credential: ModelEndpoint["headers"]): Promise<ModelReply> => {
          const headers = { ...credential, ...endpoint.headers };
          return send(route.api, { ...endpoint, headers }, facts, { ...request, options }, onDelta);
        };
        if (!identity) return await sendWith({});
        return await identity.withToken(request.signal, (token) => sendWith(buildTokenHeaders(route, token)));
      } catch (error) {
        if (!request.signal.aborted) probe.invalidate();
        throw nameProxy(addRemedy(error, provider, identity !== undefined), provider, env);
      }
    },
  };

  async function askServer(): Promise<ServerFacts> {
    // The request that follows names the variable at fault.
    const connection = await connect().catch(() => undefined);
    return connection ? probe.facts(connection.endpoint) : {};
  }

  return { ...guardAgainstDroppedInput(retryWithoutStaleReasoning(direct)), askServer };
}
