import { setMaxListeners } from "node:events";
import { type FetchLike, INTERNAL_ERROR, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { NumberQuoter } from "../../base/exact-numbers.ts";
import { JsonCount, MAX_MESSAGE_VALUES } from "../../base/json-count.ts";
import type { CredentialSlot } from "../../definitions/schemas/common.ts";
import type { Egress, Opened } from "../../net/egress.ts";
import { decompress } from "../../net/response-text.ts";
import { readRetryAfter } from "../../net/retry-after.ts";
import { atMost, MAX_ANSWER_BYTES, McpFault, type McpLink, tooCrowded, tooMuch } from "./link.ts";

const GRACE_MS = 1000;
const NO_BODY = [204, 205];

type Send = StreamableHTTPClientTransport["send"];
type OnExcess = (fault: McpFault) => void;

/** Long numbers are quoted only in a result, since the bounds in a list of tools must stay numbers. */
function streamBody({ body, headers }: Opened, isResult: boolean, onExcess: OnExcess): ReadableStream<Uint8Array> {
  const chunks: AsyncIterator<Buffer> = decompress(body, headers)[Symbol.asyncIterator]();
  const count = new JsonCount();
  const quoter = isResult ? new NumberQuoter() : undefined;
  let size = 0;
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) return controller.close();
      size += value.length;
      if (size <= MAX_ANSWER_BYTES && count.add(value.toString("latin1")).values <= MAX_MESSAGE_VALUES) {
        return controller.enqueue(quoter?.addBytes(value) ?? value);
      }
      const fault = size > MAX_ANSWER_BYTES ? tooMuch() : tooCrowded();
      onExcess(fault);
      throw fault;
    },
    cancel: () => void body.destroy(),
  });
}

/** A `fetch` for the SDK that leaves only through Egress. The SDK never sees a redirect, which it would follow. */
function fetchThrough(egress: Egress, slot: CredentialSlot | undefined, onExcess: OnExcess): FetchLike {
  return async (url, init = {}) => {
    const { method = "GET" } = init;
    const headers = Object.fromEntries(new Headers(init.headers));
    const body = init.body?.toString();
    // Dept wants nothing that a server sends unasked, so a stream is opened only to resume an answer.
    if (method === "GET" && !headers["last-event-id"]) return new Response(null, { status: 405 });
    const signal = init.signal ?? new AbortController().signal;
    setMaxListeners(0, signal);
    const isWrite = body?.includes('"tools/call"') ?? false;
    const response = await egress.open(
      { method, url: String(url), headers, body },
      { slots: slot && [slot], isWrite, signal },
    );
    if (!response.answered) {
      const { sent, refused, error, unauthorized, signIn } = response;
      const traits = { isLost: sent, hadNoEffect: !sent, isRetryable: !refused, unauthorized, signIn };
      throw new McpFault(`${sent ? "gave no answer" : "was not reached"}: ${error}`, traits);
    }
    const { status } = response;
    const isRedirect = status >= 300 && status < 400;
    response.body.on("error", () => {});
    if (isRedirect || NO_BODY.includes(status)) response.body.destroy();
    if (isRedirect) {
      // "See Other" follows a write that was done.
      const isLost = status === 302 || status === 303;
      throw new McpFault(`answered HTTP ${status} (redirects are not followed)`, { isLost, hadNoEffect: !isLost });
    }
    // The SDK's errors carry no headers.
    const waitMs = status === 429 || status === 503 ? readRetryAfter(response.headers) : undefined;
    if (waitMs !== undefined) {
      response.body.destroy();
      const traits = { waitMs, isRetryable: true, isLost: status === 503, hadNoEffect: status !== 503, isAnswer: true };
      throw new McpFault(`answered HTTP ${status}, and asks for a wait of ${Math.ceil(waitMs / 1000)} s`, traits);
    }
    const kept = Object.entries(response.headers).filter(([name]) => /^(content-type|mcp-session-id)$/.test(name));
    return new Response(NO_BODY.includes(status) ? null : streamBody(response, isWrite || method === "GET", onExcess), {
      status,
      headers: kept.map(([name, value]): [string, string] => [name, String(value)]),
    });
  };
}

/** A session on Streamable HTTP. */
export class HttpLink extends StreamableHTTPClientTransport implements McpLink {
  fault?: McpFault;

  constructor(url: string, headers: Record<string, string>, egress: Egress, slot?: CredentialSlot) {
    const fetch = fetchThrough(egress, slot, (fault) => {
      this.fault ??= fault;
      void this.close();
    });
    super(new URL(url), { fetch, requestInit: { headers } });
  }

  /** The SDK would wait out the timeout of a request whose stream ended. For one that has its answer, this is ignored. */
  override send(...[message, options]: Parameters<Send>): Promise<void> {
    if (!("method" in message && "id" in message)) return super.send(message, options);
    const onRequestStreamEnd = (): void => {
      const data = new McpFault("ended its response with no answer", { isLost: true, isRetryable: true });
      this.onmessage?.({ jsonrpc: "2.0", id: message.id, error: { code: INTERNAL_ERROR, message: "", data } });
    };
    return super.send(message, { ...options, onRequestStreamEnd });
  }

  async end(): Promise<void> {
    await atMost(GRACE_MS, this.terminateSession());
    await this.close();
  }
}
