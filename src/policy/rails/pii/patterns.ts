/** A stretch of text, from `start` up to `end`. */
export type Span = [start: number, end: number];

/** Finds one kind of personal data from `from` on. The text before that is only looked back at. */
export type Finder = (text: string, from: number) => Iterable<Span>;

export const pattern = (...parts: string[]): RegExp => new RegExp(parts.join(""), "giu");

// Models often write a number with spaces and hyphens that do not break.
export const SPACES = String.raw` \u00a0\u202f`;
export const DASHES = String.raw`\-\u2010\u2011\u2013`;
export const LETTER = String.raw`\p{sc=Latin}\p{M}\d`;

/** No finder looks further back than this many characters. */
export const LOOK_BACK = 80;

export function matchFrom(regex: RegExp, text: string, from: number): Iterable<RegExpExecArray> {
  regex.lastIndex = from;
  return text.matchAll(regex);
}

const anyWord = (words: string): string => `(?:${words.trim().split(/\s+/).join("|")})`;
const NUMBER = anyWord("id no nr num number code");
const LABEL_END = `(?: is)?["'.:=#*_ -]{0,6}`;

function follows(start: string): (text: string, at: number) => boolean {
  const label = new RegExp(`(?<![a-z])(?:${start})$`, "i");
  return (text, at) => label.test(text.slice(Math.max(0, at - 40), at));
}

/** Gives a test of whether one of these words introduces what starts at a place: "card no. ", or `"phone": "`. */
export const labelled = (words: string): ReturnType<typeof follows> =>
  follows(`${anyWord(words)}[ _-]?${NUMBER}?${LABEL_END}`);

const NUMBERED =
  anyWord(`order invoice tracking parcel shipment ticket case part item serial transaction receipt booking
  ref reference`);

/** "Order no. ", `"order_id": "`, "SKU " or "ORD-". A bare "order: " is no such label, since anything may follow it. */
export const followsIdLabel = follows(
  [
    `${NUMBERED}[ _-]?(?:${NUMBER}|#)${LABEL_END}`,
    `${anyWord("sku imei ean gtin isbn")}[ _-]?${NUMBER}?${LABEL_END}`,
    `(?:${NUMBERED}|${anyWord("ord inv txn trx po")})[_-]?`,
  ].join("|"),
);

/** As in "part 212-555-0142". That is too little to let a card pass. */
export const followsNumberedThing = follows(`${anyWord("order invoice tracking parcel ticket part item serial")} `);

/** Whether a number is a piece of a longer id, such as PO-2026-0001 or a UUID. */
export function isInsideId(text: string, [start, end]: Span): boolean {
  const before = text.slice(Math.max(0, start - 12), start);
  return /(?:\w|[A-Z]{2}-|\d[.-])$/.test(before) || /^(?:\w|[.-]\d)/.test(text.slice(end, end + 2));
}
