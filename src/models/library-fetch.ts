import type { Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import type { Dispatcher } from "undici";
import { boundedEvents } from "./event-stream.ts";
import { isStream, networkError, notAStream, startOf, statusError, wellFormed } from "./http.ts";
import { joinDeltas, type TextOf } from "./joined-deltas.ts";

/** Each piece is all that has arrived, since a library pays for every piece in several streams of its own. */
function piecesOf(body: Readable, textOf?: TextOf): ReadableStream<Uint8Array> {
  const pieces = body[Symbol.asyncIterator]();
  const decoder = new StringDecoder();
  const check = boundedEvents(() => {});
  return new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await pieces.next();
        try {
          // A library may take the end of the stream for the end of an event.
          const text = done ? "\n\n" : decoder.write(value);
          check(text);
          if (done) controller.close();
          else controller.enqueue(textOf ? Buffer.from(joinDeltas(text, textOf)) : value);
        } catch (error) {
          body.destroy();
          throw error;
        }
      },
      cancel: () => void body.destroy(),
    },
    { highWaterMark: 0 },
  );
}

/**
 * As much of `fetch` as a provider library needs to stream a reply. Anything else is thrown as a ModelError.
 * It follows no redirect, which would carry the key to another host.
 */
export function fetchOn(http: Dispatcher, textOf?: TextOf): typeof fetch {
  return async (url, { headers: sent, body: json, signal } = {}) => {
    const { origin, pathname, search } = new URL(url as string);
    const request = {
      origin,
      path: pathname + search,
      headers: sent as Record<string, string>,
      body: wellFormed(json as string),
    };
    const { statusCode, headers, body } = await http
      .request({ ...request, method: "POST", signal })
      .catch((error) => Promise.reject(networkError(error)));
    if (statusCode !== 200) throw statusError(statusCode, headers, await startOf(body));
    if (!isStream(headers["content-type"])) throw notAStream(await startOf(body));
    // A library may stop reading, and a failure that nobody hears would end the process.
    body.on("error", () => {});
    return new Response(piecesOf(body, textOf));
  };
}
