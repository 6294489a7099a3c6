import { createRequire } from "node:module";
import type { ClientSecretCredentialOptions } from "@azure/identity";
import type { Env, Provider } from "../../definitions/providers/providers.ts";
import { readProxySettings } from "../../net/proxy-settings.ts";

// Tokens come from each cloud's own SDK, which also keeps and renews them. An SDK reads only process.env, so it is
// handed the credentials and the proxy that the project's .env or the host program may hold.

export interface CloudToken {
  value: string;
  /** Sent with it. */
  headers?: Record<string, string>;
}

export interface SignIn {
  /** The optional package that it loads, as `npm install` takes it. */
  sdk: string;
  /** The variables that would let it sign in on any machine. */
  credentials: string;
  /** Gives a function that gets a current token. `baseUrl` is that of the model's route. */
  start(env: Env, provider: Provider, baseUrl: string): Promise<() => Promise<CloudToken>>;
}

const read = (env: Env, name: string): string | undefined => env[name]?.trim() || undefined;

/** Undefined when there is no proxy to use. */
async function loadAgents(env: Env) {
  const { http, https } = readProxySettings(env);
  return (http ?? https) && (await import("./proxy-agent.ts")).createAgentChooser(env);
}

/** A package that an SDK depends on may be installed where only that SDK finds it. */
const loadDependency = (sdk: string, name: string) => createRequire(createRequire(import.meta.url).resolve(sdk))(name);

function chooseAzureScope(baseUrl: string): string {
  const sovereign = /\.(azure|microsoft)\.(us|cn)$/.exec(new URL(baseUrl).hostname)?.[2];
  if (sovereign) return `https://cognitiveservices.azure.${sovereign}/.default`;
  return baseUrl.endsWith("/v1") ? "https://ai.azure.com/.default" : "https://cognitiveservices.azure.com/.default";
}

export const signInToAzure: SignIn = {
  sdk: "@azure/identity@4",
  credentials: "AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET",
  async start(env, _provider, baseUrl) {
    const sdk = await import("@azure/identity");
    const tenantId = read(env, "AZURE_TENANT_ID");
    const clientId = read(env, "AZURE_CLIENT_ID");
    const secret = read(env, "AZURE_CLIENT_SECRET");
    const certificatePath = read(env, "AZURE_CLIENT_CERTIFICATE_PATH");
    const authorityHost = read(env, "AZURE_AUTHORITY_HOST");
    // A cloud with its own login host may be unable to reach the public one, which the SDK would ask about it.
    const options: ClientSecretCredentialOptions = authorityHost
      ? { authorityHost, disableInstanceDiscovery: true }
      : {};
    const chooseAgent = await loadAgents(env);
    if (chooseAgent) {
      // A managed identity keeps this option, where it drops any added policy.
      const pipeline: typeof import("@azure/core-rest-pipeline") = loadDependency(
        "@azure/identity",
        "@azure/core-rest-pipeline",
      );
      const client = pipeline.createDefaultHttpClient();
      options.httpClient = {
        sendRequest: (request) =>
          client.sendRequest(Object.assign(request, { agent: chooseAgent(new URL(request.url)) })),
      };
    }

    function chooseCredential(): Parameters<typeof sdk.getBearerTokenProvider>[0] {
      if (!secret && !certificatePath) {
        // When it is held to this one, the SDK's chain drops every option.
        const isManaged = read(process.env, "AZURE_TOKEN_CREDENTIALS")?.toLowerCase() === "managedidentitycredential";
        if (isManaged) return new sdk.ManagedIdentityCredential({ ...options, clientId });
        return new sdk.DefaultAzureCredential({ ...options, tenantId, managedIdentityClientId: clientId });
      }
      // Half a service principal must not fall back on another identity.
      if (!tenantId || !clientId) throw new Error(`${tenantId ? "AZURE_CLIENT_ID" : "AZURE_TENANT_ID"} is not set`);
      if (secret) return new sdk.ClientSecretCredential(tenantId, clientId, secret, options);
      const certificatePassword = read(env, "AZURE_CLIENT_CERTIFICATE_PASSWORD");
      const certificate = { certificatePath: certificatePath as string, certificatePassword };
      return new sdk.ClientCertificateCredential(tenantId, clientId, certificate, options);
    }

    const getToken = sdk.getBearerTokenProvider(chooseCredential(), chooseAzureScope(baseUrl));
    return async () => ({ value: await getToken() });
  },
};

/** A role or a single sign-on is asked of AWS, and the generator has no option for a proxy. So its own chain is made here. */
async function findAwsIdentity(env: Env) {
  const profile = read(env, "AWS_PROFILE");
  const chooseAgent = await loadAgents(env);
  if (!chooseAgent) return { profile };
  const sdk: typeof import("@aws-sdk/credential-providers") = loadDependency(
    "@aws/bedrock-token-generator",
    "@aws-sdk/credential-providers",
  );
  const requestHandler = { httpsAgent: chooseAgent({ protocol: "https:" }) };
  return { profile, credentials: sdk.fromNodeProviderChain({ profile, clientConfig: { requestHandler } }) };
}

export const signInToAws: SignIn = {
  sdk: "@aws/bedrock-token-generator@1",
  credentials: "AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
  async start(env, { place }) {
    const { getTokenProvider } = await import("@aws/bedrock-token-generator");
    const accessKeyId = read(env, "AWS_ACCESS_KEY_ID");
    const secretAccessKey = read(env, "AWS_SECRET_ACCESS_KEY");
    // Half a key must not fall back on another identity.
    if (!accessKeyId !== !secretAccessKey) {
      throw new Error(`${accessKeyId ? "AWS_SECRET_ACCESS_KEY" : "AWS_ACCESS_KEY_ID"} is not set`);
    }
    const identity =
      accessKeyId && secretAccessKey
        ? { credentials: { accessKeyId, secretAccessKey, sessionToken: read(env, "AWS_SESSION_TOKEN") } }
        : await findAwsIdentity(env);
    // Each request gets a token of its own, which is signed here with no call to AWS.
    const getToken = getTokenProvider({ ...identity, region: place?.region, expiresInSeconds: 3600 });
    return async () => ({ value: await getToken() });
  },
};

export const signInToGoogle: SignIn = {
  sdk: "google-auth-library@10",
  credentials: "GOOGLE_APPLICATION_CREDENTIALS",
  async start(env, { place }) {
    const { GoogleAuth } = await import("google-auth-library");
    const client = await new GoogleAuth({
      scopes: "https://www.googleapis.com/auth/cloud-platform",
      keyFilename: read(env, "GOOGLE_APPLICATION_CREDENTIALS"),
      projectId: place?.project,
    }).getClient();
    const agent = await loadAgents(env);
    // The SDK passes no option on to the clients that it makes for federation and impersonation.
    for (let outer = Object(client); agent && outer; outer = outer.sourceClient) {
      for (const one of [outer, outer.stsCredential]) if (one) one.transporter.defaults.agent = agent;
    }
    client.quotaProjectId = read(env, "GOOGLE_CLOUD_QUOTA_PROJECT") ?? client.quotaProjectId;
    return async () => {
      const { authorization = "", ...headers } = Object.fromEntries(await client.getRequestHeaders());
      return { value: authorization.replace(/^Bearer /, ""), headers };
    };
  },
};
