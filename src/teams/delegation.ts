import { getMember, type Member } from "../definitions/compile/team.ts";
import { agentCaller } from "../journal/access-store.ts";
import type { ToolResult } from "../journal/events.ts";
import type { CallState, TaskState } from "../journal/state.ts";
import { isRunWide } from "../policy/limits.ts";
import type { Task } from "../policy/task.ts";
import type { Tool } from "../tools/tool.ts";
import { type Brief, briefTool, checkBrief, createOrder, toLimitRefusal } from "./briefs.ts";
import { endsCaller, writeReport } from "./results.ts";
import { type Order, runTask, type TeamRun } from "./run-task.ts";
import { inStageOrder } from "./stages.ts";

async function runCallee(task: Task, call: CallState, order: Order): Promise<ToolResult> {
  const outcome = await runTask(task.run as TeamRun, task.scope, order);
  if ("refused" in outcome) return toLimitRefusal(outcome.refused);
  const callee = call.tasks[0] as TaskState;
  const result = { ok: outcome.status === "completed", thread: callee.thread, text: writeReport(callee) };
  if (isRunWide(outcome.reason)) return { ...result, limit: outcome.reason };
  return { ...result, ends: endsCaller(getMember(task.run.team, callee.origin.member), outcome) };
}

/** The run keeps the peers that it started with, but each new call needs the exposure and the grant to stand. */
async function askPeer(task: Task, call: CallState, brief: Brief): Promise<ToolResult> {
  const { access } = task.run.store;
  const grant = { caller: agentCaller(task.member.slug), target: brief.agent };
  const isAllowed = call.tasks.length > 0 || ((await access.exposure(grant.target)) && (await access.grants(grant))[0]);
  if (isAllowed) return runCallee(task, call, { ...createOrder(task, call, brief), onGrantOf: grant.caller });
  const text = `Refused: you may no longer call ${grant.target}. Do not try again.`;
  return { ok: false, refused: "rule", rule: `the grants of ${grant.target}`, text };
}

async function delegate(task: Task, call: CallState, brief: Brief): Promise<ToolResult> {
  const run = (order: Order): Promise<ToolResult> => runCallee(task, call, order);
  const refusal = checkBrief(task, call, brief);
  if (refusal) return refusal;
  if (!task.run.team.isDepartment) return askPeer(task, call, brief);
  return task.member.isStaged ? inStageOrder(task, call, brief, run) : run(createOrder(task, call, brief));
}

export function delegationTools({ routes }: Member, hasFiles: boolean): Tool[] {
  if (routes.length === 0) return [];
  const description = "Hand a request to a team member.";
  return [briefTool({ name: "delegate", description, aliases: routes, hasFiles, run: delegate })];
}
