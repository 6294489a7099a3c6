import { diffWordsWithSpace, structuredPatch } from "diff";
import { type ReactNode, useMemo } from "react";
import { plural } from "../format.ts";

const LIMITS = { context: 3, maxEditLength: 2000 };

interface Line {
  sign: string;
  text: string;
  /** The line that takes its place, or whose place it takes. */
  partner?: string;
}

const split = (text: string): string[] => (text === "" ? [] : text.replace(/\n$/, "").split("\n"));

/** Lines that are replaced one for one are paired. */
function readLines(written: string[]): Line[] {
  const lines = written.flatMap((line): Line[] =>
    line[0] === "\\" ? [] : [{ sign: line[0] ?? " ", text: line.slice(1) }],
  );
  const signs = lines.map(({ sign }) => sign).join("");
  for (const { index, 1: removed = "", 2: added = "" } of signs.matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let at = index; at < index + removed.length; at++) {
      const [old, now] = [lines[at], lines[at + removed.length]] as [Line, Line];
      [old.partner, now.partner] = [now.text, old.text];
    }
  }
  return lines;
}

/** Files that differ too much to be compared quickly are shown whole. */
function listHunks(before: string, after: string): { start: number; lines: Line[] }[] {
  const whole = () => [...split(before).map((line) => `-${line}`), ...split(after).map((line) => `+${line}`)];
  const hunks = structuredPatch("", "", before, after, "", "", LIMITS)?.hunks ?? [{ newStart: 1, lines: whole() }];
  return hunks.map(({ newStart, lines }) => ({ start: newStart, lines: readLines(lines) }));
}

function markWords({ text, partner }: Line): ReactNode {
  const parts = partner === undefined ? undefined : diffWordsWithSpace(partner, text, { maxEditLength: 24 });
  return (
    parts?.map(({ added, removed, value }, at) => !removed && (added ? <mark key={at}>{value}</mark> : value)) ?? text
  );
}

function Row(line: Line): ReactNode {
  if (line.sign === " ") return <span>{line.text}</span>;
  const Tag = line.sign === "+" ? "ins" : "del";
  return <Tag>{markWords(line)}</Tag>;
}

/** A change shows by its sign, weight and line, and not by colour alone. */
export function Diff({ file, before, after }: { file: string; before: string; after: string }): ReactNode {
  const hunks = useMemo(() => listHunks(before, after), [before, after]);
  const count = (sign: string): number => hunks.flatMap(({ lines }) => lines).filter((one) => one.sign === sign).length;
  const summary = before ? `${plural(count("+"), "line")} added, ${count("-")} removed` : "A new file";
  return (
    <section className="stack tight" aria-label="Changes to the file">
      <div className="row diff-title">
        <h3 className="mono">{file}</h3>
        <p className="small muted">{summary}</p>
      </div>
      <pre className="diff">
        {hunks.length === 0 && <span>The file stays as it is.</span>}
        {hunks.flatMap(({ start, lines }) => [
          start > 1 && <span key={start} className="gap">{`Line ${start}`}</span>,
          ...lines.map((line, at) => <Row key={`${start} ${at}`} {...line} />),
        ])}
      </pre>
      {before && (
        <details>
          <summary className="small muted">The whole file, as it will be</summary>
          <pre>{after}</pre>
        </details>
      )}
    </section>
  );
}
