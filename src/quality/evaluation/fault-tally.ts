import type { Problem } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";

const LINES_NAMED = 5;

interface Kind {
  /** Those of the first row that has it. */
  first: Problem[];
  laterLines: number[];
  laterRows: number;
  lastLine: number;
}

/** What is left of a message without the row's own values, and without a parser's words after a colon. */
const describeKind = ({ message }: Problem): string =>
  message.replace(/"(?:[^"\\]|\\.)*"|\d+/g, "").replace(/: .*/s, "");

/** A dataset is usually made by a program, so one mistake is in every row. Each kind of fault is reported once. */
export class FaultTally {
  readonly #kinds = new Map<string, Kind>();

  get kinds(): number {
    return this.#kinds.size;
  }

  add(problem: Problem): void {
    const { line } = problem;
    const key = describeKind(problem);
    const kind = this.#kinds.get(key) ?? { first: [], laterLines: [], laterRows: 0, lastLine: line };
    this.#kinds.set(key, kind);
    if (line !== kind.lastLine && ++kind.laterRows <= LINES_NAMED) kind.laterLines.push(line);
    if (kind.laterRows === 0) kind.first.push(problem);
    kind.lastLine = line;
  }

  list(): Problem[] {
    return [...this.#kinds.values()].flatMap(({ first, laterLines, laterRows }) => {
      const lines = `${laterRows > 1 ? "lines" : "line"} ${laterLines.join(", ")}${laterRows > LINES_NAMED ? " and later" : ""}`;
      const more = laterRows > 0 ? ` The same kind of fault is in ${plural(laterRows, "more row")}, at ${lines}.` : "";
      return first.map((problem, index) => (index === 0 ? { ...problem, message: problem.message + more } : problem));
    });
  }
}
