import type { Env } from "../definitions/providers/providers.ts";
import type { Variables } from "../definitions/schemas/programs.ts";
import { formatProxy, isLoopback, LOOPBACK_NAMES, readProxySettings } from "../net/proxy-settings.ts";

/** Where Node, OpenSSL, Python, curl and Git look for a proxy's certificate authority. */
const AUTHORITIES = [
  "NODE_EXTRA_CA_CERTS",
  "SSL_CERT_FILE",
  "SSL_CERT_DIR",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "GIT_SSL_CAINFO",
];

/**
 * What tells a program of the proxies, in both letter cases since programs differ. One that `declared` has in either
 * case has that value alone.
 */
export function listProxyVariables(env: Env, declared: Variables = {}, withLogin = true): Record<string, string> {
  const { http, https, exempt } = readProxySettings(env);
  if (!http && !https) return {};
  const isElsewhere = [http, https].some((proxy) => proxy?.url && !isLoopback(proxy.url));
  // Many programs know `*` only when it stands alone.
  const hosts = exempt.includes("*") ? ["*"] : [...new Set([...exempt, ...(isElsewhere ? LOOPBACK_NAMES : [])])];
  const values = {
    HTTP_PROXY: http && formatProxy(http, withLogin),
    HTTPS_PROXY: https && formatProxy(https, withLogin),
    NO_PROXY: hosts.join(","),
  };
  const entries = Object.entries(values).flatMap(([name, value]) => {
    const spellings = [name, name.toLowerCase()];
    return !value || spellings.some((one) => one in declared) ? [] : spellings.map((one) => [one, value]);
  });
  // Without this, Node's own fetch pays them no heed.
  return { ...Object.fromEntries(entries), NODE_USE_ENV_PROXY: "1" };
}

/** All that an MCP server or a coding agent needs to get out through a proxy. Nothing, where there is none. */
export function listNetworkVariables(env: Env, declared?: Variables): Record<string, string> {
  const proxies = listProxyVariables(env, declared);
  if (Object.keys(proxies).length === 0) return {};
  const authorities = AUTHORITIES.map((name) => [name, env[name] ?? process.env[name]]).filter(([, value]) => value);
  return { ...proxies, ...Object.fromEntries(authorities) };
}
