import { usd } from "../../base/money.ts";
import { plural, spellOut, truncate } from "../../base/text.ts";
import { findTriggerSlug } from "../../definitions/schemas/trigger.ts";
import type { Decision, Pending } from "../../journal/values.ts";
import type { Item } from "./channel.ts";

// Plain sentences that every channel can use. They are text, and not markup.

const MAX_VARS = 10;
const MAX_FACT_CHARS = 100;

export function describePending({ kind, member, tool, step, sign_in }: Pending): string {
  if (kind === "question") return `${step ?? member} has a question`;
  if (kind === "outcome_unknown") return `the outcome of ${tool} is unknown`;
  if (kind === "sign_in") return `${member} needs a sign-in to ${sign_in?.slot}`;
  return step ? `the step ${step} needs approval` : `${member} needs approval for ${tool}`;
}

const VERDICTS: Record<Decision["verdict"], string> = {
  approved: "Approved",
  denied: "Denied",
  expired: "Expired",
  answered: "Answered",
  done: "Marked as done",
  failed: "Marked as failed",
  retry: "Sent again",
  signed_in: "Signed in",
  void: "No longer needed",
};

export const describeDecision = ({ verdict, by }: Decision): string => VERDICTS[verdict] + (by ? ` by ${by}` : "");

/** One line, made only of names from the project's files and of numbers. */
export function describeItem(item: Item): string {
  switch (item.kind) {
    case "pending":
      return `${item.run.team}: ${describePending(item.pending)}`;
    case "failed":
      return `${item.run.team}: a run failed`;
    case "stopped":
      return `${item.run.team}: a run was stopped by a limit`;
    case "degraded":
      return `${item.run.team}: a run completed with gaps`;
    case "missed":
      return `${item.team ? `${item.team}: the` : "The"} trigger ${item.trigger} missed ${(item.count ?? 1) > 1 ? `${item.count} runs` : "a run"}`;
    case "budget": {
      const whose = item.caller === undefined ? "The daily cap" : `The daily quota of ${item.caller}`;
      const level = item.level === "spent" ? "spent" : "nearly spent";
      return `${whose} is ${level}: ${usd(item.usedUsd)} of ${usd(item.limitUsd)}`;
    }
  }
}

function describeFact(name: string, value: string | null): string {
  const fact = spellOut(`${name}: ${value ?? "(hidden by a guardrail)"}`);
  return fact.length > MAX_FACT_CHARS ? `${truncate(fact, MAX_FACT_CHARS - 1)}…` : fact;
}

/** Short lines that say whose run it is. They may hold a stranger's text. */
export function describeOrigin(item: Item): string[] {
  if (!("run" in item) || !item.origin) return [];
  const { caller } = item.run;
  const { context } = item.origin;
  const vars = Object.entries(item.origin.vars);
  const trigger = findTriggerSlug(caller);
  return [
    ...vars.slice(0, MAX_VARS).map(([name, value]) => describeFact(name, value)),
    ...(vars.length > MAX_VARS ? [`and ${plural(vars.length - MAX_VARS, "more var")}`] : []),
    ...(context === undefined ? [] : [describeFact("Context", context)]),
    ...(caller ? [describeFact(trigger ? "Trigger" : "Caller", trigger ?? caller)] : []),
  ];
}

/** A rule can name a total, which is that of the call as it was asked for. */
export const labelRule = (decision?: Decision): string =>
  decision?.arguments ? "Why it waited, before the change" : "Why";
