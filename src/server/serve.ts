import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { getMessage, refuse } from "../base/errors.ts";
import { type Daemon, type DaemonOptions, openDaemon } from "../service/daemon.ts";
import { createApp } from "./app.ts";
import { createSite, startSite } from "./deployment.ts";
import { getPublicUrl } from "./http/origins.ts";
import type { Site } from "./http/site.ts";

/** Longer than the 60 s for which most proxies reuse a connection. */
const KEEP_ALIVE_MS = 65_000;
/** For the last events of the runs that have just come to rest. */
const LAST_EVENTS_MS = 1000;

export interface ServeOptions extends DaemonOptions {
  dir: string;
  host: string;
  port: number;
  pageDir?: string;
}

export interface Serving {
  url: string;
  adminToken: string;
  /** Opens the page, signed in as the admin. */
  link: string;
  /** The folder had no team when the server started. */
  isEmpty: boolean;
  /** Starts no more runs, gives those at work `drainMs` to come to rest, and leaves the others for the next start. */
  close(drainMs?: number): Promise<void>;
}

async function listen(site: Site, { host, port }: ServeOptions): Promise<Server> {
  const app = createApp(site);
  const listener = getRequestListener(
    (request, { incoming, outgoing }) =>
      app.fetch(request, { address: incoming.socket.remoteAddress, cut: () => outgoing.destroy() }),
    { overrideGlobalObjects: false },
  );
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, listener);
  await once(server.listen({ host, port, backlog: 4096 }), "listening").catch((error) => {
    refuse(`The server cannot listen (${getMessage(error)}).`, "Choose another --port or --host.");
  });
  return server;
}

function getUrl(server: Server): string {
  const { address, port } = server.address() as AddressInfo;
  const reachable = address === "0.0.0.0" || address === "::" ? "127.0.0.1" : address;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}

async function start(daemon: Daemon, options: ServeOptions): Promise<Serving> {
  const { log } = daemon;
  const site = createSite(daemon, options);
  const { adminToken } = site.auth;
  const server = await listen(site, options);
  const url = getUrl(server);
  log.info({ url }, "listening");
  startSite(daemon, site);

  const close = async (drainMs: number): Promise<void> => {
    await daemon.drain(drainMs);
    const closed = once(server.close(), "close");
    const sweeping = setInterval(() => server.closeIdleConnections(), 20);
    await Promise.race([closed, sleep(LAST_EVENTS_MS, undefined, { ref: false })]);
    clearInterval(sweeping);
    server.closeAllConnections();
    await daemon.close();
    log.info("stopped");
  };
  let closing: Promise<void> | undefined;
  const link = `${getPublicUrl(site) ?? url}/?token=${encodeURIComponent(adminToken)}`;
  return { url, adminToken, link, isEmpty: daemon.isEmpty, close: (drainMs = 0) => (closing ??= close(drainMs)) };
}

export async function serve(options: ServeOptions): Promise<Serving> {
  const daemon = await openDaemon(options);
  return start(daemon, options).catch(async (error) => {
    await daemon.close();
    throw error;
  });
}
