import { getOwn } from "../../base/input-limits.ts";
import { fillReferences, listReferences, type VariableReference } from "../../base/variable-references.ts";
import { listChannelVariables } from "../schemas/channels.ts";
import type { ProjectDefinition, ProviderType } from "../schemas/project.ts";
import { CLOUDS, type CloudType, isAzureResource, isCloud, type Place } from "./clouds.ts";

export type Env = Readonly<Record<string, string | undefined>>;

export interface Provider {
  name: string;
  type: ProviderType;
  /** It has no query, and no slash at its end. */
  baseUrl: string;
  /** The query of `base_url`, which goes with every request. */
  query: string;
  keyEnv?: string;
  /** As they are written, with their variables' names. */
  headers: Record<string, string>;
  extraBody?: Record<string, unknown>;
  /** The model behind each name of the operator's own. */
  deployments?: Map<string, string>;
  /** A cloud's settings, from dept.yaml or from their variables. */
  place?: Place;
  /** The variable for a setting that a cloud needs and lacks. There may be no `baseUrl` then. */
  missingEnv?: string;
  /** A cloud's usual variable for a key, which need not be set. */
  optionalKeyEnv?: string;
}

type Declared = NonNullable<ProjectDefinition["providers"]>[string];
type Access = Pick<Provider, "keyEnv" | "place" | "missingEnv" | "optionalKeyEnv"> & { url: string | undefined };

/** The provider of `scripted/<name>`, whose replies come from the file `scripted/<name>.yaml`. */
export const SCRIPTED = "scripted";

interface BuiltIn {
  baseUrl: string;
  keyEnvs: string[];
  /** Used when no model is named anywhere and this provider's key is set. Makers retire models, so check at each release. */
  model?: string;
}

const BUILT_IN: Record<string, BuiltIn> = {
  anthropic: { baseUrl: "https://api.anthropic.com/v1", keyEnvs: ["ANTHROPIC_API_KEY"], model: "claude-sonnet-5-5" },
  openai: { baseUrl: "https://api.openai.com/v1", keyEnvs: ["OPENAI_API_KEY"], model: "gpt-6-luna" },
  google: {
    baseUrl: "https://generativelanguage.googleapis.com/v1beta",
    keyEnvs: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
    model: "gemini-3.8-flash",
  },
  openrouter: { baseUrl: "https://openrouter.ai/api/v1", keyEnvs: ["OPENROUTER_API_KEY"], model: "openai/gpt-6-luna" },
  ollama: { baseUrl: "http://127.0.0.1:11434/v1", keyEnvs: [] },
};

export const getUsualModel = (provider: string): string | undefined => getOwn(BUILT_IN, provider)?.model;

export function splitModel(name: string): [provider: string, id: string] {
  const slash = name.indexOf("/");
  return [name.slice(0, slash), name.slice(slash + 1)];
}

export function providerNames(project: ProjectDefinition): string[] {
  return [...new Set([...Object.keys(BUILT_IN), ...Object.keys(project.providers ?? {})])];
}

/** Ollama's server reads the same variable, so it often says where to listen: "0.0.0.0", or only ":11434". */
function ollamaUrl(variable: string | undefined): string | undefined {
  const address = variable?.trim().replace(/(\/v1)?\/?$/, "");
  if (!address) return undefined;
  const url = address.includes("://") ? address : `http://${address}${/:\d+$/.test(address) ? "" : ":11434"}`;
  return `${url.replace(/\/\/(0\.0\.0\.0|\[::\]|)(?=:|$)/, "//127.0.0.1")}/v1`;
}

/** With a `base_url`, a cloud's name alone does not make it that cloud: it may be any gateway in front of one. */
function chooseType(name: string, { type, base_url }: Declared): ProviderType {
  if (type) return type;
  if (Object.hasOwn(BUILT_IN, name) || (isCloud(name) && !base_url)) return name as ProviderType;
  return base_url && isAzureResource(base_url) ? "azure" : "openai-compatible";
}

function findBuiltInAccess(type: ProviderType, declared: Declared, env: Env, inheritsKey: boolean): Access {
  const builtIn = BUILT_IN[type];
  const keyEnvs = inheritsKey ? (builtIn?.keyEnvs ?? []) : [];
  return {
    url: declared.base_url ?? (type === "ollama" ? ollamaUrl(env.OLLAMA_HOST) : undefined) ?? builtIn?.baseUrl,
    keyEnv: declared.api_key_env ?? keyEnvs.find((key) => env[key]?.trim()) ?? keyEnvs[0],
  };
}

