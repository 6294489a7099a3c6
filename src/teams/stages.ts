import { getMember } from "../definitions/compile/team.ts";
import type { Outcome, ToolResult } from "../journal/events.ts";
import { type CallState, listCalls, listSiblingCalls } from "../journal/state.ts";
import type { NextStep } from "../members/assignment.ts";
import { remind } from "../members/next-step.ts";
import { Detach } from "../policy/halt.ts";
import { isRunWide } from "../policy/limits.ts";
import type { TaskScope } from "../policy/scope.ts";
import type { Task } from "../policy/task.ts";
import { invalid } from "../tools/tool.ts";
import { type Brief, briefText, createOrder } from "./briefs.ts";
import { findOutsideSource, quoteAnswers, requestSection, type Settled } from "./graph/settled.ts";
import { endsCaller, fellShort } from "./results.ts";
import type { Order, TeamRun } from "./run-task.ts";

// A static planner over a pipeline writes each stage's brief. The order, and what a stage is handed, are the wiring's.

const lastCalls = new WeakMap<TaskScope, Promise<unknown>>();

/** Nothing when the pipeline is done, or has been ended by a stage. */
function nextStage({ run, member, state }: Task): string | undefined {
  const last = state.children.at(-1);
  const hasFallen = last !== undefined && last.outcome?.status !== "completed";
  if (hasFallen && (getMember(run.team, last.origin.member).onFailure === "fail" || isRunWide(last.outcome?.reason))) {
    return undefined;
  }
  return member.routes[state.children.length];
}

function stageOrder(task: Task, call: CallState, brief: Brief): Order {
  const before = task.state.children.slice(0, task.member.routes.indexOf(brief.agent));
  const previous = before.reduce<Settled[]>(
    (given, { origin, outcome }) => [{ ...(outcome as Outcome), id: origin.member, given, short: [] }],
    [],
  );
  const { request } = task.run as TeamRun;
  const text = [briefText(brief), requestSection(request), ...quoteAnswers(previous)].join("\n\n");
  const buildsOn = before.filter(({ outcome }) => fellShort(outcome));
  return { ...createOrder(task, call, brief, text), buildsOn, outside: findOutsideSource(before) };
}

/** A call that waited behind the stage that ended the pipeline ends as that stage did, so it is made again with it. */
function findBlockingResult({ run, state }: Task, call: CallState): ToolResult | undefined {
  const last = state.children.at(-1);
  if (!last?.outcome || !listSiblingCalls(state, call).includes(last.call as CallState)) return undefined;
  const { origin, outcome } = last;
  const result = { ok: false, text: `Not started: the stage ${origin.member} did not complete.` };
  if (isRunWide(outcome.reason)) return { ...result, limit: outcome.reason };
  const ends = endsCaller(getMember(run.team, origin.member), outcome);
  return ends && { ...result, ends };
}

/** Calls in one reply run one after another, so a planner may write all its briefs at once. */
export function inStageOrder(
  task: Task,
  call: CallState,
  brief: Brief,
  run: (order: Order) => Promise<ToolResult>,
): Promise<ToolResult> {
  const { scope, member } = task;
  // A stage that was left for later has not fallen, so the calls behind it are left too.
  const turn = lastCalls.get(scope)?.catch((error) => error instanceof Detach && Promise.reject(error));
  const result = scope.idle(turn ?? Promise.resolve()).then(() => {
    const next = nextStage(task);
    if (call.tasks.length > 0 || brief.agent === next) return run(stageOrder(task, call, brief));
    const advice = next ? `The next stage is ${next}.` : "No stage is left to run: give your answer.";
    const refusal = `Not started: the stages run once each, in the order ${member.routes.join(", ")}. ${advice}`;
    return findBlockingResult(task, call) ?? invalid(refusal);
  });
  lastCalls.set(scope, result);
  return result;
}

export function demandStages(task: Task): NextStep | undefined {
  const next = task.member.isStaged ? nextStage(task) : undefined;
  if (!next || listCalls(task.state).some(({ result }) => result?.refused === "limit")) return undefined;
  const text = `Your answer is not accepted: every stage must run first. Delegate to ${next} now.`;
  return remind(task, "stages", text, "stages_skipped", `answered before the stage "${next}" had run`);
}
