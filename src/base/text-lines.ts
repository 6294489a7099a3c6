// A service gives a text back in another form than it was sent in: as HTML, with other spaces or line ends, or with a
// signature under it. So texts are compared line by line, by their letters and digits.
import { sha256 } from "./hash.ts";

const MAX_LINES = 20_000;
const BLOCK_TAG = /<\/?(?:p|div|br|li|tr|h\d|blockquote|pre)\b[^<>]*>/gi;
const MARKUP = /<\/?[a-z][^<>]*>|&#?\w{1,8};/gi;
const MESSAGE_KEY =
  /(?:body|text|content|message|msg|comment|note|description|subject|title|caption|reply|answer|html|file_?name)s?$/i;
const TIME_KEY = /(?:_at|date|time|timestamp)$/i;
const THREE_WORDS = /\p{L}\S{0,40}\s+\S{1,40}\s+\p{L}/u;
const UNSPACED_WORDS =
  /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]{6}/u;
const QUOTE_KEY = /reply_?to|in_?reply|parent|quoted|referenced/i;

/** A text or a number somewhere in a value. */
export interface Leaf {
  key: string;
  lines: string[];
  /** It reads as something that a person or a model wrote, and not as a name, a status or an address. */
  isMessage: boolean;
  /** `listed` is one of several, as in a thread. `quoted` is part of a message that this one answers. */
  place: "main" | "listed" | "quoted";
}

export const hashLine = (line: string): string => sha256(line).slice(0, 12);

export function splitLines(text: string): string[] {
  const plain = text.replace(BLOCK_TAG, "\n").replace(MARKUP, "").normalize("NFKC").toLowerCase();
  // A line such as "?" or an emoji is a message too, and one of Markdown's marks alone is not.
  const reduce = (line: string): string => line.replace(/[^\p{L}\p{N}]/gu, "") || line.replace(/[\s>*_=#|:~`-]/g, "");
  return plain.split("\n", MAX_LINES).map(reduce).filter(Boolean);
}

/** For a value whose nesting is within the input limits. */
export function listLeaves(root: unknown): Leaf[] {
  const leaves: Leaf[] = [];
  let count = 0;
  const visit = (value: unknown, key: string, place: Leaf["place"]): void => {
    if (count >= MAX_LINES) return;
    if (typeof value === "string" || typeof value === "number") {
      const isText = typeof value === "string" && !TIME_KEY.test(key);
      const isMessage =
        isText && (key === "" || MESSAGE_KEY.test(key) || THREE_WORDS.test(value) || UNSPACED_WORDS.test(value));
      const lines = splitLines(String(value));
      count += lines.length;
      if (lines.length > 0) leaves.push({ key, lines, isMessage, place });
    } else if (Array.isArray(value)) {
      for (const item of value) visit(item, key, place === "main" && value.length > 1 ? "listed" : place);
    } else if (typeof value === "object" && value !== null) {
      for (const [name, inner] of Object.entries(value)) visit(inner, name, QUOTE_KEY.test(name) ? "quoted" : place);
    }
  };
  visit(root, "", "main");
  return leaves;
}
