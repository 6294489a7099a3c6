import type { LookupAddress, lookup } from "node:dns";
import { promisify } from "node:util";
import { DeptError, getMessage, refuse } from "../../base/errors.ts";
import { coversHost } from "../../base/hosts.ts";
import { createGuardedLookup } from "../../net/guarded-lookup.ts";

/**
 * The settings that hold git to the public addresses which the host has now, so that a second DNS answer cannot differ.
 * Throws when one of them is private, and the operator has not allowed that.
 */
export async function pinAddresses(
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
  // Behind a proxy, this machine may have no DNS for the outside.
  if (found.code && (process.env.https_proxy || process.env.HTTPS_PROXY)) return {};
  if (!found.code) throw new DeptError("usage", getMessage(found));
  refuse(`${url.hostname} was not found (${found.code}).`, "Check the repository's URL.");
}
