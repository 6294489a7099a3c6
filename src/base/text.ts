/** The start of a text. It never ends in half a character, which some providers refuse. */
export function head(text: string, length: number): string {
  return text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The source of a pattern that matches any of these texts, as they are. */
export function anyOf(texts: Iterable<string>): string {
  return [...texts].map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
}
