import { expect, test } from "vitest";
import { defaultModel } from "../../../src/definitions/providers/providers.ts";
import { Models } from "../../../src/models/registry.ts";
import { readPage } from "../../manual/pages.ts";
import { loadCatalog } from "../../rig/catalog.ts";
import { startModel } from "../../rig/model-server.ts";
import { makeFolder, setUp } from "../../rig/project.ts";
import { KEY, setUpAt, startCloud } from "./services.ts";

const KEYS = { AZURE_OPENAI_API_KEY: KEY, AWS_BEARER_TOKEN_BEDROCK: KEY, GOOGLE_VERTEX_API_KEY: KEY };
const load = (providers, env = {}, agents = {}) => loadCatalog({ project: { providers }, agents, env });

test.each(["azure", "bedrock", "vertex"])("a gateway that is only named %s is asked as any other", async (name) => {
  const gateway = await startModel({ a: ["Hello"] });
  const project = { model: `${name}/small`, providers: { [name]: { base_url: `${gateway.url}/v1`, free: true } } };
  const rig = await setUp({ replies: { a: [] }, project, env: KEYS });

  expect((await rig.run()).result).toMatchObject({ status: "completed", output: "Hello" });
  expect(gateway.requests).toMatchObject([{ url: "/v1/chat/completions" }]);
  expect(JSON.stringify(gateway.requests[0].headers)).not.toContain(KEY);
});

test("a cloud is used only when it is declared, and never gives the default model", async () => {
  expect(defaultModel({ providers: { azure: {}, bedrock: {}, vertex: {} } }, KEYS)).toBeUndefined();
  await expect(new Models(await load({}, KEYS)).resolve("bedrock/x")).rejects.toThrow("Declare it under providers");
});

test("a new name at its own address does not get the cloud's key", async () => {
  const models = new Models(await load({ other: { type: "azure", base_url: "http://127.0.0.1:1" }, azure: {} }, KEYS));
  expect(models.listKeyVariables("other/x")).toEqual([]);
  expect(models.listKeyVariables("azure/x")).toContain("AZURE_OPENAI_API_KEY");
});

test.each([
  ["azure", {}, "AZURE_OPENAI_ENDPOINT"],
  ["bedrock", {}, "AWS_REGION"],
  ["bedrock", { region: "us-east-1", api_key_env: "OWN_KEY" }, "OWN_KEY"],
  ["vertex", { location: "europe-west4" }, "GOOGLE_CLOUD_PROJECT"],
])("%s with %j cannot start without %s", async (name, declared, variable) => {
  const catalog = await load({ [name]: { ...declared, free: true } }, KEYS);
  expect(catalog.problems).toEqual([]);
  expect((await new Models(catalog).resolve(`${name}/x`)).missingKey()).toBe(variable);
});

test("an endpoint that is not a URL is named", async () => {
  const env = { ...KEYS, AZURE_OPENAI_ENDPOINT: "acme" };
  const rig = await setUp({
    replies: { a: [] },
    project: { model: "azure/gpt-5-mini", providers: { azure: {} } },
    env,
  });
  expect((await rig.run()).result.reason.message).toContain('its address, "acme", is not a URL');
});

test("Claude on Vertex asks for a project, which a key alone does not give", async () => {
  const rig = await setUpAt(await startCloud("vertex"), "vertex/claude-sonnet-5", { type: "vertex" }, { env: KEYS });
  expect((await rig.run()).result.reason.message).toContain("serves only Gemini. Set `project`");
});

test("a key that Bedrock refuses with a 403 is named, and masked", async () => {
  const server = await startCloud("bedrock", () => [403, `Authentication failed for ${KEY}`]);
  const rig = await setUpAt(server, "bedrock/anthropic.claude-sonnet-5", { type: "bedrock" }, { env: KEYS });
  const { message } = (await rig.run()).result.reason;
  expect(message).toContain("HTTP 403 (check AWS_BEARER_TOKEN_BEDROCK): Authentication failed for [secret]");
});

test("a cloud's setting on another type is an error that names the type", async () => {
  const { problems } = await load({ bedrock: { base_url: "http://127.0.0.1:1", region: "us-east-1" } });
  expect(problems).toMatchObject([
    { message: "Only a provider of type bedrock has a region.", remedy: "Write `type: bedrock`, or remove region." },
  ]);
});

test.each([
  ["azure", "AZURE_OPENAI_API_KEY"],
  ["azure", "AZURE_CLIENT_SECRET"],
  ["bedrock", "AWS_SECRET_ACCESS_KEY"],
  ["bedrock", "AWS_SESSION_TOKEN"],
  ["vertex", "GOOGLE_VERTEX_API_KEY"],
])("once %s is declared, no slot may name %s", async (name, env) => {
  const credential_slots = [{ ref: "cloud", env, allowed_hosts: ["api.example.com"] }];
  const agents = { a: { description: "A", system_prompt: "Work.", credential_slots } };
  const refusals = async (providers) =>
    (await load(providers, {}, agents)).problems.filter(({ message }) => message.includes("no slot may name"));
  expect(await refusals({ [name]: {} })).toHaveLength(1);
  expect(await refusals({})).toEqual([]);
});

const CLOUDS = { azure: { deployments: { support: "gpt-5-mini" } }, bedrock: {}, vertex: {} };

test.each([
  ["azure/gpt-5-mini", 0.25, 2, 400_000],
  ["azure/support", 0.25, 2, 400_000],
  ["bedrock/global.anthropic.claude-sonnet-4-5-20250929-v1:0", 3, 15, 200_000],
  ["bedrock/eu.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3, 16.5, 200_000],
  ["bedrock/us.anthropic.claude-sonnet-5-5", 2.2, 11, 1_000_000],
  ["bedrock/openai.gpt-oss-120b-1:0", 0.15, 0.6, 128_000],
  ["vertex/claude-sonnet-4-5@20250929", 3, 15, 200_000],
  ["vertex/gemini-3.5-flash", 1.5, 9, 1_000_000],
])("%s costs $%d and $%d, with a window of %d", async (name, input, output, window) => {
  const resolved = await new Models(await load(CLOUDS)).resolve(name);
  expect({ ...resolved.price(1), window: resolved.window }).toMatchObject({ input, output, window });
});

test.each(["azure/gpt-5-mini-tuned", "azure/sales", "bedrock/us.openai.gpt-6-luna-pro"])(
  "%s is not listed, so it has no price",
  async (name) => expect(new Models(await load(CLOUDS)).resolve(name)).rejects.toThrow("no known price"),
);

test("each dept.yaml on the manual's page is whole: it has no fault, lacks no setting and has a price", async () => {
  const files = readPage("docs/clouds.md").blocks.filter(({ file }) => file?.endsWith("/dept.yaml"));
  expect(files).toHaveLength(3);
  for (const { value } of files) {
    const catalog = await loadCatalog({ dir: makeFolder({ "dept.yaml": value }), env: {} });
    const { price, missingKey } = await new Models(catalog).resolve(catalog.project.value.model);
    expect([catalog.problems, missingKey(), typeof price]).toEqual([[], undefined, "function"]);
  }
});
