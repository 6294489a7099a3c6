import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { bareMachine, dotEnv } from "../models/clouds/machine.ts";
import { ANSWERED, setUpAt, startCloud } from "../models/clouds/services.ts";
import { makeFolder } from "../rig/project.ts";
import { sendJson } from "../rig/server.ts";
import { startTinyproxy } from "./tinyproxy.ts";

/** Microsoft's SDK signs a service principal in only over TLS. `pem` holds the certificate and its key. */
async function startLogin() {
  const options = "req -x509 -nodes -days 1 -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  const both = execFileSync("openssl", [...options.split(" "), "-keyout", "-"], { stdio: "pipe" });
  const pem = join(makeFolder({ "login.pem": both }), "login.pem");
  const forms = [];
  const server = createServer({ cert: both, key: both }, async (request, response) => {
    const tenant = `https://${request.headers.host}/acme`;
    if (request.method === "GET") {
      return sendJson(response, {
        issuer: `${tenant}/v2.0`,
        authorization_endpoint: `${tenant}/oauth2/v2.0/authorize`,
        token_endpoint: `${tenant}/oauth2/v2.0/token`,
        jwks_uri: `${tenant}/discovery/v2.0/keys`,
      });
    }
    forms.push(Object.fromEntries(new URLSearchParams(await text(request))));
    sendJson(response, { token_type: "Bearer", access_token: "fetched-token", expires_in: 3600 });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `https://127.0.0.1:${server.address().port}`, pem, forms };
}

test.each([
  ["secret", () => ({ AZURE_CLIENT_SECRET: "dummy-secret" }), { client_secret: "dummy-secret" }, true],
  [
    "certificate",
    (pem) => ({ AZURE_CLIENT_CERTIFICATE_PATH: pem }),
    { client_assertion: expect.stringMatching(/^eyJ/) },
    false,
  ],
])(
  "a service principal in .env signs in with its %s, direct or through the proxy there",
  async (_kind, credential, proof, isProxied) => {
    const [login, server, proxy] = await Promise.all([startLogin(), startCloud("azure"), startTinyproxy()]);
    const principal = { AZURE_AUTHORITY_HOST: login.url, AZURE_TENANT_ID: "acme", AZURE_CLIENT_ID: "dept" };
    const rig = await setUpAt(
      server,
      "azure/support",
      { type: "azure", free: true, path: "?api-version=2024-10-21" },
      {
        env: { ...(await bareMachine()), NODE_EXTRA_CA_CERTS: login.pem },
        files: { ".env": dotEnv({ ...principal, ...credential(login.pem), ...(isProxied && proxy.env) }) },
      },
    );

    expect((await rig.cli("run", "a", "Go", "--json")).json).toMatchObject(ANSWERED);
    const scope = expect.stringContaining("https://cognitiveservices.azure.com/.default");
    expect(login.forms).toMatchObject([{ client_id: "dept", scope, ...proof }]);
    expect(proxy.methodsFor(new URL(login.url).host).includes("CONNECT")).toBe(isProxied);
    expect(server.requests[1].credentials).toEqual({ authorization: "Bearer fetched-token" });
  },
);
