import type { MiddlewareHandler } from "hono";
import { DeptError } from "../../base/errors.ts";
import { Connection } from "./connection.ts";
import { problemResponse } from "./faults.ts";
import type { HonoEnv, Site } from "./site.ts";

/** Every request starts here. The query and the headers are never logged, since a token may be in either. */
export function receive(site: Site): MiddlewareHandler<HonoEnv> {
  return async (c, next) => {
    const startedAt = performance.now();
    const connection = new Connection(c.req.raw);
    c.set("site", site);
    c.set("connection", connection);
    // An app may go on listening after it has closed its Dept.
    if (site.service.isClosed) c.res = problemResponse(new DeptError("unavailable", "Dept has stopped."), c);
    else await next();

    const { headers, status } = c.res;
    headers.set("x-content-type-options", "nosniff");
    // Where a browser does not say who is asking, this still keeps an answer from another site's tags.
    headers.set("cross-origin-resource-policy", "same-origin");
    if (!headers.has("cache-control")) headers.set("cache-control", "no-store");
    connection.onEnd(() => {
      const { method, path } = c.req;
      const entry = { method, path, status, ms: Math.round(performance.now() - startedAt), who: c.var.who };
      site.log[/^\/(health|ready)z$/.test(path) ? "debug" : "info"](entry, "request");
    });
    if (!connection.isStreaming) connection.end();
  };
}
