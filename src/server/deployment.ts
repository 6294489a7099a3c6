import { fileURLToPath } from "node:url";
import type { Daemon } from "../service/daemon.ts";
import { renderPush } from "./a2a/task.ts";
import { RateLimiter } from "./http/rate-limiter.ts";
import { Rechecks } from "./http/rechecks.ts";
import type { Site } from "./http/site.ts";

const RATES_MS = 60_000;

/** Throws unless the project can be served. Nothing is started yet. */
export function createSite(daemon: Daemon, { host, pageDir }: { host?: string; pageDir?: string }): Site {
  return {
    service: daemon,
    auth: daemon.prepareToServe(),
    slack: daemon.slack,
    log: daemon.log,
    host,
    rates: new RateLimiter(),
    rechecks: new Rechecks(),
    // The built package's files are all in one folder.
    pageDir: pageDir ?? fileURLToPath(new URL("web", import.meta.url)),
  };
}

/** Starts what goes on between requests, in `dept serve` and in an app alike. */
export function startSite(daemon: Daemon, site: Site): void {
  daemon.startDuties(renderPush);
  daemon.tasks.every(RATES_MS, "forget idle callers", () => site.rates.forgetIdle());
}
