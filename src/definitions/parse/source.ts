import type { Problem } from "../../base/errors.ts";
import { wouldBeRounded } from "../../base/exact-numbers.ts";
import { MAX_NESTING, MAX_VALUES } from "../../base/input-limits.ts";

export type Path = readonly PropertyKey[];

/** A definition, with the file that holds it. */
export interface Filed<T> {
  file: string;
  value: T;
}

/** A parsed document that remembers where each value was written. */
export interface Source<T = unknown> extends Filed<T> {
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

/** Schemas often give the range of a 64-bit integer. Rounding such a bound changes nothing that could pass. */
const BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];

/** `written` is a number as YAML, JSON or TOML has it. Throws unless it can be kept exactly. */
export function refuseIfRounded(written: string, key: unknown, line: number): void {
  const number = written.replace(/^\+|_/g, "");
  if (!/\d/.test(number) || BOUNDS.includes(String(key))) return;
  if (/^0[xob]/.test(number) ? Number.isSafeInteger(Number(number)) : !wouldBeRounded(number)) return;
  const message = `${written.slice(0, 40)} is too long to be kept exactly as a number.`;
  throw new SyntaxProblem(line, message, "Put an id in quotes, and round any other number.");
}

/** An error about a file as a whole. */
export function fileError(file: string, message: string, remedy: string): Problem {
  return { severity: "error", file, line: 1, message, remedy };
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
