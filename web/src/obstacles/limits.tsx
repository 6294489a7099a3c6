import type { ReactNode } from "react";
import { Link } from "wouter";
import type { LimitStop } from "../../../src/engine/limit-stops.ts";
import { path } from "../api.ts";
import { formatMoment, usd } from "../format.ts";

const NAMES: Record<string, string | undefined> = {
  max_budget_usd: "budget",
  max_tokens: "token limit",
  max_output_tokens: "limit on a reply's tokens",
  max_turns: "limit on turns",
  max_iterations: "limit on rounds",
  max_no_progress: "limit on turns without progress",
  max_hops: "limit on delegations",
  max_depth: "limit on the depth of delegations",
  max_steps: "limit on steps",
  max_replan_depth: "limit on new plans",
  max_journal_mb: "limit on its journal's megabytes",
  timeout_secs: "limit on seconds of work",
};

export const isDaily = ({ code }: LimitStop): boolean => code === "max_daily_usd" || code === "quota";
export const isMoney = (stop: LimitStop): boolean => isDaily(stop) || stop.code === "max_budget_usd";
export const isSpent = ({ needed, limit }: LimitStop): boolean => needed > limit;

export function nameLimit({ code, setting, caller }: LimitStop): string {
  if (code === "max_daily_usd") return "The project's daily cap";
  if (code === "quota") return `The daily quota of ${caller?.replace(/^(trigger|agent|user):/, "the $1 ")}`;
  const [owner, inner] = setting.split(".").slice(0, -1);
  const name = NAMES[code] ?? code;
  return owner ? `The ${name} of ${owner}${inner ? "'s subagents" : ""}` : `The run's ${name}`;
}

/** Rounded up, so that the amount that is shown is enough. */
export function roundNeed(stop: LimitStop): number {
  const scale = !isMoney(stop) ? 1 : stop.needed < 1 ? 10_000 : 100;
  return Math.ceil(Math.round(stop.needed * scale * 1e5) / 1e5) / scale;
}

const formatAmount = (amount: number): string => usd(amount).replace(/(\.\d\d+?)0+$/, "$1");

export const formatLimit = (stop: LimitStop, value: number): string =>
  isMoney(stop) ? formatAmount(value) : value.toLocaleString("en");

function WhereToRaise({ caller, file }: { caller?: string; file: string }): ReactNode {
  const [, trigger] = /^trigger:(.+)/.exec(caller ?? "") ?? [];
  if (caller && !trigger) return ` To raise it, set max_daily_usd under callers in ${file}.`;
  return (
    <>
      {" "}
      Change it on <Link href={trigger ? path`/triggers/${trigger}` : "/"}>{trigger ? "the trigger" : "Home"}</Link>.
    </>
  );
}

/** A limit that still stops a run: how much is needed, and for a day's limit when or how that ends. */
export function LimitLine({ stop }: { stop: LimitStop }): ReactNode {
  const { limit, used, resets_at, file } = stop;
  const spent = used && isMoney(stop) ? `, with ${formatAmount(used)} spent${isDaily(stop) ? " today" : ""}` : "";
  const reset = resets_at
    ? `It starts afresh at midnight UTC, which is ${formatMoment(resets_at)} here.`
    : "Even a whole day's is too little for its next reply.";
  return (
    <p style={{ marginTop: 6 }}>
      {nameLimit(stop)} is {formatLimit(stop, limit)}
      {spent}. It must be at least <strong>{formatLimit(stop, roundNeed(stop))}</strong> for the work to go on.
      {isDaily(stop) && ` ${reset}`}
      {file && <WhereToRaise caller={stop.caller} file={file} />}
    </p>
  );
}
