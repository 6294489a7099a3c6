import { type LookupAddress, lookup } from "node:dns";
import type { LookupFunction } from "node:net";
import { allowPrivateRemedy, isPrivateAddress } from "../base/hosts.ts";
import { Refusal } from "./refusal.ts";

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
