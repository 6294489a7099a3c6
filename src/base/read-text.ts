import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { DecodeStream, decodeBuffer } from "encoding-sniffer";
import { DeptError, messageOf } from "./errors.ts";
import { sizeOf } from "./input-limits.ts";

interface Hints {
  isHtml?: boolean;
  /** The one that a server named. */
  charset?: string;
}

/** Only as much is looked at as a byte-order mark takes, since any text may quote HTML's <meta>. */
const BY_MARK = { defaultEncoding: "UTF-8", maxBytes: 3 };

/** Goes by a byte-order mark, then `charset`, then HTML's <meta>, and else UTF-8. What does not fit becomes U+FFFD. */
export function decodeText(bytes: Uint8Array, { isHtml, charset }: Hints = {}): string {
  const options = { ...BY_MARK, ...(isHtml && { maxBytes: 1024 }), transportLayerEncodingLabel: charset };
  return decodeBuffer(bytes as Buffer, options);
}

export const withPlainLineEnds = (text: string): string => text.replace(/\r\n?/g, "\n");

/** The text as its author wrote it, with lines that end in "\n". Gives nothing for bytes that would be misread. */
export function textIn(bytes: Uint8Array, hints?: Hints): string | undefined {
  const text = decodeText(bytes, hints);
  const isMisread = text.includes("\0") || (text.includes("\ufffd") && !isUtf8(bytes));
  return isMisread ? undefined : withPlainLineEnds(text);
}

/** Stops reading at the limit. */
export async function readText(stream: AsyncIterable<Uint8Array>, label: string, maxBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      size += chunk.length;
      if (size > maxBytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new DeptError("usage", `${label} cannot be read (${messageOf(error)}).`, "Check its path and permissions.");
  }
  if (size > maxBytes) throw new DeptError("usage", `${label} is larger than ${sizeOf(maxBytes)}.`, "Shorten it.");
  const text = textIn(Buffer.concat(chunks));
  if (text === undefined)
    throw new DeptError("usage", `${label} is not UTF-8 text.`, "Save it with the UTF-8 encoding.");
  return text;
}

export function readTextFile(path: string, label: string, maxBytes: number): Promise<string> {
  return readText(createReadStream(path), label, maxBytes);
}

/** Streams a file of any size, with each line's number. A line past `maxBytes` is not read to its end. */
export async function* linesOf(
  path: string,
  maxBytes: number,
  tooLong: (line: number) => Error,
): AsyncIterable<[text: string, line: number]> {
  let [open, size, line, endsInReturn] = ["", 0, 1, false];
  // An error in either stream reaches whoever reads the last.
  for await (const chunk of pipeline(createReadStream(path), new DecodeStream(BY_MARK), () => {})) {
    const text: string = endsInReturn ? chunk.replace(/^\n/, "") : chunk;
    endsInReturn = chunk.endsWith("\r");
    for (const [index, piece] of text.split(/\r\n?|\n/).entries()) {
      if (index > 0) {
        yield [open, line++];
        [open, size] = ["", 0];
      }
      size += Buffer.byteLength(piece);
      if (size > maxBytes) throw tooLong(line);
      open += piece;
    }
  }
  yield [open, line];
}
