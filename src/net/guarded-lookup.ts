import { type LookupAddress, lookup } from "node:dns";
import type { LookupFunction } from "node:net";
import { promisify } from "node:util";
import { unlessAborted } from "../base/abort.ts";
import { allowPrivateRemedy, isPrivateAddress } from "../base/hosts.ts";
import { Refusal } from "./refusal.ts";

/** Behind a proxy, a question to DNS may never be answered. */
const LOOKUP_MS = 5000;
/** A name with no dot, or under an ending that public DNS does not have. */
const INNER_NAME = /^[^.]*\.?$|\.(internal|intranet|local|localdomain|lan|home|home\.arpa|corp|private|svc)\.?$/;

/** Checks the same addresses that the socket will use, so that a second DNS answer cannot differ. */
export function createGuardedLookup(resolve: typeof lookup = lookup): LookupFunction {
  return (hostname, options, callback) => {
    resolve(hostname, { ...options, all: true }, (error, addresses: LookupAddress[]) => {
      if (error) return callback(error, []);
      const [first] = addresses;
      if (!first || addresses.some(({ address }) => isPrivateAddress(address))) {
        return callback(new Refusal(`${hostname} resolves to a private address. ${allowPrivateRemedy(hostname)}`), []);
      }
      return options.all ? callback(null, addresses) : callback(null, first.address, first.family);
    });
  };
}

/**
 * Throws when a host that a proxy will look up is private, as far as this machine can tell. Many networks leave outside
 * names to the proxy, so a name that is unknown here passes. TLS then holds the proxy to a server that has that name.
 */
export async function checkProxiedHost(hostname: string, resolve?: typeof lookup): Promise<void> {
  // An address that is written out has been checked as it is written.
  if (hostname.startsWith("[")) return;
  const looking = promisify(createGuardedLookup(resolve))(hostname, { all: true });
  await unlessAborted(looking, AbortSignal.timeout(LOOKUP_MS)).catch((error) => {
    if (error instanceof Refusal) throw error;
    if (INNER_NAME.test(hostname)) throw new Refusal(`${hostname} is a private name. ${allowPrivateRemedy(hostname)}`);
  });
}
