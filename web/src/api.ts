import { QueryClient, type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { Found } from "../../src/authoring/search.ts";
import type { Problem } from "../../src/base/errors.ts";

/** A problem from the API, or status 0 when the server could not be reached. Its message is "cause\nremedy". */
export class ApiError extends Error {
  readonly status: number;
  readonly problems: Problem[];

  constructor(status: number, message: string, problems: Problem[] = []) {
    super(message);
    this.status = status;
    this.problems = problems;
  }
}

export const queries = new QueryClient({
  defaultOptions: {
    queries: {
      // A server that is restarting is waited for. A refusal is not asked again.
      retry: (failures, error) => failures < 2 && error instanceof ApiError && [0, 502, 503].includes(error.status),
      networkMode: "always",
    },
    mutations: { networkMode: "always" },
  },
});

/** A path in which every value is one encoded segment, or one value of a query: path`/runs/${id}`. */
export function path(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

export const apiUrl = (route: string): string => new URL(`api/v1${route}`, document.baseURI).href;

/** Gives the response of a request that succeeded, and throws an ApiError for any other. */
export async function send(route: string, init?: RequestInit): Promise<Response> {
  const response = await fetch(apiUrl(route), init).catch((error) => {
    throw init?.signal?.aborted
      ? error
      : new ApiError(0, "The server cannot be reached.\nCheck that `dept serve` is running.");
  });
  if (response.ok) return response;
  const { detail = `The server answered ${response.status}.`, problems } = await response.json().catch(() => ({}));
  if (response.status === 401 && route !== "/session") queries.invalidateQueries({ queryKey: ["/session"] });
  throw new ApiError(response.status, detail, problems);
}

export async function api<Result>(method: string, route: string, body?: unknown, init?: RequestInit): Promise<Result> {
  const headers = { ...(body !== undefined && { "content-type": "application/json" }), ...init?.headers };
  const response = await send(route, { ...init, method, headers, body: JSON.stringify(body) });
  return response.status === 204 ? (undefined as Result) : response.json();
}

/** The route is the query's key. `everyMs` asks again while the page is in view. */
export function useApi<Result>(route: string, everyMs?: number): UseQueryResult<Result> {
  return useQuery({
    queryKey: [route],
    queryFn: ({ signal }) => api<Result>("GET", route, undefined, { signal }),
    refetchInterval: everyMs,
  });
}

/** Asks again for all that is shown from routes that start so. */
export function refresh(...starts: string[]): Promise<void> {
  return queries.invalidateQueries({
    predicate: ({ queryKey }) => starts.some((start) => String(queryKey[0]).startsWith(start)),
  });
}

export type Catalog = Found & { problems: Problem[] };

export const useCatalog = (): UseQueryResult<Catalog> => useApi<Catalog>("/catalog");
