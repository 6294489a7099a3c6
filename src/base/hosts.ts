import ipaddr from "ipaddr.js";

interface Host {
  hostname: string;
  port?: number;
}

/** Parses "host" or "host:port" the way a URL would, so that both sides of a comparison are canonical. */
export function parseHost(entry: string): Host | undefined {
  if (/[\s/\\?#@*]/.test(entry) || !URL.canParse(`http://${entry}`)) return undefined;
  const port = /:(\d+)$/.exec(entry)?.[1];
  return { hostname: new URL(`http://${entry}`).hostname, port: port === undefined ? undefined : Number(port) };
}

/** An entry with no port covers every port of its host. */
export function coversHost(entries: readonly string[], url: URL): boolean {
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  return entries.some((entry) => {
    const host = parseHost(entry);
    return host?.hostname === url.hostname && (host.port === undefined || host.port === port);
  });
}

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");

/** True for anything but a public unicast address, in whichever notation. */
export function isPrivateAddress(address: string): boolean {
  const parsed = ipaddr.process(address);
  return parsed.range() !== "unicast" || (parsed.kind() === "ipv6" && !parsed.match(GLOBAL_IPV6));
}

/** Why a tool may not reach this URL, as far as can be told before DNS. */
export function findAddressRefusal(url: URL, allowPrivate: readonly string[]): string | undefined {
  if (coversHost(allowPrivate, url)) return undefined;
  const literal = url.hostname.replace(/^\[|\]$/g, "");
  const isLocal =
    /(^|\.)localhost\.?$/.test(literal) ||
    (/^[\d.]+$|:/.test(literal) && ipaddr.isValid(literal) && isPrivateAddress(literal));
  if (isLocal) return `${url.host} is a private address.`;
  return url.protocol === "https:" ? undefined : `${url.origin} is plain http.`;
}

export function allowPrivateRemedy(host: string): string {
  return `If it is meant, add "${host}" to network.allow_private in dept.yaml.`;
}

/** Whether a plain listener on this machine can be reached at this URL. */
export function isLoopbackUrl({ protocol, hostname }: URL): boolean {
  return protocol === "http:" && ["127.0.0.1", "localhost", "[::1]"].includes(hostname);
}
