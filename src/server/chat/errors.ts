import type { Fault } from "../http/faults.ts";
import type { HttpContext } from "../http/site.ts";

export interface ChatFault extends Pick<Fault, "status" | "message"> {
  code: string;
}

/** The names that clients know these by. Any other code stays as it is. */
const CODES: Record<string, string | undefined> = {
  unauthorized: "invalid_api_key",
  not_found: "model_not_found",
  rate_limit: "rate_limit_exceeded",
  quota: "insufficient_quota",
};

const TYPES: Record<number, string | undefined> = {
  401: "authentication_error",
  403: "permission_error",
  424: "run_error",
  429: "rate_limit_error",
};

export function errorBody({ status, code, message }: ChatFault): object {
  const type = TYPES[status] ?? (status < 500 ? "invalid_request_error" : "server_error");
  return { error: { message, type, param: null, code: CODES[code] ?? code } };
}

/** A client is told to try again only after a refusal that passes by itself. */
export function errorResponse(c: HttpContext, fault: ChatFault, more?: object): Response {
  const mayRetry = fault.code === "rate_limit" || fault.code === "unavailable";
  return c.json({ ...errorBody(fault), ...more }, fault.status, { "x-should-retry": String(mayRetry) });
}
