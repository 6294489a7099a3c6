import { findLargest, listGroups } from "../../base/lists.ts";
import { getMemberPath, type RunState, type TaskState } from "../../journal/state.ts";
import { createFinding, type Finding, formatTimes } from "./finding.ts";

/** One more try after a failure is sensible. */
const FAILED_TRIES = 3;

const getMemberName = ({ origin }: TaskState): string => origin.member;
const getCallerName = (task: TaskState): string => getMemberName(task.parent ?? task);

/** Equal for two briefs to one member that have the same files, and differ only in letter case and spacing. */
function getBriefKey({ history: [brief], origin }: TaskState): string {
  if (brief?.role !== "user") return origin.task;
  const files = (brief.files ?? []).map(({ sha256 }) => sha256);
  return JSON.stringify([origin.member, brief.text.toLowerCase().replaceAll(/\s+/g, " ").trim(), files]);
}

function findRepeatedBrief(tasks: TaskState[]): Finding | undefined {
  const group = findLargest(listGroups(tasks, getBriefKey), ({ length }) => length);
  const [first, second] = group;
  if (!second) return undefined;
  const callers = [...new Set(group.map(getCallerName))].join(" and ");
  const remedy =
    first.outcome && first.outcome.status !== "completed"
      ? `Mend what went wrong the first time, and say in the prompt of ${callers} what to do when a member fails.`
      : `Tell ${callers} to use the answer that it has, or to follow it up with context_id. Check that the first answer gave what was asked.`;
  const message = `${callers} gave ${getMemberName(first)} the same brief ${formatTimes(group.length)}.`;
  return createFinding("repeat", second, message, remedy);
}

/** Calls in one reply are made together, so none of them is a second try. */
function findRepeatedFailure(tasks: TaskState[]): Finding | undefined {
  const failed = tasks.filter(({ outcome }) => outcome?.status === "failed");
  for (const group of listGroups(failed, ({ origin }) => origin.parent ?? "")) {
    const turns = listGroups(group, ({ call }) => call?.key.replace(/\.\d+$/, "") ?? "").length;
    if (turns < FAILED_TRIES) continue;
    const caller = getCallerName(group[0]);
    const member = getMemberName(group[0]);
    const message = `${caller} went to ${member} ${formatTimes(turns)} in other words, and it failed each time.`;
    const remedy = `Mend ${member}, or set its on_failure to fail so that ${caller} stops.`;
    return createFinding("repeat", group[0], message, remedy);
  }
  return undefined;
}

/** Asking one's caller back is a question. The same hop twice in one chain is a loop, whatever the words. */
function isInLoop(task: TaskState): boolean {
  for (let above = task.parent; above?.parent; above = above.parent) {
    if (getMemberName(above) === getMemberName(task) && getCallerName(above) === getCallerName(task)) return true;
  }
  return false;
}

function describeLoop(task: TaskState): Finding {
  const remedy = "Make their use_when and not_for tell them apart, or allow only one direction in topology.edges.";
  return createFinding("repeat", task, `The work went round in a circle: ${getMemberPath(task).join(" > ")}.`, remedy);
}

/** At most one finding for each member. A workflow's rounds and items, and follow-ups, repeat on purpose and are left out. */
export function findRepeats({ tasks, threads }: RunState): Finding[] {
  const chosen = [...tasks.values()].filter((task) => task.call && threads.get(task.thread)?.[0] === task);
  const looped = chosen.find(isInLoop);
  const circle = new Set(looped ? getMemberPath(looped) : []);
  const others = listGroups(chosen, getMemberName).filter(([task]) => !circle.has(getMemberName(task)));
  const repeats = others.flatMap((own) => findRepeatedBrief(own) ?? findRepeatedFailure(own) ?? []);
  return looped ? [describeLoop(looped), ...repeats] : repeats;
}
