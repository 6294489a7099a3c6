import type { Hono } from "hono";
import { z } from "zod";
import type { Caller, Person, Role } from "../../service/principal.ts";
import { requireRole } from "../../service/scopes/scope.ts";
import type { Client } from "../../service/service.ts";
import { authenticate } from "../http/auth.ts";
import { parseAs, readJson } from "../http/body.ts";
import type { HonoEnv, HttpContext } from "../http/site.ts";

export const API_ROOT = "/api/v1";

/** The names that a path has in braces. */
export type ParamNames<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | ParamNames<Rest> : never;

export interface Call<Query = unknown, Body = unknown, Path = string> {
  c: HttpContext;
  principal: Person | Caller;
  /** The service, bound to that principal. */
  client: Client;
  params: Record<ParamNames<Path>, string>;
  query: Query;
  body: Body;
}

/** A method, and a path under the API's root with its parameters in braces. */
type Endpoint = `${"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} /${string}`;
/** A media type means that the handler reads or writes the bytes itself. */
type BodySchema = z.ZodType | "*/*" | undefined;
type ResponseSchema = BodySchema | "text/event-stream";
type Parsed<Schema> = Schema extends z.ZodType ? z.output<Schema> : undefined;

/** What a handler must give to meet its route's response. */
type Answer<Schema> = Schema extends z.ZodType ? z.output<Schema> : Schema extends string ? Response : unknown;

/** One table gives the routes, who may use them, their validation, the OpenAPI document and the web client's types. */
export interface Route<
  Path extends Endpoint = Endpoint,
  Query extends z.ZodType | undefined = z.ZodType | undefined,
  Body extends BodySchema = BodySchema,
  Schema extends ResponseSchema = ResponseSchema,
  Result = unknown,
> {
  endpoint: Path;
  operation: string;
  summary: string;
  /** The service refuses other roles too. Here they are refused before the body is read. */
  roles: Role[];
  query?: Query;
  /** Request headers that it reads, with their meanings. */
  headers?: Record<string, string>;
  body?: Body;
  /** For a JSON body that may be larger than others. */
  maxBodyBytes?: number;
  /** With none, it answers 204. */
  response?: Schema;
  status?: 201;
  /** It changes nothing, or must be carried out each time that it is sent. */
  isRepeatable?: true;
  handle(call: Call<Parsed<Query>, Parsed<Body>, Path>): Promise<Result>;
}

/** A handler compiles only if what it gives meets the response's schema. */
export function route<
  Path extends Endpoint,
  Result extends Answer<Schema>,
  Query extends z.ZodType | undefined = undefined,
  Body extends BodySchema = undefined,
  Schema extends ResponseSchema = undefined,
>(
  endpoint: Path,
  rest: Omit<Route<Path, Query, Body, Schema, Result>, "endpoint">,
): Route<Path, Query, Body, Schema, Result> {
  return { endpoint, ...rest };
}

/** Whether a repeat under one `Idempotency-Key` is given the first answer. A route that reads the header keeps its own rule. */
export function replaysAnswer({ endpoint, isRepeatable, headers, body, response }: Route): boolean {
  const isJson = typeof body !== "string" && typeof response !== "string";
  return isJson && !endpoint.startsWith("GET") && !isRepeatable && !headers?.["Idempotency-Key"];
}

async function answer(c: HttpContext, route: Route): Promise<Response> {
  const { roles, query, body, response, status, handle } = route;
  const principal = await authenticate(c);
  requireRole(principal.role, roles);
  const call = {
    c,
    principal,
    client: c.var.site.service.as(principal),
    params: Object.fromEntries(Object.entries<string>(c.req.param()).map(([name, value]) => [name, value.normalize()])),
    query: parseAs(query ?? z.strictObject({}), c.req.query(), "The query"),
    body:
      typeof body === "object" ? parseAs(body, (await readJson(c, route.maxBodyBytes)) ?? {}, "The body") : undefined,
  };
  const key = replaysAnswer(route) && c.req.header("idempotency-key");
  const request = [key, route.endpoint, call.params, call.query, call.body];
  const result = await (key ? call.client.actions.once(request, () => handle(call)) : handle(call));
  if (typeof response === "string") return result as Response;
  return response ? c.json(result, status) : c.body(null, 204);
}

export function mountRoutes(app: Hono<HonoEnv>, routes: readonly Route[]): void {
  for (const one of routes) {
    const [method = "", path = ""] = one.endpoint.split(" ");
    app.on(method, API_ROOT + path.replaceAll(/\{(\w+)\}/g, ":$1"), (c) => answer(c, one));
  }
}
