import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import { hasTooManyValues, MAX_MESSAGE_VALUES } from "../base/json-count.ts";
import type { Headers } from "../net/retry-after.ts";
import { type Fields, type ModelEndpoint, mergeFields, prepareRequest, type WireRequest } from "./endpoint.ts";
import { isStream, MAX_REFUSAL_BYTES, networkError, statusError, stringifyWellFormed, tooLargeError } from "./http.ts";
import { MAX_REPLY_BYTES, ModelError } from "./model.ts";

/** Events carry far more framing than text. */
const MAX_STREAM_BYTES = 8 * MAX_REPLY_BYTES;
/** A whole reply may come in one event, with its escapes. */
const MAX_EVENT_LENGTH = 2 * MAX_REPLY_BYTES;

/** How a response is cut into events. */
interface Framing {
  mediaType: string;
  isStream(contentType: unknown): boolean;
  /** Gives a function that takes the text piece by piece, and throws once an event is too large. */
  split(onData: (data: string) => void): (text: string) => void;
}

export const SERVER_SENT_EVENTS: Framing = {
  mediaType: "text/event-stream",
  isStream,
  split(onData) {
    const parser = createParser({
      maxBufferSize: MAX_EVENT_LENGTH,
      onError({ type, field, value }) {
        if (type === "max-buffer-size-exceeded") throw tooLargeError();
        // llama.cpp and its forks have sent an error as a field of its own.
        if (field === "error") onData(`{"error":${value}}`);
      },
      onEvent: ({ data }) => onData(data),
    });
    return (text) => parser.feed(text);
  },
};

export const JSON_LINES: Framing = {
  mediaType: "application/x-ndjson",
  isStream: (contentType) => !String(contentType).includes("html"),
  split(onData) {
    let open = "";
    return (text) => {
      const lines = text.split("\n");
      lines[0] = open + lines[0];
      open = lines.pop() as string;
      if (open.length > MAX_EVENT_LENGTH) throw tooLargeError();
      for (const line of lines) if (line.trim()) onData(line);
    };
  },
};

/** Gives a function that takes a stream's text piece by piece, and throws once the stream or an event is too large. */
export function createEventParser(framing: Framing, onData: (data: string) => void): (text: string) => void {
  let size = 0;
  const feed = framing.split((data) => {
    if (hasTooManyValues(data))
      throw new ModelError("permanent", `an event holds more than ${MAX_MESSAGE_VALUES} values`, true);
    onData(data);
  });
  return (text) => {
    const isFirst = size === 0;
    size += Buffer.byteLength(text);
    if (size > MAX_STREAM_BYTES) throw tooLargeError();
    feed(isFirst ? text.replace(/^\uFEFF/, "") : text);
  };
}

/**
 * Posts the body with the provider's and the agent's extra fields, and passes each event's data to `onData` as it arrives.
 * It resolves when the stream ends or `onData` gives true, and closes the connection when `onData` throws.
 */
export function readStream(
  endpoint: ModelEndpoint,
  { url, body, framing }: { url: string; body: Fields; framing: Framing },
  { signal, options }: WireRequest,
  onData: (data: string) => boolean,
): Promise<void> {
  const request = {
    ...prepareRequest(endpoint, url, framing.mediaType),
    method: "POST",
    body: stringifyWellFormed(mergeFields(mergeFields(body, endpoint.provider.extraBody), options)),
  };
  return new Promise((resolve, reject) => {
    const decoder = new StringDecoder();
    const feed = createEventParser(framing, (data) => void (onData(data) && resolve()));
    /** An answer that is not a stream of events. */
    let refusal: { status: number; headers: Headers; text: string } | undefined;
    let refusalSize = 0;
    let abort = (): void => {};

    endpoint.http.dispatch(request, {
      onRequestStart(controller) {
        abort = () => controller.abort(signal.reason);
        if (signal.aborted) abort();
        else signal.addEventListener("abort", abort);
      },
      onResponseStart(_controller, status, headers) {
        refusal =
          status === 200 && framing.isStream(headers["content-type"]) ? undefined : { status, headers, text: "" };
      },
      onResponseData(controller, chunk) {
        try {
          if (!refusal) return feed(decoder.write(chunk));
          refusalSize += chunk.length;
          if (refusalSize > MAX_REFUSAL_BYTES) throw tooLargeError();
          refusal.text += decoder.write(chunk);
        } catch (error) {
          if (!refusal) reject(error);
          controller.abort(error as Error);
        }
      },
      onResponseEnd() {
        signal.removeEventListener("abort", abort);
        try {
          if (refusal) throw statusError(refusal.status, refusal.headers, refusal.text);
          feed("\n\n");
          resolve();
        } catch (error) {
          reject(error);
        }
      },
      onResponseError(_controller, error) {
        signal.removeEventListener("abort", abort);
        // The status says enough, whatever became of the body.
        if (refusal && refusal.status >= 200) reject(statusError(refusal.status, refusal.headers, refusal.text));
        else reject(networkError(error));
      },
    });
  });
}
