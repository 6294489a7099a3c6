import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import type { Dispatcher } from "undici";
import { isCrowded, MAX_MESSAGE_VALUES } from "../definitions/json-count.ts";
import type { Headers } from "../policy/retry-after.ts";
import { isStream, networkError, tooLarge } from "./http.ts";
import { MAX_REPLY_BYTES, ModelError } from "./model.ts";

/** Events carry far more framing than text. */
const MAX_STREAM_BYTES = 8 * MAX_REPLY_BYTES;
/** A whole reply may come in one event, with its escapes. */
const MAX_EVENT_LENGTH = 2 * MAX_REPLY_BYTES;
/** Enough of a body to explain an error. */
const MAX_REFUSAL_BYTES = 1024 * 1024;

/** An answer that is not a stream of events. */
export interface Refusal {
  status: number;
  headers: Headers;
  text: string;
}

/** Gives a function that takes a stream's text piece by piece, and throws once the stream or an event is too large. */
export function boundedEvents(onData: (data: string) => void): (text: string) => void {
  let size = 0;
  const parser = createParser({
    maxBufferSize: MAX_EVENT_LENGTH,
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw tooLarge();
    },
    onEvent({ data }) {
      if (isCrowded(data))
        throw new ModelError("permanent", `an event holds more than ${MAX_MESSAGE_VALUES} values`, true);
      onData(data);
    },
  });
  return (text) => {
    const isFirst = size === 0;
    size += Buffer.byteLength(text);
    if (size > MAX_STREAM_BYTES) throw tooLarge();
    parser.feed(isFirst ? text.replace(/^\uFEFF/, "") : text);
  };
}

/**
 * Passes each event's data to `onData`, straight from the socket: a Node stream in between costs a tenth of the CPU.
 * It resolves when the stream ends or `onData` gives true, and closes the connection when `onData` throws.
 */
export function readEvents(
  http: Dispatcher,
  request: Dispatcher.DispatchOptions,
  signal: AbortSignal,
  onData: (data: string) => boolean,
): Promise<Refusal | undefined> {
  return new Promise((resolve, reject) => {
    const decoder = new StringDecoder();
    const feed = boundedEvents((data) => void (onData(data) && resolve(undefined)));
    let refusal: Refusal | undefined;
    let refusalSize = 0;
    let abort = (): void => {};

    http.dispatch(request, {
      onRequestStart(controller) {
        abort = () => controller.abort(signal.reason);
        if (signal.aborted) abort();
        else signal.addEventListener("abort", abort);
      },
      onResponseStart({ rawHeaders }, status, headers) {
        // These are views of the first read. Their list outlives young collections, and would keep it until a full one.
        if (Array.isArray(rawHeaders)) rawHeaders.length = 0;
        refusal = status === 200 && isStream(headers["content-type"]) ? undefined : { status, headers, text: "" };
      },
      onResponseData(controller, chunk) {
        try {
          if (!refusal) return feed(decoder.write(chunk));
          refusalSize += chunk.length;
          if (refusalSize > MAX_REFUSAL_BYTES) throw tooLarge();
          refusal.text += decoder.write(chunk);
        } catch (error) {
          if (!refusal) reject(error);
          controller.abort(error as Error);
        }
      },
      onResponseEnd() {
        signal.removeEventListener("abort", abort);
        try {
          if (!refusal) feed("\n\n");
          resolve(refusal);
        } catch (error) {
          reject(error);
        }
      },
      onResponseError(_controller, error) {
        signal.removeEventListener("abort", abort);
        // The status says enough, whatever became of the body.
        if (refusal && refusal.status >= 200) resolve(refusal);
        else reject(networkError(error));
      },
    });
  });
}
