import type { Socket } from "node:net";
import { Client, type Dispatcher } from "undici";
import { getMessage } from "../base/errors.ts";
import {
  chooseProxy,
  describeProxy,
  encodeLogin,
  findProxyFault,
  type ProxyServer,
  type ProxySettings,
  suggestExemption,
} from "./proxy-settings.ts";
import { NotSent, Refusal } from "./refusal.ts";
import type { Headers } from "./retry-after.ts";

/** A proxy answers CONNECT only once it has looked the host up and reached it. */
const TUNNEL_MS = 30_000;
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY|UNABLE_TO_GET_ISSUER/;

/** Opens a connection to a URL's host, or starts TLS with that host inside `tunnel`. */
export type Dial = (url: URL, tunnel?: Socket) => Promise<Socket>;

const buildLoginHeader = ({ login }: ProxyServer): Record<string, string> =>
  login ? { "proxy-authorization": `Basic ${encodeLogin(login)}` } : {};

function explainStatus(proxy: ProxyServer, target: URL, status: number): NotSent {
  const start = `${describeProxy(proxy)} answered HTTP ${status}`;
  if (status === 407 || status === 401) {
    const cause = proxy.login ? "and did not accept its login" : "and wants a login";
    return new Refusal(`${start}, ${cause}. Write ${proxy.variable} as http://user:password@host:port`);
  }
  const remedy = suggestExemption(target);
  return status >= 500 || status === 408 || status === 429
    ? new NotSent(`${start}, and did not reach ${target.host}. Check that it can, or ${remedy}`)
    : new Refusal(`${start}, and does not allow ${target.host}. Have it allowed there, or ${remedy}`);
}

function explainFailure(proxy: ProxyServer, target: URL, what: string, error: unknown): NotSent {
  const { code = "" } = error as NodeJS.ErrnoException;
  const remedy = UNTRUSTED.test(code)
    ? "If the proxy has a certificate authority of its own, name that file in NODE_EXTRA_CA_CERTS"
    : `Check ${proxy.variable}, or ${suggestExemption(target)}`;
  return new NotSent(`${describeProxy(proxy)} ${what}: ${getMessage(error) || code}. ${remedy}`);
}

async function requestTunnel(proxy: ProxyServer, socket: Socket, target: URL, signal: AbortSignal): Promise<Socket> {
  const path = `${target.hostname}:${target.port || 443}`;
  const client = new Client(`https://${path}`, {
    connect: (_options, connected) => queueMicrotask(() => connected(null, socket)),
    headersTimeout: TUNNEL_MS,
  });
  const { statusCode } = await client
    .connect({ path, headers: { host: path, ...buildLoginHeader(proxy) }, signal })
    .catch((error) => Promise.reject(explainFailure(proxy, target, `opened no tunnel to ${target.host}`, error)))
    .finally(() => client.destroy());
  if (statusCode < 200 || statusCode >= 300) throw explainStatus(proxy, target, statusCode);
  return socket;
}

/**
 * For https this gives a tunnel, with TLS to the host itself. For plain http it gives a connection to the proxy, which
 * `forwardPlainRequests` then uses, since many proxies open tunnels only to port 443. Mail gets a bare tunnel, and
 * starts TLS itself. Every failure names the proxy.
 */
export async function connectThrough(
  proxy: ProxyServer,
  target: URL,
  dial: Dial,
  signal: AbortSignal,
): Promise<Socket> {
  const fault = findProxyFault(proxy);
  if (fault || !proxy.url) throw new Refusal(fault?.join(" "));
  const explain = (what: string) => (error: unknown) =>
    Promise.reject(error instanceof NotSent ? error : explainFailure(proxy, target, what, error));
  const socket = await dial(proxy.url).catch(explain("cannot be reached"));
  if (target.protocol === "http:") return socket;
  try {
    const tunnel = await requestTunnel(proxy, socket, target, signal);
    if (target.protocol !== "https:") return tunnel;
    return await dial(target, tunnel).catch(explain(`gave no secure connection to ${target.host}`));
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/**
 * Whether an answer is the proxy's own, and proves that it passed nothing on. Beside 407, that takes the standard
 * Proxy-Status or a mark of Squid or Tinyproxy. Any other answer may be the host's, and is treated as that.
 */
function isTurnedAway(status: number, { server, via, ...headers }: Headers): boolean {
  if (status < 400) return false;
  // Each proxy adds itself to the end of this list.
  const nearest = String(headers["proxy-status"]).split(",").at(-1) ?? "";
  return (
    status === 407 ||
    /;\s*error=(dns_|destination_|connection_(refused|timeout)|http_request_denied)/.test(nearest) ||
    /^ERR_(ACCESS_DENIED|CONNECT_FAIL|DNS_FAIL)\b/.test(String(headers["x-squid-error"])) ||
    (/^tinyproxy\//.test(String(server)) && !via && [401, 403, 500].includes(status))
  );
}

/** Writes a plain http request as its proxy must get it, and turns that proxy's refusal into an error. */
export function forwardPlainRequests(settings: ProxySettings): Dispatcher.DispatcherComposeInterceptor {
  return (dispatch) => (options, handler) => {
    const target = new URL(options.origin ?? "");
    const proxy = target.protocol === "http:" && chooseProxy(settings, target);
    if (!proxy) return dispatch(options, handler);
    const start = handler.onResponseStart?.bind(handler);
    handler.onResponseStart = (controller, status, headers, message) => {
      if (isTurnedAway(status, headers)) controller.abort(explainStatus(proxy, target, status));
      else start?.(controller, status, headers, message);
    };
    const headers = { ...(options.headers as Headers), ...buildLoginHeader(proxy) };
    // Some proxies close after each answer without saying so, and the next request would then seem lost.
    return dispatch({ ...options, path: target.origin + options.path, headers, reset: true }, handler);
  };
}
