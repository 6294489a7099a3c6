import { Hono, type MiddlewareHandler } from "hono";
import { getPath } from "hono/utils/url";
import { mountA2a } from "./a2a/mount.ts";
import { mountApi } from "./api/mount.ts";
import { mountChat } from "./chat/mount.ts";
import { problemResponse, unroutedResponse } from "./http/faults.ts";
import { checkHostAndOrigin, getPrefix } from "./http/origins.ts";
import type { HonoEnv, Site } from "./http/site.ts";
import { mountMcp } from "./mcp/mount.ts";
import { mountPage } from "./page.ts";

/** A proxy may pass its own prefix on, or take it off. */
function getRoutePath(site: Site, request: Request): string {
  const prefix = decodeURI(getPrefix(site));
  const path = getPath(request).replace(/(?<=.)\/$/, "");
  return prefix && `${path}/`.startsWith(`${prefix}/`) ? path.slice(prefix.length) || "/" : path;
}

/** The query and the headers are never logged, since a token may be in either. */
function receiving(site: Site): MiddlewareHandler<HonoEnv> {
  return async (c, next) => {
    const { outgoing } = c.env;
    const startedAt = performance.now();
    c.set("site", site);
    outgoing.setHeader("x-content-type-options", "nosniff").setHeader("cache-control", "no-store");
    // Where a browser does not say who is asking, this still keeps an answer from another site's tags.
    outgoing.setHeader("cross-origin-resource-policy", "same-origin");
    outgoing.once("close", () => {
      const { method, path } = c.req;
      const entry = { method, path, status: outgoing.statusCode, ms: Math.round(performance.now() - startedAt) };
      site.log[/^\/(health|ready)z$/.test(path) ? "debug" : "info"]({ ...entry, who: c.var.who }, "request");
    });
    await next();
  };
}

function listMethods({ router }: Hono<HonoEnv>, path: string): string[] {
  const isRouted = (method: string): boolean =>
    router.match(method, path)[0].some(([[, route]]) => route.method === method);
  return ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"].filter((one) => isRouted(one === "HEAD" ? "GET" : one));
}

export function createApp(site: Site): Hono<HonoEnv> {
  const app = new Hono<HonoEnv>({ getPath: (request) => getRoutePath(site, request) });
  app.onError(problemResponse);
  app.notFound((c) => unroutedResponse(c, listMethods(app, c.req.path)));
  app.use(receiving(site), checkHostAndOrigin);

  app.get("/healthz", (c) => c.json({ status: "alive" }));
  app.get("/readyz", async (c) => c.json(await site.service.checkReadiness()));
  for (const mount of [mountApi, mountA2a, mountMcp, mountChat, mountPage]) mount(app);
  return app;
}
