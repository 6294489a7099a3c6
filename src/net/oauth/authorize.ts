import { createHash, randomBytes } from "node:crypto";
import { refuse } from "../../base/errors.ts";
import { truncate } from "../../base/text.ts";
import { getSignInKey } from "../../definitions/compile/sign-in.ts";
import { getOAuthSettings } from "../../definitions/compile/slots.ts";
import type { Discovery } from "./discovery.ts";
import { readClient, requestTokens, toSearchParams } from "./token-request.ts";
import { type Account, chooseResource } from "./tokens.ts";
import { type Grant, listFormerTokens, type TokenClient } from "./vault.ts";

// The authorization code flow, with PKCE.

const OFFLINE = "offline_access";
const MAX_CAUSE_LENGTH = 300;

/** What must be kept, in secret, from the start of a sign-in until the person comes back. */
export interface Authorization {
  client: TokenClient;
  verifier: string;
  redirectUri: string;
  scope?: string;
  issuer?: string;
  /** Its issuer has promised to name itself in its answer. */
  needsIssuer?: boolean;
}

const loadDiscovery = () => import("./discovery.ts");
const makeSecret = (): string => randomBytes(32).toString("base64url");

/** Without offline_access, many services give no refresh token. It is added only to scopes that Dept chose. */
function chooseScopes(written: string[] | undefined, { scopes = [], metadata }: Partial<Discovery>): string[] {
  if (written) return written.flatMap((scope) => scope.split(" "));
  return scopes.length > 0 && metadata?.scopes_supported?.includes(OFFLINE)
    ? [...new Set([...scopes, OFFLINE])]
    : scopes;
}

/** Gives the page to send a person to. */
export async function startAuthorization(account: Account, redirectUri: string) {
  const settings = getOAuthSettings(account.slot);
  const found: Partial<Discovery> =
    settings.authorize_url && settings.token_url ? {} : await (await loadDiscovery()).discover(account);
  const { metadata } = found;
  const { authorize_url = metadata?.authorization_endpoint ?? "", token_url = metadata?.token_endpoint ?? "" } =
    settings;
  for (const url of [authorize_url, token_url]) {
    const refusal = account.egress.findRefusal(url);
    if (refusal) refuse("The service names an address that Dept does not use.", refusal);
  }
  const scopes = chooseScopes(settings.scopes, found);
  const scope = scopes.join(" ") || undefined;
  const own = readClient(account.slot, account.secrets);
  const client: TokenClient = {
    tokenUrl: token_url,
    resource: chooseResource(account, found.resource),
    ...(!own && (await (await loadDiscovery()).register(account, metadata, redirectUri, scope))),
  };
  const [state, verifier] = [makeSecret(), makeSecret()];
  const params = toSearchParams({
    response_type: "code",
    client_id: (own ?? client.registered)?.id,
    redirect_uri: redirectUri,
    scope,
    state,
    code_challenge: createHash("sha256").update(verifier).digest("base64url"),
    code_challenge_method: "S256",
    resource: client.resource,
    audience: settings.audience,
    // OpenID Connect drops offline_access without it.
    prompt: scopes.includes(OFFLINE) ? "consent" : undefined,
    ...settings.authorize_params,
  });
  const url = new URL(authorize_url);
  for (const [name, value] of params) url.searchParams.set(name, value);
  const needsIssuer = metadata?.authorization_response_iss_parameter_supported === true;
  const authorization: Authorization = { client, verifier, redirectUri, scope, issuer: metadata?.issuer, needsIssuer };
  return { url: url.href, state, authorization };
}

/** Trades the code in the service's `answer` for tokens, and stores them. Until then, an earlier sign-in stays. */
export async function finishAuthorization(
  account: Account,
  authorization: Authorization,
  answer: URLSearchParams,
  by: string,
): Promise<Grant> {
  const { vault, slot } = account;
  const { client, verifier, redirectUri, scope, issuer, needsIssuer } = authorization;
  const named = answer.get("iss");
  if (issuer && (named !== null || needsIssuer) && named !== issuer) {
    refuse(`The answer does not come from ${issuer}, where the sign-in began.`, "Sign in again.");
  }
  const code = answer.get("code");
  if (!code) {
    const said = ["error", "error_description"].flatMap((name) => answer.get(name) ?? []).join(": ");
    const remedy = "Sign in again, and agree. If you did, check the slot's scopes.";
    refuse(`The service did not allow the sign-in (${truncate(said, MAX_CAUSE_LENGTH) || "it gave no code"}).`, remedy);
  }
  const params = { grant_type: "authorization_code", code, redirect_uri: redirectUri, code_verifier: verifier };
  const tokens = await requestTokens(account, slot, client, params);
  const key = getSignInKey(slot);
  const formerTokens = listFormerTokens(await vault.read(key.id));
  const grant = { ...tokens, scope: tokens.scope ?? scope, id: key.id, signedIn: { at: Date.now(), by }, formerTokens };
  await vault.store.replace(key, vault.seal(grant));
  return grant;
}
