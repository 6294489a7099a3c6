import { isUtf8 } from "node:buffer";
import { decodeText } from "../../base/read-text.ts";
import { refused } from "../../policy/workspace/confine.ts";

const BOM = "\uFEFF";

export function isText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

/** For reading only: a byte that is not UTF-8 shows as U+FFFD. Gives nothing for a binary file. */
export function readable(bytes: Buffer): string | undefined {
  const text = decodeText(bytes);
  return text.includes("\0") ? undefined : text;
}

/** Replaces the one place where `oldText` stands, whichever line ends it has. No byte outside that place changes. */
export function edited(bytes: Buffer, oldText: string, newText: string): Buffer {
  if (!isText(bytes)) throw refused("That file is not UTF-8 text, so an edit would damage it.", "Write it anew.");
  const text = bytes.toString();
  const plain = (some: string): string => some.replaceAll("\r\n", "\n");
  const start = text.startsWith(BOM) ? 1 : 0;
  const body = plain(text);
  const wanted = plain(oldText);
  const at = body.indexOf(wanted, start);
  if (at === -1) throw refused("old_text is not in that file.", "Read the file, and copy the text exactly.");
  if (body.includes(wanted, at + 1)) {
    throw refused("old_text is in that file more than once.", "Give more of the text around it.");
  }

  const advance = (from: number, count: number): number => {
    let index = from;
    for (let left = count; left > 0; left--) index += text[index] === "\r" && text[index + 1] === "\n" ? 2 : 1;
    return index;
  };
  const from = advance(0, at);
  const to = advance(from, wanted.length);
  const next = text.indexOf("\n", from);
  const lineEnd = text[(next === -1 ? text.lastIndexOf("\n") : next) - 1] === "\r" ? "\r\n" : "\n";
  return Buffer.from(text.slice(0, from) + plain(newText).replaceAll("\n", lineEnd) + text.slice(to));
}
