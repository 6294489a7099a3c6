import { roundUsd, usd } from "../base/money.ts";
import type { Member, Team } from "../definitions/compile/team.ts";
import { needsModel } from "../definitions/compile/team.ts";
import { findTriggerSlug } from "../definitions/schemas/trigger.ts";
import type { LimitOverrides, Reason, Reopening } from "../journal/events.ts";
import { listCalls, listGrantHolders, type RunState, type TaskState } from "../journal/state.ts";
import { dailyPool } from "../journal/store.ts";
import { listMemberModels } from "../members/request/prepare.ts";
import { findHighestRates } from "../models/prices.ts";
import { calculateCost, listBudgets, MIN_OUTPUT_TOKENS } from "../policy/budget.ts";
import { isDaily, type Limit, Limits } from "../policy/limits.ts";
import { MIN_DRAW_USD } from "../policy/shared-caps.ts";
import { EVAL_BUDGET } from "../policy/trial.ts";
import { type Cause, planReopening } from "../teams/reopen.ts";
import type { Worker } from "./worker.ts";

// A run that is taken up under a limit that is still spent stops in the same place, and its coordinators are paid to
// say so again. So the limits are looked at before it is reopened.

/** A limit that a run has met, as it stands now. */
export interface LimitStop {
  setting: string;
  code: string;
  limit: number;
  used?: number;
  /** The least value under which the work goes on. It is above `limit` exactly when that still stops it. */
  needed: number;
  /** Whose quota it is. */
  caller?: string;
  /** For a day's cap or quota: when it starts afresh, unless a whole day's would be too little. */
  resets_at?: string;
  /** The file that sets it. Absent when it is raised for the run, or for the caller. */
  file?: string;
}

export interface LimitStops {
  limits: LimitStop[];
  /** Every task that would be taken up is still stopped by one of them. */
  isBlocked: boolean;
}

interface Subject {
  worker: Worker;
  state: RunState;
  team: Team;
  overrides: LimitOverrides;
  cause: Cause;
}

const DAY_MS = 86_400_000;
const STARTS_AFRESH =
  /max_turns$|max_no_progress$|max_output_tokens$|max_replan_depth$|agents\.max_iterations$|\.timeout_secs$/;

const isSpent = ({ needed, limit }: LimitStop): boolean => needed > limit;

function measure({ setting, code, value }: Limit, used: number, needs: number): LimitStop {
  return { setting, code, limit: value, used: roundUsd(used), needed: roundUsd(used + needs) };
}

async function measureDailyCaps({ worker, state }: Subject, task: TaskState, needs: number): Promise<LimitStop[]> {
  const { project, store } = worker;
  const now = Date.now();
  const midnight = new Date(now - (now % DAY_MS) + DAY_MS).toISOString();
  const measureDay = async (limit: Limit, caller?: string, file?: string): Promise<LimitStop> => {
    const stop = measure(limit, await store.drawn(dailyPool(now, caller)), needs);
    return { ...stop, caller, file, resets_at: needs <= limit.value ? midnight : undefined };
  };
  const { catalog, maxDailyUsd: value } = project;
  const cap = value === undefined ? undefined : { code: "max_daily_usd", setting: "max_daily_usd", value };
  const stops = cap ? [await measureDay(cap, undefined, catalog.project.file)] : [];
  for (const caller of listGrantHolders(state, task)) {
    const identity = await store.access.identity(caller);
    const { file } = catalog.triggers.get(findTriggerSlug(caller) ?? "") ?? catalog.project;
    stops.push(await measureDay(project.getQuota(identity, caller), caller, identity ? undefined : file));
  }
  return stops;
}

/** At today's price, which may have been corrected since. A coding agent, and a run of format 1, need only some room. */
async function priceNextTry(subject: Subject, member: Member, task: TaskState, reason: Reason) {
  const { worker, state, team, overrides, cause } = subject;
  const least = { usd: MIN_DRAW_USD, tokens: 1 };
  const { needs_input: inputTokens, needs_output: wanted } = reason;
  if (inputTokens === undefined || wanted === undefined) return least;
  const names = listMemberModels(team, member, state.start);
  const name = names[cause === "retry" ? 0 : Math.min(task.attempts.fallback, names.length - 1)] as string;
  // A model that cannot be used here is refused with its own reason.
  const model = await worker.project.models.resolve(name).catch(() => undefined);
  if (!model) return least;
  const outputTokens = Math.min(wanted, overrides[`${member.alias}.max_output_tokens`] ?? wanted);
  const rates = findHighestRates(model.price, inputTokens);
  return calculateCost({ inputTokens, outputTokens, ...rates, leastUsd: state.overruns.get(model.name) });
}

/** A reply that one budget refused must fit all that are over it. Gives the one that refused it, and any that would. */
async function measureBudgets(subject: Subject, task: TaskState, reason: Reason): Promise<LimitStop[]> {
  const { state, team, overrides } = subject;
  const member = team.members.get(task.origin.member);
  if (!member) return [];
  const unit = reason.code === "max_tokens" ? "tokens" : "usd";
  const needs = (await priceNextTry(subject, member, task, reason))[unit];
  const isOwn = (limit: { setting: string }): boolean => limit.setting === reason.setting;
  const budgets = listBudgets({ run: { state, limits: new Limits(team, overrides) }, member, state: task })
    .filter((budget) => budget.unit === unit)
    .map(({ limit, used }) => measure(limit, used, needs + (isOwn(limit) ? (reason.kept_back ?? 0) : 0)));
  const daily = unit === "usd" ? await measureDailyCaps(subject, task, needs) : [];
  return [
    ...budgets.filter((stop) => isOwn(stop) || isSpent(stop)),
    ...daily.filter((stop) => needs > 0 && isSpent(stop)),
  ];
}

