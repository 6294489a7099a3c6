import type { CredentialSlot } from "../definitions/schemas/common.ts";

export interface Credential {
  slot: CredentialSlot;
  secret: string;
}

/** Where a request carries its credentials. */
interface Carrier {
  search: string;
  headers: Record<string, string>;
}

/** Any parameter of that name goes, since a link to the next page may echo the key. The others keep their very bytes. */
function replaceParam(search: string, name: string, value: string): string {
  const others = search
    .slice(1)
    .split("&")
    .filter((pair) => pair && !new URLSearchParams(pair).has(name));
  return `?${[...others, `${encodeURIComponent(name)}=${encodeURIComponent(value.toWellFormed())}`].join("&")}`;
}

function formatHeader({ header_name, auth_scheme }: CredentialSlot, secret: string): Record<string, string> {
  if (header_name) return { [header_name.toLowerCase()]: secret };
  if (auth_scheme === "basic") return { authorization: `Basic ${Buffer.from(secret).toString("base64")}` };
  return { authorization: auth_scheme === "raw" ? secret : `Bearer ${secret}` };
}

export function addCredential({ search, headers }: Carrier, { slot, secret }: Credential): Carrier {
  if (slot.param_name) return { search: replaceParam(search, slot.param_name, secret), headers };
  return { search, headers: { ...headers, ...formatHeader(slot, secret) } };
}
