/** Where something is in the old text. */
export interface Span {
  start: number;
  end: number;
}

/** An entry of the new text, with its place among the old ones if it had one. */
export interface Written {
  text: string;
  was?: number;
}

export const findColumn = (text: string, at: number): number => at - text.slice(0, at).lastIndexOf("\n") - 1;

const hasComment = (lines: string[]): boolean => lines.some((line) => line.includes("#"));

/**
 * Gives a block's new text, and where the old one starts. The comments right above an entry go where it goes. Those
 * that a blank line sets apart are kept, and so are those at the top of the file.
 */
export function joinBlock(text: string, old: Span[], written: Written[], isRoot: boolean): [number, string] {
  const { start } = old[0] as Span;
  const margin = " ".repeat(findColumn(text, start));
  const startsLine = text.startsWith(margin, start - margin.length);
  let from = startsLine ? start - margin.length : start;
  while (startsLine && !isRoot && from > 0) {
    const above = from - 1 - findColumn(text, from - 1);
    if (!text.slice(above, from).trimStart().startsWith("#")) break;
    from = above;
  }
  const gaps = old.map((entry, at) => {
    const lines = text
      .slice(at === 0 ? from : (old[at - 1] as Span).end + 1, entry.start)
      .split("\n")
      .slice(0, -1);
    const split = lines.findLastIndex((line) => !line.trim()) + 1;
    return { apart: lines.slice(0, split), own: lines.slice(split) };
  });
  const spacing = !isRoot && gaps.length > 1 && gaps.slice(1).every(({ apart }) => apart.length > 0) ? [""] : [];
  const kept = new Set(written.map(({ was }) => was));
  let orphans: string[] = [];
  for (const [at, gap] of gaps.entries()) {
    if (hasComment(orphans) || gap.apart.length === 0) gap.apart.unshift(...orphans);
    orphans = kept.has(at) ? [] : gap.apart;
  }
  const lines = written.flatMap(({ text, was }, index) => {
    const { apart = [], own = [] } = gaps[was ?? -1] ?? {};
    const above = index === 0 ? (hasComment(apart) ? apart.slice(apart[0] ? 0 : 1) : []) : was ? apart : spacing;
    return [...above, ...own, margin + text];
  });
  const whole = [...lines, ...(hasComment(orphans) ? orphans.slice(0, -1) : [])].join("\n");
  return [from, startsLine ? whole : whole.trimStart()];
}

/** What stands between two entries in brackets: a comma, the first one's comment, space, and the second one's comments. */
function parseGap(gap = ""): Record<"comma" | "trail" | "space" | "lead", string> {
  const [, comma = "", trail = "", space = "", lead = ""] = /^(\s*,)?([ \t]*#.*)?(\s*)([\s\S]*)/.exec(gap) ?? [];
  return { comma: comma.trim(), trail, space, lead };
}

/** Gives the new text of a collection in brackets. Its line breaks stay in their places, and comments follow their entries. */
export function joinFlow(text: string, { start: open, end: close }: Span, old: Span[], written: Written[]): string {
  const gaps = [...old, undefined].map((entry, at) =>
    text.slice(old[at - 1]?.end ?? open + 1, entry?.start ?? close - 1),
  );
  const enclosed = (parts: string[]): string => `${text[open]}${parts.join("")}${text[close - 1]}`;
  if (written.length === old.length && written.every(({ was }, index) => was === index)) {
    return enclosed(gaps.map((gap, at) => gap + (written[at]?.text ?? "")));
  }
  const parts = gaps.map(parseGap);
  const first = parseGap(gaps[0]);
  const last = parseGap(gaps.at(-1));
  const between = old.length > 1 ? parts.slice(1, -1).map(({ space }) => space) : [first.space || " "];
  const newLine = parts.find(({ space }) => space.includes("\n"))?.space;
  const entries = written.map(({ text, was }, index) => {
    const isLast = index === written.length - 1;
    const { lead } = parseGap(was === undefined ? "" : gaps[was]);
    const { trail } = parseGap(was === undefined ? "" : gaps[was + 1]);
    const space = isLast ? last.space : (between[index] ?? between.at(-1) ?? "");
    return `${lead}${text}${isLast ? last.comma : ","}${trail}${trail && !space.includes("\n") ? newLine : space}`;
  });
  return enclosed([first.trail, first.space, ...entries, last.lead]);
}
