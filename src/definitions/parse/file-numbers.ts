import { wouldBeRounded } from "../../base/exact-numbers.ts";
import { SyntaxProblem } from "./source.ts";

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
