import { type Command, InvalidArgumentError } from "commander";
import type { CallerLimits, TokenRequest } from "../service/tokens.ts";
import { pairs, parseCount, parseNumber } from "./options.ts";

const SECONDS: Record<string, number | undefined> = { s: 1, m: 60, h: 3600, d: 86_400 };

export interface AccessFlags {
  requestsPerMinute?: number;
  maxDailyUsd?: number;
  var?: Record<string, string>;
  expiresIn?: number;
}

/** Gives seconds. */
export function parseDuration(text: string): number {
  const [, amount, unit = ""] = /^(\d+)([smhd])$/.exec(text) ?? [];
  if (Number(amount) > 0) return Number(amount) * (SECONDS[unit] as number);
  throw new InvalidArgumentError("Write a number and a unit, such as 90m, 12h or 30d.");
}

export function withLimitFlags(command: Command): Command {
  return command
    .option("--requests-per-minute <count>", "its rate limit", parseCount)
    .option("--max-daily-usd <usd>", "its quota for a UTC day", parseNumber);
}

export function withTokenFlags(command: Command): Command {
  return withLimitFlags(command)
    .option("--var <name=value>", "pin a var for every run that it starts", pairs(String))
    .option("--expires-in <time>", "such as 12h or 30d; default: never", parseDuration);
}

export function readLimits(flags: AccessFlags): CallerLimits {
  return { requests_per_minute: flags.requestsPerMinute, max_daily_usd: flags.maxDailyUsd };
}

export function readTokenTerms(flags: AccessFlags): Omit<TokenRequest, "name" | "role"> {
  return { ...readLimits(flags), vars: flags.var, expires_in_secs: flags.expiresIn };
}
