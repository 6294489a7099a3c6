import { z } from "zod";
import { channelsSchema, notifySchema } from "./channels.ts";
import {
  count,
  envName,
  fixedHeaders,
  flag,
  host,
  limits,
  modelName,
  name,
  object,
  text,
  timezone,
  usd,
} from "./common.ts";
import { joinKeys, type KitKeys } from "./kit-keys.ts";
import { people } from "./people.ts";
import { codingAgent } from "./programs.ts";
import { requestFields } from "./request-fields.ts";

const httpUrl = z.url({
  protocol: /^https?$/,
  error: "is not an http or https URL.\nFor example: http://127.0.0.1:8080/v1",
});

/** It becomes part of an address. */
const placeName = (example: string) =>
  z.string().regex(/^[a-z\d][a-z\d.:-]*$/, `must be an id in lower case.\nFor example: ${example}`);

const provider = object({
  type: z
    .enum(["openai", "anthropic", "google", "openrouter", "ollama", "openai-compatible", "azure", "bedrock", "vertex"])
    .optional()
    .describe("The API that it speaks. Default: that of the built-in provider of its name, else openai-compatible."),
  base_url: httpUrl
    .optional()
    .describe("Where its API is. A query in it goes with every request. Default: its type's."),
  api_key_env: envName.optional().describe("The variable that holds its key."),
  free: flag.describe("Its models cost nothing, unless `prices` lists them. Default: only Ollama's local models do."),
  region: placeName("us-east-1").optional().describe("For bedrock. Default: AWS_REGION or AWS_DEFAULT_REGION."),
  project: placeName("acme-prod").optional().describe("For vertex. Default: GOOGLE_CLOUD_PROJECT."),
  location: placeName("europe-west4").optional().describe("For vertex. Default: GOOGLE_CLOUD_LOCATION, else global."),
  deployments: z
    .record(text, text)
    .optional()
    .describe("For each name of your own, the model behind it. That decides its API, price and context window."),
  requests_per_minute: count
    .optional()
    .describe("The most calls that each process sends it, evenly spaced. Default: as many as it accepts."),
  tokens_per_minute: count
    .optional()
    .describe("The most tokens, in and out, that each process uses there. Default: as many as it accepts."),
  max_concurrent: count.optional().describe("The most calls that each process has in flight there. Default: no limit."),
  headers: fixedHeaders,
  extra_body: requestFields("must be a map of fields.\nFor example: {top_k: 20}")
    .optional()
    .describe("Merged into the JSON of every request. A null removes a field."),
});

const price = object({
  input: usd.describe("For tokens that the model is sent."),
  output: usd.describe("For tokens that it writes."),
  cache_read: usd.optional().describe("For input that is read from the provider's cache. Default: the input rate."),
  cache_write: usd.optional().describe("For input that is written to that cache. Default: the input rate."),
});

const webhook = object({
  url: httpUrl.describe("Where the news is posted."),
  secret_env: envName.describe("The variable that holds the signing secret."),
});

export function createProjectSchema<Kit extends KitKeys>(kits: readonly Kit[]) {
  return object({
    $schema: z.string().optional(),
    model: modelName.optional().describe("For agents that name none, as provider/model."),
    providers: z.record(name, provider).optional().describe("New providers, or changes to the built-in ones."),
    prices: z.record(modelName, price).optional().describe("USD per million tokens. Overrides the bundled table."),
    timezone: timezone
      .optional()
      .describe("The zone in which members are told the date, such as Europe/Berlin. Default: the machine's."),
    network: object({
      allow_private: z.array(host).optional().describe("The only private hosts, and plain http, that tools may reach."),
    })
      .optional()
      .describe("Where tools and rails may connect."),
    ...joinKeys(kits, "projectKeys"),
    coding_agents: z.record(name, codingAgent).optional().describe("Programs that speak the Agent Client Protocol."),
    limits: limits.optional().describe("Defaults for every run."),
    max_daily_usd: usd.optional().describe("A cap on a UTC day, across all runs and processes on one store."),
    stop_grace_secs: z
      .number()
      .min(0)
      .max(3600)
      .optional()
      .describe("How long model calls in flight may take to end after SIGTERM or `close()`. Default 60."),
    server: object({
      public_url: httpUrl.optional().describe("Where callers reach the server, with any path that a proxy adds."),
      allowed_hosts: z
        .array(host)
        .optional()
        .describe(
          "More names that requests may give as their Host. Addresses, localhost, --host and the public URL's name always pass.",
        ),
      allowed_origins: z
        .array(httpUrl)
        .optional()
        .describe("Other sites whose pages may call the server. They get CORS headers, and any other Origin gets 403."),
    })
      .optional()
      .describe("For `dept serve` behind a proxy."),
    callers: object({
      requests_per_minute: count.optional().describe("In each server process. Default 600."),
      max_daily_usd: usd.optional().describe("Its quota for a UTC day, across all processes. Default 20."),
    })
      .optional()
      .describe("The limits of each caller that has none of its own."),
    channels: channelsSchema.optional().describe("The ways to reach people, by name: Slack apps and mail servers."),
    notify: notifySchema.optional().describe("Who is told of what, and through which channel."),
    people,
    webhooks: z.array(webhook).max(8).optional().describe("Told of each new pending and each run's end."),
    telemetry: object({
      enabled: z.boolean().describe("Sends OpenTelemetry traces and metrics. Nothing else turns that on."),
      endpoint: httpUrl.optional().describe("The collector's OTLP/HTTP address, unless an OTEL_ variable gives one."),
      content: flag.describe("Puts prompts, replies, arguments and results in spans. Default false."),
    })
      .optional()
      .describe("OpenTelemetry, over OTLP/HTTP."),
    store: text
      .optional()
      .describe("A SQLite file or a postgres:// URL. DEPT_STORE comes before it. Default .dept/dept.db."),
  });
}

/** dept.yaml without the keys of any kit. */
export type ProjectDefinition = z.infer<ReturnType<typeof createProjectSchema<KitKeys>>>;
export type ProviderType = NonNullable<z.infer<typeof provider>["type"]>;
