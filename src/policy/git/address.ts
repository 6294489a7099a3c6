import type { LookupAddress, lookup } from "node:dns";
import { promisify } from "node:util";
import { DeptError, getMessage, refuse } from "../../base/errors.ts";
import { coversHost } from "../../base/hosts.ts";
import type { Env } from "../../definitions/providers/providers.ts";
import { checkProxiedHost, createGuardedLookup } from "../../net/guarded-lookup.ts";
import { chooseProxy, formatProxy, readProxySettings } from "../../net/proxy-settings.ts";

/**
 * The settings that hold git to the public addresses which the host has now, so that a second DNS answer cannot differ.
 * Throws when one of them is private, and the operator has not allowed that.
 */
async function pinAddresses(
  url: URL,
  allowPrivate: readonly string[],
  resolve?: typeof lookup,
): Promise<Record<string, string>> {
  // An address that is written out has been checked as it is written.
  if (coversHost(allowPrivate, url) || url.hostname.startsWith("[")) return {};
  const looking = promisify(createGuardedLookup(resolve))(url.hostname, { all: true });
  const found: LookupAddress[] | NodeJS.ErrnoException = await looking.catch((error) => error);
  if (Array.isArray(found)) {
    const addresses = found.map(({ address, family }) => (family === 6 ? `[${address}]` : address));
    return { "http.curloptResolve": `${url.hostname}:${url.port || 443}:${addresses.join(",")}` };
  }
  if (!found.code) throw new DeptError("usage", getMessage(found));
  refuse(`${url.hostname} was not found (${found.code}).`, "Check the repository's URL.");
}

/** The settings by which git reaches a repository: direct or through a proxy, under the address rules either way. */
export async function configureRoute(
  url: URL,
  allowPrivate: readonly string[],
  env: Env,
  resolve?: typeof lookup,
): Promise<Record<string, string>> {
  const proxy = chooseProxy(readProxySettings(env), url);
  if (!proxy) return pinAddresses(url, allowPrivate, resolve);
  if (!coversHost(allowPrivate, url)) {
    await checkProxiedHost(url.hostname, resolve).catch((error) =>
      Promise.reject(new DeptError("usage", getMessage(error))),
    );
  }
  return { "http.proxy": formatProxy(proxy), ...(env.GIT_SSL_CAINFO && { "http.sslCAInfo": env.GIT_SSL_CAINFO }) };
}
