import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";
import { onTestFinished } from "vitest";

export const CLIENT_ENV = { APP_ID: "app", APP_WORD: "dummy+client/secret" };
export const CLIENT = { client_id_env: "APP_ID", client_secret_env: "APP_WORD" };
const key = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ format: "jwk" });
const HOUR = 3600;

/**
 * A real OpenID provider, whose refresh tokens rotate, and which revokes a grant when one is used twice. Whoever opens its
 * sign-in page is Ann, and agrees. `requests` has the forms sent for tokens, and `hooks` may hold one up or answer it.
 */
export async function startProvider() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${server.address().port}`;
  const url = `http://${host}`;
  const client = {
    client_id: CLIENT_ENV.APP_ID,
    client_secret: CLIENT_ENV.APP_WORD,
    // A native client may come back to any port.
    application_type: "native",
    redirect_uris: ["http://127.0.0.1/callback", "http://127.0.0.1/oauth/callback"],
    grant_types: ["authorization_code", "refresh_token", "client_credentials"],
  };
  const provider = new Provider(url, {
    clients: [client],
    clientDefaults: { id_token_signed_response_alg: "ES256" },
    jwks: { keys: [key] },
    cookies: { keys: ["dummy"] },
    scopes: ["openid", "offline_access", "read"],
    findAccount: (_ctx, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    rotateRefreshToken: true,
    pkce: { required: () => true },
    clientBasedCORS: () => false,
    renderError: (ctx, out) => void Object.assign(ctx, { body: out }),
    ttl: Object.fromEntries(
      ["AccessToken", "ClientCredentials", "Grant", "IdToken", "Interaction", "RefreshToken", "Session"].map((kind) => [
        kind,
        HOUR,
      ]),
    ),
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      registration: { enabled: true },
      resourceIndicators: { getResourceServerInfo: () => ({ scope: "read", accessTokenFormat: "opaque" }) },
    },
  });
  const [requests, issued, grants, hooks] = [[], [], [], {}];
  provider.use(async (ctx, next) => {
    if (ctx.path !== "/token") return next();
    if (await hooks.before?.(ctx)) return;
    await next();
    requests.push({ ...ctx.oidc.body, status: ctx.status });
    issued.push(...[ctx.body.access_token, ctx.body.refresh_token].filter(Boolean));
    await hooks.after?.(ctx);
  });
  const handle = provider.callback();
  server.on("request", async (request, response) => {
    if (!request.url.startsWith("/interaction/")) return handle(request, response);
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: "ann", clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    if (params.resource) grant.addResourceScope(params.resource, params.scope);
    grants.push(await grant.save());
    await provider.interactionFinished(request, response, {
      login: { accountId: "ann" },
      consent: { grantId: grants.at(-1) },
    });
  });

  const findToken = async (token = "") =>
    (await provider.AccessToken.find(token)) ?? provider.ClientCredentials.find(token);
  const expire = () => Promise.all(issued.map(async (token) => (await findToken(token))?.destroy()));
  return {
    ...{ host, url, requests, issued, hooks, findToken, expire },
    refreshes: () => requests.filter(({ grant_type }) => grant_type === "refresh_token"),
    admits: ({ headers }) => findToken(headers.authorization?.replace("Bearer ", "")),
    revoke: () => Promise.all([expire(), ...grants.map((id) => provider.Grant.adapter.destroy(id))]),
  };
}

/** Does what a person's browser does at the provider. Gives the address that it is then sent back to. */
export async function visit(page) {
  const cookies = new Map();
  let url = new URL(page);
  while (url.host === new URL(page).host) {
    const response = await fetch(url, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    for (const [pair] of response.headers.getSetCookie().map((line) => line.split(";")))
      cookies.set(pair.split("=")[0], pair);
    if (!response.headers.has("location")) throw new Error(await response.text());
    url = new URL(response.headers.get("location"), url);
  }
  return url;
}
