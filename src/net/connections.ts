import { setMaxListeners } from "node:events";
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { createSecureContext, rootCertificates, type SecureContextOptions } from "node:tls";
import { Agent, buildConnector, type Dispatcher } from "undici";
import { unlessAborted } from "../base/abort.ts";
import type { Env } from "../definitions/providers/providers.ts";
import { checkProxiedHost, createGuardedLookup } from "./guarded-lookup.ts";
import { tolerateContinue } from "./interim.ts";
import { connectThrough, type Dial, forwardPlainRequests } from "./proxy.ts";
import { chooseProxy, readProxySettings } from "./proxy-settings.ts";
import { NotSent, Refusal } from "./refusal.ts";

export interface Route {
  /** The project's variables, which name its proxies and its certificate authorities. */
  env: Env;
  /** The host must have no private address. A proxy is the operator's own, and may have one. */
  isGuarded?: boolean;
  /** For the host, and not for a proxy. */
  tls?: Pick<SecureContextOptions, "ca" | "cert" | "key">;
}

const unconnected = new WeakSet<object>();

/** True for an error from before a connection to the host existed, which proves that it was sent nothing. */
export function neverConnected(error: unknown): boolean {
  if (error instanceof NotSent || unconnected.has(error as object)) return true;
  return error instanceof Error && neverConnected(error.cause);
}

/** Node reads this variable only as it starts, which is before .env is read. */
export function readAuthorities(env: Env): string[] | undefined {
  const file = env.NODE_EXTRA_CA_CERTS?.trim();
  if (!file || file === process.env.NODE_EXTRA_CA_CERTS) return undefined;
  try {
    return [...rootCertificates, readFileSync(file, "utf8")];
  } catch (error) {
    throw new Refusal(
      `NODE_EXTRA_CA_CERTS names ${file}, which cannot be read (${Object(error).code}). Give its whole path`,
    );
  }
}

function createDial({ env, isGuarded, tls }: Route): Dial {
  const connectors = new Map<string, buildConnector.connector>();
  const build = (isSecure: boolean): buildConnector.connector => {
    const ca = isSecure ? (tls?.ca ?? readAuthorities(env)) : undefined;
    const trust = ca ? { secureContext: createSecureContext({ ...tls, ca }) } : tls;
    return buildConnector({ ...trust, ...(isGuarded && { lookup: createGuardedLookup() }), allowH2: false });
  };
  return ({ protocol, host, hostname, port }, httpSocket) =>
    new Promise((resolve, reject) => {
      const connect = connectors.get(protocol) ?? build(protocol === "https:");
      connectors.set(protocol, connect);
      const target = { protocol, host, hostname: hostname.replace(/^\[|\]$/g, ""), port, httpSocket };
      connect(target, (error, socket) => (error ? reject(error) : resolve(socket)));
    });
}

/** Gives the function that opens every connection: direct, or through the URL's proxy. The signal ends a wait for a tunnel. */
export function createConnector(route: Route, signal: AbortSignal, proxies = readProxySettings(route.env)) {
  const [dialHost, dialProxy] = [createDial(route), createDial({ env: route.env })];
  return async (url: URL): Promise<Socket> => {
    const proxy = chooseProxy(proxies, url);
    if (!proxy) return dialHost(url);
    if (route.isGuarded) await checkProxiedHost(url.hostname);
    return connectThrough(proxy, url, (to, tunnel) => (tunnel ? dialHost(to, tunnel) : dialProxy(to)), signal);
  };
}

/** A pool of HTTP/1.1 connections that follows no redirect, and whose errors `neverConnected` can tell apart. */
export function createAgent(options: Agent.Options, route: Route): Dispatcher {
  // These are read once, so that a request written for a proxy is never sent on a direct connection.
  const proxies = readProxySettings(route.env);
  const destroyed = new AbortController();
  setMaxListeners(0, destroyed.signal);
  const connect = createConnector(route, destroyed.signal, proxies);
  const agent = new Agent({
    ...options,
    connect: ({ protocol, host }, callback) =>
      connect(new URL(`${protocol}//${host}`)).then(
        (socket) => {
          tolerateContinue(socket);
          callback(null, socket);
        },
        (error) => {
          unconnected.add(error);
          callback(error, null);
        },
      ),
  });
  // A tunnel that is still being opened would keep the process alive.
  const destroy = agent.destroy.bind(agent);
  agent.destroy = ((...given: Parameters<typeof destroy>) => {
    destroyed.abort();
    return destroy(...given);
  }) as Agent["destroy"];
  return proxies.http ? agent.compose(forwardPlainRequests(proxies)) : agent;
}

/**
 * `onSend` is called just before the first byte is written, so a failure before it proves that nothing was sent.
 * undici checks a signal only once it is connected, so the wait for a connection is ended here.
 */
export function sendRequest(
  agent: Dispatcher,
  request: Dispatcher.RequestOptions,
  signal: AbortSignal,
  onSend: () => void,
): Promise<Dispatcher.ResponseData> {
  const watched = agent.compose((dispatch) => (options, handler) => {
    const start = handler.onRequestStart?.bind(handler);
    handler.onRequestStart = (controller, context) => {
      onSend();
      start?.(controller, context);
    };
    return dispatch(options, handler);
  });
  return unlessAborted(watched.request({ ...request, signal }), signal);
}
