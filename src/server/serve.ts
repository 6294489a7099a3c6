import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { getRequestListener } from "@hono/node-server";
import { DeptError, messageOf } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { findNamed } from "../definitions/parse/discover.ts";
import { type OpenOptions, openWorker } from "../engine/open.ts";
import type { Worker } from "../engine/worker.ts";
import { drain, type WorkOptions } from "../service/background.ts";
import { type LogOptions, logOf } from "../service/log.ts";
import { newSecret } from "../service/tokens.ts";
import { appOf } from "./app.ts";
import { startChores } from "./chores.ts";
import { publicUrlOf } from "./http/origins.ts";
import { RateLimiter } from "./http/rate-limiter.ts";
import type { Site } from "./site.ts";
import { requireWebhookSecrets } from "./webhooks.ts";

const MIN_ADMIN_TOKEN = 24;
/** Longer than the 60 s for which most proxies reuse a connection. */
const KEEP_ALIVE_MS = 65_000;
/** For the last events of the runs that have just come to rest. */
const LAST_WORDS_MS = 1000;

export interface ServeOptions extends OpenOptions, WorkOptions, LogOptions {
  dir: string;
  host: string;
  port: number;
  pageDir?: string;
  /** It drives no run, and leaves them all to workers. */
  queueOnly?: boolean;
}

export interface Serving {
  url: string;
  adminToken: string;
  /** Opens the page, signed in as the admin. */
  link: string;
  /** Starts no more runs, gives those at work `drainMs` to come to rest, and leaves the others for the next start. */
  close(drainMs?: number): Promise<void>;
}

function adminTokenOf({ project }: Worker): string {
  const given = project.secrets().get("DEPT_ADMIN_TOKEN");
  if (given === undefined || new RegExp(`^[!-~]{${MIN_ADMIN_TOKEN},}$`).test(given)) return given ?? newSecret();
  const remedy = `Use ${MIN_ADMIN_TOKEN} or more random letters and digits, or leave it unset.`;
  throw new DeptError("usage", "DEPT_ADMIN_TOKEN is too short, or has a space.", remedy);
}

async function listen(site: Site, { host, port }: ServeOptions): Promise<Server> {
  const listener = getRequestListener(appOf(site).fetch, { overrideGlobalObjects: false });
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, listener);
  await once(server.listen({ host, port, backlog: 4096 }), "listening").catch((error) => {
    throw new DeptError("usage", `The server cannot listen (${messageOf(error)}).`, "Choose another --port or --host.");
  });
  return server;
}

function urlOf(server: Server): string {
  const { address, port } = server.address() as AddressInfo;
  const reachable = address === "0.0.0.0" || address === "::" ? "127.0.0.1" : address;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}

async function start(worker: Worker, options: ServeOptions): Promise<Serving> {
  // Settings alone make a project, whose first agent can be made in the page.
  if (worker.project.catalog.files.size === 0 && findNamed(options.dir, ["dept"]).length === 0) {
    throw new DeptError("not_found", "This folder lists no agent or department.", "Create a project with `dept init`.");
  }
  requireWebhookSecrets(worker);
  const adminToken = adminTokenOf(worker);
  const log = logOf(worker, options);
  worker.isQueueOnly = options.queueOnly === true;
  const site = {
    worker,
    log,
    adminHash: sha256(adminToken),
    adminSeal: sha256(worker.project.secrets().get("DEPT_ADMIN_TOKEN") ?? ""),
    host: options.host,
    rates: new RateLimiter(),
    // The built command's files are all in one folder.
    pageDir: options.pageDir ?? fileURLToPath(new URL("web", import.meta.url)),
  };
  const server = await listen(site, options);
  const url = urlOf(server);
  log.info({ url }, "listening");
  const stopChores = startChores(site, options);

  const close = async (drainMs: number): Promise<void> => {
    await drain(worker, log, drainMs);
    await Promise.all([stopChores(), worker.handOver()]);
    const closed = once(server.close(), "close");
    const sweeping = setInterval(() => server.closeIdleConnections(), 20);
    await Promise.race([closed, sleep(LAST_WORDS_MS, undefined, { ref: false })]);
    clearInterval(sweeping);
    server.closeAllConnections();
    await worker.close();
    log.info("stopped");
  };
  let closing: Promise<void> | undefined;
  const link = `${publicUrlOf(site) ?? url}/?token=${encodeURIComponent(adminToken)}`;
  return { url, adminToken, link, close: (drainMs = 0) => (closing ??= close(drainMs)) };
}

export async function serve(options: ServeOptions): Promise<Serving> {
  const worker = await openWorker(options);
  return start(worker, options).catch(async (error) => {
    await worker.close();
    throw error;
  });
}
