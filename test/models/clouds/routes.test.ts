import { AzureOpenAI, BedrockOpenAI } from "openai";
import { describe, expect, onTestFinished, test } from "vitest";
import { findProvider } from "../../../src/definitions/providers/providers.ts";
import { findMakersName, findRoute } from "../../../src/models/clouds/routes.ts";
import { createDispatcher } from "../../../src/models/http.ts";
import { createRemoteModel } from "../../../src/models/remote.ts";
import { ANSWERED, KEY, setUpAt, startCloud } from "./services.ts";

const env = { AZURE_OPENAI_API_KEY: KEY, AWS_BEARER_TOKEN_BEDROCK: KEY, GOOGLE_VERTEX_API_KEY: KEY, OWN_KEY: KEY };
const BEARER = { authorization: `Bearer ${KEY}` };
const VERSION = "?api-version=2025-04-01-preview";

async function runAt(cloud, model, provider, agent) {
  const server = await startCloud(cloud);
  const rig = await setUpAt(server, model, { type: cloud, ...provider }, { env, agent });
  const { result } = await rig.run();
  expect(result).toMatchObject(ANSWERED);
  expect(rig.tools.callsOf("order").map(({ body }) => body)).toEqual([{ id: "7" }]);
  return { server, result, first: server.requests[0], last: server.requests.at(-1) };
}

test.each([
  ["azure/gpt-5-mini", {}, "/openai/v1/responses", { "api-key": KEY }],
  ["azure/support", { path: "/openai/v1/", free: true }, "/openai/v1/responses", { "api-key": KEY }],
  [
    "azure/support",
    { path: "/openai/v1/chat/completions", free: true },
    "/openai/v1/chat/completions",
    { "api-key": KEY },
  ],
  ["azure/DeepSeek-V3.2", {}, "/openai/v1/chat/completions", { "api-key": KEY }],
  ["azure/Phi-4", { path: `/models${VERSION}` }, `/models/chat/completions${VERSION}`, { "api-key": KEY }],
  ["azure/claude-sonnet-4-5", {}, "/anthropic/v1/messages", { "x-api-key": KEY }],
  ["azure/writer", { deployments: { writer: "claude-sonnet-4-5" } }, "/anthropic/v1/messages", { "x-api-key": KEY }],
  ["bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0", {}, "/anthropic/v1/messages", { "x-api-key": KEY }],
  ["bedrock/global.openai.gpt-6-luna", {}, "/openai/v1/responses", BEARER],
  ["bedrock/openai.gpt-oss-120b-1:0", { path: "/openai/v1" }, "/openai/v1/chat/completions", BEARER],
])("%s with %j calls a tool through %s", async (model, provider, url, credentials) => {
  const [cloud, id] = model.split("/");
  const { server } = await runAt(cloud, model, provider);
  const sent = { url, credentials, body: { model: id } };
  expect(server.requests).toMatchObject([sent, sent]);
  expect(server.requests[0].credentials).toEqual(credentials);
  expect(server.questions).toEqual([]);
});

test.each([
  [{}, ""],
  [{ project: "acme", location: "europe-west4" }, "/projects/acme/locations/europe-west4"],
])("Gemini on Vertex with a key and %j calls a tool, and gets its signature back", async (place, parent) => {
  const { last } = await runAt("vertex", "vertex/gemini-3.5-flash", place, { reasoning: "low" });
  expect(last.url).toBe(`/v1beta1${parent}/publishers/google/models/gemini-3.5-flash:streamGenerateContent?alt=sse`);
  expect(last.credentials).toEqual({ "x-goog-api-key": KEY });
  expect(last.body.generationConfig.thinkingConfig).toEqual({ includeThoughts: true, thinkingLevel: "low" });
  expect(last.history).toContainEqual({ signature: "signed==" });
});

test("a model's abilities are those of the model behind its name", async () => {
  const deployments = { writer: "claude-sonnet-5" };
  const claude = await runAt("azure", "azure/writer", { deployments }, { reasoning: "high" });
  expect(claude.first.body).toMatchObject({ thinking: { type: "adaptive" }, output_config: { effort: "high" } });

  const gpt = await runAt("bedrock", "bedrock/us.openai.gpt-6-luna", {}, { temperature: 0.2 });
  expect(gpt.first.body).not.toHaveProperty("temperature");
  expect(gpt.last.history).toContainEqual({ signature: "signed==" });
});

