/** A fault in a definition, placed so that its author can go straight to it. */
export interface Problem {
  severity: "error" | "warning";
  file: string;
  line: number;
  /** The keys that lead to it, when it is about one value. */
  path?: (string | number)[];
  message: string;
  remedy: string;
}

export type DeptErrorCode =
  | "usage"
  | "definition"
  | "not_found"
  | "conflict"
  | "store"
  | "too_large"
  // Only those who come through a server or a grant meet these.
  | "unauthorized"
  | "forbidden"
  | "rate_limit"
  | "quota"
  | "unavailable";

/** Something that the author or the operator can put right. The message says how. */
export class DeptError extends Error {
  override readonly name = "DeptError";
  readonly code: DeptErrorCode;
  readonly problems: Problem[];

  constructor(code: DeptErrorCode, message: string, problems: Problem[] = []) {
    super(message);
    this.code = code;
    this.problems = problems;
  }
}

export function formatProblem({ severity, file, line, message, remedy }: Problem): string {
  return `${file}:${line}: ${severity}: ${message}\n  ${remedy}`;
}

export function byPlace(a: Problem, b: Problem): number {
  return a.file.localeCompare(b.file, "en") || a.line - b.line;
}

export function refuseErrors(problems: Problem[]): void {
  const errors = problems.filter((problem) => problem.severity === "error");
  if (errors.length > 0) throw new DeptError("definition", errors.map(formatProblem).join("\n"), errors);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
