import { z } from "zod";
import { inOrder } from "../definitions/compile/dag.ts";
import type { Member } from "../definitions/compile/team.ts";
import type { Attachment, Outcome, Reason, ToolResult } from "../journal/events.ts";
import { type CallState, listCalls, listSiblingCalls, type TaskState } from "../journal/state.ts";
import { isRunWide, type Limit, limitReason } from "../policy/limits.ts";
import type { Task } from "../policy/task.ts";
import { builtIn, recordStart } from "../tools/built-in.ts";
import { findHeld } from "../tools/held-files.ts";
import { invalid, type Tool } from "../tools/tool.ts";
import { filesKey, oneOf, toLimitRefusal } from "./briefs.ts";
import { runSteps } from "./graph/interpreter.ts";
import type { Settled } from "./graph/settled.ts";
import { findPlanErrors, type PlanStep } from "./plan-check.ts";
import { fellShort, listWrites, writeReport } from "./results.ts";
import { findHopLimit, type TeamRun } from "./run-task.ts";
import { newThread } from "./threads.ts";

const MAX_PLAN_STEPS = 64;

/**
 * A step's thread stands for its member, its goal and its dependencies, whatever its id. So a step that comes up again
 * in a later plan is known: if it finished it is reused, and if not it goes on from what it had done.
 * `earlier` has the threads of earlier plans' ids, and the result adds this plan's.
 */
function assignThreads({ run, state }: Task, steps: PlanStep[], earlier: Map<string, string>): Map<string, string> {
  const threads = new Map(earlier);
  const copies = new Map<string, number>();
  for (const { id, member, goal, depends_on = [], files = [] } of inOrder(steps)) {
    const given = [...depends_on.map((d) => threads.get(d)), ...files].sort();
    const work = JSON.stringify([state.origin.task, member, goal.trim(), given]);
    copies.set(work, (copies.get(work) ?? 0) + 1);
    threads.set(id, newThread(run, member, `${work} ${copies.get(work)}`));
  }
  return threads;
}

function writePlanReport(
  { run }: Task,
  call: CallState,
  steps: PlanStep[],
  results: Map<string, Settled>,
  plansLeft: number,
): string {
  const ownTask = (id: string): TaskState | undefined =>
    call.tasks.find(({ origin }) => origin.task === `${call.key}:${id}`);
  const lines = steps.map(({ id, member }) => {
    const { status = "not started", reason } = results.get(id) ?? {};
    const state = status === "completed" && !ownTask(id) ? "completed in an earlier plan, and reused" : status;
    return `- ${id} (${member}): ${state}${status === "skipped" ? `. ${reason?.message}` : ""}`;
  });
  const reports = steps.flatMap(({ id }) => {
    const task = ownTask(id);
    if (!task) return [];
    const writes = listWrites(run.team, task).join("\n");
    return `## ${id}\n${writeReport(task)}${writes && `\nWrites already made. Never repeat them:\n${writes}`}`;
  });
  const next = plansLeft > 0 ? `You may submit ${plansLeft} more plan(s).` : "You may not plan again.";
  return [[...lines, next].join("\n"), ...reports].join("\n\n");
}

function findPlanLimit(task: Task, plansBefore: number, newSteps: PlanStep[]): Reason | undefined {
  const replans = task.run.limits.replans() as Limit;
  if (plansBefore > replans.value) {
    return limitReason(replans, task.member.alias, plansBefore - 1, `could not plan again after ${plansBefore} plans`);
  }
  return newSteps[0] && findHopLimit(task.run, task.state, `a plan of ${newSteps.length} steps`, newSteps.length);
}

async function submitPlan(task: Task, call: CallState, { steps }: { steps: PlanStep[] }): Promise<ToolResult> {
  const { run, state, scope } = task;
  if (listSiblingCalls(state, call).find(({ part }) => part.tool === call.part.tool) !== call) {
    return invalid("The plan was not run: only the first submit_plan in a reply counts.");
  }
  const calls = listCalls(state);
  const before = calls.slice(0, calls.indexOf(call));
  const plans = before.filter(({ part, sends }) => part.tool === call.part.tool && sends > 0);
  const earlierTasks = plans.flatMap(({ tasks }) => tasks);
  let earlier = new Map<string, string>();
  for (const plan of plans) earlier = assignThreads(task, plan.arguments?.steps as PlanStep[], earlier);
  const finished = (thread: string | undefined): Outcome | undefined =>
    earlierTasks.find((one) => one.thread === thread && one.outcome?.status === "completed")?.outcome;
  const finishedIds = [...earlier.keys()].filter((id) => finished(earlier.get(id)));
  const faults = findPlanErrors(steps, finishedIds);
  const held = new Map(steps.map(({ id, files }) => [id, findHeld(task, files)]));
  faults.push(...[...held.values()].filter((found) => typeof found === "string"));
  if (faults.length > 0) return invalid(`The plan was not run. Correct it and submit it again:\n${faults.join("\n")}`);

  const threads = assignThreads(task, steps, earlier);
  const settled = new Map<string, Settled>();
  for (const [id, thread] of threads) {
    const outcome = finished(thread);
    if (outcome) settled.set(id, { ...outcome, id, given: [], short: [] });
  }
  const newSteps = steps.filter(({ id }) => !settled.has(id));
  const limit = call.sends === 0 ? findPlanLimit(task, plans.length, newSteps) : undefined;
  if (limit) return toLimitRefusal(limit);
  recordStart(task, call, { steps });

  const frame = {
    run: run as TeamRun,
    scope,
    prefix: `${call.key}:`,
    settled,
    variables: {},
    context: () => [],
    files: ({ id }: { id: string }) => held.get(id) as Attachment[],
    short: earlierTasks.filter(({ outcome }) => fellShort(outcome)),
    plan: { caller: { task: state, call }, findThread: ({ id }: { id: string }) => threads.get(id) as string },
  };
  const prompted = newSteps.map(({ goal, files: _named, ...step }) => ({ ...step, prompt: goal }));
  const halt = await runSteps(frame, prompted);
  const result = {
    ok: steps.every(({ id }) => settled.get(id)?.status === "completed"),
    text: writePlanReport(task, call, steps, settled, (run.limits.replans() as Limit).value - plans.length),
  };
  if (!halt?.reason || halt.status === "canceled" || halt.status === "skipped") return result;
  if (isRunWide(halt.reason)) return { ...result, limit: halt.reason };
  return { ...result, ends: { status: halt.status, reason: halt.reason } };
}

export function plannerTools({ plans }: Member, hasFiles: boolean): Tool[] {
  if (plans.length === 0) return [];
  const step = z.object({
    id: z.string().describe("A short name for the step."),
    member: oneOf(plans),
    goal: z.string().describe("What to do, with every fact that is needed."),
    depends_on: z.array(z.string()).optional().describe("The ids of the steps whose answers it is given."),
    ...filesKey(hasFiles),
  }) as z.ZodType<PlanStep>;
  return [
    builtIn({
      name: "submit_plan",
      description: "Run a plan of steps, each done by one member, and get their results.",
      input: z.object({ steps: z.array(step).min(1).max(MAX_PLAN_STEPS) }),
      speaks: true,
      delegates: true,
      run: submitPlan,
    }),
  ];
}
