import type {
  Button,
  KnownBlock,
  PlainTextElement,
  RichTextBlock,
  RichTextBlockElement,
  RichTextElement,
} from "@slack/web-api";
import { sha256 } from "../../../base/hash.ts";
import { truncate } from "../../../base/text.ts";

// Slack reads no mention, link or format in the text of a rich text block, so all that a model or a user wrote goes there.
// Headers and buttons hold only Dept's own words, and nothing here is `mrkdwn`.

export type Part = RichTextBlockElement;

/** Slack refuses a message whose blocks are larger than about 13,000 bytes, and documents no exact limit. */
export const ROOM_BYTES = 9000;
const MAX_HEADER_CHARS = 150;
const MAX_PREVIEW_CHARS = 300;

export const measure = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

export const shorten = (text: string, length: number): string =>
  text.length > length ? `${truncate(text, length - 1)}…` : text;

const escapeMarkup = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const unescapeMarkup = (text: string): string =>
  text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

export const plain = (text: string, length = 2000): PlainTextElement => ({
  type: "plain_text",
  text: shorten(escapeMarkup(text), length),
  emoji: false,
});

/** Slack refuses an empty one. */
export const span = (text: string): RichTextElement & { type: "text" } => ({ type: "text", text: text || " " });
export const bold = (text: string): RichTextElement => ({ ...span(text), style: { bold: true } });
export const line = (...elements: RichTextElement[]): Part => ({ type: "rich_text_section", elements });
export const quote = (text: string): Part => ({ type: "rich_text_quote", elements: [span(text)] });
export const code = (text: string): Part => ({ type: "rich_text_preformatted", elements: [span(text)] });

/** Only for Dept's own addresses. */
export const linkToDept = (url: string | undefined): Part[] =>
  url ? [line({ type: "link", url, text: "Open in Dept" })] : [];

export const richText = (elements: Part[]): RichTextBlock[] =>
  elements.length > 0 ? [{ type: "rich_text", elements }] : [];
export const header = (text: string): KnownBlock => ({ type: "header", text: plain(text, MAX_HEADER_CHARS) });
export const footnote = (text: string): KnownBlock => ({ type: "context", elements: [plain(text)] });

export const button = (label: string, action_id: string, value: string, style?: Button["style"]): Button => ({
  type: "button",
  text: plain(label),
  action_id,
  value,
  style,
});

export interface Content {
  /** What a notification on a phone shows. */
  preview: string;
  blocks: KnownBlock[];
}

/** A message's arguments. Slack is to find no name in it, and to fetch no link, which could carry data out. */
export function toArguments({ preview, blocks }: Content) {
  const text = escapeMarkup(shorten(preview, MAX_PREVIEW_CHARS));
  return { text, blocks, parse: "none", link_names: false, unfurl_links: false, unfurl_media: false } as const;
}

const SHOWN_KEYS = ["type", "text", "elements", "fields", "accessory", "style", "strike", "url", "action_id", "value"];

/** Stands for what a message shows and what its buttons do. Slack escapes some text in one place, and not in another. */
export function digestMessage({ blocks, attachments }: { blocks?: unknown; attachments?: unknown } = {}): string {
  return sha256(unescapeMarkup(JSON.stringify([blocks ?? [], attachments ?? []], SHOWN_KEYS)));
}
