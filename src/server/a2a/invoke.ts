import { LegacyJsonRpcTransportHandler } from "@a2a-js/sdk/compat/v0_3/server";
import { ContentTypeNotSupportedError, RequestMalformedError, VersionNotSupportedError } from "@a2a-js/sdk/errors";
import { type A2ARequestHandler, JsonRpcTransportHandler, ServerCallContext } from "@a2a-js/sdk/server";
import { z } from "zod";
import { admitCaller } from "../http/auth.ts";
import { MAX_BODY_WITH_FILES_BYTES, parseAs, readJson } from "../http/body.ts";
import { eventStream } from "../http/event-stream.ts";
import type { HttpContext } from "../http/site.ts";
import { createHandler, SIGNAL } from "./handler.ts";
import { type A2aVersion, METHODS } from "./params.ts";

// What JSON-RPC and REST share: both come down to a method and its params, in the JSON of one version.

export interface RpcCall {
  version: A2aVersion;
  method: string;
  params: unknown;
}

export type RpcAnswer = { result: unknown } | { results: AsyncIterable<unknown> };

export async function admit(c: HttpContext): Promise<A2ARequestHandler> {
  const { endpoint, exposure } = await admitCaller(c, c.req.param("name") as string);
  return createHandler(endpoint, exposure);
}

/** Major and minor. A request that names none means 0.3. */
export function askedVersion(c: HttpContext): string {
  const given = (c.req.header("a2a-version") ?? c.req.query("A2A-Version"))?.trim() || "0.3";
  return /^(\d+\.\d+)\.\d+$/.exec(given)?.[1] ?? given;
}

export function requireVersion(c: HttpContext, offered: A2aVersion[]): A2aVersion {
  const version = offered.find((version) => version === askedVersion(c));
  if (version) return version;
  const remedy = `Send the header A2A-Version with ${offered.join(" or ")}.`;
  throw new VersionNotSupportedError(`A2A ${askedVersion(c).slice(0, 20)} is not offered here.\n${remedy}`);
}

export class NotJsonType extends ContentTypeNotSupportedError {
  override readonly name = "ContentTypeNotSupportedError";
}

export async function readBody(c: HttpContext): Promise<unknown> {
  const type = c.req.header("content-type") ?? "application/json";
  if (!/^application\/(a2a\+)?json\s*(;|$)/i.test(type) && c.req.header("content-length") !== "0") {
    throw new NotJsonType("The body is not marked as JSON.\nSend Content-Type: application/json.");
  }
  return readJson(c, MAX_BODY_WITH_FILES_BYTES);
}

/** The SDK would send whatever text is thrown to the client. This keeps the error itself, for `toFault` to judge. */
function watched(handler: A2ARequestHandler, failures: unknown[]): A2ARequestHandler {
  const keep = (error: unknown): never => {
    failures.push(error);
    throw error;
  };
  return new Proxy(handler, {
    get:
      (target, name) =>
      (...given: unknown[]) => {
        const result = Reflect.get(target, name)(...given);
        return result instanceof Promise ? result.catch(keep) : result;
      },
  });
}

/** A stream's first event is awaited here, so that a refusal is an ordinary error and not a broken stream. */
async function opened(stream: AsyncGenerator<{ result?: unknown }, void>): Promise<AsyncIterable<unknown>> {
  const first = await stream.next();
  return (async function* () {
    if (!first.done) yield first.value.result;
    for await (const { result } of stream) yield result;
  })();
}

/** The SDK's JSON-RPC handlers do the converting, from the version's JSON and back to it. */
export async function invoke(c: HttpContext, handler: A2ARequestHandler, call: RpcCall): Promise<RpcAnswer> {
  const { version, method } = call;
  const params = parseAs(METHODS[version][method] ?? z.never(), call.params ?? {}, "The request");
  const context = new ServerCallContext({
    requestedVersion: version,
    state: new Map([[SIGNAL, c.var.connection.watch()]]),
  });
  const failures: unknown[] = [];
  const Transport = version === "0.3" ? LegacyJsonRpcTransportHandler : JsonRpcTransportHandler;
  const transport = new Transport(watched(handler, failures));
  const answer = await transport.handle({ jsonrpc: "2.0", id: 1, method, params }, context);
  if (Symbol.asyncIterator in answer) return { results: await opened(answer) };
  if (!("error" in answer)) return { result: answer.result };
  // What the handler has not thrown, the SDK has, for params that it could not convert.
  throw failures[0] ?? new RequestMalformedError((answer.error as { message: string }).message);
}

export function streamResults(c: HttpContext, results: AsyncIterable<unknown>, wrap = (one: unknown) => one): Response {
  return eventStream(c, async function* () {
    for await (const result of results) yield { data: wrap(result) };
  });
}
