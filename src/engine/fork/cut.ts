import { follows, type Wired } from "../../definitions/compile/step-order.ts";
import type { Team } from "../../definitions/compile/team.ts";
import type { JournalEvent } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import { type CallState, listCalls, type RunState, type TaskState } from "../../journal/state.ts";

/**
 * Which part of a journal a fork starts from. Work that had ended when the chosen task began stays as it was then.
 * Other work stays if it completed and could not have depended on that task. The tasks above it stay open.
 */
export interface Cut {
  /** By task, the id of the last of its events that stays. A task that is not here is dropped. */
  tasks: Map<string, number>;
  /** The same for the calls of the tasks that stay open. At 0, a call is to be settled again. */
  calls: Map<string, number>;
}

/** A task on the way from the root to the chosen one, and the team that it works in. */
export interface Hop {
  task: TaskState;
  team: Team;
}

interface Cutting extends Cut {
  events: JournalEvent[];
  state: RunState;
  /** The id of each task's first event. */
  starts: Map<string, number>;
  /** That of the chosen task. */
  start: number;
}

const WHOLE = Number.POSITIVE_INFINITY;
/** The tools by which a task reads what its callees answered. */
const READERS = ["collect_agents", "read_result", "forward_answer"];

const getId = ({ origin }: TaskState): string => origin.task;
const isCompleted = ({ outcome }: TaskState): boolean => outcome?.status === "completed";

export function listHops(task: TaskState, top: Team): Hop[] {
  const above = task.parent ? listHops(task.parent, top) : [];
  const last = above.at(-1);
  const team = last ? (top.departments.get(last.task.origin.member)?.team ?? last.team) : top;
  return [...above, { task, team }];
}

function keep(cutting: Cutting, task: TaskState, until: number): void {
  cutting.tasks.set(getId(task), until);
  for (const child of task.children) keep(cutting, child, until);
}

/** Only its first event stays, and with that its thread. */
function restart({ tasks, starts }: Cutting, task: TaskState): void {
  tasks.set(getId(task), starts.get(getId(task)) as number);
}

const foldUntil = ({ events }: Cutting, id: number): RunState => fold(events.slice(0, id));

/** The steps of one graph, but for `next`, which leads to the chosen task. */
function cutGraph(cutting: Cutting, next: TaskState, tasks: TaskState[], steps: Wired[], prefix: string): void {
  const then = foldUntil(cutting, cutting.start);
  const hadEnded = (task: TaskState): boolean => then.tasks.get(getId(task))?.outcome !== undefined;
  const getKey = (task: TaskState): string => getId(task).slice(prefix.length);
  const redone = new Set(tasks.filter((task) => task === next || !(isCompleted(task) || hadEnded(task))));
  const keys = [...redone].map(getKey);
  for (const task of tasks) {
    if (redone.has(task) || keys.some((key) => follows(steps, getKey(task), key))) continue;
    keep(cutting, task, isCompleted(task) ? WHOLE : cutting.start);
  }
}

/** The last event of the caller's history from before it could know how `next` went. It may have worked on meanwhile. */
function lastUnaware({ events, start }: Cutting, caller: TaskState, next: TaskState): number {
  let last = start;
  let hasEnded = false;
  for (const event of events.slice(start)) {
    hasEnded ||= event.type === "task.ended" && event.task === getId(next);
    if (event.type === "task.started" && event.thread === next.thread && hasEnded) break;
    if (event.task !== getId(caller)) continue;
    if (event.type === "task.ended") break;
    if (event.type === "tool.ended") {
      const reports = next.isSpawned ? hasEnded && READERS.includes(event.tool) : event.call === next.call?.key;
      if (reports || event.result.limit || event.result.ends) break;
    }
    if (event.type !== "model.replied" && event.type !== "task.told") continue;
    if (event.limit || (event.type === "task.told" && hasEnded && ["wake", "results"].includes(event.kind))) break;
    last = event.id;
  }
  return last;
}

function standsAlone({ part, result, tasks }: CallState): boolean {
  const isSettled = result !== undefined && !(result.refused || result.limit || result.ends);
  return isSettled && !READERS.includes(part.tool) && tasks.every(isCompleted);
}

/** The calls of a task whose model ordered `next`. */
function cutCaller(cutting: Cutting, { task: caller, team }: Hop, next: TaskState): void {
  const until = lastUnaware(cutting, caller, next);
  const then = foldUntil(cutting, until);
  const { isStaged } = team.members.get(caller.origin.member) ?? {};
  cutting.tasks.set(getId(caller), until);
  for (const { key, result } of listCalls(then.tasks.get(getId(caller)) as TaskState)) {
    const call = cutting.state.calls.get(key) as CallState;
    const [spawned] = call.tasks.filter(({ isSpawned }) => isSpawned);
    const continues = call.tasks.some((task) => task !== next && task.thread === next.thread);
    if (spawned && (result || !continues)) {
      cutting.calls.set(key, WHOLE);
      if (spawned === next) continue;
      if (then.tasks.get(getId(spawned))?.outcome) keep(cutting, spawned, until);
      else if (isCompleted(spawned)) keep(cutting, spawned, WHOLE);
      else restart(cutting, spawned);
    } else if (call === next.call) {
      cutting.calls.set(key, 0);
      const plan = call.part.tool === "submit_plan" ? (call.arguments?.steps as Wired[]) : undefined;
      if (plan) cutGraph(cutting, next, call.tasks, plan, `${key}:`);
    } else {
      const isAlone = standsAlone(call) && !continues && !(isStaged && call.part.tool === "delegate");
      const last = result ? until : isAlone ? WHOLE : 0;
      cutting.calls.set(key, last);
      // A stage ends, and the next begins, before its call has its result.
      const hadEnded = call.tasks.every((task) => then.tasks.get(getId(task))?.outcome);
      for (const task of call.tasks) keep(cutting, task, last || (hadEnded ? until : 0));
    }
  }
}

export function cutJournal(events: JournalEvent[], state: RunState, hops: Hop[]): Cut {
  const chosen = (hops.at(-1) as Hop).task;
  const starts = new Map(events.flatMap(({ type, task, id }) => (type === "task.started" ? [[task, id]] : [])));
  const start = starts.get(getId(chosen)) as number;
  const cutting: Cutting = { events, state, starts, start, tasks: new Map(), calls: new Map() };
  for (const [depth, { task: next, team }] of hops.entries()) {
    const above = hops[depth - 1];
    if (above && next.call) {
      cutCaller(cutting, above, next);
      continue;
    }
    // The wiring ordered it: that of the run, or of a peer department, which `above` stands for.
    if (above) cutting.tasks.set(getId(above.task), start);
    const steps = above?.task.children ?? [...state.tasks.values()].filter(({ parent }) => !parent);
    const prefix = above ? `${getId(above.task)}:` : "";
    if (team.driver.kind === "graph") cutGraph(cutting, next, steps, team.driver.steps, prefix);
  }
  restart(cutting, chosen);
  return { tasks: cutting.tasks, calls: cutting.calls };
}
