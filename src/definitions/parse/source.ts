import type { Problem } from "../../base/errors.ts";
import { MAX_NESTING, MAX_VALUES } from "../../base/input-limits.ts";

export type Path = readonly PropertyKey[];

/** A parsed document that remembers where each value was written. */
export interface Source<T = unknown> {
  file: string;
  value: T;
  /** The line of the value at this path, or of its nearest ancestor that exists. */
  lineOf(path: Path): number;
}

export class SyntaxProblem extends Error {
  readonly line: number;
  readonly remedy: string;

  constructor(line: number, message: string, remedy: string) {
    super(message);
    this.line = line;
    this.remedy = remedy;
  }
}

/** The file is past an input limit, so it must not be read again in a more lenient way. */
export class ExcessProblem extends SyntaxProblem {}

export function tooDeep(line: number): SyntaxProblem {
  return new ExcessProblem(line, `The file is nested more than ${MAX_NESTING} levels deep.`, "Simplify it.");
}

export function tooManyValues(line: number): SyntaxProblem {
  return new ExcessProblem(line, `The file holds more than ${MAX_VALUES} values.`, "Split it.");
}

export type Report = Record<Problem["severity"], (path: Path, message: string, remedy: string) => void>;

export function reportTo(problems: Problem[], source: Source): Report {
  const add =
    (severity: Problem["severity"]): Report["error"] =>
    (path, message, remedy) => {
      const keys = path.map((key) => (typeof key === "number" ? key : String(key)));
      problems.push({ severity, file: source.file, line: source.lineOf(path), path: keys, message, remedy });
    };
  return { error: add("error"), warning: add("warning") };
}

/** The same report, for paths that start at `base`. */
export function within(report: Report, ...base: Path): Report {
  return {
    error: (path, message, remedy) => report.error([...base, ...path], message, remedy),
    warning: (path, message, remedy) => report.warning([...base, ...path], message, remedy),
  };
}

export function reportRepeats(names: string[], what: string, pathOf: (index: number) => Path, report: Report): void {
  const seen = new Set<string>();
  names.forEach((name, index) => {
    if (seen.has(name)) report.error(pathOf(index), `The ${what} "${name}" is repeated.`, `Make each ${what} unique.`);
    seen.add(name);
  });
}
