import { STATUS_CODES } from "node:http";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { DeptError, type DeptErrorCode, type Problem } from "../../base/errors.ts";
import type { HttpContext } from "./site.ts";

const DAY_MS = 86_400_000;

const STATUSES: Record<DeptErrorCode, ContentfulStatusCode> = {
  usage: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  definition: 422,
  rate_limit: 429,
  quota: 429,
  store: 503,
  unavailable: 503,
};

/** An error as a client may be told it. Each protocol puts it in its own shape. */
export interface Fault {
  status: ContentfulStatusCode;
  code: DeptErrorCode | "internal";
  message: string;
  problems: Problem[];
}

/** Logs what the client is not told, and sets the headers that go with the status. Thrown text never reaches a client. */
export function toFault(c: HttpContext, error: unknown): Fault {
  const { log } = c.var.site;
  const isOwn = error instanceof DeptError && error.code !== "store";
  const hidden = isOwn ? error.cause : error;
  if (hidden instanceof Error) {
    const text = hidden instanceof DeptError ? hidden.message : (hidden.stack ?? hidden.message);
    log.error({ path: c.req.path, error: text }, "request failed");
  }
  if (!isOwn) {
    const [status, code] = error instanceof DeptError ? ([503, "store"] as const) : ([500, "internal"] as const);
    return { status, code, message: "The server failed.\nIts log says why.", problems: [] };
  }
  if (error.code === "unauthorized") c.header("www-authenticate", "Bearer");
  if (error.code === "quota") c.header("retry-after", String(Math.ceil((DAY_MS - (Date.now() % DAY_MS)) / 1000)));
  // The rest of the body has not been read, so the connection cannot serve another request.
  if (error.code === "too_large") c.header("connection", "close");
  return { status: STATUSES[error.code], code: error.code, message: error.message, problems: error.problems };
}

/** RFC 9457. */
function toResponse(c: HttpContext, { status, code, message, problems }: Fault): Response {
  const title = STATUS_CODES[status];
  const problem = { title, status, code, detail: message, ...(problems.length > 0 && { problems }) };
  return c.body(JSON.stringify(problem), status, { "content-type": "application/problem+json" });
}

export const problemResponse = (error: unknown, c: HttpContext): Response => toResponse(c, toFault(c, error));

/** For a request that no route took. `allowed` are the methods that its path has. */
export function unroutedResponse(c: HttpContext, allowed: string[]): Response {
  if (allowed.length === 0 || allowed.includes(c.req.method)) {
    const remedy = c.req.path.endsWith("/agent-card.json")
      ? "Each agent has an address of its own, /a2a/<name>, with its card under that."
      : "See /api/v1/openapi.json.";
    return problemResponse(new DeptError("not_found", "There is no such route.", remedy), c);
  }
  c.header("allow", allowed.join(", "));
  const message = `This route does not take ${c.req.method}.\nUse one of ${allowed.join(", ")}.`;
  return toResponse(c, { status: 405, code: "usage", message, problems: [] });
}
