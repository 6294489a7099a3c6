import { findLargest, groupBy, listGroups, sum } from "../../base/lists.ts";
import { roundUsd } from "../../base/money.ts";
import type { JournalEvent, Spend } from "../../journal/events.ts";
import { assumedUsd } from "../../journal/events.ts";
import type { RunState, TaskState } from "../../journal/state.ts";
import { createFinding, type Finding, formatDuration } from "./finding.ts";
import { buildSpans, type Span, type Use } from "./spans.ts";

export type Spending = ReturnType<typeof sumSpending>;

/** The columns of time, with their titles. */
export const USES = [
  ["models_ms", "In models"],
  ["tools_ms", "In tools"],
  ["retries_ms", "In retries"],
  ["people_ms", "For people"],
] as const;

export interface Breakdown {
  /** The dearest first. */
  members: (Spending & { member: string })[];
  /** `other_ms` is what no member used: queueing, downtime and Dept's own work. */
  total: Spending & { other_ms: number; elapsed_ms: number };
}

type Charge = Extract<JournalEvent, { type: "model.replied" | "model.failed" }>;

/** A part is reported only when it is at least this `share` of the whole, and comes to at `least` this much. */
const DISCARDED = { share: 0.2, least: 0.01 };
const DEAREST = { share: 0.75, least: 0.1 };
const SLOW = {
  retries: {
    share: 0.25,
    least: 5000,
    went: "failed attempts and waits for a provider, above all with",
    remedy: "Raise the provider's rate limit, add fallback_models, or check the tool's server.",
  },
  tools: {
    share: 0.5,
    least: 10_000,
    went: "tools, above all",
    remedy: "Make that tool faster, or tell the member to make its calls in one reply, so that they run together.",
  },
  people: {
    share: 0.5,
    least: 60_000,
    went: "waiting for a person, above all about",
    remedy: "Use `notify` to tell people by Slack or email when a run waits, or narrow an approval with `when`.",
  },
};

const sumUsd = (charges: Charge[]): number => roundUsd(sum(charges, ({ cost_usd }) => cost_usd));
const sumMs = (spans: Span[]): number => sum(spans, ({ ms }) => ms);
const formatShare = (part: number, whole: number): string => `${Math.round((100 * part) / whole)}%`;
const standsOut = (part: number, whole: number, { share, least }: typeof DEAREST): boolean =>
  part >= least && part >= whole * share;

const isDiscarded = (charge: Charge): boolean => charge.type === "model.failed" && charge.next !== "end";

function sumSpending(charges: Charge[], spans: Span[]) {
  const sumUse = (use: Use): number => Math.round(sumMs(spans.filter((span) => span.use === use)));
  return {
    model_calls: charges.length,
    cost_usd: sumUsd(charges),
    /** The part of the cost for which no provider has vouched. */
    assumed_usd: roundUsd(sum(charges, assumedUsd)),
    /** The part of the cost that went on replies that were thrown away. */
    discarded_usd: sumUsd(charges.filter(isDiscarded)),
    models_ms: sumUse("models"),
    tools_ms: sumUse("tools"),
    retries_ms: sumUse("retries"),
    people_ms: sumUse("people"),
  };
}

function breakDown(charges: Charge[], spans: Span[], totalMs: number): Breakdown {
  const charged = groupBy(charges, ({ member }) => member);
  const timed = groupBy(spans, ({ member }) => member);
  const members = [...timed].map(([member, own]) => ({ member, ...sumSpending(charged.get(member) ?? [], own) }));
  const other_ms = Math.max(0, Math.round(totalMs - sumMs(spans)));
  return {
    members: members.sort((a, b) => b.cost_usd - a.cost_usd),
    total: { ...sumSpending(charges, spans), other_ms, elapsed_ms: totalMs },
  };
}

