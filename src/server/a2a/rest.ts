import { A2AError, RequestMalformedError, restStatusFor, toRestErrorBody } from "@a2a-js/sdk/errors";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { refuse } from "../../base/errors.ts";
import { isRecord } from "../../base/input-limits.ts";
import { toFault } from "../http/faults.ts";
import type { HttpContext } from "../http/site.ts";
import { admit, invoke, NotJsonType, readBody, requireVersion, streamResults } from "./invoke.ts";

const A2A_JSON = "application/a2a+json";

/** The names that google.rpc.Status gives to HTTP statuses. */
const STATUS_NAMES: Record<number, string | undefined> = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  409: "ABORTED",
  413: "INVALID_ARGUMENT",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
};

function json(c: HttpContext, body: unknown, status = 200): Response {
  const type = c.req.header("accept")?.includes(A2A_JSON) ? A2A_JSON : "application/json";
  return c.body(JSON.stringify(body), status as ContentfulStatusCode, { "content-type": type });
}

function restError(c: HttpContext, error: unknown): Response {
  if (error instanceof A2AError) {
    const status = error instanceof NotJsonType ? 415 : restStatusFor(error);
    return json(c, toRestErrorBody(error, status), status);
  }
  const { status, message } = toFault(c, error);
  if (status === 400) return json(c, toRestErrorBody(new RequestMalformedError(message), status), status);
  return json(c, { error: { code: status, status: STATUS_NAMES[status] ?? "INTERNAL", message, details: [] } }, status);
}

/** The path has the last word, so that a body cannot name another task. */
async function readParams(c: HttpContext): Promise<object> {
  const given = c.req.method === "POST" ? ((await readBody(c)) ?? {}) : c.req.query();
  if (!isRecord(given)) refuse("The body is not an object.", "Send one JSON object.");
  const { taskId, id, idAndVerb } = c.req.param();
  const inPath = Object.entries({ taskId, id: id ?? idAndVerb?.replace(/:\w+$/, "") }).filter(([, value]) => value);
  const { task_id: _task, ...rest } = given;
  return { ...rest, ...Object.fromEntries(inPath) };
}

export async function serveRest(c: HttpContext, method: string): Promise<Response> {
  try {
    const handler = await admit(c);
    const version = requireVersion(c, ["1.0"]);
    const answer = await invoke(c, handler, { version, method, params: await readParams(c) });
    return "result" in answer ? json(c, answer.result ?? {}) : streamResults(c, answer.results);
  } catch (error) {
    return restError(c, error);
  }
}
