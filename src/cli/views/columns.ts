import widthOf from "string-width";
import { sum } from "../../base/lists.ts";
import { paint, type Style } from "../terminal.ts";

export type Span = [text: string, style?: Style];

/** Words and runs of spaces. The bound keeps the cost of measuring linear. */
const WORDS = / {1,200}|[^ ]{1,200}/gu;
const CHARACTERS = /\P{M}\p{M}*|\p{M}+/gu;

const splitCharacters = (text: string): string[] => text.match(CHARACTERS) ?? [];

/** Breaks one line into rows, at spaces where it can. Joined again, the rows are the line. */
export function wrap(line: string, width: number): string[] {
  const rows: string[] = [];
  let row = "";
  let used = 0;
  for (const word of line.match(WORDS) ?? []) {
    for (const piece of widthOf(word) > width ? splitCharacters(word) : [word]) {
      const size = widthOf(piece);
      // Spaces at a break stay on the row before it, where they cannot be seen.
      if (used > 0 && used + size > width && !piece.startsWith(" ")) {
        rows.push(row);
        [row, used] = ["", 0];
      }
      row += piece;
      used += size;
    }
  }
  return [...rows, row];
}

function fitting(characters: string[], width: number): string[] {
  let used = 0;
  const end = characters.findIndex((character) => {
    used += widthOf(character);
    return used > width;
  });
  return end === -1 ? characters : characters.slice(0, end);
}

/** The end of the text, in at most `width` columns. */
export function cutStart(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  const kept = fitting(splitCharacters(text).reverse(), width - 1);
  return `…${kept.reverse().join("")}`;
}

export function widthOfSpans(spans: Span[]): number {
  return sum(spans, ([text]) => widthOf(text));
}

/** One painted row of at most `width` columns. */
export function paintRow(spans: Span[], width: number): string {
  let row = "";
  let room = width;
  for (const [text, style] of spans) {
    if (room <= 0) break;
    const size = widthOf(text);
    row += paint(style, size <= room ? text : `${fitting(splitCharacters(text), room - 1).join("")}…`);
    room -= size;
  }
  return row.trimEnd();
}
