import type { Context } from "hono";
import type { Logger } from "pino";
import type { Authenticator } from "../../service/auth.ts";
import type { SlackListener } from "../../service/channels/slack/listener.ts";
import type { Service } from "../../service/service.ts";
import type { Connection, Transport } from "./connection.ts";
import type { RateLimiter } from "./rate-limiter.ts";
import type { Rechecks } from "./rechecks.ts";

/** One running server, as its routes see it. */
export interface Site {
  service: Service;
  auth: Authenticator;
  slack: Pick<SlackListener, "receiveRequest">;
  log: Logger;
  /** The name that it listens on. In an app, it does not listen. */
  host?: string;
  /** The path that an app has mounted it under, with no slash at the end. */
  basePath?: string;
  rates: RateLimiter;
  rechecks: Rechecks;
  /** The folder of the built web UI. */
  pageDir: string;
}

export const isInApp = ({ host }: Site): boolean => host === undefined;

export interface HonoEnv {
  Bindings: Transport;
  Variables: {
    site: Site;
    connection: Connection;
    /** The name on the request's token, for the log. */
    who?: string;
    /** Says whether the request would still be let in. Requests with one key get the same answer. */
    recheck?: { key: string; check: () => Promise<unknown> };
  };
}

export type HttpContext = Context<HonoEnv>;
