import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { makeFolder } from "../../rig/project.ts";
import { startRefusingProxy } from "../../rig/proxy.ts";
import { listen, sendJson } from "../../rig/server.ts";
import { contentsOf } from "../../rig/store.ts";
import { bareMachine, dotEnv } from "./machine.ts";
import { ANSWERED, KEY, setUpAt, startCloud } from "./services.ts";

// These run the built command with the clouds' real SDKs, which are given token servers on this machine.

const inSeconds = (seconds) => new Date(Date.now() + seconds * 1000);
const tokenIn = ({ credentials }) => Object.values(credentials)[0].replace("Bearer ", "");
/** A Bedrock token is a signed address. */
const readBedrockToken = (token) => new URL(`https://${atob(token.replace("bedrock-api-key-", ""))}`).searchParams;

/** `answer` gives the body for a new token, and `point` the variables that lead the SDK to the server. */
const IDENTITIES = {
  azure: {
    model: "azure/gpt-5-mini",
    sdk: "@azure/identity",
    answer: (access_token, seconds) => ({ access_token, expires_on: String(Math.floor(inSeconds(seconds) / 1000)) }),
    point: (url) => ({
      env: { AZURE_TOKEN_CREDENTIALS: "ManagedIdentityCredential", IDENTITY_ENDPOINT: url, IDENTITY_HEADER: KEY },
    }),
    read: tokenIn,
  },
  bedrock: {
    model: "bedrock/us.anthropic.claude-sonnet-5",
    place: { region: "eu-west-1" },
    sdk: "@aws/bedrock-token-generator",
    answer: (Token, seconds) => ({ AccessKeyId: "ASIA1", SecretAccessKey: KEY, Token, Expiration: inSeconds(seconds) }),
    point: (url) => ({ env: { AWS_CONTAINER_CREDENTIALS_FULL_URI: url } }),
    read: (request) => readBedrockToken(tokenIn(request)).get("X-Amz-Security-Token"),
  },
  vertex: {
    model: "vertex/claude-sonnet-4-5@20250929",
    place: { project: "acme", location: "us-east5" },
    sdk: "google-auth-library",
    answer: (access_token, expires_in) => ({ access_token, expires_in, token_type: "Bearer" }),
    point(token_url) {
      const account = {
        type: "external_account",
        audience: "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/own",
        subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
        token_url,
        credential_source: { file: join(makeFolder({ subject: "who-i-am" }), "subject") },
      };
      const file = join(makeFolder({ "account.json": JSON.stringify(account) }), "account.json");
      return {
        files: { ".env": dotEnv({ GOOGLE_APPLICATION_CREDENTIALS: file, GOOGLE_CLOUD_QUOTA_PROJECT: "pays" }) },
      };
    },
    read: tokenIn,
  },
};

/** The tokens last `seconds`, and the login server is down for the request whose number is `downAt`. */
async function runSignedIn(cloud, { seconds = 3600, downAt, refuse, env: more, model = IDENTITIES[cloud].model } = {}) {
  const { place, answer, point, read } = IDENTITIES[cloud];
  const login = await listen((_request, response) => {
    const count = login.requests.length;
    if (count === downAt) return sendJson(response, { error: "unavailable" }, 400);
    return sendJson(response, answer(`fetched-token-${count}`, seconds));
  });
  const server = await startCloud(cloud, refuse);
  const { env, files } = point(login.url);
  const options = { env: { ...(await bareMachine()), ...env, ...more }, files };
  const rig = await setUpAt(server, model, { type: cloud, ...place, free: model.endsWith("-maas") }, options);
  const ran = await rig.cli("run", "a", "Go", "--json");
  return { ...ran, rig, login, server, tokens: server.requests.map(read) };
}