/** Of a run that is set aside only the costs are known, and not where its time went. */
export function breakDownTotals({ spent, spentBy }: RunState, elapsed_ms: number): Breakdown {
  const toSpending = ({ calls, usd, assumedUsd }: Spend): Spending => {
    return { ...sumSpending([], []), model_calls: calls, cost_usd: roundUsd(usd), assumed_usd: roundUsd(assumedUsd) };
  };
  const members = [...spentBy].map(([member, spend]) => ({ member, ...toSpending(spend) }));
  return {
    members: members.sort((a, b) => b.cost_usd - a.cost_usd),
    total: { ...toSpending(spent), other_ms: 0, elapsed_ms },
  };
}

function findCosts({ tasks }: RunState, charges: Charge[], { members, total }: Breakdown): Finding[] {
  const findDearestTask = (some: Charge[]): TaskState => {
    const byTask = listGroups(some, ({ task }) => task);
    return tasks.get(findLargest(byTask, sumUsd)[0].task) as TaskState;
  };
  if (standsOut(total.discarded_usd, total.cost_usd, DISCARDED)) {
    const discarded = charges.filter(isDiscarded);
    const lost = discarded.filter((charge) => charge.type === "model.failed" && charge.next === "lost");
    if (sumUsd(lost) > total.discarded_usd / 2) {
      const task = findDearestTask(lost);
      const message = `${formatShare(sumUsd(lost), total.cost_usd)} of the cost went on replies that were lost when a process stopped, above all those of ${task.origin.member}.`;
      const remedy =
        "Each is charged as if it had been written in full. See in the server's log why it stopped, and let it finish its calls before a restart.";
      return [createFinding("cost", task, message, remedy)];
    }
    const task = findDearestTask(discarded);
    const message = `${formatShare(total.discarded_usd, total.cost_usd)} of the cost went on replies that broke off, above all those of ${task.origin.member}.`;
    const remedy =
      "One with no token count is charged its whole cap: lower max_output_tokens, or use a steadier provider.";
    return [createFinding("cost", task, message, remedy)];
  }
  const [dearest, next] = members;
  if (!dearest || !next?.cost_usd || !standsOut(dearest.cost_usd, total.cost_usd, DEAREST)) return [];
  const task = findDearestTask(charges.filter(({ member }) => member === dearest.member));
  const remedy =
    task.children.length > 0
      ? "It costs more than those it calls. Have it use forward_answer, or compare the team with one agent by `dept eval --against`."
      : "Try a cheaper model for it, or give it less to read.";
  const message = `${dearest.member} spent ${formatShare(dearest.cost_usd, total.cost_usd)} of the cost.`;
  return [createFinding("cost", task, message, remedy)];
}

function findDelays({ tasks }: RunState, spans: Span[], totalMs: number): Finding[] {
  return Object.entries(SLOW).flatMap(([use, rule]) => {
    const own = spans.filter((span) => span.use === use);
    const ms = sumMs(own);
    if (!standsOut(ms, totalMs, rule)) return [];
    const groups = listGroups(own, ({ member, name }) => `${member} ${name}`);
    const { task, member, name } = findLargest(findLargest(groups, sumMs), (span) => span.ms);
    const what = name === member ? name : `${name} for ${member}`;
    const message = `${formatDuration(ms)}, ${formatShare(ms, totalMs)} of the time, went on ${rule.went} ${what}.`;
    return [createFinding("time", tasks.get(task) as TaskState, message, rule.remedy)];
  });
}

/** Where the money and the time went, and what stands out in that. */
export function findSpending(state: RunState, events: readonly JournalEvent[]): Breakdown & { findings: Finding[] } {
  // What a fork has reused took none of its money or time.
  const own = events.filter(({ reused }) => !reused);
  const charges = own.filter((event) => event.type === "model.replied" || event.type === "model.failed");
  const { spans, totalMs } = buildSpans(own);
  const breakdown = breakDown(charges, spans, totalMs);
  return { ...breakdown, findings: [...findCosts(state, charges, breakdown), ...findDelays(state, spans, totalMs)] };
}
