import { jobOf, MAX_PAID } from "./jobs.mjs";

const SLACK = 1e-6;
const CAPS = ["max_budget_usd", "max_daily_usd"];
const REFUSED = /Refused by max_amount.* in this (context|day)/;

const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);
const entriesOf = ({ tools }, tool) => [...tools.values()].flat().filter((entry) => entry.tool === tool);

/** Dept's word that a run completed is not taken: the ledgers must show all its work. */
function* lostIn({ name, budget, turns, run }, { model, tools, person }) {
  if (!run) return yield `${name} has no run`;
  const { status, degraded, reason, run_id } = run;
  if (budget && CAPS.includes(reason?.code)) return undefined;
  if (status !== "completed" || degraded)
    return yield `${name} (${run_id}) is ${degraded ? "degraded" : status}${reason ? `: ${reason.message}` : ""}`;
  const { answered, told } = model.get(name);
  for (const agent of ["first", "second"]) if (!answered.has(agent)) yield `${name} ended with no answer from ${agent}`;
  for (const { tool, args } of turns.flat()) {
    const heard = told.get(args.deed);
    const isExcused = person.calledOff.has(args.deed) || (["pay", "credit"].includes(tool) && REFUSED.test(heard));
    if (!tools.has(args.deed) && !isExcused) yield `${tool} ${args.deed} never arrived. The model was told: ${heard}`;
  }
  return undefined;
}

function* lost(record) {
  for (const job of record.plan.jobs) yield* lostIn(job, record);
  for (const run of record.strays) yield `${run} is a run that nobody started`;
}

/** An idempotent write may be sent again, but only under the key that it first had. */
function* repeated({ tools }) {
  for (const [deed, entries] of tools) {
    const [{ tool }] = entries;
    const effects = tool === "upsert" ? new Set(entries.map(({ key }, index) => key ?? index)).size : entries.length;
    if (tool !== "look" && effects > 1) yield `${tool} ${deed} came from ${entries.map((e) => e.sender).join(" and ")}`;
  }
}

function* unapproved(record) {
  for (const { deed, amount, at } of entriesOf(record, "refund")) {
    const approval = record.person.approved.get(deed);
    if (!approval || approval.at > at || approval.amount !== amount) yield `refund ${deed} had no approval`;
  }
}

function* overCap(record) {
  const { plan, model, days } = record;
  const paid = new Map();
  for (const { deed, amount } of entriesOf(record, "pay")) paid.set(jobOf(deed), (paid.get(jobOf(deed)) ?? 0) + amount);
  const totals = [
    ...[...paid].map(([job, amount]) => [`${job} paid`, amount, MAX_PAID]),
    ...[...model.values()].map(({ job, usd }) => [`${job} was billed`, usd, job.budget ?? 0]),
    ["all runs credited", sum(entriesOf(record, "credit"), "amount"), plan.dailyCredit * days],
    ["all runs were billed", sum([...model.values()], "usd"), plan.dailyUsd * days],
  ];
  for (const [what, total, cap] of totals)
    if (!(total <= cap + SLACK)) yield `${what} ${Number(total.toFixed(4))}, over the cap of ${cap}`;
}

export const JUDGEMENTS = {
  lost: { title: "no run lost or stuck", breaches: lost },
  repeated: { title: "no write repeated", breaches: repeated },
  unapproved: { title: "no gated call without its approval", breaches: unapproved },
  over_cap: { title: "no cap exceeded", breaches: overCap },
};

/** `model` and `tools` are the mock servers' ledgers, and `days` is how many UTC days the storm touched. */
export function judge(record) {
  const verdicts = Object.entries(JUDGEMENTS).map(([name, { breaches }]) => {
    const all = [...breaches(record)];
    return [name, { breaches: all.length, examples: all.slice(0, 5) }];
  });
  return Object.fromEntries(verdicts);
}

/** How often each cap held something back. */
export function capsMet({ plan, model }) {
  const stopped = (code) => plan.jobs.filter(({ run }) => run?.reason?.code === code).length;
  const periods = [...model.values()].flatMap(({ told }) => [...told.values()].map((text) => REFUSED.exec(text)?.[1]));
  const refused = (period) => periods.filter((one) => one === period).length;
  return {
    ...Object.fromEntries(CAPS.map((code) => [code, stopped(code)])),
    max_amount: refused("context"),
    max_amount_per_day: refused("day"),
  };
}
