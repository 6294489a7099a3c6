import { z } from "zod";
import { count, envName, host, limits, modelName, name, object, text, usd } from "./common.ts";
import { repository } from "./git.ts";
import { mcpServer } from "./mcp.ts";
import { codingAgent } from "./programs.ts";
import { sharedFolder, terminalGrant } from "./workspace.ts";

const httpUrl = z.url({
  protocol: /^https?$/,
  error: "is not an http or https URL.\nFor example: http://127.0.0.1:8080/v1",
});

const provider = object({
  type: z.enum(["openai", "anthropic", "google", "openrouter", "ollama", "openai-compatible"]).optional(),
  base_url: httpUrl.optional(),
  api_key_env: envName.optional(),
});

const price = object({ input: usd, output: usd, cache_read: usd.optional(), cache_write: usd.optional() });

export const projectSchema = object({
  $schema: z.string().optional(),
  model: modelName.optional().describe("The default, as provider/model."),
  providers: z.record(name, provider).optional().describe("New providers, or changes to the built-in ones."),
  prices: z.record(modelName, price).optional().describe("USD per million tokens. Overrides the bundled table."),
  network: object({
    allow_private: z.array(host).optional().describe("The only private hosts, and plain http, that tools may reach."),
  }).optional(),
  mcp_servers: z.record(name, mcpServer).optional().describe("Those that agents may name."),
  coding_agents: z.record(name, codingAgent).optional().describe("Programs that speak the Agent Client Protocol."),
  repositories: z.record(name, repository).optional().describe("Those that a workspace may be a checkout of."),
  shared_folders: z.record(name, sharedFolder).optional().describe("Those that a workspace may name."),
  terminals: z.record(name, terminalGrant).optional().describe("By slug, the only agents that may run commands."),
  limits: limits.optional().describe("Defaults for every run."),
  max_daily_usd: usd.optional().describe("Across all runs and processes, in a UTC day."),
  server: object({
    public_url: httpUrl.optional().describe("Where callers reach the server, with any path that a proxy adds."),
    allowed_hosts: z.array(host).optional().describe("More names that requests may give as their Host."),
    allowed_origins: z.array(httpUrl).optional().describe("Other sites whose pages may call the server."),
  }).optional(),
  callers: object({
    requests_per_minute: count.optional().describe("Default 600."),
    max_daily_usd: usd.optional().describe("In a UTC day. Default 20."),
  })
    .optional()
    .describe("The limits of each caller that has none of its own."),
  webhooks: z
    .array(object({ url: httpUrl, secret_env: envName.describe("The variable that holds the signing secret.") }))
    .max(8)
    .optional()
    .describe("Told of each new pending and each run's end."),
  telemetry: object({
    enabled: z.boolean().describe("Sends OpenTelemetry traces and metrics. Nothing else turns that on."),
    endpoint: httpUrl.optional().describe("The collector's OTLP/HTTP address, unless an OTEL_ variable gives one."),
    content: z.boolean().optional().describe("Puts prompts, replies, arguments and results in spans. Default false."),
  }).optional(),
  store: text.optional().describe("A SQLite file or a postgres:// URL. Default .dept/dept.db."),
});

export type ProjectDefinition = z.infer<typeof projectSchema>;
export type ProviderType = NonNullable<z.infer<typeof provider>["type"]>;