describe.each(Object.keys(IDENTITIES))("%s", (cloud) => {
  test("with no key it signs in once, and calls a tool", async () => {
    const { json, tokens, login } = await runSignedIn(cloud);
    expect(json).toMatchObject(ANSWERED);
    expect(tokens).toEqual(["fetched-token-1", "fetched-token-1"]);
    expect(login.requests).toHaveLength(1);
  });

  test("a token that has expired is not used again", async () => {
    const { json, tokens } = await runSignedIn(cloud, { seconds: 2, refuse: () => sleep(2100) });
    expect(json).toMatchObject(ANSWERED);
    expect(new Set(tokens).size).toBe(2);
  });

  test("a token that the cloud repeats in a refusal is neither shown nor stored", async () => {
    const refuse = (request) => [401, `Bad token ${tokenIn(request)}`];
    const { json, stdout, stderr, rig, server } = await runSignedIn(cloud, { refuse });
    expect(json.reason.message).toContain("identity that signed in may use this model): Bad token [secret]");
    expect(server.requests).toHaveLength(2);
    const stored = await contentsOf(rig);
    expect(stored).toContain("Bad token [secret]");
    for (const request of server.requests) expect([stdout, stderr, stored].join("")).not.toContain(tokenIn(request));
  });

  test("without the SDK, the error gives the command that installs it", async () => {
    const { sdk } = IDENTITIES[cloud];
    const { json } = await runSignedIn(cloud, { env: { ABSENT: sdk } });
    const major = /\d+/.exec(JSON.parse(readFileSync("package.json", "utf8")).peerDependencies[sdk])[0];
    expect(json.reason.message).toContain(`Run \`npm install ${sdk}@${major}\``);
  });
});

test.each([
  ["azure", {}, "AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or put an API key in AZURE_OPENAI_API_KEY"],
  ["azure", { AZURE_CLIENT_SECRET: KEY }, "AZURE_TENANT_ID is not set"],
  ["bedrock", {}, "AWS_SECRET_ACCESS_KEY, or put an API key in AWS_BEARER_TOKEN_BEDROCK"],
  ["bedrock", { AWS_ACCESS_KEY_ID: "AKIA1" }, "AWS_SECRET_ACCESS_KEY is not set"],
  ["vertex", {}, "could not sign in (set GOOGLE_APPLICATION_CREDENTIALS)"],
  ["vertex", { GOOGLE_APPLICATION_CREDENTIALS: "absent.json" }, "absent.json"],
])("%s with only %j fails and says what to set", async (cloud, variables, remedy) => {
  const { model, place } = IDENTITIES[cloud];
  const server = await startCloud(cloud);
  const rig = await setUpAt(
    server,
    model,
    { type: cloud, ...place },
    { env: { ...(await bareMachine()), ...variables } },
  );
  const { json } = await rig.cli("run", "a", "Go", "--json");
  expect(json.reason).toMatchObject({ code: "model_error", message: expect.stringContaining(remedy) });
  expect(server.requests).toEqual([]);
});

test("a token that is revoked early is replaced", async () => {
  const refuse = (request) => (tokenIn(request) === "fetched-token-1" ? [401, "Revoked"] : undefined);
  const { json, tokens } = await runSignedIn("vertex", { refuse });
  expect(json).toMatchObject(ANSWERED);
  expect(tokens).toEqual(["fetched-token-1", "fetched-token-2", "fetched-token-2"]);
});

test("a renewal that fails is tried again", async () => {
  const { json, tokens } = await runSignedIn("vertex", { seconds: 2, downAt: 2 });
  expect(json).toMatchObject(ANSWERED);
  expect(tokens).toEqual(["fetched-token-1", "fetched-token-3"]);
});

