import type { Cost, PromptResponse } from "@agentclientprotocol/sdk";
import { isRecord } from "../../base/input-limits.ts";
import { roundUsd } from "../../base/money.ts";
import type { Usage } from "../../journal/events.ts";
import { calculateCost, type Rates } from "../../models/prices.ts";
import { sanitizeUsage } from "../../models/usage.ts";
import { listBudgets, outOfRoom } from "../../policy/budget.ts";
import {
  drawUnreserved,
  drawWithinCaps,
  hasSharedCap,
  listSharedCaps,
  MIN_DRAW_USD,
} from "../../policy/shared-caps.ts";
import { record, type Task } from "../../policy/task.ts";
import type { OutsideReply, Reported } from "../outside-reply.ts";
import type { Session } from "./session.ts";

/** A cost is the session's so far. A program that was started again may count from nothing. */
export function updateCost({ cost }: Session, heard: Cost | null | undefined): void {
  if (heard?.currency !== "USD" || !Number.isFinite(heard.amount) || heard.amount < 0) return;
  if (cost.reported === undefined && heard.amount < roundUsd(cost.recorded)) cost.recorded = 0;
  cost.reported = Math.max(heard.amount, cost.reported ?? 0);
}

const unrecorded = ({ reported = 0, recorded }: Session["cost"]): number => Math.max(0, reported - recorded);

/**
 * The protocol has not settled this field, so it is read with care. Programs differ on whether the input holds the cached
 * tokens and the output the thoughts, as Dept's do. The total tells.
 */
function readUsage(response: PromptResponse | undefined): Usage | undefined {
  const usage = isRecord(response) && "usage" in response ? response.usage : undefined;
  if (!isRecord(usage)) return undefined;
  const count = (name: string): number => (typeof usage[name] === "number" ? usage[name] : 0);
  const cached = count("cachedReadTokens") + count("cachedWriteTokens");
  const thoughts = count("thoughtTokens");
  const apart = count("totalTokens") - count("inputTokens") - count("outputTokens");
  const areBothApart = apart === cached + thoughts;
  return sanitizeUsage({
    input_tokens: count("inputTokens") + (areBothApart || (apart === cached && apart !== thoughts) ? cached : 0),
    output_tokens: count("outputTokens") + (areBothApart || apart === thoughts ? thoughts : 0),
    cache_read_tokens: usage.cachedReadTokens ?? undefined,
    cache_write_tokens: usage.cachedWriteTokens ?? undefined,
  } as Usage);
}

/** For a program that counts tokens and tells no cost, and has no price in dept.yaml. They are a dear model's rates. */
const ASSUMED_RATES: Rates = { input: 5, output: 25, cache_read: 0.5, cache_write: 6.25 };
/** For a turn of which the program tells nothing, so that the caps still bound how many there are. */
const ASSUMED_TURN_USD = 0.5;

function findCharge({ run }: Task, { cost, program }: Session, usage: Usage | undefined, isLast: boolean): Reported {
  if (cost.reported !== undefined) return { cost_usd: unrecorded(cost), cost_basis: "reported" };
  const written = run.host.settings.prices?.[`acp/${program}`];
  const isFree = written?.input === 0 && written.output === 0;
  if (!usage) return isFree || !isLast ? { cost_usd: 0 } : { cost_usd: ASSUMED_TURN_USD, cost_basis: "assumed" };
  const cost_usd = calculateCost(() => written ?? ASSUMED_RATES, usage);
  return { cost_usd, cost_basis: written ? "counted" : "assumed" };
}

/** The end of a turn, with its response if the program gave one. */
type TurnEnd = { response?: PromptResponse };

/**
 * The charge for a reply: all that the program has reported since the last one. It is counted under the shared caps.
 * Tokens come only with the `response` that ends a turn, so only then is it known that a turn has told nothing.
 */
export async function chargeReply(task: Task, session: Session, message: string, end?: TurnEnd): Promise<Reported> {
  const usage = readUsage(end?.response);
  const charge = findCharge(task, session, usage, end !== undefined);
  session.cost.recorded += unrecorded(session.cost);
  if (charge.cost_usd) await drawUnreserved(task, message, charge.cost_usd);
  return { ...charge, unpriced: undefined, ...(usage && { usage }) };
}

/** Puts a cost on record as soon as it is heard, so that other runs see it. Throws a Halt once a budget is passed. */
export async function recordSpending(task: Task, session: Session, open: () => OutsideReply): Promise<void> {
  const cost_usd = unrecorded(session.cost);
  if (cost_usd > 0) {
    const { message } = open();
    // The caps come first, so a crash cannot leave a cost on record that they have not counted.
    await drawUnreserved(task, message, cost_usd);
    record(task, { type: "coding.spent", message, cost_usd });
  }
  await checkBudgets(task, 0, cost_usd);
}

/** Nothing can be reserved for it, so it gets a turn only while every budget over it has something left. */
export async function checkRoomForTurn(task: Task): Promise<void> {
  await checkBudgets(task, MIN_DRAW_USD, 0);
}

/** `neededUsd` must still fit. The shared pools hold `unrecordedUsd` already. */
async function checkBudgets(task: Task, neededUsd: number, unrecordedUsd: number): Promise<void> {
  const { alias } = task.member;
  for (const budget of listBudgets(task)) {
    const isUsd = budget.unit === "usd";
    const used = budget.used + (isUsd ? unrecordedUsd : 0);
    const needed = isUsd ? neededUsd : 0;
    if (roundUsd(used + needed) > budget.limit.value) throw outOfRoom({ ...budget, used }, alias, "go on");
  }
  if (!hasSharedCap(task)) return;
  const full = await drawWithinCaps(task, "coding", neededUsd, await listSharedCaps(task), true);
  if (full) throw outOfRoom({ ...full, assumed: await task.run.store.assumed(full.pool) }, alias, "go on");
}
