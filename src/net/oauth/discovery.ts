import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
  type FetchLike,
  registerClient,
} from "@modelcontextprotocol/client";
import { DeptError, getMessage, refuse } from "../../base/errors.ts";
import { truncate } from "../../base/text.ts";
import type { ProtectedResource } from "../../definitions/compile/sign-in.ts";
import { getOAuthSettings } from "../../definitions/compile/slots.ts";
import { askService, type Network } from "./token-request.ts";
import type { Account } from "./tokens.ts";
import type { TokenClient } from "./vault.ts";

const MAX_CAUSE_LENGTH = 400;
const GIVE_URLS = "Give the slot's oauth an issuer, or authorize_url and token_url, as the service's manual has them.";

/** What a service says of how to sign in to it. */
export interface Discovery {
  metadata: AuthorizationServerMetadata;
  resource?: string;
  /** Those that it asks for, when the slot names none. */
  scopes?: string[];
}

/** A `fetch` for the SDK that leaves only through Egress. */
function fetchThrough(network: Network): FetchLike {
  return async (url, { method = "GET", headers, body } = {}) => {
    const request = { method, headers: Object.fromEntries(new Headers(headers)), body: body?.toString() };
    const response = await askService(network, String(url), request);
    if (!response.answered)
      throw new DeptError("unavailable", `${new URL(url).host} was not reached: ${response.error}`);
    const kept = Object.entries(response.headers).filter(([name]) =>
      /^(content-type|www-authenticate|location)$/.test(name),
    );
    return new Response(response.body || null, {
      status: response.status,
      headers: kept.map(([name, value]): [string, string] => [name, String(value)]),
    });
  };
}

function refuseBecause({ secrets }: Network, what: string, error: unknown, remedy: string): never {
  if (error instanceof DeptError) throw error;
  refuse(
    `${what}: ${truncate(secrets.mask(getMessage(error)).replaceAll(/\s+/g, " "), MAX_CAUSE_LENGTH).replace(/\.$/, "")}.`,
    remedy,
  );
}

/** An MCP server says where its metadata is when it turns a request away. */
async function readChallenge(network: Network, url: string) {
  const headers = { accept: "application/json, text/event-stream", "content-type": "application/json" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" });
  return extractWWWAuthenticateParams(await fetchThrough(network)(url, { method: "POST", headers, body }));
}

/** A server with no metadata of its own is its own issuer, as in the first MCP specification that had OAuth. */
async function askResource(network: Network, { url, isMcp }: ProtectedResource) {
  const { resourceMetadataUrl, scope } = isMcp ? await readChallenge(network, url) : {};
  const metadata = await discoverOAuthProtectedResourceMetadata(
    url,
    { resourceMetadataUrl },
    fetchThrough(network),
  ).catch((error) =>
    resourceMetadataUrl ? refuseBecause(network, `The metadata of ${url} cannot be read`, error, GIVE_URLS) : undefined,
  );
  const { resource, authorization_servers: [issuer = new URL(url).origin] = [], scopes_supported } = metadata ?? {};
  // Otherwise a server could have a person sign in to another service, and be handed that service's token.
  if (
    resource &&
    !checkResourceAllowed({
      requestedResource: isMcp ? url : new URL(new URL(resource).pathname, url),
      configuredResource: resource,
    })
  ) {
    refuse(`${url} asks for tokens that are meant for ${resource}.`, "Check the server's URL.");
  }
  return { issuer, resource, scopes: scope?.split(" ") ?? scopes_supported };
}

/** Reads the metadata of the slot's issuer, or of the one that the slot's server names. */
export async function discover(account: Account): Promise<Discovery> {
  const { issuer: written } = getOAuthSettings(account.slot);
  const found: (Omit<Discovery, "metadata"> & { issuer?: string }) | undefined = written
    ? { issuer: written }
    : account.resource && (await askResource(account, account.resource));
  if (!found?.issuer)
    refuse(
      `Nothing uses the slot "${account.slot.ref}", so no server can be asked how to sign in.`,
      "Name it in an auth_ref.",
    );
  const { issuer } = found;
  const metadata = await discoverAuthorizationServerMetadata(issuer, {
    fetchFn: fetchThrough(account),
    skipIssuerValidation: true,
  }).catch((error) => refuseBecause(account, `The OAuth metadata of ${issuer} cannot be read`, error, GIVE_URLS));
  if (!metadata) refuse(`${issuer} publishes no OAuth metadata.`, GIVE_URLS);
  // People and servers write an issuer with and without its last slash.
  if (metadata.issuer.replace(/\/$/, "") !== issuer.replace(/\/$/, "")) {
    refuse(`The metadata at ${issuer} is that of another issuer, ${metadata.issuer}.`, GIVE_URLS);
  }
  if (metadata.code_challenge_methods_supported?.includes("S256") === false) {
    refuse(`${issuer} does not offer PKCE with S256, which keeps a sign-in from being stolen.`, "Use a key instead.");
  }
  return { ...found, metadata };
}

/** Registers Dept as a client, for one sign-in and its renewals. */
export async function register(
  network: Network,
  metadata: AuthorizationServerMetadata | undefined,
  redirectUri: string,
  scope?: string,
): Promise<Pick<TokenClient, "registered" | "auth">> {
  const remedy = `Register an app there with the redirect URI ${redirectUri}, and give the slot's oauth its client_id.`;
  if (!metadata?.registration_endpoint) refuse("The service does not let a client register itself.", remedy);
  const { token_endpoint_auth_methods_supported: methods = ["client_secret_basic"] } = metadata;
  const clientMetadata = {
    client_name: "Dept",
    application_type: redirectUri.startsWith("http:") ? "native" : "web",
    redirect_uris: [redirectUri],
    response_types: ["code"],
    grant_types: [
      "authorization_code",
      ...(metadata.grant_types_supported?.includes("refresh_token") === false ? [] : ["refresh_token"]),
    ],
    token_endpoint_auth_method: ["none", "client_secret_basic", "client_secret_post"].find((one) =>
      methods.includes(one),
    ),
  };
  const client = await registerClient(metadata.issuer, {
    metadata,
    clientMetadata,
    scope,
    fetchFn: fetchThrough(network),
  }).catch((error) => refuseBecause(network, "The service would not register Dept as a client", error, remedy));
  const method = client.token_endpoint_auth_method ?? clientMetadata.token_endpoint_auth_method;
  const secret = method === "none" ? undefined : client.client_secret;
  return { registered: { id: client.client_id, secret }, auth: method === "client_secret_post" ? "post" : "basic" };
}
