import { pipeline, type Readable, type Transform } from "node:stream";
import { constants, createBrotliDecompress, createUnzip } from "node:zlib";
import { decodeBuffer } from "encoding-sniffer";
import { readUpTo } from "../base/read-text.ts";
import type { Headers } from "./retry-after.ts";

// A flush at the end, where the default is an error, lets a response with no body name an encoding.
const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
const DECODERS = new Map([
  ["gzip", unzip],
  ["deflate", unzip],
  ["br", () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
]);

export const ACCEPTED_ENCODINGS = "gzip, br";

export function decompress(body: Readable, headers: Headers): Readable {
  const decoder = DECODERS.get(String(headers["content-encoding"]).toLowerCase());
  // An error in either stream reaches whoever reads the last.
  return decoder ? pipeline(body, decoder(), () => {}) : body;
}

interface Encoding {
  isHtml?: boolean;
  /** The one that the server named. */
  charset?: string;
}

/** Goes by a byte-order mark, then `charset`, then HTML's <meta>, and else UTF-8. Bytes that do not fit become U+FFFD. */
export function decodeWebText(bytes: Uint8Array, { isHtml, charset }: Encoding): string {
  // Any text may quote a <meta>, so outside HTML only the three bytes of a mark are looked at.
  const options = { defaultEncoding: "UTF-8", maxBytes: isHtml ? 1024 : 3, transportLayerEncodingLabel: charset };
  return decodeBuffer(bytes as Buffer, options);
}

/** Undefined for what is not text. Half a character at the end is left out, so that a cut secret is still recognised. */
export function decodeServedText(bytes: Uint8Array, encoding: Encoding): string | undefined {
  try {
    const text = decodeWebText(bytes, encoding);
    return text.includes("\0") ? undefined : text.replace(/\ufffd$/, "");
  } catch {
    // The Encoding Standard bars a few charsets, such as ISO-2022-KR.
    return undefined;
  }
}

/**
 * Reads in the charset that the server names, else UTF-8. `maxBytes` counts what is left after decompression.
 * `cut` says why the text is not all that the server had to say.
 */
export async function readResponse(body: Readable, headers: Headers, maxBytes: number) {
  const { bytes, isTooLarge, error } = await readUpTo(decompress(body, headers), maxBytes);
  const cut = error ?? (isTooLarge ? `it is larger than max_response_bytes (${maxBytes})` : undefined);
  const contentType = String(headers["content-type"] ?? "application/octet-stream");
  const text = decodeServedText(bytes, { charset: /;\s*charset="?([^";]+)/i.exec(contentType)?.[1] });
  return { text: text ?? `[The response is ${contentType}, which is not text.]`, cut };
}
