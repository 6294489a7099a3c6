import type { Hono } from "hono";
import type { Caller } from "../../service/caller.ts";
import { authenticateCaller } from "../http/auth.ts";
import { faultOf } from "../http/faults.ts";
import type { Env, Exchange } from "../site.ts";
import { complete } from "./complete.ts";
import { errorResponse } from "./errors.ts";

function modelOf({ worker }: Caller, id: string): object {
  const { agents, departments } = worker.project.catalog;
  const { name = id, description } = (departments.get(id) ?? agents.get(id))?.value ?? {};
  return { id, object: "model", created: 0, owned_by: "dept", name, description };
}

function forCaller(handle: (c: Exchange, caller: Caller) => Promise<Response>): (c: Exchange) => Promise<Response> {
  return async (c) => {
    try {
      return await handle(c, await authenticateCaller(c));
    } catch (error) {
      return errorResponse(c, faultOf(c, error));
    }
  };
}

async function listModels(c: Exchange, caller: Caller): Promise<Response> {
  return c.json({ object: "list", data: (await caller.targets()).map((id) => modelOf(caller, id)) });
}

async function getModel(c: Exchange, caller: Caller): Promise<Response> {
  const id = String(c.req.param("id")).normalize();
  await caller.admit(id);
  return c.json(modelOf(caller, id));
}

export function mountChat(app: Hono<Env>): void {
  app.get("/v1/models", forCaller(listModels));
  app.get("/v1/models/:id", forCaller(getModel));
  app.post("/v1/chat/completions", forCaller(complete));
}
