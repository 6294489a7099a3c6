import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { getRequestListener } from "@hono/node-server";
import { getMessage, refuse } from "../base/errors.ts";
import { type Daemon, type DaemonOptions, openDaemon } from "../service/daemon.ts";
import { renderPush } from "./a2a/task.ts";
import { createApp } from "./app.ts";
import { getPublicUrl } from "./http/origins.ts";
import { RateLimiter } from "./http/rate-limiter.ts";
import { Rechecks } from "./http/rechecks.ts";
import type { Site } from "./http/site.ts";

const RATES_MS = 60_000;
/** Longer than the 60 s for which most proxies reuse a connection. */
const KEEP_ALIVE_MS = 65_000;
/** For the last events of the runs that have just come to rest. */
const LAST_EVENTS_MS = 1000;

export interface ServeOptions extends DaemonOptions {
  host: string;
  port: number;
  pageDir?: string;
}

export interface Serving {
  url: string;
  adminToken: string;
  /** Opens the page, signed in as the admin. */
  link: string;
  /** Starts no more runs, gives those at work `drainMs` to come to rest, and leaves the others for the next start. */
  close(drainMs?: number): Promise<void>;
}

async function listen(site: Site, { host, port }: ServeOptions): Promise<Server> {
  const listener = getRequestListener(createApp(site).fetch, { overrideGlobalObjects: false });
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
  const auth = daemon.prepareToServe();
  const { adminToken } = auth;
  const site = {
    service: daemon,
    auth,
    log,
    host: options.host,
    rates: new RateLimiter(),
    rechecks: new Rechecks(),
    // The built command's files are all in one folder.
    pageDir: options.pageDir ?? fileURLToPath(new URL("web", import.meta.url)),
  };
  const server = await listen(site, options);
  const url = getUrl(server);
  log.info({ url }, "listening");
  daemon.startDuties(renderPush);
  daemon.tasks.every(RATES_MS, "forget idle callers", () => site.rates.forgetIdle());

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
  return { url, adminToken, link, close: (drainMs = 0) => (closing ??= close(drainMs)) };
}

export async function serve(options: ServeOptions): Promise<Serving> {
  const daemon = await openDaemon(options);
  return start(daemon, options).catch(async (error) => {
    await daemon.close();
    throw error;
  });
}
