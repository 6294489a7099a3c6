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
function getRoutePath(site: Site, request: Request): string {
  const path = getPath(request).replace(/(?<=.)\/$/, "");
  const prefix = [decodeURI(getPrefix(site)), site.basePath].find((one) => one && `${path}/`.startsWith(`${one}/`));
  return prefix ? path.slice(prefix.length) || "/" : path;
}

function listMethods({ router }: Hono<HonoEnv>, path: string): string[] {
  const isRouted = (method: string): boolean =>
    router.match(method, path)[0].some(([[, route]]) => route.method === method);
  return ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"].filter((one) => isRouted(one === "HEAD" ? "GET" : one));
}

export function createApp(site: Site): Hono<HonoEnv> {
  const app = new Hono<HonoEnv>({ getPath: (request) => getRoutePath(site, request) });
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
