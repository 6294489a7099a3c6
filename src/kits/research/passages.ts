import { truncate } from "../../base/text.ts";

/** A passage ends at the first empty line past the one length, and never grows past the other. */
const USUAL_LENGTH = 800;
const MAX_LENGTH = 1600;
const MAX_HEADING = 120;

export interface Passage {
  /** The headings that it lies under, outermost first, joined by " > ". */
  heading: string;
  lines: [first: number, last: number];
  text: string;
}

interface Heading {
  level: number;
  title: string;
}

/** Cuts a long line after a space where it has one. The pieces, joined, are the line. */
function* splitLine(line: string): Iterable<string> {
  let from = 0;
  while (line.length - from > MAX_LENGTH) {
    const most = truncate(line.slice(from), MAX_LENGTH);
    const end = Math.max(most.lastIndexOf(" "), most.lastIndexOf("。")) + 1;
    const piece = end > USUAL_LENGTH ? most.slice(0, end) : most;
    yield piece;
    from += piece.length;
  }
  yield line.slice(from);
}

function toHeading(level: number, text: string): Heading {
  const title = text.slice(0, MAX_HEADING).replace(/\s#+\s*$/, "");
  return { level, title: title.trim().toWellFormed() };
}

function parseHeading(lines: string[], index: number): Heading | undefined {
  const before = lines[index - 1] ?? "";
  const line = lines[index] ?? "";
  const after = lines[index + 1] ?? "";
  const marks = /^ {0,3}(#{1,6})\s/.exec(line);
  if (marks?.[1]) return toHeading(marks[1].length, line.slice(marks[0].length));
  const isUnderlined = /^ {0,3}(={2,}|-{2,})\s*$/.test(after) && !before.trim() && /^ {0,3}[^\s>|*-]/.test(line);
  return isUnderlined ? toHeading(after.includes("=") ? 1 : 2, line) : undefined;
}

/** By the index of their line. A comment in front matter or in fenced code is no heading. */
function findHeadings(lines: string[]): Map<number, Heading> {
  const headings = new Map<number, Heading>();
  const isRule = (line = ""): boolean => line.trimEnd() === "---";
  const start = isRule(lines[0]) ? lines.findIndex((line, index) => index > 0 && isRule(line)) + 1 : 0;
  let fence: string | undefined;
  for (let index = start; index < lines.length; index++) {
    const [, marks, rest = ""] = /^\s*(`{3,}|~{3,})(.*)/.exec(lines[index] as string) ?? [];
    if (fence) {
      if (marks?.startsWith(fence) && !rest.trim()) fence = undefined;
    } else if (marks && !rest.includes("`")) fence = marks;
    else {
      const heading = parseHeading(lines, index);
      if (heading) headings.set(index, heading);
    }
  }
  return headings;
}

/** Every line that is not empty is in a passage. A heading starts one, unless only other headings come before it there. */
export function splitPassages(text: string, isMarkdown: boolean): Passage[] {
  const lines = text.split("\n");
  const headings = isMarkdown ? findHeadings(lines) : new Map<number, Heading>();
  const passages: Passage[] = [];
  let trail: Heading[] = [];
  let open: Passage | undefined;
  let hasBody = false;
  lines.forEach((line, index) => {
    const heading = headings.get(index);
    if (heading) {
      if (hasBody) open = undefined;
      trail = [...trail.filter(({ level }) => level < heading.level), heading];
    }
    if (!line.trim()) {
      if (open && open.text.length >= USUAL_LENGTH) open = undefined;
      if (open && !open.text.endsWith("\n")) open.text += "\n";
      return;
    }
    for (const piece of splitLine(line)) {
      // What is open may be only a heading, which is of no use apart from its text.
      if (open && open.text.length + piece.length <= MAX_LENGTH + (hasBody ? 0 : MAX_HEADING)) {
        open.text += open.lines[1] === index + 1 ? piece : `\n${piece}`;
      } else {
        open = { heading: "", lines: [index + 1, index + 1], text: piece };
        passages.push(open);
      }
      open.heading = trail.flatMap(({ title }) => title || []).join(" > ");
      open.lines[1] = index + 1;
      hasBody = !heading;
    }
  });
  return passages.map((passage) => ({ ...passage, text: passage.text.trimEnd() }));
}
