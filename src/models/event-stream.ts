import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import type { Dispatcher } from "undici";
import type { Headers } from "../policy/retry-after.ts";
import { isStream, networkError, tooLarge } from "./http.ts";
import { MAX_REPLY_BYTES } from "./model.ts";

/** Events carry far more framing than text. */
const MAX_STREAM_BYTES = 8 * MAX_REPLY_BYTES;
/** Enough of a body to explain an error. */
const MAX_REFUSAL_BYTES = 1024 * 1024;

/** An answer that is not a stream of events. */
export interface Refusal {
  status: number;
  headers: Headers;
  text: string;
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
    const parser = createParser({ onEvent: ({ data }) => void (onData(data) && resolve(undefined)) });
    let refusal: Refusal | undefined;
    let hasText = false;
    let size = 0;
    let abort = (): void => {};

    const take = (text: string): void => {
      if (refusal) refusal.text += text;
      else parser.feed(hasText ? text : text.replace(/^\uFEFF/, ""));
      hasText ||= text !== "";
    };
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
          size += chunk.length;
          if (size > (refusal ? MAX_REFUSAL_BYTES : MAX_STREAM_BYTES)) throw tooLarge();
          take(decoder.write(chunk));
        } catch (error) {
          if (!refusal) reject(error);
          controller.abort(error as Error);
        }
      },
      onResponseEnd() {
        signal.removeEventListener("abort", abort);
        try {
          if (!refusal) take("\n\n");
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
