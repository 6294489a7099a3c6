import type { Hono } from "hono";
import { DeptError } from "../../base/errors.ts";
import type { Receipt } from "../../service/triggers/deliveries.ts";
import type { HonoEnv, HttpContext } from "../http/site.ts";
import { readUnverifiedBody } from "../http/unverified-body.ts";

const MAX_DELIVERY_BYTES = 2 * 2 ** 20;
const RETRY_SECS = 30;

/** The sender's dashboard shows these to people who may have no access to Dept, so they quote no file. */
function explainRefusal(reason: string | null): DeptError {
  const remedy = "The trigger's history in Dept says why.";
  if (reason === "paused") return new DeptError("unavailable", "The trigger is paused.", "Send it again later.");
  if (reason === "quota") return new DeptError("quota", "The trigger has spent today's quota.", "Send it tomorrow.");
  if (reason === "too_large") return new DeptError("too_large", "The team's request would be too large.", remedy);
  const isOfPayload = reason === "usage" || reason === "conflict";
  return new DeptError(isOfPayload ? "definition" : "unavailable", "The trigger could not start a run.", remedy);
}

/** Only a delivery that needs nothing more gets a 2xx, so a sender that retries loses none. */
function respond(c: HttpContext, receipt: Receipt): Response {
  if ("handshake" in receipt) return c.json(receipt.handshake.body ?? {}, 200, receipt.handshake.headers);
  const { outcome, reason, run, isRepeat } = receipt;
  if (outcome === "started") {
    return c.json({ outcome: isRepeat ? "duplicate" : outcome, run_id: run }, isRepeat ? 200 : 202);
  }
  if (outcome === "ignored" || reason === "own_post" || reason === "loop") return c.json({ outcome, reason });
  throw explainRefusal(reason);
}

export function mountHooks(app: Hono<HonoEnv>): void {
  app.post("/hooks/:slug", async (c) => {
    const delivery = { headers: c.req.raw.headers, readBody: () => readUnverifiedBody(c, MAX_DELIVERY_BYTES) };
    try {
      return respond(c, await c.var.site.service.receiveDelivery(c.req.param("slug").normalize(), delivery));
    } catch (error) {
      const mayPass = error instanceof DeptError && (error.code === "store" || error.code === "unavailable");
      if (mayPass) c.header("retry-after", String(RETRY_SECS));
      throw error;
    }
  });
}
