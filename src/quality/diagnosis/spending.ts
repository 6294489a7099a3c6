import { tidy } from "../../base/money.ts";
import type { JournalEvent } from "../../journal/events.ts";
import { assumedUsd } from "../../journal/events.ts";
import type { RunState, TaskState } from "../../journal/state.ts";
import { type Finding, finding, formatDuration, type Group, groupItems, largest } from "./finding.ts";
import { buildSpans, type Span, type Use } from "./spans.ts";

export type Spending = Record<`${Use}_ms`, number> & {
  model_calls: number;
  cost_usd: number;
  /** The part of the cost for which no provider has vouched. */
  assumed_usd: number;
  /** The part of the cost that went on replies that were thrown away. */
  discarded_usd: number;
};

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

interface Charge {
  task: string;
  member: string;
  usd: number;
  assumed: number;
  isDiscarded: boolean;
}

/** A share is worth a word only when it is this large, and comes to at least this much. */
const DISCARDED = { share: 0.2, least: 0.01 };
const DEAREST = { share: 0.75, least: 0.1 };
const SLOW = {
  retries: {
    share: 0.25,
    least: 5000,
    went: "failed attempts and the waits after them, above all with",
    remedy: "Lower max_concurrent if the provider limits its rate, add fallback_models, or check the tool's server.",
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
    remedy: "Have a webhook tell people when a run waits, or narrow an approval with `when`.",
  },
};

const sum = <Item>(items: Item[], of: (item: Item) => number): number => items.reduce((all, item) => all + of(item), 0);
const usdOf = (charges: Charge[]): number => tidy(sum(charges, ({ usd }) => usd));
const msOf = (spans: Span[]): number => sum(spans, ({ ms }) => ms);
const percent = (part: number, whole: number): string => `${Math.round((100 * part) / whole)}%`;
const standsOut = (part: number, whole: number, { share, least }: typeof DEAREST): boolean =>
  part >= least && part >= whole * share;

function listCharges(events: readonly JournalEvent[]): Charge[] {
  return events.flatMap((event) => {
    if (event.type !== "model.replied" && event.type !== "model.failed") return [];
    const isDiscarded = event.type === "model.failed" && event.next !== "end";
    return [{ task: event.task, member: event.member, usd: event.cost_usd, assumed: assumedUsd(event), isDiscarded }];
  });
}

function sumSpending(charges: Charge[], spans: Span[]): Spending {
  const msOn = (use: Use): number => Math.round(msOf(spans.filter((span) => span.use === use)));
  return {
    model_calls: charges.length,
    cost_usd: usdOf(charges),
    assumed_usd: tidy(sum(charges, ({ assumed }) => assumed)),
    discarded_usd: usdOf(charges.filter(({ isDiscarded }) => isDiscarded)),
    models_ms: msOn("models"),
    tools_ms: msOn("tools"),
    retries_ms: msOn("retries"),
    people_ms: msOn("people"),
  };
}

function breakDown(charges: Charge[], spans: Span[], totalMs: number): Breakdown {
  const charged = new Map(groupItems(charges, ({ member }) => member).map((own) => [own[0].member, own]));
  const members = groupItems(spans, ({ member }) => member).map((own) => {
    const [{ member }] = own;
    return { member, ...sumSpending(charged.get(member) ?? [], own) };
  });
  const other_ms = Math.max(0, Math.round(totalMs - msOf(spans)));
  return {
    members: members.sort((a, b) => b.cost_usd - a.cost_usd),
    total: { ...sumSpending(charges, spans), other_ms, elapsed_ms: totalMs },
  };
}

/** The items of the largest group. There must be some. */
function findLargest<Item>(
  items: Item[],
  keyOf: (item: Item) => string,
  sizeOf: (group: Item[]) => number,
): Group<Item> {
  return largest(groupItems(items, keyOf) as Group<Group<Item>>, sizeOf);
}

function findCosts({ tasks }: RunState, charges: Charge[], { members, total }: Breakdown): Finding[] {
  const dearestOf = (some: Charge[]) => tasks.get(findLargest(some, ({ task }) => task, usdOf)[0].task) as TaskState;
  if (standsOut(total.discarded_usd, total.cost_usd, DISCARDED)) {
    const task = dearestOf(charges.filter(({ isDiscarded }) => isDiscarded));
    const message = `${percent(total.discarded_usd, total.cost_usd)} of the cost went on replies that broke off, above all those of ${task.origin.member}.`;
    const remedy =
      "One with no token count is charged its whole cap: lower max_output_tokens, or use a steadier provider.";
    return [finding("cost", task, message, remedy)];
  }
  const [dearest, next] = members;
  if (!dearest || !next?.cost_usd || !standsOut(dearest.cost_usd, total.cost_usd, DEAREST)) return [];
  const task = dearestOf(charges.filter(({ member }) => member === dearest.member));
  const remedy =
    task.children.length > 0
      ? "It costs more than those it calls. Have it use forward_answer, or compare the team with one agent by `dept eval --against`."
      : "Try a cheaper model for it, or give it less to read.";
  const message = `${dearest.member} spent ${percent(dearest.cost_usd, total.cost_usd)} of the cost.`;
  return [finding("cost", task, message, remedy)];
}

function findDelays({ tasks }: RunState, spans: Span[], totalMs: number): Finding[] {
  return Object.entries(SLOW).flatMap(([use, rule]) => {
    const own = spans.filter((span) => span.use === use);
    const ms = msOf(own);
    if (!standsOut(ms, totalMs, rule)) return [];
    const worst = findLargest(own, ({ member, name }) => `${member} ${name}`, msOf);
    const { task, member, name } = largest(worst, (span) => span.ms);
    const what = name === member ? name : `${name} for ${member}`;
    const message = `${formatDuration(ms)}, ${percent(ms, totalMs)} of the time, went on ${rule.went} ${what}.`;
    return [finding("time", tasks.get(task) as TaskState, message, rule.remedy)];
  });
}

/** Where the money and the time went, and what stands out in that. */
export function findSpending(state: RunState, events: readonly JournalEvent[]): Breakdown & { findings: Finding[] } {
  // What a fork has reused took none of its money or time.
  const own = events.filter(({ reused }) => !reused);
  const charges = listCharges(own);
  const { spans, totalMs } = buildSpans(own);
  const breakdown = breakDown(charges, spans, totalMs);
  return { ...breakdown, findings: [...findCosts(state, charges, breakdown), ...findDelays(state, spans, totalMs)] };
}