function findCloudAccess(type: CloudType, declared: Declared, env: Env, inheritsKey: boolean): Access {
  const { settings, requires, address, keyEnv: usualKeyEnv } = CLOUDS[type];
  const place: Place = { base_url: declared.base_url };
  for (const setting of Object.keys(settings) as (keyof Place)[]) {
    place[setting] = declared[setting] ?? settings[setting]?.map((name) => env[name]?.trim()).find(Boolean);
  }
  const optionalKeyEnv = inheritsKey ? usualKeyEnv : undefined;
  const keyEnv = declared.api_key_env ?? (optionalKeyEnv && env[optionalKeyEnv]?.trim() ? optionalKeyEnv : undefined);
  const required = requires(place, keyEnv !== undefined);
  const missingEnv = required && !place[required] ? settings[required]?.[0] : undefined;
  const url = place.base_url ?? (missingEnv ? "" : address?.(place));
  return { url, keyEnv, optionalKeyEnv, place, missingEnv };
}

/**
 * A provider under a new name at its own address never inherits a built-in provider's key. A cloud must be declared,
 * since it may act as the machine.
 */
export function findProvider(name: string, project: ProjectDefinition, env: Env): Provider | undefined {
  const declared = getOwn(project.providers, name) ?? (Object.hasOwn(BUILT_IN, name) ? {} : undefined);
  if (!declared) return undefined;
  const type = chooseType(name, declared);
  const inheritsKey = name === type || !declared.base_url;
  const { url, ...access } = isCloud(type)
    ? findCloudAccess(type, declared, env, inheritsKey)
    : findBuiltInAccess(type, declared, env, inheritsKey);
  if (url === undefined) return undefined;
  const [, address = "", query = ""] = /^([^?#]*)\??([^#]*)/.exec(url) ?? [];
  const { headers = {}, extra_body: extraBody } = declared;
  const deployments = declared.deployments && new Map(Object.entries(declared.deployments));
  return { name, type, baseUrl: address.replace(/\/$/, ""), query, ...access, headers, extraBody, deployments };
}

const listHeaderReferences = (headers: Record<string, string> = {}): VariableReference[] =>
  Object.values(headers).flatMap(listReferences);

/** The variables that a request to this provider needs. */
export function listProviderVariables({ missingEnv, keyEnv, headers }: Provider): string[] {
  const needed = listHeaderReferences(headers).filter(({ fallback }) => fallback === undefined);
  return [missingEnv ?? [], keyEnv ?? [], needed.map(({ name }) => name)].flat();
}

/** Its headers as they are sent: in lower case, and with their variables' values. */
export function resolveHeaders({ headers }: Provider, env: Env): Record<string, string> {
  const fill = (value: string): string =>
    fillReferences(value, ({ name, fallback = "" }) => env[name]?.trim() || fallback);
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), fill(value)]));
}

/** Keys that are written into a provider's headers or query, or into `otherHeaders`, and not kept in a variable. */
export function writtenKeys({ providers = {} }: ProjectDefinition, otherHeaders: [string, string][]): string[] {
  return Object.values(providers)
    .flatMap(({ headers = {}, base_url = "" }) => [
      ...Object.entries(headers),
      ...(URL.parse(base_url)?.searchParams ?? []),
    ])
    .concat(otherHeaders)
    .filter(([name, value]) => /key|token|auth|secret/i.test(name) && !value.includes("${"))
    .map(([, value]) => value.replace(/^(Bearer|Basic) /i, ""));
}

/** The variables that hold the operator's own secrets, which no agent may be given. */
export function operatorKeyEnvs({ providers = {}, webhooks = [], channels = {} }: ProjectDefinition): string[] {
  return [
    ...Object.values(BUILT_IN).flatMap(({ keyEnvs }) => keyEnvs),
    // A project that uses no model of a cloud may well give that cloud's credentials to a tool.
    ...Object.entries(providers).flatMap(([name, declared]) => {
      const type = chooseType(name, declared);
      return isCloud(type) ? [CLOUDS[type].keyEnv, ...CLOUDS[type].secretEnvs] : [];
    }),
    ...Object.values(providers).flatMap(({ api_key_env }) => api_key_env ?? []),
    ...Object.values(providers).flatMap(({ headers }) => listHeaderReferences(headers).map(({ name }) => name)),
    ...webhooks.map(({ secret_env }) => secret_env),
    ...Object.values(channels).flatMap((channel) => listChannelVariables(channel).map(([, variable]) => variable)),
    "DEPT_ADMIN_TOKEN",
    "DEPT_SECRET_KEY",
    ...["", "TRACES_", "METRICS_"].map((signal) => `OTEL_EXPORTER_OTLP_${signal}HEADERS`),
  ];
}

export function defaultModel(project: ProjectDefinition, env: Env): string | undefined {
  if (project.model) return project.model;
  for (const [name, { model }] of Object.entries(BUILT_IN)) {
    const keyEnv = findProvider(name, project, env)?.keyEnv;
    if (model && keyEnv && env[keyEnv]?.trim()) return `${name}/${model}`;
  }
  return undefined;
}

export const NO_MODEL_REMEDY =
  "Pass --model provider/model, set `model` in the agent's file or in dept.yaml, or put one of " +
  `${Object.values(BUILT_IN)
    .flatMap(({ keyEnvs }) => keyEnvs.slice(0, 1))
    .join(", ")} in the environment or .env.`;
