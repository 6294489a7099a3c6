import type { RichTextElement } from "@slack/web-api";
import { cutPage } from "../../../base/text.ts";
import { bold, code, line, measure, type Part, ROOM_BYTES, span } from "./blocks.ts";

// A model's Markdown, as rich text. Code, bold text and headings are kept, and a link always shows its address.

const MAX_PAGE_CHARS = 4000;
const FENCE = /^ {0,3}```[^`\n]*$\n?/m;
const INLINE = /`([^`\n]+)`|\*\*([^*\n]+)\*\*|^#{1,6} +(.+)$|(https?:\/\/[^\s<>()[\]`*"|]*[^\s<>()[\]`*"|.,;:!?'])/gm;
const LINK = /!?\[([^[\]\n]{1,300})\]\(([^\s()]{1,2000})\)/g;
/** These reorder what a person reads, and so could make one address look like another. */
const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;

/** An address with a user's name in it, or with unusual letters, may not lead where it seems to. It stays text. */
function drawAddress(url: string): RichTextElement {
  return URL.parse(url)?.username === "" && /^[!-~]+$/.test(url) ? { type: "link", url } : span(url);
}

function drawProse(markdown: string): Part {
  const text = markdown.replaceAll(LINK, (_link, words, url) => (words === url ? url : `${words} (${url})`));
  const elements: RichTextElement[] = [];
  let end = 0;
  for (const { 0: whole, 1: literal, 2: strong, 3: heading, 4: url, index } of text.matchAll(INLINE)) {
    if (index > end) elements.push(span(text.slice(end, index)));
    if (literal) elements.push({ ...span(literal), style: { code: true } });
    else elements.push(url ? drawAddress(url) : bold(strong ?? heading ?? ""));
    end = index + whole.length;
  }
  return line(...elements, ...(end < text.length ? [span(text.slice(end))] : []));
}

function drawPage(text: string, startsInCode: boolean): { parts: Part[]; endsInCode: boolean } {
  const pieces = text.replaceAll(REORDERING, "").split(FENCE);
  const isCode = (index: number): boolean => (index % 2 === 1) !== startsInCode;
  const parts = pieces.flatMap((piece, index) =>
    piece.trim() ? (isCode(index) ? code : drawProse)(piece.trimEnd()) : [],
  );
  return { parts, endsInCode: isCode(pieces.length - 1) };
}

/** Each page fits in one message. `left` counts the characters for which `maxPages` had no room. */
export function drawAnswer(text: string, maxPages: number): { pages: Part[][]; left: number } {
  const pages: Part[][] = [];
  let [offset, length, isInCode] = [0, MAX_PAGE_CHARS, false];
  while (offset < text.length && pages.length < maxPages) {
    const page = cutPage(text, offset, length);
    const { parts, endsInCode } = drawPage(page, isInCode);
    if (measure(parts) > ROOM_BYTES) {
      length = Math.ceil(length / 2);
      continue;
    }
    if (parts.length > 0) pages.push(parts);
    [offset, length, isInCode] = [offset + page.length, MAX_PAGE_CHARS, endsInCode];
  }
  return { pages, left: text.length - offset };
}
