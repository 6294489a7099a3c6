import { z } from "zod";
import { getMember, type Member } from "../definitions/compile/team.ts";
import type { Reason, ToolResult } from "../journal/events.ts";
import type { CallState, TaskState } from "../journal/state.ts";
import type { NextStep } from "../members/assignment.ts";
import { LAST_CALL } from "../members/next-step.ts";
import { Halt } from "../policy/halt.ts";
import { isRunWide } from "../policy/limits.ts";
import type { TaskScope } from "../policy/scope.ts";
import { record, type Task } from "../policy/task.ts";
import { builtIn, recordStart } from "../tools/built-in.ts";
import type { Tool } from "../tools/tool.ts";
import { type Brief, briefTool, checkBrief, createOrder, toLimitRefusal } from "./briefs.ts";
import { groupByCollector } from "./collecting.ts";
import { endsCaller, writeReports } from "./results.ts";
import { findHopLimit, runTask, type TeamRun } from "./run-task.ts";

const WAKE = "All your subagents have finished. Call collect_agents to read their results, then give your answer.";

/** Each coordinator's unfinished children, in the order spawned, as the functions that let them start. */
const queues = new WeakMap<TaskScope, Set<() => void>>();

/** The brief is read from the journal, so a child starts in the same way after a restart. */
function runInBackground(task: Task, call: CallState): void {
  const { run, scope, member } = task;
  const brief = call.arguments as unknown as Brief;
  const queue = queues.get(scope) ?? new Set();
  queues.set(scope, queue);
  const admit = (): void => {
    for (const start of [...queue].slice(0, run.limits.ofSubagents(member.alias, "max_concurrent")?.value)) start();
  };
  let start = (): void => {};
  const turn = new Promise<void>((resolve) => {
    start = resolve;
  });
  queue.add(start);
  admit();
  scope.fork(async () => {
    const outcome = await runTask(run as TeamRun, scope, { ...createOrder(task, call, brief), turn });
    const ends = "refused" in outcome ? undefined : endsCaller(getMember(run.team, brief.agent), outcome);
    if (ends) throw new Halt(ends.status, ends.reason);
    queue.delete(start);
    admit();
  });
}

export function resumeChildren(task: Task): void {
  for (const { isSpawned, call } of task.state.children) {
    if (isSpawned) runInBackground(task, call as CallState);
  }
}

async function spawn(task: Task, call: CallState, brief: Brief): Promise<ToolResult> {
  if (call.tasks.length === 0) {
    task.scope.signal.throwIfAborted();
    const limit = findHopLimit(task.run, task.state, brief.agent);
    const refusal = checkBrief(task, call, brief) ?? (limit && toLimitRefusal(limit));
    if (refusal) return refusal;
    recordStart(task, call, brief);
    runInBackground(task, call);
  }
  const { thread } = call.tasks[0] as TaskState;
  return { ok: true, thread, text: `Started ${brief.agent} in the background (context_id: ${thread}).` };
}

function findMetLimit(children: TaskState[]): Reason | undefined {
  return children.map(({ outcome }) => outcome?.reason).find(isRunWide);
}

async function collect(task: Task, call: CallState): Promise<ToolResult> {
  recordStart(task, call, {});
  await task.scope.join();
  const children = groupByCollector(task.state).get(call) ?? [];
  const text = children.length > 0 ? writeReports(children) : "No subagent has a result to collect.";
  return { ok: true, limit: findMetLimit(children), text };
}

/**
 * A coordinator that answers with children uncollected is not finished. It waits for them at no cost, and is woken once.
 * If it then answers without collecting, it is handed their results, so that none is lost.
 */
export async function awaitChildren(task: Task): Promise<NextStep | undefined> {
  const { state, scope } = task;
  const children = state.children.length > 0 ? (groupByCollector(state).get(undefined) ?? []) : [];
  const newest = children.at(-1)?.call;
  if (!newest) return undefined;
  if (state.pausedAfter !== state.replies) {
    record(task, { type: "task.paused", children: children.map(({ origin }) => origin.task) });
  }
  await scope.join();
  scope.signal.throwIfAborted();
  // Only one reply is kept back for it, which is not to be spent on collecting.
  const limit = findMetLimit(children);
  if (limit) return { do: "tell", kind: "results", limit, text: `${writeReports(children)}\n\n${LAST_CALL}` };
  const spawnedAt = state.history.findIndex((entry) => entry.role === "assistant" && entry.calls.includes(newest));
  const wasWoken = state.history.slice(spawnedAt).some((entry) => entry.role === "user" && entry.kind === "wake");
  if (!wasWoken) return { do: "tell", kind: "wake", text: WAKE };
  return { do: "tell", kind: "results", text: `${writeReports(children)}\n\nGive your answer from these results.` };
}

export function subagentTools({ spawns }: Member, hasFiles: boolean): Tool[] {
  if (spawns.length === 0) return [];
  return [
    briefTool({
      name: "spawn_agent",
      description: "Start a subagent on a task in the background. Returns at once.",
      aliases: spawns,
      hasFiles,
      run: spawn,
    }),
    builtIn({
      name: "collect_agents",
      description: "Get each result of your subagents that you have not had yet. Waits for those still at work.",
      input: z.object({}),
      run: collect,
    }),
  ];
}
