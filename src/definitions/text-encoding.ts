import sniffEncoding from "html-encoding-sniffer";
import { DeptError } from "./errors.ts";

interface Hints {
  isHtml?: boolean;
  /** The one that a server named. */
  charset?: string;
  /** Bytes that do not fit become U+FFFD, for text whose author cannot be asked to save it again. */
  isLenient?: boolean;
}

/** Goes by a byte-order mark, then `charset`, then HTML's own <meta>, and else UTF-8. Lines end in "\n". */
export function decodeText(bytes: Uint8Array, { isHtml, charset, isLenient }: Hints = {}): string {
  // "xml" only turns off the search for <meta>.
  const options = { xml: !isHtml, transportLayerEncodingLabel: charset, defaultEncoding: "UTF-8" };
  const encoding = sniffEncoding(bytes, options);
  let text: string;
  try {
    const decoder = new TextDecoder(encoding, { fatal: !isLenient });
    // As a stream, since Node 20 otherwise takes windows-1252 for Latin-1. A download may end in half a character.
    text = decoder.decode(bytes, { stream: true }) + (isLenient ? "" : decoder.decode());
  } catch {
    throw new DeptError("usage", `is not ${encoding} text`);
  }
  if (text.includes("\0")) throw new DeptError("usage", `is not ${encoding} text, as it holds a zero byte`);
  return text.replace(/\r\n?/g, "\n");
}
