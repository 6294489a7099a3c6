import type { Hono } from "hono";
import { limitStranger } from "../http/auth.ts";
import { getBaseUrl } from "../http/origins.ts";
import type { HonoEnv } from "../http/site.ts";
import { accessRoutes } from "./access.ts";
import { addingRoutes } from "./adding.ts";
import { catalogRoutes } from "./catalog.ts";
import { evaluationRoutes } from "./evaluations.ts";
import { fileRoutes } from "./files.ts";
import { firstStepRoutes } from "./first-steps.ts";
import { keyRoutes } from "./keys.ts";
import { memoryRoutes } from "./memories.ts";
import { notificationRoutes } from "./notifications.ts";
import { buildOpenApi } from "./openapi.ts";
import { overviewRoute } from "./overview.ts";
import { pendingRoutes } from "./pendings.ts";
import { API_ROOT, mountRoutes } from "./route.ts";
import { runRoutes } from "./runs.ts";
import { sessionRoutes } from "./session.ts";
import { signInRoutes } from "./sign-ins.ts";
import { triggerRoutes } from "./triggers.ts";
import { dailyCapRoute, usageRoute } from "./usage.ts";

const ROUTES = [
  ...sessionRoutes,
  ...catalogRoutes,
  ...addingRoutes,
  ...runRoutes,
  ...pendingRoutes,
  ...notificationRoutes,
  ...firstStepRoutes,
  ...keyRoutes,
  ...signInRoutes,
  ...fileRoutes,
  ...memoryRoutes,
  ...evaluationRoutes,
  ...triggerRoutes,
  overviewRoute,
  usageRoute,
  dailyCapRoute,
  ...accessRoutes,
] as const;

/** The web client takes its types from this. */
export type ApiRoute = (typeof ROUTES)[number];

export function mountApi(app: Hono<HonoEnv>): void {
  let document: ReturnType<typeof buildOpenApi> | undefined;
  app.get(`${API_ROOT}/openapi.json`, (c) => {
    limitStranger(c);
    document ??= buildOpenApi(ROUTES);
    return c.json(document(getBaseUrl(c)));
  });
  mountRoutes(app, ROUTES);
}
