import { listGroups } from "../../base/lists.ts";
import type { JournalEvent, ToolResult } from "../../journal/events.ts";
import { listCalls, listReplies, type RunState, type TaskState } from "../../journal/state.ts";
import { findResultGaps } from "../../tools/results/unread.ts";
import { createFinding, type Finding, formatTimes } from "./finding.ts";

// The journal records a cut only as the marker that the model was shown, so these patterns must match those markers.
const ANSWER_MARK = /\n\[Cut here: (\d+) more characters\. Call read_result with offset (\d+) for the rest\.\]/g;
const RESPONSE_MARKS: [mark: RegExp, remedy: string][] = [
  [
    /\n\[The response is cut here: it is larger than max_response_bytes \(\d+\)\.\]$/,
    "Have the tool ask for less, or raise max_response_bytes in its action.",
  ],
  [
    /^\n\[The list is cut after /,
    "Have the tool ask for less, stop with paging.until, or raise the limit that its gap names.",
  ],
  [/ is cut here: it is larger than \d+ MiB\.\]$/, "Have the member ask for less at a time."],
  [
    /\n\[The response is cut here: .{1,500}\]$/,
    "The answer broke off. Check the server, or raise the action's timeout_secs.",
  ],
  [/\n\[The (?:result|page) is cut here: .{1,200}\]$/, "Have the member ask for less at a time."],
  [
    /\n\[\d+ characters are left out\..{0,100}\]\n/,
    "Have the command print less, or write to a file that the member can search.",
  ],
];

const formatCount = (number: number): string => number.toLocaleString("en");
const measureAnswer = ({ outcome }: TaskState): number =>
  typeof outcome?.output === "string" ? outcome.output.length : 0;

/** The callees whose answers this task was given in part, and neither read to the end nor forwarded. */
function listUnreadAnswers(task: TaskState): { callee: TaskState; seen: number }[] {
  /** How much was shown of an answer, by the answer's length. */
  const shown = new Map<number, number>();
  const latest = new Map<unknown, TaskState>();
  const readTo = new Map<TaskState | undefined, number>();
  const noteMarks = (text = ""): void => {
    for (const [, more, offset] of text.matchAll(ANSWER_MARK)) shown.set(Number(more) + Number(offset), Number(offset));
  };
  for (const entry of task.history) if (entry.role === "user" && entry.kind === "results") noteMarks(entry.text);
  for (const { part, tasks, result, arguments: args = {} } of listCalls(task)) {
    for (const callee of tasks) latest.set(callee.origin.member, callee).set(callee.thread, callee);
    if (tasks.length > 0 || part.tool === "collect_agents") noteMarks(result?.text);
    if (!result?.ok) continue;
    const callee = latest.get(args.context_id ?? args.agent);
    if (part.tool === "forward_answer") readTo.set(callee, Number.POSITIVE_INFINITY);
    if (part.tool !== "read_result") continue;
    const end = Number(args.offset ?? 0) + result.text.replace(ANSWER_MARK, "").length;
    readTo.set(callee, Math.max(end, readTo.get(callee) ?? 0));
  }
  return task.children.flatMap((callee) => {
    const length = measureAnswer(callee);
    const seen = Math.max(shown.get(length) ?? length, readTo.get(callee) ?? 0);
    return seen < length ? [{ callee, seen }] : [];
  });
}

/** A caller that is still at work may yet read the rest. */
function findCutAnswers(tasks: TaskState[]): Finding[] {
  const unread = tasks.filter(({ outcome, children }) => outcome && children.length > 0).flatMap(listUnreadAnswers);
  return listGroups(unread, ({ callee }) => callee.origin.member).map(([{ callee, seen }, ...others]) => {
    const { member } = callee.origin;
    const part = `${formatCount(seen)} of the ${formatCount(measureAnswer(callee))} characters that ${member} answered`;
    const again = others.length > 0 ? ` Its answers were cut ${formatTimes(others.length + 1)}.` : "";
    const remedy = `Tell ${member} to end with a short <final_answer> block, or its caller to use read_result or forward_answer.`;
    return createFinding("cut", callee, `${callee.parent?.origin.member} saw only ${part}.${again}`, remedy);
  });
}

/** A paged result has its marker after the last page, which the journal does not hold, so it is rebuilt here. */
function getEnding({ text, note, page, lost }: ToolResult): string {
  if (note && lost) return `\n${note.split("\n")[0]}`;
  return page && lost ? `\n[The response is cut here: ${lost}.]` : text;
}

function findUnreadResults(tasks: TaskState[]): Finding[] {
  const remedy = "Have the tool give less, or tell the member to read a result to its end.";
  const completed = tasks.filter(({ outcome }) => outcome?.status === "completed");
  return completed.flatMap((task) => {
    const unread = findResultGaps(task).filter(({ code }) => code === "result_unread");
    return unread.map(({ message }) => createFinding("cut", task, message, remedy));
  });
}

function findCutResponses(tasks: TaskState[]): Finding[] {
  const cuts = tasks.flatMap((task) =>
    listCalls(task).flatMap(({ effect = "none", part: { tool }, result }) => {
      const found = effect !== "none" && result && RESPONSE_MARKS.find(([mark]) => mark.test(getEnding(result)));
      return found ? [{ task, tool, remedy: found[1] }] : [];
    }),
  );
  return listGroups(cuts, ({ task, tool }) => `${task.origin.member} ${tool}`).map((group) => {
    const [{ task, tool, remedy }] = group;
    const message = `What ${tool} gave ${task.origin.member} was cut ${formatTimes(group.length)}.`;
    return createFinding("cut", task, message, remedy);
  });
}

function findTrimmedHistories(state: RunState, events: readonly JournalEvent[]): Finding[] {
  const trimmed = events.flatMap((event) => (event.type === "model.requested" && event.trimmed ? [event] : []));
  return listGroups(trimmed, ({ member }) => member).map((group) => {
    const [{ task, member, model }] = group;
    const message = `The history of ${member} was trimmed to fit ${model} ${formatTimes(group.length)}, so it did not see all of it.`;
    const remedy = "Have its tools and callees give less, split the work, or use a model with a larger context window.";
    return createFinding("cut", state.tasks.get(task) as TaskState, message, remedy);
  });
}

function findTruncatedReplies(tasks: TaskState[]): Finding[] {
  const truncated = tasks.filter(({ history }) => listReplies(history).some(({ finish }) => finish === "length"));
  return listGroups(truncated, ({ origin }) => origin.member).map((group) => {
    const [task] = group;
    const message = `${task.origin.member} ran out of room in the middle of a reply ${formatTimes(group.length)}.`;
    const setting = task.outcome?.reason?.setting ?? "max_output_tokens";
    return createFinding("cut", task, message, `Raise ${setting}, or ask it for a shorter answer.`);
  });
}

/** A truncated reply stops its task, so it is not reported again for a task that is among the `failures`. */
export function findCuts(state: RunState, events: readonly JournalEvent[], failures: Finding[]): Finding[] {
  const tasks = [...state.tasks.values()];
  return [
    ...findCutAnswers(tasks),
    ...findUnreadResults(tasks),
    ...findCutResponses(tasks),
    ...findTrimmedHistories(state, events),
    ...findTruncatedReplies(tasks.filter(({ origin }) => !failures.some(({ task }) => task === origin.task))),
  ];
}
