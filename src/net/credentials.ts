import type { CredentialSlot } from "../definitions/schemas/common.ts";
import { setPair } from "./pairs.ts";

export interface Credential {
  slot: CredentialSlot;
  secret: string;
}

/** Where a request carries its credentials. */
interface Carrier {
  search: string;
  headers: Record<string, string>;
}

function formatHeader({ header_name, auth_scheme }: CredentialSlot, secret: string): Record<string, string> {
  if (header_name) return { [header_name.toLowerCase()]: secret };
  if (auth_scheme === "basic") return { authorization: `Basic ${Buffer.from(secret).toString("base64")}` };
  return { authorization: auth_scheme === "raw" ? secret : `Bearer ${secret}` };
}

export function addCredential({ search, headers }: Carrier, { slot, secret }: Credential): Carrier {
  // A link to the next page may echo the key, so the parameter is replaced.
  if (slot.param_name) return { search: `?${setPair(search.slice(1), slot.param_name, secret)}`, headers };
  return { search, headers: { ...headers, ...formatHeader(slot, secret) } };
}
