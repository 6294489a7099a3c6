import { QueryClient, queryOptions, type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { z } from "zod";
import type { ApiRoute } from "../../src/server/api/mount.ts";
import type { ParamNames } from "../../src/server/api/route.ts";
import { createOnce } from "./once.ts";

/** The server's own routes, by method and path, so a call that does not fit its route does not compile. */
type Routes = { [Route in ApiRoute as Route["endpoint"]]: Route };
type Endpoint = keyof Routes;
type Input<Schema> = Schema extends z.ZodType ? z.input<Schema> : Schema extends string ? Blob : never;

export type Answer<Name extends Endpoint> = Awaited<ReturnType<Routes[Name]["handle"]>>;
export type Body<Name extends Endpoint> = Input<Routes[Name]["body"]>;

/** The path's parameters by their names, and the rest of the request. */
type Args<Name extends Endpoint> = Record<ParamNames<Name>, string> & {
  query?: Partial<Record<keyof Input<Routes[Name]["query"]>, string | number | boolean>>;
  body?: Body<Name>;
  headers?: Record<string, string>;
  signal?: AbortSignal;
};

/** A problem from the API, or status 0 when the server could not be reached. Its message is "cause\nremedy". */
export class ApiError extends Error {
  readonly status: number;
  /** The server's own answer never came, so the request may have been carried out. */
  readonly isLost: boolean;

  constructor(status: number, message: string, isLost = false) {
    super(message);
    this.status = status;
    this.isLost = isLost;
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): error is ApiError =>
  error instanceof ApiError && statuses.includes(error.status);

export const queries = new QueryClient({
  defaultOptions: {
    queries: {
      // A server that is restarting is waited for. A refusal is not asked again.
      retry: (failures, error) => failures < 2 && hasStatus(error, 0, 502, 503),
      networkMode: "always",
    },
    mutations: { networkMode: "always" },
  },
});

/** A path in which every value is one encoded segment, or one value of a query: path`/runs/${id}`. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** A query string of those values that are not undefined or empty. */
export function formatQuery(values: object): string {
  return String(new URLSearchParams(Object.entries(values).filter(([, value]) => value !== undefined && value !== "")));
}

export const apiUrl = (route: string): string => new URL(`api/v1${route}`, document.baseURI).href;

function buildRoute<Name extends Endpoint>(endpoint: Name, args: Args<Name>): string {
  const fill = (_braces: string, name: ParamNames<Name>): string => encodeURIComponent(args[name]);
  const route = endpoint.replace(/^\w+ /, "").replaceAll(/\{(\w+)\}/g, fill);
  return args.query ? `${route}?${formatQuery(args.query)}` : route;
}

function throwUnreachable(error: unknown, signal?: AbortSignal): never {
  if (signal?.aborted) throw error;
  throw new ApiError(0, "The server cannot be reached.\nCheck that `dept serve` is running.", true);
}

/** Gives the response of a request that succeeded, and throws an ApiError for any other. */
export async function send<Name extends Endpoint>(endpoint: Name, args: Args<Name>): Promise<Response> {
  const { body, signal } = args;
  const route = buildRoute(endpoint, args);
  const isJson = body !== undefined && !((body as unknown) instanceof Blob);
  const init = {
    method: endpoint.split(" ")[0],
    headers: { ...(isJson && { "content-type": "application/json" }), ...args.headers },
    body: isJson ? JSON.stringify(body) : (body as Blob | undefined),
    signal,
  };
  const response = await fetch(apiUrl(route), init).catch((error) => throwUnreachable(error, signal));
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  if (response.status === 401 && route !== "/session") queries.invalidateQueries({ queryKey: ["/session"] });
  const isFromProxy = detail === undefined && response.status >= 500;
  throw new ApiError(response.status, detail ?? `The server answered ${response.status}.`, isFromProxy);
}

async function ask<Name extends Endpoint>(endpoint: Name, args: Args<Name>): Promise<Answer<Name>> {
  const response = await send(endpoint, args);
  if (response.status === 204) return undefined as Answer<Name>;
  return response.json().catch((error) => throwUnreachable(error, args.signal));
}

const sendOnce = createOnce((error) => error instanceof ApiError && error.isLost);

/** A request that changes something takes effect once, however often it is pressed for or its answer is lost. */
export function api<Name extends Endpoint>(endpoint: Name, args: Args<Name>): Promise<Answer<Name>> {
  // What can be aborted is a read, and a file is stored under its hash.
  if (endpoint.startsWith("GET") || args.signal || (args.body as unknown) instanceof Blob) return ask(endpoint, args);
  const askUnder = (key: string) => ask(endpoint, { ...args, headers: { "idempotency-key": key, ...args.headers } });
  return sendOnce(JSON.stringify([endpoint, args]), askUnder).catch((error) => {
    if (!error.isLost) throw error;
    const remedy = "Try again when it is back. That is safe: it is not done twice.";
    throw new ApiError(
      error.status,
      `The server cannot be reached, so it is not known whether this was done.\n${remedy}`,
      true,
    );
  });
}

/** The route is the query's key, with any values that should make it a new query. */
export function apiQuery<Name extends Endpoint & `GET ${string}`>(
  endpoint: Name,
  args: Args<Name>,
  ...keys: unknown[]
) {
  return queryOptions({
    queryKey: [buildRoute(endpoint, args), ...keys],
    queryFn: ({ signal }) => api(endpoint, { ...args, signal }),
  });
}

/** `everyMs` asks again while the page is in view. */
export function useApi<Name extends Endpoint & `GET ${string}`>(
  endpoint: Name,
  args: Args<Name>,
  everyMs?: number,
): UseQueryResult<Answer<Name>> {
  return useQuery({ ...apiQuery(endpoint, args), refetchInterval: everyMs });
}

/** Asks again for all that is shown from routes that start so. */
export function refresh(...starts: string[]): Promise<void> {
  return queries.invalidateQueries({
    predicate: ({ queryKey }) => starts.some((start) => String(queryKey[0]).startsWith(start)),
  });
}

/** A caller is given less, and cannot sign in. */
export type Catalog = Extract<Answer<"GET /catalog">, { unreadable: unknown }>;

export const useCatalog = () => useApi("GET /catalog", {}) as UseQueryResult<Catalog>;
