import { text as readAll } from "node:stream/consumers";
import { createParser } from "eventsource-parser";
import { parseExactly } from "../../base/exact-numbers.ts";
import { isRecord } from "../../base/input-limits.ts";
import { findExcessInJson } from "../../base/json-count.ts";
import type { CredentialSlot } from "../../definitions/schemas/common.ts";
import type { Egress, Opened } from "../../net/egress.ts";
import { decompress } from "../../net/response-text.ts";
import { readRetryAfter } from "../../net/retry-after.ts";
import type { Secrets } from "../../net/secrets.ts";
import type { LongStrings } from "./long-strings.ts";
import { PeerError } from "./peer-error.ts";

export interface Access {
  egress: Egress;
  secrets: Secrets;
  slot?: CredentialSlot;
  /** Headers that carry the trace context. */
  trace?: Record<string, string>;
}

/** For one response, streamed or not. It has room for two files of the largest size, in base64. */
const MAX_RESPONSE_BYTES = 32 * 2 ** 20;
const TOO_LARGE = `its response is larger than ${MAX_RESPONSE_BYTES / 2 ** 20} MiB`;
const TASK_NOT_FOUND = -32001;

async function* readChunks({ body, headers }: Opened): AsyncIterable<string> {
  const decoder = new TextDecoder();
  let size = 0;
  for await (const chunk of decompress(body, headers)) {
    size += chunk.length;
    if (size > MAX_RESPONSE_BYTES) throw new PeerError(TOO_LARGE, { isOutcomeUnknown: true });
    yield decoder.decode(chunk, { stream: true });
  }
}

function parseObject(json: string): { value?: Record<string, unknown>; fault?: string } {
  const fault = findExcessInJson(json);
  if (fault) return { fault };
  try {
    const value: unknown = parseExactly(json);
    if (isRecord(value)) return { value };
  } catch {
    // It is no object either.
  }
  return { fault: "is not a JSON object" };
}

/** A file's bytes are masked as bytes, since a change to their base64 would spoil the rest of them. */
function maskField(secrets: Secrets, key: string, value: string): string {
  if (!["raw", "bytes", "fileWithBytes"].includes(key) || /[^\w+/=-]/.test(value)) return secrets.mask(value);
  const bytes = Buffer.from(value, "base64").toString("latin1");
  const masked = secrets.mask(bytes);
  return masked === bytes ? value : Buffer.from(masked, "latin1").toString("base64");
}

/** The SDK quotes and logs what it cannot parse, so it is given only sound JSON, with no secret in it. */
function sanitize(json: string, secrets: Secrets, longStrings?: LongStrings): string {
  const { value, fault } = parseObject(json);
  if (fault) throw new PeerError(`its response ${fault}`, { isOutcomeUnknown: true });
  return JSON.stringify(value, (key, field) => {
    if (typeof field !== "string") return field;
    const masked = maskField(secrets, key, field);
    // An error is thrown by the SDK, so nothing could be put back into it.
    return longStrings && !value?.error ? longStrings.swapOut(masked) : masked;
  });
}

/** An event that the connection cut short is never given. */
async function* readEvents(response: Opened, secrets: Secrets, longStrings?: LongStrings): AsyncIterable<Uint8Array> {
  const events: { event?: string; data: string }[] = [];
  const parser = createParser({ onEvent: (event) => events.push(event) });
  for await (const chunk of readChunks(response)) {
    parser.feed(chunk);
    for (const { event = "message", data } of events.splice(0)) {
      if (data.trim()) yield Buffer.from(`event: ${event}\ndata: ${sanitize(data, secrets, longStrings)}\n\n`);
    }
  }
}

async function readError(response: Opened, secrets: Secrets): Promise<PeerError> {
  const { status, headers } = response;
  const body = parseObject(await readAll(readChunks(response)).catch(() => "")).value ?? {};
  const { code, message = body.detail } = isRecord(body.error) ? body.error : body;
  const said = typeof message === "string" ? `: ${secrets.mask(message)}` : "";
  return new PeerError(`HTTP ${status}${status < 400 ? " (redirects are not followed)" : said}`, {
    // A server can fail after it has begun the work, and "See Other" follows a write that was done.
    isOutcomeUnknown: status === 302 || status === 303 || status >= 500,
    isRetryable: status === 429 || (status >= 500 && status !== 501),
    isUntouched: status === 429,
    isGone: code === TASK_NOT_FOUND || (status === 404 && isRecord(body.error) && !body.jsonrpc),
    retryAfterMs: readRetryAfter(headers),
    status,
  });
}

/** A `fetch` for the SDK that leaves only through Egress. It throws a PeerError for any status but a success. */
export function guardedFetch(access: Access, fallback: AbortSignal, longStrings?: LongStrings): typeof fetch {
  const { egress, secrets, slot, trace } = access;
  return async (input, { method = "GET", headers, body, signal } = {}) => {
    const url = String(input);
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new PeerError("its card names no http or https URL");
    const traced = { ...Object.fromEntries(new Headers(headers)), ...trace };
    const request = { method, url, headers: traced, body: body?.toString() };
    const response = await egress.open(request, {
      slots: slot && [slot],
      isWrite: method !== "GET",
      signal: signal ?? fallback,
    });
    if (!response.answered) {
      const { error, sent, refused, signIn } = response;
      const isUntouched = !sent && !refused;
      throw new PeerError(secrets.mask(error), { isOutcomeUnknown: sent, isRetryable: !refused, isUntouched, signIn });
    }
    if (response.status >= 300) throw await readError(response, secrets);
    if (!/^text\/event-stream/i.test(String(response.headers["content-type"]))) {
      return new Response(sanitize(await readAll(readChunks(response)), secrets));
    }
    const events = readEvents(response, secrets, longStrings)[Symbol.asyncIterator]();
    const stream = new ReadableStream<Uint8Array>({
      async pull(controller) {
        const next = await events.next();
        if (next.done) controller.close();
        else controller.enqueue(next.value);
      },
      cancel: () => void response.body.destroy(),
    });
    return new Response(stream, { headers: { "content-type": "text/event-stream" } });
  };
}
