/** The start of a text. It never ends in half a character, which some providers refuse. */
export function truncate(text: string, length: number): string {
  return text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The source of a pattern that matches any of these texts, as they are. */
export function toAlternation(texts: Iterable<string>): string {
  return [...texts].map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
}

const NEAR_LENGTH = 1000;

/** It ends at a line end, or else at a space, if one is near: a rail that reads a page must see whole words. */
export function cutPage(text: string, offset: number, length: number): string {
  const page = truncate(text.slice(offset), length);
  if (offset + page.length >= text.length) return page;
  const cut = ["\n", " "].map((mark) => page.lastIndexOf(mark) + 1).find((at) => at > page.length - NEAR_LENGTH);
  return cut ? page.slice(0, cut) : page;
}

/** For streamed text: the first place from `start` on where its end could be the beginning of a marker, or else its length. */
export function findUnfinished(text: string, markers: readonly string[], start = 0): number {
  let from = text.length;
  for (const marker of markers) {
    const first = marker.charAt(0);
    let at = text.indexOf(first, Math.max(start, text.length - marker.length + 1));
    while (at !== -1 && at < from && !marker.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
    if (at !== -1 && at < from) from = at;
  }
  return from;
}

export const escapeCharacter = (character: string): string =>
  character.replaceAll(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** For what a person decides on: one line, in which each character that would not be seen is spelt out. */
export function spellOut(text: string): string {
  return text.replaceAll(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, escapeCharacter);
}
