import { A2A_ERROR_CODE, A2AError, toJsonRpcError } from "@a2a-js/sdk/errors";
import { z } from "zod";
import { NotJson } from "../http/body.ts";
import { type Fault, toFault } from "../http/faults.ts";
import type { HttpContext } from "../http/site.ts";
import { admit, invoke, type RpcCall, readBody, requireVersion, streamResults } from "./invoke.ts";
import { METHODS } from "./params.ts";

const { PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR } = A2A_ERROR_CODE;
/** JSON-RPC's code for a server's own refusals, which the HTTP status tells apart. */
const REFUSED = -32000;

const requestId = z.union([z.string(), z.number(), z.null()]);
const envelope = z.object({
  jsonrpc: z.literal("2.0"),
  id: requestId.optional(),
  method: z.string(),
  params: z.unknown().optional(),
});

type Id = z.infer<typeof requestId>;

function failure(id: Id, error: object): object {
  return { jsonrpc: "2.0", id, error };
}

function toErrorCode({ status }: Fault): number {
  if (status === 400 || status === 413) return INVALID_REQUEST;
  return status === 500 ? INTERNAL_ERROR : REFUSED;
}

/** A fault in a call that was understood is a 200, as JSON-RPC has it. Any other keeps its status, for proxies to see. */
function errorResponse(c: HttpContext, error: unknown, id: Id, isUnderstood: boolean): Response {
  if (error instanceof A2AError) return c.json(failure(id, toJsonRpcError(error)));
  const fault = toFault(c, error);
  const { status, message } = fault;
  if (isUnderstood && (status === 400 || status === 409)) return c.json(failure(id, { code: INVALID_PARAMS, message }));
  return c.json(failure(id, { code: error instanceof NotJson ? PARSE_ERROR : toErrorCode(fault), message }), status);
}

function noSuchMethod({ version, method }: RpcCall): object {
  const other = version === "1.0" ? "0.3" : "1.0";
  const remedy = Object.hasOwn(METHODS[other], method)
    ? `Send the header A2A-Version: ${other} with it.`
    : `Use one of ${Object.keys(METHODS[version]).join(", ")}.`;
  return { code: METHOD_NOT_FOUND, message: `A2A ${version} has no such method.\n${remedy}` };
}

/** In 0.3 a stream's last status says `final`. The SDK marks only a task's end, but a stream ends at a wait too. */
function withFinal({ version, method }: RpcCall, result: unknown): unknown {
  const { kind, status } = result as { kind?: string; status?: { state: string } };
  const isLast =
    status?.state === "input-required" || (status?.state === "auth-required" && method === "message/stream");
  return version === "0.3" && kind === "status-update" && isLast ? { ...(result as object), final: true } : result;
}

export async function serveJsonRpc(c: HttpContext): Promise<Response> {
  let id: Id = null;
  let isUnderstood = false;
  try {
    const handler = await admit(c);
    const body = await readBody(c);
    id = z.object({ id: requestId }).safeParse(body).data?.id ?? null;
    const request = envelope.safeParse(body).data;
    if (!request) {
      const message = 'That is not a JSON-RPC request.\nSend one object, with "jsonrpc": "2.0", an id and a method.';
      return c.json(failure(id, { code: INVALID_REQUEST, message }));
    }
    const call = { version: requireVersion(c, ["1.0", "0.3"]), method: request.method, params: request.params };
    if (!Object.hasOwn(METHODS[call.version], call.method)) return c.json(failure(id, noSuchMethod(call)));
    isUnderstood = true;
    const answer = await invoke(c, handler, call);
    const wrap = (result: unknown): object => ({ jsonrpc: "2.0", id, result });
    if ("result" in answer) return c.json(wrap(answer.result));
    return streamResults(c, answer.results, (result) => wrap(withFinal(call, result)));
  } catch (error) {
    return errorResponse(c, error, id, isUnderstood);
  }
}
