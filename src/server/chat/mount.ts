import type { Handler, Hono } from "hono";
import type { CallerClient } from "../../service/service.ts";
import { authenticateCaller } from "../http/auth.ts";
import { toFault } from "../http/faults.ts";
import type { HonoEnv, HttpContext } from "../http/site.ts";
import { complete } from "./complete.ts";
import { errorResponse } from "./errors.ts";

function describeModel(c: HttpContext, id: string): object {
  const { title: name, description } = c.var.site.service.describeTeam(id);
  return { id, object: "model", created: 0, owned_by: "dept", name, description };
}

function asCaller(handle: (c: HttpContext, client: CallerClient) => Promise<Response>): Handler<HonoEnv> {
  return async (c) => {
    try {
      return await handle(c, await authenticateCaller(c));
    } catch (error) {
      return errorResponse(c, toFault(c, error));
    }
  };
}

async function listModels(c: HttpContext, client: CallerClient): Promise<Response> {
  return c.json({ object: "list", data: (await client.catalog.listCallable()).map((id) => describeModel(c, id)) });
}

async function getModel(c: HttpContext, client: CallerClient): Promise<Response> {
  const id = String(c.req.param("id")).normalize();
  await client.catalog.admit(id);
  return c.json(describeModel(c, id));
}

export function mountChat(app: Hono<HonoEnv>): void {
  app.get("/v1/models", asCaller(listModels));
  app.get("/v1/models/:id", asCaller(getModel));
  app.post("/v1/chat/completions", asCaller(complete));
}
