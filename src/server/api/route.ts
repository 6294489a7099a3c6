import type { Hono } from "hono";
import { z } from "zod";
import { DeptError } from "../../base/errors.ts";
import { type Dept, deptOf } from "../../engine/open.ts";
import type { Worker } from "../../engine/worker.ts";
import type { Role } from "../../journal/access-store.ts";
import { Caller } from "../../service/caller.ts";
import type { Principal } from "../../service/tokens.ts";
import { authenticate } from "../http/auth.ts";
import { parseAs, readJson } from "../http/body.ts";
import type { Env, Exchange } from "../site.ts";

export const API_ROOT = "/api/v1";

export const ADMINS: Role[] = ["admin"];
export const READERS: Role[] = ["admin", "approver", "viewer"];
export const EVERY_ROLE: Role[] = [...READERS, "caller"];

export interface Call<Query = unknown, Body = unknown> {
  c: Exchange;
  worker: Worker;
  dept: Dept;
  principal: Principal;
  /** Set for the role caller, which must then go through it for everything. */
  caller?: Caller;
  /** The `{id}` or `{name}` in the path. */
  param(name: string): string;
  query: Query;
  body: Body;
}

/** One table gives the routes, who may use them, their validation and the OpenAPI document. */
export interface Route<Query = unknown, Body = unknown> {
  method: "get" | "post" | "put" | "patch" | "delete";
  /** Under the API's root, with parameters in braces. */
  path: string;
  operation: string;
  summary: string;
  roles: Role[];
  query?: z.ZodType<Query>;
  /** Request headers that it reads, with their meanings. */
  headers?: Record<string, string>;
  /** A media type means that the handler reads or writes the bytes itself. */
  body?: z.ZodType<Body> | "*/*";
  /** With none, it answers 204. */
  response?: z.ZodType | "*/*" | "text/event-stream";
  status?: 201;
  handle(call: Call<Query, Body>): Promise<unknown>;
}

export function route<Query = unknown, Body = unknown>(definition: Route<Query, Body>): Route {
  return definition;
}

async function answer(c: Exchange, { roles, query, body, response, status, handle }: Route): Promise<Response> {
  const { worker } = c.var.site;
  const principal = await authenticate(c);
  if (!roles.includes(principal.role)) {
    throw new DeptError("forbidden", `The role ${principal.role} may not do this.`, `It needs: ${roles.join(" or ")}.`);
  }
  const result = await handle({
    c,
    worker,
    dept: deptOf(worker),
    principal,
    caller: principal.role === "caller" ? new Caller(worker, principal) : undefined,
    param: (name) => (c.req.param(name) as string).normalize(),
    query: parseAs(query ?? z.strictObject({}), c.req.query(), "The query"),
    body: typeof body === "object" ? parseAs(body, (await readJson(c)) ?? {}, "The body") : undefined,
  });
  if (typeof response === "string") return result as Response;
  return response ? c.json(result, status) : c.body(null, 204);
}

export function mountRoutes(app: Hono<Env>, routes: Route[]): void {
  for (const one of routes) {
    app.on(one.method, API_ROOT + one.path.replaceAll(/\{(\w+)\}/g, ":$1"), (c) => answer(c, one));
  }
}
