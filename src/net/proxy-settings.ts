import { unescape as decode } from "node:querystring";
import ipaddr from "ipaddr.js";
import type { Env } from "../definitions/providers/providers.ts";

export interface ProxyServer {
  /** As it is spelt in the environment. */
  variable: string;
  /** The variable's value, which may hold a password. */
  written: string;
  /** With no login. Undefined when the value is not a URL. */
  url?: URL;
  /** `user:password`, as it is written. */
  login?: string;
}

export interface ProxySettings {
  http?: ProxyServer;
  https?: ProxyServer;
  /** The entries of NO_PROXY. */
  exempt: string[];
}

export const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "::1"];

/** The login ends at the last `@`, so a password works whether or not it is percent-encoded. */
export function parseProxy(variable: string, written: string): ProxyServer {
  const [, scheme = "http", login, address] = /^(?:([a-z][a-z\d]*):\/\/)?(?:(.*)@)?(.*)$/is.exec(written) ?? [];
  const url = URL.parse(`${scheme}://${address}`);
  return { variable, written, login, url: url?.host ? url : undefined };
}

/** Lower case comes first, as it does for curl. */
function findVariable(env: Env, name: string): [name: string, value: string] | undefined {
  const spelling = [name.toLowerCase(), name].find((one) => env[one]?.trim());
  return spelling ? [spelling, env[spelling]?.trim() ?? ""] : undefined;
}

/** A host program may give a project only its keys, and is behind its own proxy all the same. */
export function readProxySettings(env: Env): ProxySettings {
  const find = (name: string) => findVariable(env, name) ?? findVariable(process.env, name);
  const [http, https] = [find("HTTP_PROXY"), find("HTTPS_PROXY")].map((found) => found && parseProxy(...found));
  return {
    http,
    https,
    exempt:
      find("NO_PROXY")?.[1]
        .split(/[\s,;]+/)
        .filter(Boolean) ?? [],
  };
}

const normalizeHost = (host: string): string => host.toLowerCase().replace(/^\[|\]$|\.$/g, "");

function parseAddress(host: string): ipaddr.IPv4 | ipaddr.IPv6 | undefined {
  return ipaddr.isValid(host) ? ipaddr.process(host) : undefined;
}

export function isLoopback({ hostname }: URL): boolean {
  const host = normalizeHost(hostname);
  return /(^|\.)localhost$/.test(host) || ["loopback", "unspecified"].includes(parseAddress(host)?.range() ?? "");
}

/** An entry is `*`, a range of addresses, or a host with its subdomains and an optional port. */
function isExemptBy(entry: string, url: URL): boolean {
  if (entry === "*") return true;
  const host = normalizeHost(url.hostname);
  const address = parseAddress(host);
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    return address?.kind() === range[0].kind() && address.match(range);
  }
  const bare = entry.replace(/^https?:\/\/|\/$/gi, "");
  const [, written = bare, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(bare) ?? [];
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  const name = normalizeHost(written.replace(/^\*?\./, ""));
  // Whoever exempts localhost means this machine, by whichever name a provider's default has.
  if (name === "localhost" && isLoopback(url)) return true;
  if (address) return parseAddress(name)?.toString() === address.toString();
  return host === name || host.endsWith(`.${name}`);
}

/** The proxy for a URL, if it has one. A proxy on another machine would take a loopback address for its own. */
export function chooseProxy({ http, https, exempt }: ProxySettings, url: URL): ProxyServer | undefined {
  const proxy = /^(https|smtps?):$/.test(url.protocol) ? https : http;
  if (!proxy || exempt.some((entry) => isExemptBy(entry, url))) return undefined;
  return isLoopback(url) && !(proxy.url && isLoopback(proxy.url)) ? undefined : proxy;
}

/** Why Dept cannot use it. The value is not quoted, since it may hold a password. */
export function findProxyFault({ variable, url }: ProxyServer): [cause: string, remedy: string] | undefined {
  if (url && /^https?:$/.test(url.protocol)) return undefined;
  const cause = url
    ? `${variable} names a ${url.protocol.slice(0, -1)} proxy, which Dept cannot use.`
    : `${variable} is not a URL.`;
  return [cause, "Write it as http://host:port, or name the host in NO_PROXY."];
}

/** For a message. It holds no login. */
export const describeProxy = ({ url, variable }: ProxyServer): string => `the proxy ${url?.host ?? "?"} (${variable})`;

export const suggestExemption = ({ hostname }: URL): string =>
  `add ${normalizeHost(hostname)} to NO_PROXY to go direct`;

/** The user and the password, decoded. */
export function splitLogin(login: string): [user: string, password: string] {
  const [user = "", ...rest] = login.split(":");
  return [decode(user), decode(rest.join(":"))];
}

export const encodeLogin = (login: string): string => Buffer.from(splitLogin(login).join(":")).toString("base64");

/** In the form that other programs can read. One that Dept cannot use may still suit them. */
export function formatProxy({ url, login, written }: ProxyServer, withLogin = true): string {
  if (!url) return withLogin ? written : written.replace(/.*@/s, "");
  const encoded = login && withLogin ? `${splitLogin(login).map(encodeURIComponent).join(":")}@` : "";
  // Programs differ on the port of a proxy that names none.
  const port = url.port || { "http:": "80", "https:": "443" }[url.protocol];
  return `${url.protocol}//${encoded}${url.hostname}${port ? `:${port}` : ""}`;
}
