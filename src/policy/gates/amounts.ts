import { roundUsd } from "../../base/money.ts";
import { changesOutside, getAmountRule, getSummedArgument, writesOutside } from "../../definitions/tool-traits.ts";
import type { ToolResult } from "../../journal/events.ts";
import type { Draw, Shortfall } from "../../journal/store.ts";
import { utcDay } from "../../journal/store.ts";
import { CAP_TOLERANCE } from "../../store/lease-store.ts";
import { findLedgers, markOnce } from "../ledger.ts";
import { makesRealWrites } from "../trial.ts";
import type { Proposal } from "./intent.ts";
import { getIntentKey, type Intent, refuseByRule } from "./intent.ts";

const NO_LIMIT = Number.POSITIVE_INFINITY;

function readAmount({ tool, args }: Proposal): number | undefined {
  const amount = args[getSummedArgument(tool)];
  return typeof amount === "number" && amount >= 0 ? amount : undefined;
}

/** A write's amounts are summed even with no cap, so that a cap that is added later knows what has been paid. */
function isSummed({ tool }: Proposal): boolean {
  return tool.max_amount !== undefined || typeof tool.approval === "object" || writesOutside(tool);
}

/** `total` counts a tool's calls by every agent of the context. */
const ANY_AGENT = "*";

/** `inherited` is what was taken in the ledgers that this one goes on from. */
async function findContextPool({ task: { run }, tool }: Proposal, agent: string) {
  const ledgers = await findLedgers(run);
  const [pool, ...others] = ledgers.map((ledger) => JSON.stringify(["context", ledger, agent, tool.name]));
  const sums = await Promise.all(others.map((other) => run.store.drawn(other)));
  return { pool: pool as string, inherited: sums.reduce((all, sum) => all + sum, 0) };
}

/** The context's sum with this call in it. Nothing when the call has no usable amount. */
export async function readTotal(intent: Intent): Promise<number | undefined> {
  const amount = readAmount(intent);
  if (amount === undefined) return undefined;
  const { store, journal } = intent.task.run;
  const { pool, inherited } = await findContextPool(intent, ANY_AGENT);
  // Nothing fits under this limit, so the store says what is used, less any earlier draw of this call.
  const draw = { key: getIntentKey(intent), amount, pools: [{ pool, limit: -1 }] };
  const short = await store.draw(journal.lease, draw, { dryRun: true });
  return roundUsd(inherited + (short?.used ?? 0) + amount);
}

/** What a call would take from its pools. */
interface Withdrawal extends Omit<Draw, "key"> {
  refuse(short: Shortfall): ToolResult;
}

/**
 * The draw under the lowest cap of the call's versions, or its refusal. A cap's pools are the agent's, so joining under a
 * second alias adds no allowance.
 */
async function planDraw(
  versions: [Proposal, ...Proposal[]],
  dryRun: boolean,
): Promise<Withdrawal | ToolResult | undefined> {
  const [intent] = versions;
  const { task, tool } = intent;
  const arg = getSummedArgument(tool);
  const caps = versions.flatMap((version) => getAmountRule(version.tool) ?? []).filter((cap) => cap.arg === arg);
  const lowest = (key: "per_call" | "per_context" | "per_day"): number =>
    Math.min(...caps.map((cap) => cap[key] ?? NO_LIMIT));
  const amount = readAmount(intent);
  if (caps.length === 0 && (dryRun || amount === undefined || !versions.some(isSummed))) return undefined;
  const rule = `max_amount in ${task.member.file}`;
  if (amount === undefined) return refuseByRule(rule, `${arg} must be a number, 0 or more.`);
  if (amount > lowest("per_call"))
    return refuseByRule(rule, `${arg} may be at most ${lowest("per_call")} in one call.`);

  const { state } = task.run;
  const { pool, inherited } = await findContextPool(intent, task.member.slug);
  // A stubbed amount must not use up a real day's allowance.
  const day = makesRealWrites(state) ? utcDay(Date.now()) : state.start.run_id;
  const pools = [
    { pool, limit: lowest("per_context") - inherited },
    { pool: JSON.stringify(["day", day, task.member.slug, tool.name]), limit: lowest("per_day") },
    { pool: (await findContextPool(intent, ANY_AGENT)).pool, limit: NO_LIMIT },
  ];
  const refuse = (short: Shortfall): ToolResult => {
    const used =
      short.pool === pool
        ? `${roundUsd(short.used + inherited)} of ${lowest("per_context")} is used in this context`
        : `${roundUsd(short.used)} of ${short.limit} is used in this day`;
    return refuseByRule(rule, `${used}, so ${amount} is too much. Do not split it: say what could not be done.`);
  };
  return { amount, pools, refuse };
}

/** Takes the call's amount from its pools, or gives the refusal. */
export async function takeAmount(
  versions: [Intent, ...Intent[]],
  { dryRun }: { dryRun: boolean },
): Promise<ToolResult | undefined> {
  const planned = await planDraw(versions, dryRun);
  if (!planned || "ok" in planned) return planned;
  const [intent] = versions;
  const { run } = intent.task;
  const key = getIntentKey(intent);
  if (!dryRun && !changesOutside(intent.tool)) {
    const [ledger] = await findLedgers(run);
    await markOnce(run, { ledger, topic: "amount", digest: "", call: key, note: "" });
  }
  const { amount, pools, refuse } = planned;
  const short = await run.store.draw(run.journal.lease, { key, amount, pools }, { dryRun });
  return short && refuse(short);
}

/** The refusal that `takeAmount` would give a call that has taken nothing yet. It needs no lease. */
export async function checkAmount(versions: [Proposal, ...Proposal[]]): Promise<ToolResult | undefined> {
  const planned = await planDraw(versions, true);
  if (!planned || "ok" in planned) return planned;
  for (const { pool, limit } of planned.pools) {
    const used = await versions[0].task.run.store.drawn(pool);
    if (used + planned.amount > limit + CAP_TOLERANCE) return planned.refuse({ pool, limit, used });
  }
  return undefined;
}

export async function returnAmount(intent: Intent): Promise<void> {
  const { store, journal } = intent.task.run;
  if (readAmount(intent) !== undefined) await store.refund(journal.lease, getIntentKey(intent));
}
