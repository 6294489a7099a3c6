import type { Problem } from "../../../src/base/errors.ts";
import { findInexactNumber, isExactNumber } from "../../../src/base/exact-numbers.ts";
import { isRecord } from "../../../src/base/input-limits.ts";

// A typo is text that a field cannot read. It takes the place of the field's value, marked, so that it outlasts the
// field and is found wherever it is. Nothing that holds one is saved or sent.

/** A noncharacter, which Unicode keeps for a program's own use. */
const MARK = "\ufdd0";

export const markTypo = (text: string): string => MARK + text;

/** The text that was typed, if the value is a typo. */
export const readTypo = (value: unknown): string | undefined =>
  typeof value === "string" && value.startsWith(MARK) ? value.slice(MARK.length) : undefined;

export function findTypos(value: unknown, path: (string | number)[] = []): NonNullable<Problem["path"]>[] {
  if (readTypo(value) !== undefined) return [path];
  if (!(value instanceof Object)) return [];
  const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return entries.flatMap(([key, inner]) => findTypos(inner, [...path, key]));
}

export type Reading<Value> = { value: Value; error?: undefined } | { error: string };

/** No exponent and no leading zero: "1e3" and "05" are one slip away from 13 and 0.5. */
const PLAIN_NUMBER = /^-?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)$/;

export function parseNumber(
  typed: string,
  min = Number.NEGATIVE_INFINITY,
  max = Number.POSITIVE_INFINITY,
): Reading<number> {
  const text = typed.trim();
  if (!PLAIN_NUMBER.test(text)) return { error: "This is not a number. Write it like 1500 or 1.5." };
  if (!isExactNumber(text.replace(/(?<!\d)\./, "0.").replace(/\.$/, "")))
    return { error: "This has too many digits to be kept exactly. Use at most 15." };
  const value = Number(text);
  if (value < min) return { error: `It must be at least ${min}.` };
  return value > max ? { error: `It must be at most ${max}.` } : { value };
}

export function parseJson(text: string, takesAnyValue: boolean): Reading<unknown> {
  if (!text.trim()) return { value: undefined };
  try {
    const value = JSON.parse(text);
    if (!takesAnyValue && !isRecord(value)) return { error: "It must be an object, in { }." };
    const inexact = findInexactNumber(text);
    return inexact ? { error: `${inexact} has too many digits to be kept exactly. Put it in quotes.` } : { value };
  } catch (error) {
    return { error: `This is not JSON yet. ${(error as Error).message}` };
  }
}
