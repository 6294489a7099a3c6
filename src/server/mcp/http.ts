import { randomUUID } from "node:crypto";
import {
  createMcpHandler,
  isInitializeRequest,
  isJSONRPCNotification,
  isJSONRPCRequest,
} from "@modelcontextprotocol/server";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { refuse } from "../../base/errors.ts";
import type { Endpoint } from "../endpoint.ts";
import { NotJson, readJson } from "../http/body.ts";
import { eventStream } from "../http/event-stream.ts";
import { toFault } from "../http/faults.ts";
import type { HttpContext } from "../http/site.ts";
import { createMcpServer } from "./server.ts";

const SESSION = "mcp-session-id";
const CANCELED = Symbol("canceled");

/** The requests under way of 2025-era clients, which cancel one by sending another. */
type Calls = Map<string, AbortController>;

async function readMessage(c: HttpContext): Promise<unknown> {
  const message = await readJson(c);
  if (message === undefined) throw new NotJson();
  // A batch would start many runs at the price of one request.
  if (Array.isArray(message)) refuse("A batch is not taken.", "Send one message in each request.");
  return message;
}

/** A session holds nothing. Its id only tells apart the clients of one token, whose request ids are alike. */
function keepSession(c: HttpContext, scope: unknown[], message: unknown, ending: AbortController, calls: Calls): void {
  const session = c.req.header(SESSION);
  const toKey = (id: unknown): string => JSON.stringify([...scope, session, id]);
  if (session === undefined || isInitializeRequest(message)) return;
  if (isJSONRPCRequest(message)) {
    const key = toKey(message.id);
    calls.set(key, ending);
    c.var.connection.onEnd(() => calls.get(key) === ending && calls.delete(key));
  } else if (isJSONRPCNotification(message) && message.method === "notifications/cancelled") {
    calls.get(toKey(message.params?.requestId))?.abort(CANCELED);
  }
}

/** The library's stream goes out through ours, which drops a client that has stalled or has lost its grant. */
function relay(c: HttpContext, response: Response): Response {
  const { body, headers } = response;
  if (!body || !headers.get("content-type")?.startsWith("text/event-stream")) return response;
  return eventStream(c, async function* () {
    const events = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
    for await (const { event, data } of events) yield { event, data };
  });
}

export async function answerOverHttp(c: HttpContext, endpoint: Endpoint, calls: Calls): Promise<Response> {
  const { method, url, headers } = c.req.raw;
  const parsedBody = method === "POST" ? await readMessage(c) : undefined;
  const ending = new AbortController();
  const request = new Request(url, { method, headers, signal: ending.signal });
  // A Request that has been garbage-collected no longer follows its signal, so this listener holds on to it.
  c.var.connection.onEnd(() => ending.abort(request));
  keepSession(c, [c.var.who, endpoint.team], parsedBody, ending, calls);
  const explain = (error: unknown): string => toFault(c, error).message;
  const handler = createMcpHandler(
    // Since 2026, closing the stream is how a client cancels. Before that, it was not to be taken so.
    ({ era }) =>
      createMcpServer({ ...endpoint, explain, isCancel: () => era === "modern" || ending.signal.reason === CANCELED }),
    { responseMode: "sse", keepAliveMs: 0 },
  );
  const response = relay(c, await handler.fetch(request, { parsedBody }));
  if (isInitializeRequest(parsedBody)) response.headers.set(SESSION, randomUUID());
  return response;
}
