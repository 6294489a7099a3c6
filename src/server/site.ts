import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import type { Logger } from "pino";
import type { Worker } from "../engine/worker.ts";
import type { RateLimiter } from "./http/rate-limiter.ts";

/** One running server, as its routes see it. */
export interface Site {
  worker: Worker;
  log: Logger;
  /** The hash of the token that lasts as long as this process. */
  adminHash: string;
  /** The same after a restart, unless DEPT_ADMIN_TOKEN has changed. The admin's sessions last while it does. */
  adminSeal: string;
  /** The name that it listens on. */
  host: string;
  rates: RateLimiter;
  /** The folder of the built page. */
  pageDir: string;
}

export interface Env {
  Bindings: HttpBindings;
  Variables: {
    site: Site;
    /** The name on the request's token, for the log. */
    who?: string;
    /** Says whether the request would still be let in. A stream asks from time to time. */
    recheck?: () => Promise<unknown>;
  };
}

export type Exchange = Context<Env>;