describe.each(["azure", "openai", "openai-compatible"])("type %s", (type) => {
  const runWith = (path) =>
    runAt("azure", "work/support-eu", { type, path, free: true, api_key_env: "OWN_KEY" }, { reasoning: "none" });

  test.each(["", "/chat/completions"])(
    "MO16: a deployment's address with ?api-version= takes its own name and reasoning: none (%s)",
    async (ending) => {
      const { last } = await runWith(`/openai/deployments/support-eu${ending}${VERSION}`);
      expect(last.url).toBe(`/openai/deployments/support-eu/chat/completions${VERSION}`);
      expect(last.credentials["api-key"]).toBe(KEY);
      expect(last.body).toMatchObject({ model: "support-eu", reasoning_effort: "none" });
    },
  );

  test("MO16: so does the address of the Responses API, and reasoning goes back", async () => {
    const { last } = await runWith(`/openai/responses${VERSION}`);
    expect(last.url).toBe(`/openai/responses${VERSION}`);
    expect(last.credentials["api-key"]).toBe(KEY);
    expect(last.body).toMatchObject({ model: "support-eu", reasoning: { effort: "none" } });
    expect(last.history).toContainEqual({ signature: "signed==" });
  });
});

test.each([
  ["openai", "/openai/v1", "/openai/v1/responses"],
  ["openai", "", "/openai/v1/responses"],
  ["openai-compatible", "/openai/v1", "/openai/v1/chat/completions"],
])("MO16: type %s at an Azure host and the path '%s' sends api-key", async (type, path, url) => {
  const server = await startCloud("azure");
  const agent = createDispatcher({});
  onTestFinished(() => agent.destroy());
  const toLoopback = agent.compose(
    (dispatch) => (options, handler) => dispatch({ ...options, origin: server.url }, handler),
  );
  const work = { type, base_url: `https://acme.openai.azure.com${path}`, api_key_env: "OWN_KEY" };
  const model = createRemoteModel(
    findProvider("work", { providers: { work } }, env),
    "support",
    env,
    async () => toLoopback,
  );
  const messages = [{ role: "user", text: "Go" }];
  const { signal } = new AbortController();
  await model.stream({ system: "Work.", messages, tools: [], maxOutputTokens: 100, signal }, () => {});

  expect(server.requests).toMatchObject([{ url, credentials: { "api-key": KEY, ...BEARER } }]);
});

describe("OpenAI's own clients use the same address and key header", () => {
  const pick = ({ url, credentials, body }) => ({ url, credentials, model: body.model });

  test("for an Azure resource with an api-version", async () => {
    const { server, first } = await runAt("azure", "azure/support-eu", { path: VERSION, free: true });
    const apiVersion = "2025-04-01-preview";
    const client = new AzureOpenAI({ baseURL: null, endpoint: server.url, apiKey: KEY, apiVersion });
    await client.chat.completions.create(first.body);
    expect(pick(first)).toEqual(pick(server.requests[2]));
  });

  test("for Bedrock", async () => {
    const { server, first } = await runAt("bedrock", "bedrock/openai.gpt-5.5", {});
    await new BedrockOpenAI({ baseURL: `${server.url}/openai/v1`, apiKey: KEY }).responses.create(first.body);
    expect(pick(first)).toEqual(pick(server.requests[2]));
  });
});

const IN_ACME = { GOOGLE_CLOUD_PROJECT: "acme" };
const GEMINI = (host, location) => `https://${host}/v1beta1/projects/acme/locations/${location}/publishers/google`;

test.each([
  ["azure/x", {}, { AZURE_OPENAI_ENDPOINT: "https://a.openai.azure.com/" }, "https://a.openai.azure.com/openai/v1"],
  ["azure/x", { base_url: "https://a.services.ai.azure.com" }, {}, "https://a.services.ai.azure.com/openai/v1"],
  [
    "bedrock/eu.anthropic.claude-sonnet-5",
    { region: "eu-west-1" },
    { AWS_REGION: "us-east-1" },
    "https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic/v1",
  ],
  ["bedrock/x", {}, { AWS_DEFAULT_REGION: "us-east-2" }, "https://bedrock-runtime.us-east-2.amazonaws.com/openai/v1"],
  ...[
    ["openai.gpt-oss-20b", "/v1"],
    ["openai.gpt-5.5", "/openai/v1"],
  ].map(([id, path]) => [
    `bedrock/${id}`,
    { type: "bedrock", base_url: "https://bedrock-mantle.us-east-1.api.aws/v1" },
    env,
    `https://bedrock-mantle.us-east-1.api.aws${path}`,
  ]),
  ["vertex/gemini", {}, IN_ACME, GEMINI("aiplatform.googleapis.com", "global")],
  ["vertex/gemini", { location: "eu" }, IN_ACME, GEMINI("aiplatform.eu.rep.googleapis.com", "eu")],
  [
    "vertex/gemini",
    { project: "acme" },
    { GOOGLE_CLOUD_LOCATION: "us-east5" },
    GEMINI("us-east5-aiplatform.googleapis.com", "us-east5"),
  ],
])("the address of %s with %j and %j", (model, declared, variables, baseUrl) => {
  const [name, id] = model.split("/");
  const provider = findProvider(name, { providers: { [name]: declared } }, variables);
  expect(findRoute(provider, id, findMakersName(provider, id)).baseUrl).toBe(baseUrl);
});
