import { Hono, type MiddlewareHandler } from "hono";
import { getPath } from "hono/utils/url";
import { DeptError } from "../definitions/errors.ts";
import { mountA2a } from "./a2a/mount.ts";
import { mountApi } from "./api/mount.ts";
import { mountChat } from "./chat/mount.ts";
import { problemResponse } from "./http/faults.ts";
import { checkHostAndOrigin, prefixOf } from "./http/origins.ts";
import { mountMcp } from "./mcp/mount.ts";
import { mountPage } from "./page.ts";
import type { Env, Site } from "./site.ts";

/** A proxy may pass its own prefix on, or take it off. */
function pathOf(site: Site, request: Request): string {
  const prefix = decodeURI(prefixOf(site));
  const path = getPath(request).replace(/(?<=.)\/$/, "");
  return prefix && `${path}/`.startsWith(`${prefix}/`) ? path.slice(prefix.length) || "/" : path;
}

/** The query and the headers are never logged, since a token may be in either. */
function receiving(site: Site): MiddlewareHandler<Env> {
  return async (c, next) => {
    const { outgoing } = c.env;
    const startedAt = performance.now();
    c.set("site", site);
    outgoing.setHeader("x-content-type-options", "nosniff").setHeader("cache-control", "no-store");
    outgoing.once("close", () => {
      const { method, path } = c.req;
      const entry = { method, path, status: outgoing.statusCode, ms: Math.round(performance.now() - startedAt) };
      site.log[/^\/(health|ready)z$/.test(path) ? "debug" : "info"]({ ...entry, who: c.var.who }, "request");
    });
    await next();
  };
}

export function appOf(site: Site): Hono<Env> {
  const app = new Hono<Env>({ getPath: (request) => pathOf(site, request) });
  app.onError(problemResponse);
  app.notFound((c) =>
    problemResponse(new DeptError("not_found", "There is no such route.\nSee /api/v1/openapi.json."), c),
  );
  app.use(receiving(site), checkHostAndOrigin);

  app.get("/healthz", (c) => c.json({ status: "alive" }));
  app.get("/readyz", async (c) => {
    site.worker.refuseIfDraining();
    await site.worker.store.run("");
    return c.json({ status: "ready" });
  });
  for (const mount of [mountApi, mountA2a, mountMcp, mountChat, mountPage]) mount(app);
  return app;
}
