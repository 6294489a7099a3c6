import { join } from "node:path";
import type { LanguageModelV3 } from "@ai-sdk/provider";
import type { Dispatcher } from "undici";
import type { Catalog } from "../definitions/catalog.ts";
import { findNamed } from "../definitions/discover.ts";
import { DeptError, type Problem, refuseErrors } from "../definitions/errors.ts";
import { findProvider, type Provider, providerNames, SCRIPTED, splitModel } from "../definitions/providers.ts";
import { readSource } from "../definitions/read-source.ts";
import { type Script, scriptSchema } from "../definitions/schemas/script.ts";
import { suggest } from "../definitions/suggest.ts";
import { validate } from "../definitions/validate.ts";
import { type Model, ModelError } from "./model.ts";
import { Pacing } from "./pacing.ts";
import { bundledFacts, FREE, type Price } from "./prices.ts";
import { scriptedModel } from "./scripted.ts";
import { droppingStaleReasoning } from "./stale-reasoning.ts";

/** Models that the host program supplies, by provider/model. Those of the AI SDK's providers work as they are. */
export type HostModels = Record<string, Model | LanguageModelV3>;

export interface ResolvedModel {
  name: string;
  model: Model;
  /** Absent when it is not known. */
  price?: Price;
  /** In tokens. */
  window?: number;
  /** The variable that should hold its key, and does not. */
  missingKey(): string | undefined;
}

async function loadScript(dir: string | undefined, name: string): Promise<Script> {
  const [file] = dir === undefined ? [] : findNamed(join(dir, SCRIPTED), [name]);
  if (dir === undefined || file === undefined) {
    throw new DeptError("usage", `The model ${SCRIPTED}/${name} has no replies.\nWrite ${SCRIPTED}/${name}.yaml.`);
  }
  const problems: Problem[] = [];
  const source = await readSource(dir, `${SCRIPTED}/${file}`, problems);
  const script = source && validate(scriptSchema, source, problems);
  refuseErrors(problems);
  return script?.value as Script;
}

async function adopt(name: string, host: HostModels[string]): Promise<Model> {
  const { stream, specificationVersion } = Object(host);
  if (specificationVersion === "v3") {
    const { fromAiSdk } = await import("./ai-sdk.ts");
    return droppingStaleReasoning(fromAiSdk(() => host as LanguageModelV3));
  }
  if (typeof stream === "function") return host as Model;
  const remedy = "Pass an object with a stream() method, or an AI SDK language model of specification v3.";
  throw new DeptError("usage", `What was passed as the model ${name} is not one.\n${remedy}`);
}

/** Turns provider/model into something that can be called and priced. Each library is loaded at its first use. */
export class Models {
  readonly pacing = new Pacing();
  readonly #catalog: Catalog;
  readonly #host: Map<string, HostModels[string]>;
  readonly #resolved = new Map<string, Promise<ResolvedModel>>();
  readonly #standIn?: Model;
  #http?: Promise<Dispatcher>;

  /** `standIn` answers for every model, at that model's price. */
  constructor(catalog: Catalog, host: HostModels = {}, standIn?: Model) {
    this.#standIn = standIn;
    this.#catalog = catalog;
    this.#host = new Map(Object.entries(host));
  }

  isHost(name: string): boolean {
    return this.#host.has(name);
  }

  /** The variable that should hold this model's key, if it needs one. */
  keyOf(name: string): string | undefined {
    const { env, project } = this.#catalog;
    return this.isHost(name) || this.#standIn
      ? undefined
      : findProvider(splitModel(name)[0], project.value, env)?.keyEnv;
  }

  /** That variable, when it is not set. */
  missingKey(name: string): string | undefined {
    const keyEnv = this.keyOf(name);
    return keyEnv && !this.#catalog.env[keyEnv]?.trim() ? keyEnv : undefined;
  }

  /** Throws a DeptError when the name leads nowhere. */
  resolve(name: string): Promise<ResolvedModel> {
    const resolved = this.#resolved.get(name) ?? this.#resolve(name);
    this.#resolved.set(name, resolved);
    return resolved;
  }

  async #resolve(name: string): Promise<ResolvedModel> {
    const { dir, env, project } = this.#catalog;
    const [providerName, id] = splitModel(name);
    const written = project.value.prices?.[name];
    const provider = findProvider(providerName, project.value, env);
    const facts = provider ? await bundledFacts(provider, id) : {};
    const described = (model: Model): ResolvedModel => {
      const price = written ? () => written : model.scripted ? FREE : facts.price;
      return { name, model, price, window: facts.window, missingKey: () => this.missingKey(name) };
    };

    if (this.#standIn) return { ...described(this.#standIn), ...(!written && facts.price && { price: facts.price }) };
    if (this.isHost(name)) return described(await adopt(name, this.#host.get(name) as HostModels[string]));
    if (providerName === SCRIPTED) return described(scriptedModel(await loadScript(dir, id)));
    if (!provider) {
      const remedy = `Declare it under providers in dept.yaml. ${suggest(providerName, providerNames(project.value))}`;
      throw new DeptError("usage", `The model ${name} names an unknown provider, "${providerName}".\n${remedy}`);
    }
    return described(droppingStaleReasoning(this.#remote(provider, id)));
  }

  #remote(provider: Provider, id: string): Model {
    const { keyEnv } = provider;
    const key = (): string | undefined => (keyEnv && this.#catalog.env[keyEnv]?.trim()) || undefined;
    let client: Promise<Model> | undefined;
    return {
      stream: async (request, onDelta) => {
        if (keyEnv && !/^[ -~]+$/.test(key() ?? "")) {
          const fault = key() ? "holds a line break or another character that no key has" : "is not set";
          throw new ModelError("permanent", `${keyEnv} ${fault}`, false);
        }
        client ??= this.#connect(provider, id, key);
        return (await client).stream(request, onDelta).catch((error) => {
          const status = error instanceof ModelError && /^HTTP 40[14]/.exec(error.message)?.[0];
          if (!status) throw error;
          const ofKey = keyEnv ? `check ${keyEnv}` : `set api_key_env for the provider ${provider.name} in dept.yaml`;
          const remedy = status === "HTTP 401" ? ofKey : "set `model` to one that it still serves, or check base_url";
          throw new ModelError(
            "permanent",
            error.message.replace(status, () => `${status} (${remedy})`),
            false,
          );
        });
      },
    };
  }

  async #connect(provider: Provider, id: string, key: () => string | undefined): Promise<Model> {
    this.#http ??= import("./http.ts").then(({ createDispatcher }) => createDispatcher());
    const http = await this.#http;
    if (["openai", "anthropic", "google"].includes(provider.type)) {
      return (await import("./hosted.ts")).hostedModel(provider, id, key, http);
    }
    return (await import("./chat-completions.ts")).chatModel(provider, id, key, http);
  }

  async close(): Promise<void> {
    await (await this.#http)?.destroy();
  }
}
