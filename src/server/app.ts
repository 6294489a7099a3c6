import { Hono } from "hono";
import { getPath } from "hono/utils/url";
import { mountA2a } from "./a2a/mount.ts";
import { mountApi } from "./api/mount.ts";
import { mountChat } from "./chat/mount.ts";
import { mountHooks } from "./hooks/mount.ts";
import { problemResponse, unroutedResponse } from "./http/faults.ts";
import { checkHostAndOrigin, getPrefix } from "./http/origins.ts";
import { receive } from "./http/receive.ts";
import type { HonoEnv, Site } from "./http/site.ts";
import { mountMcp } from "./mcp/mount.ts";
import { isBrowsing, mountPage, servePage } from "./page.ts";
import { mountSlack } from "./slack.ts";

/** A proxy may pass its own prefix on, or take it off, and so may an app. */
function getRoutePath(site: Site, app: Hono<HonoEnv>, request: Request): string {
  const path = getPath(request).replace(/(?<=.)\/$/, "");
  const prefix = [decodeURI(getPrefix(site)), site.basePath].find((one) => one && `${path}/`.startsWith(`${one}/`));
  if (!prefix) return path;
  const rest = path.slice(prefix.length) || "/";
  // Under a prefix such as /api, a path that has lost it may still begin so.
  return listMethods(app, path).length > 0 && listMethods(app, rest).length === 0 ? path : rest;
}

function listMethods({ router }: Hono<HonoEnv>, path: string): string[] {
  const isRouted = (method: string): boolean =>
    router.match(method, path)[0].some(([[, route]]) => route.method === method);
  return ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"].filter((one) => isRouted(one === "HEAD" ? "GET" : one));
}

export function createApp(site: Site): Hono<HonoEnv> {
  const app: Hono<HonoEnv> = new Hono({ getPath: (request) => getRoutePath(site, app, request) });
  app.onError(problemResponse);
  app.notFound((c) => (isBrowsing(c) ? servePage(c, 404) : unroutedResponse(c, listMethods(app, c.req.path))));
  app.use(receive(site));
  // A signature is all that lets a webhook in, so it may come under any name, such as a tunnel's.
  mountHooks(app);
  mountSlack(app);
  app.use(checkHostAndOrigin);

  app.get("/healthz", (c) => c.json({ status: "alive" }));
  app.get("/readyz", async (c) => c.json(await site.service.checkReadiness()));
  for (const mount of [mountApi, mountA2a, mountMcp, mountChat, mountPage]) mount(app);
  return app;
}
