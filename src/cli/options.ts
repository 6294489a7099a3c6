import { type Command, InvalidArgumentError } from "commander";
import { wouldBeRounded } from "../base/exact-numbers.ts";

export function parseNumber(text: string): number {
  const value = Number(text.replaceAll("_", ""));
  if (!Number.isFinite(value) || !/^(\d[\d_]*\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text.trim())) {
    throw new InvalidArgumentError("Write a plain number, 0 or more, such as 2 or 0.50.");
  }
  if (wouldBeRounded(text.replaceAll("_", ""))) throw new InvalidArgumentError("Write a number of at most 15 digits.");
  return value;
}

export function parseCount(text: string): number {
  const count = parseNumber(text);
  if (!Number.isSafeInteger(count) || count < 1) throw new InvalidArgumentError("Write a whole number, 1 or more.");
  return count;
}

/** For a flag that may be repeated. */
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** For a K=V flag that may be repeated. The last value of a key stands. */
export function pairs<T>(parse: (value: string) => T): (text: string, given?: Record<string, T>) => Record<string, T> {
  return (text, given) => {
    const equals = text.indexOf("=");
    if (equals < 1) throw new InvalidArgumentError("Write it as name=value.");
    return { ...given, [text.slice(0, equals)]: parse(text.slice(equals + 1)) };
  };
}

export interface FollowFlags {
  budget?: number;
  limit?: Record<string, number>;
  strict?: boolean;
  quiet?: boolean;
}

export const QUIET = ["-q, --quiet", "show no progress"] as const;

/** The flags of the commands that drive a run. */
export function withFollowFlags(command: Command): Command {
  return command
    .option("--budget <usd>", "the most that the run may cost in all", parseNumber)
    .option("--limit <setting=value>", "set a limit, such as max_turns=40 or billing.max_turns=40", pairs(parseNumber))
    .option("--strict", "exit 1 when the run is degraded")
    .option(...QUIET);
}
