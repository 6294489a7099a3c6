import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { TextDecoder } from "node:util";
import { getMessage, refuse } from "./errors.ts";
import { formatSize } from "./input-limits.ts";

function createDecoder([first, second]: Uint8Array): TextDecoder {
  if (first === 0xff && second === 0xfe) return new TextDecoder("utf-16le");
  return new TextDecoder(first === 0xfe && second === 0xff ? "utf-16be" : "utf-8");
}

/** Reads UTF-8, or UTF-16 that has a byte-order mark. Bytes that do not fit become U+FFFD. */
export const decodeText = (bytes: Uint8Array): string => createDecoder(bytes).decode(bytes);

export const normalizeLineEnds = (text: string): string => text.replace(/\r\n?/g, "\n");

/** The text as its author wrote it, with lines that end in "\n". Undefined for bytes that would be misread. */
export function decodeStrictly(bytes: Uint8Array, decode = decodeText): string | undefined {
  const text = decode(bytes);
  const isMisread = text.includes("\0") || (text.includes("\ufffd") && !isUtf8(bytes));
  return isMisread ? undefined : normalizeLineEnds(text);
}

export interface BytesRead {
  bytes: Buffer;
  isTooLarge: boolean;
  /** Why the stream ended early. */
  error?: string;
}

/** Stops reading once it is past the limit, and gives no more than that. */
export async function readUpTo(stream: AsyncIterable<Uint8Array>, maxBytes: number): Promise<BytesRead> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  let error: string | undefined;
  try {
    for await (const chunk of stream) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) break;
    }
  } catch (thrown) {
    error = getMessage(thrown);
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, maxBytes)), isTooLarge: size > maxBytes, error };
}

export async function readText(stream: AsyncIterable<Uint8Array>, label: string, maxBytes: number): Promise<string> {
  const { bytes, isTooLarge, error } = await readUpTo(stream, maxBytes);
  if (error !== undefined) refuse(`${label} cannot be read (${error}).`, "Check its path and permissions.");
  if (isTooLarge) refuse(`${label} is larger than ${formatSize(maxBytes)}.`, "Shorten it.");
  const text = decodeStrictly(bytes);
  if (text === undefined) refuse(`${label} is not UTF-8 text.`, "Save it with the UTF-8 encoding.");
  return text;
}

export function readTextFile(path: string, label: string, maxBytes: number): Promise<string> {
  return readText(createReadStream(path), label, maxBytes);
}

async function* streamText(path: string): AsyncIterable<string> {
  let decoder: TextDecoder | undefined;
  for await (const bytes of createReadStream(path)) {
    decoder ??= createDecoder(bytes);
    yield decoder.decode(bytes, { stream: true });
  }
  if (decoder) yield decoder.decode();
}

/** Streams a file of any size, with each line's number. A line past `maxBytes` is not read to its end. */
export async function* readLines(
  path: string,
  maxBytes: number,
  tooLong: (line: number) => Error,
): AsyncIterable<[text: string, line: number]> {
  let open = "";
  let size = 0;
  let line = 1;
  let endsInReturn = false;
  for await (const chunk of streamText(path)) {
    const text = endsInReturn ? chunk.replace(/^\n/, "") : chunk;
    endsInReturn = chunk.endsWith("\r");
    for (const [index, piece] of text.split(/\r\n?|\n/).entries()) {
      if (index > 0) {
        yield [open, line++];
        open = "";
        size = 0;
      }
      size += Buffer.byteLength(piece);
      if (size > maxBytes) throw tooLong(line);
      open += piece;
    }
  }
  yield [open, line];
}
