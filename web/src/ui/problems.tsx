import type { ReactNode } from "react";
import type { Problem } from "../../../src/base/errors.ts";
import { Note, type Tone } from "./states.tsx";

export const isError = ({ severity }: Problem): boolean => severity === "error";

export const chooseTone = (problem: Problem): Tone => (isError(problem) ? "bad" : "warning");

/** Problems with their places in the files. */
export function Problems({ problems }: { problems: Problem[] }): ReactNode {
  return problems.map((problem) => (
    <Note key={`${problem.file} ${problem.line} ${problem.message}`} tone={chooseTone(problem)}>
      <code>{`${problem.file}:${problem.line}`}</code> {problem.message} {problem.remedy}
    </Note>
  ));
}