/** Whatever ended it, a task whose next step is a reply needs room for the shortest one. */
async function measureFirstReply(subject: Subject, reason: Reason, planned: Reopening[]): Promise<LimitStop[]> {
  const { state, team, overrides } = subject;
  const member = team.members.get(reason.member ?? "");
  const own = planned.filter(({ task }) => state.tasks.get(task)?.origin.member === reason.member);
  const asksFirst = ({ task: id, redo }: Reopening): boolean => {
    const task = state.tasks.get(id) as TaskState;
    return redo.length === 0 && !task.tool && listCalls(task).every(({ result }) => result);
  };
  const task = state.tasks.get(own[0]?.task ?? "");
  if (!task || !member || !needsModel(member) || !own.every(asksFirst)) return [];
  const needs_output = Math.min(MIN_OUTPUT_TOKENS, new Limits(team, overrides).output(member).value);
  return measureBudgets(subject, task, { code: "max_budget_usd", message: "", needs_input: 0, needs_output });
}

async function measureStop(subject: Subject, reason: Reason, planned: Reopening[]): Promise<LimitStop[]> {
  const { state, overrides, cause } = subject;
  const { setting, code, limit: met = 0, used = 0 } = reason;
  if (code === EVAL_BUDGET) return [];
  if (code === "max_budget_usd" || code === "max_tokens" || isDaily(reason)) {
    const tasks = [...state.tasks.values(), ...planned.flatMap(({ task }) => state.tasks.get(task) ?? [])];
    const task = tasks.findLast(({ origin }) => origin.member === reason.member);
    return task ? measureBudgets(subject, task, reason) : [];
  }
  const budgets = await measureFirstReply(subject, reason, planned);
  if (setting === undefined) return budgets;
  // A member's own max_turns takes the place of the run's.
  const own = setting === "max_turns" ? `${reason.member}.max_turns` : setting;
  const limit = overrides[own] ?? overrides[setting] ?? met;
  const hasRoom = limit > met || (cause === "retry" && STARTS_AFRESH.test(setting));
  return [{ setting, code, limit, used, needed: hasRoom ? limit : Math.floor(Math.max(limit, used)) + 1 }, ...budgets];
}

/** Why each of these tasks fell short. One that was only cut off with the others, or only lacks its callees' work, is left out. */
function listReasons(tasks: TaskState[]): (Reason | undefined)[] {
  const parents = new Set(tasks.map(({ parent }) => parent));
  return tasks.flatMap((task) => {
    const { outcome, isCanceled } = task;
    if (outcome?.status === "canceled" && !isCanceled) return [];
    const reason = outcome?.reason ?? listCalls(task).findLast(({ result }) => result?.limit)?.result?.limit;
    return reason || !parents.has(task) ? [reason] : [];
  });
}

/** For a run that has ended: the limits that its tasks met, and whether it could get anywhere under these overrides. */
export async function findLimitStops(subject: Subject): Promise<LimitStops> {
  const { state, cause } = subject;
  const planned = state.aside ? [] : planReopening(state, cause);
  const tasks = planned.map(({ task }) => state.tasks.get(task) as TaskState);
  const reasons = [...listReasons(tasks), ...(state.status === "stopped" ? [state.outcome?.reason] : [])];
  const stops = new Map<string, LimitStop>();
  let isBlocked = reasons.length > 0;
  for (const reason of new Map(reasons.map((one) => [one?.message, one])).values()) {
    const own = reason ? await measureStop(subject, reason, planned) : [];
    isBlocked &&= own.some(isSpent);
    for (const stop of own) {
      const key = `${stop.setting} ${stop.caller}`;
      if (stop.needed >= (stops.get(key)?.needed ?? 0)) stops.set(key, stop);
    }
  }
  return { limits: [...stops.values()], isBlocked };
}

function explainStop({ setting, code, limit, needed, caller, file, resets_at }: LimitStop): [string, string] {
  if (code !== "max_daily_usd" && code !== "quota") {
    return [`${setting} is ${limit}, and it needs at least ${needed}.`, `Raise it with --limit ${setting}=<value>.`];
  }
  const name = caller === undefined ? "The daily cap" : `The daily quota of ${caller}`;
  const how = file ? `max_daily_usd in ${file}` : `it with \`dept limits ${caller} --max-daily-usd <usd>\``;
  const cause = `${name} is ${usd(limit)}, and it needs at least ${usd(needed)} today.`;
  return [cause, `Raise ${how}${resets_at ? ", or go on after midnight UTC" : ""}.`];
}

/** A cause and a remedy. `given` are the limits that came with the refused request. */
export function explainBlock(run: string, stops: LimitStops, given: LimitOverrides): [summary: string, remedy: string] {
  const spent = stops.limits.filter(isSpent);
  const explained = spent.map(explainStop);
  const remedies = explained.map(([, remedy]) => remedy);
  if (Object.keys(given).some((one) => !spent.some(({ setting }) => setting === one)))
    remedies.push("The limits that you gave were not kept, so give them all at once.");
  const causes = explained.map(([cause]) => cause).join(" ");
  return [`The run ${run} would stop again, so it is left as it is. ${causes}`, remedies.join(" ")];
}
