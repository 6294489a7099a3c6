import { getMemberPath, type RunState, type TaskState } from "../../journal/state.ts";
import { type Finding, finding, type Group, groupItems, largest, times } from "./finding.ts";

/** One more try after a failure is sensible. */
const FAILED_TRIES = 3;

const memberOf = ({ origin }: TaskState): string => origin.member;
const callerOf = (task: TaskState): string => memberOf(task.parent ?? task);

/** Case and spacing aside, and with its files. */
function briefOf({ history: [brief], origin }: TaskState): string {
  if (brief?.role !== "user") return origin.task;
  const files = (brief.files ?? []).map(({ sha256 }) => sha256);
  return JSON.stringify([origin.member, brief.text.toLowerCase().replaceAll(/\s+/g, " ").trim(), files]);
}

function sameBrief(tasks: Group<TaskState>): Finding | undefined {
  const group = largest(groupItems(tasks, briefOf) as Group<Group<TaskState>>, ({ length }) => length);
  const [first, second] = group;
  if (!second) return undefined;
  const callers = [...new Set(group.map(callerOf))].join(" and ");
  const remedy =
    first.outcome && first.outcome.status !== "completed"
      ? `Mend what went wrong the first time, and say in the prompt of ${callers} what to do when a member fails.`
      : `Tell ${callers} to use the answer that it has, or to follow it up with context_id. Check that the first answer gave what was asked.`;
  return finding("repeat", second, `${callers} gave ${memberOf(first)} the same brief ${times(group.length)}.`, remedy);
}

/** Calls in one reply are made together, so none of them is a second try. */
function failedAgain(tasks: Group<TaskState>): Finding | undefined {
  const failed = tasks.filter(({ outcome }) => outcome?.status === "failed");
  for (const group of groupItems(failed, ({ origin }) => origin.parent ?? "")) {
    const turns = groupItems(group, ({ call }) => call?.key.replace(/\.\d+$/, "") ?? "").length;
    if (turns < FAILED_TRIES) continue;
    const [caller, member] = [callerOf(group[0]), memberOf(group[0])];
    const message = `${caller} went to ${member} ${times(turns)} in other words, and it failed each time.`;
    return finding(
      "repeat",
      group[0],
      message,
      `Mend ${member}, or set its on_failure to fail so that ${caller} stops.`,
    );
  }
  return undefined;
}

/** Asking one's caller back is a question. The same hop twice in one chain is a loop, whatever the words. */
function isInLoop(task: TaskState): boolean {
  for (let above = task.parent; above?.parent; above = above.parent) {
    if (memberOf(above) === memberOf(task) && callerOf(above) === callerOf(task)) return true;
  }
  return false;
}

function loopAt(task: TaskState): Finding {
  const remedy = "Make their use_when and not_for tell them apart, or allow only one direction in topology.edges.";
  return finding("repeat", task, `The work went round in a circle: ${getMemberPath(task).join(" > ")}.`, remedy);
}

/** Only what a model chose counts: the wiring's rounds and items are meant, and so is a follow-up. One for each member. */
export function findRepeats({ tasks, threads }: RunState): Finding[] {
  const chosen = [...tasks.values()].filter((task) => task.call && threads.get(task.thread)?.[0] === task);
  const looped = chosen.find(isInLoop);
  const circle = new Set(looped ? getMemberPath(looped) : []);
  const others = groupItems(chosen, memberOf).filter(([task]) => !circle.has(memberOf(task)));
  return [...(looped ? [loopAt(looped)] : []), ...others.flatMap((own) => sameBrief(own) ?? failedAgain(own) ?? [])];
}
