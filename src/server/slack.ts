import type { Hono } from "hono";
import type { HonoEnv } from "./http/site.ts";
import { readUnverifiedBody } from "./http/unverified-body.ts";

const MAX_REQUEST_BYTES = 2 ** 20;

/** The request URL of a Slack app, for its events and its clicks. Any answer but a 200 makes Slack send an event again. */
export function mountSlack(app: Hono<HonoEnv>): void {
  app.post("/channels/:name", async (c) => {
    const readBody = () => readUnverifiedBody(c, MAX_REQUEST_BYTES);
    const answer = await c.var.site.slack.receiveRequest(c.req.param("name").normalize(), c.req.raw.headers, readBody);
    return answer ? c.json(answer) : c.body(null, 200);
  });
}