test.each([
  ["claude-sonnet-4-5@20250929", "v1", "publishers/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict"],
  ["gemini-3.5-flash", "v1beta1", "publishers/google/models/gemini-3.5-flash:streamGenerateContent?alt=sse"],
  ["openai/gpt-oss-120b-maas", "v1", "endpoints/openapi/chat/completions"],
])("Vertex serves %s to a token, and is told which project pays", async (id, version, ending) => {
  // Only Gemini takes a key, so the others pass it over.
  const env = id.startsWith("gemini") ? {} : { GOOGLE_VERTEX_API_KEY: KEY };
  const { json, server } = await runSignedIn("vertex", { model: `vertex/${id}`, env });
  expect(json).toMatchObject(ANSWERED);
  const [{ url, credentials, headers }] = server.requests;
  expect(url).toBe(`/${version}/projects/acme/locations/us-east5/${ending}`);
  expect(credentials).toEqual({ authorization: "Bearer fetched-token-1" });
  expect([headers["x-goog-user-project"], headers["anthropic-version"]]).toEqual(["pays", undefined]);
});

test("Claude on Azure takes its token as a bearer, for Foundry's audience", async () => {
  const { json, server, login } = await runSignedIn("azure", { model: "azure/claude-sonnet-4-5" });
  expect(json).toMatchObject(ANSWERED);
  expect(server.requests[0].credentials).toEqual({ authorization: "Bearer fetched-token-1" });
  expect(new URL(login.requests[0].url, login.url).searchParams.get("resource")).toBe("https://ai.azure.com");
});

test.each([
  [{ AWS_ACCESS_KEY_ID: "AKIAOFDOTENV", AWS_SECRET_ACCESS_KEY: KEY }, "AKIAOFDOTENV"],
  [{ AWS_PROFILE: "work" }, "AKIAOFPROFILE"],
])("AWS credentials in .env sign a token for the region: %j", async (variables, keyId) => {
  const HOME = makeFolder({ ".aws/credentials": `[work]\naws_access_key_id=AKIAOFPROFILE\naws_secret_access_key=x` });
  const server = await startCloud("bedrock");
  const options = {
    env: { ...(await bareMachine()), HOME },
    files: { ".env": dotEnv({ ...variables, AWS_REGION: "us-west-2" }) },
  };
  const rig = await setUpAt(server, "bedrock/us.openai.gpt-6-luna", { type: "bedrock" }, options);

  expect((await rig.cli("run", "a", "Go", "--json")).json).toMatchObject(ANSWERED);
  const scope = readBedrockToken(tokenIn(server.requests[0])).get("X-Amz-Credential");
  expect(scope).toMatch(new RegExp(`^${keyId}/\\d{8}/us-west-2/bedrock/aws4_request$`));
});

test("SV7: a machine's own identity is never asked for through a proxy", async () => {
  const proxy = await startRefusingProxy(403);
  const { login } = await runSignedIn("azure", { env: { HTTP_PROXY: proxy.url } });
  expect(login.requests).toHaveLength(1);
  expect(proxy.asked.filter(({ url }) => url.includes(login.host))).toEqual([]);
});

test.each([
  ["vertex", (url) => IDENTITIES.vertex.point(url).files[".env"], () => ({})],
  [
    "bedrock",
    () => "",
    (url) => ({
      AWS_ENDPOINT_URL_STS: url,
      AWS_ROLE_ARN: "arn:aws:iam::123456789012:role/dept",
      AWS_WEB_IDENTITY_TOKEN_FILE: join(makeFolder({ subject: "who-i-am" }), "subject"),
    }),
  ],
])("SV7: %s signs in through the proxy in .env, and a refusal there names it", async (cloud, inFile, inProcess) => {
  const [proxy, login, server] = await Promise.all([startRefusingProxy(407), listen(() => {}), startCloud(cloud)]);
  const url = `https://${login.host}`;
  const { model, place } = IDENTITIES[cloud];
  const options = {
    env: { ...(await bareMachine()), ...inProcess(url) },
    files: { ".env": `${inFile(url)}HTTPS_PROXY=${proxy.url}` },
  };
  const rig = await setUpAt(server, model, { type: cloud, ...place }, options);
  expect((await rig.cli("run", "a", "Go", "--json")).json.reason.message).toContain(`the proxy ${proxy.host}`);
  expect(proxy.asked[0]).toMatchObject({ method: "CONNECT", url: login.host });
});
