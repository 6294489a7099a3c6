import { type Member, memberOf } from "../definitions/team.ts";
import type { ToolResult } from "../journal/events.ts";
import type { CallState, TaskState } from "../journal/state.ts";
import { isRunWide } from "../policy/limits.ts";
import type { Task } from "../policy/task.ts";
import { builtIn } from "../tools/built-in.ts";
import type { Tool } from "../tools/tool.ts";
import { type Brief, briefSchema, checkThread, orderOf, refusedBy } from "./briefs.ts";
import { endsCaller, reportOf } from "./results.ts";
import { type Order, runTask, type TeamRun } from "./run-task.ts";
import { inStageOrder } from "./stages.ts";

async function runCallee(task: Task, call: CallState, order: Order): Promise<ToolResult> {
  const outcome = await runTask(task.run as TeamRun, task.scope, order);
  if ("refused" in outcome) return refusedBy(outcome.refused);
  const callee = call.tasks[0] as TaskState;
  const result = { ok: outcome.status === "completed", thread: callee.thread, text: reportOf(callee) };
  if (isRunWide(outcome.reason)) return { ...result, limit: outcome.reason };
  return { ...result, ends: endsCaller(memberOf(task.run.team, callee.origin.member), outcome) };
}

async function delegate(task: Task, call: CallState, brief: Brief): Promise<ToolResult> {
  const run = (order: Order): Promise<ToolResult> => runCallee(task, call, order);
  const refusal = checkThread(task, call, brief);
  return refusal ?? (task.member.isStaged ? inStageOrder(task, call, brief, run) : run(orderOf(task, call, brief)));
}

export function delegationTools({ routes }: Member): Tool[] {
  if (routes.length === 0) return [];
  return [
    builtIn({
      name: "delegate",
      description: "Give a task to a member of your team, and get its result.",
      input: briefSchema(routes),
      speaks: true,
      delegates: true,
      run: delegate,
    }),
  ];
}
