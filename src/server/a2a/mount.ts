import { AgentCard } from "@a2a-js/sdk";
import type { Hono } from "hono";
import { etag } from "hono/etag";
import { findExposed, limitStranger } from "../http/auth.ts";
import { getBaseUrl } from "../http/origins.ts";
import type { HonoEnv, HttpContext } from "../http/site.ts";
import { buildCard, cardForBothVersions } from "./card.ts";
import { askedVersion } from "./invoke.ts";
import { serveJsonRpc } from "./json-rpc.ts";
import { serveRest } from "./rest.ts";

const CARD_MAX_AGE_SECS = 60;
const CONFIGS = "/tasks/:taskId/pushNotificationConfigs";

/** A colon starts a parameter in Hono's paths, so the protocol's own colons are matched by patterns. */
const REST: [verb: string, path: string, method: string][] = [
  ["POST", "/:verb{message:send}", "SendMessage"],
  ["POST", "/:verb{message:stream}", "SendStreamingMessage"],
  ["POST", "/tasks/:idAndVerb{[^/]+:cancel}", "CancelTask"],
  // The specification's text says POST, and its proto file says GET.
  ["POST", "/tasks/:idAndVerb{[^/]+:subscribe}", "SubscribeToTask"],
  ["GET", "/tasks/:idAndVerb{[^/]+:subscribe}", "SubscribeToTask"],
  ["GET", "/tasks/:id", "GetTask"],
  ["GET", "/tasks", "ListTasks"],
  ["POST", CONFIGS, "CreateTaskPushNotificationConfig"],
  ["GET", CONFIGS, "ListTaskPushNotificationConfigs"],
  ["GET", `${CONFIGS}/:id`, "GetTaskPushNotificationConfig"],
  ["DELETE", `${CONFIGS}/:id`, "DeleteTaskPushNotificationConfig"],
  ["GET", "/extendedAgentCard", "GetExtendedAgentCard"],
];

async function serveCard(c: HttpContext): Promise<Response> {
  const { name } = await findExposed(c, c.req.param("name") as string);
  limitStranger(c);
  const card = await buildCard(c.var.site.service, name, getBaseUrl(c));
  const body = JSON.stringify(askedVersion(c) === "0.3" ? cardForBothVersions(card) : AgentCard.toJSON(card));
  const headers = { "cache-control": `max-age=${CARD_MAX_AGE_SECS}`, vary: "a2a-version, origin" };
  return c.body(body, 200, { "content-type": "application/json", ...headers });
}

export function mountA2a(app: Hono<HonoEnv>): void {
  app.get("/a2a/:name/.well-known/agent-card.json", etag(), serveCard);
  app.post("/a2a/:name", serveJsonRpc);
  for (const [verb, path, method] of REST) app.on(verb, `/a2a/:name${path}`, (c) => serveRest(c, method));
}
