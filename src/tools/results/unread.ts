import type { Gap, ResultPage, ToolResult } from "../../journal/events.ts";
import { type CallState, listCalls, type TaskState } from "../../journal/state.ts";
import { isInPages, locatePage, narrowPage, READ_TOOL_RESULT } from "./pages.ts";

export interface Unread {
  tool: string;
  /** Its `to` is where the first unread part starts. */
  page: ResultPage;
  /** How many of its characters were read. */
  read: number;
}

/** The results among `calls` of which the pages among `readers` leave some part out. */
export function findUnread(calls: CallState[], readers = calls): Unread[] {
  const cut = calls.filter(
    (call) => call.result?.ok && isInPages(call) && !call.result.log && call.part.tool !== READ_TOOL_RESULT,
  );
  if (cut.length === 0) return [];
  const pages = readers.flatMap(({ result, shown }) => (result?.ok ? narrowPage(result, shown) : []));
  const byId = new Map(cut.map((call) => [locatePage(call.result as ToolResult).of, call]));
  return [...byId].flatMap(([id, { part, result }]) => {
    const whole = locatePage(result as ToolResult);
    let read = 0;
    let reached = 0;
    let firstUnread = 0;
    for (const { from, to } of pages.filter(({ of }) => of === id).sort((a, b) => a.from - b.from)) {
      read += Math.max(0, to - Math.max(from, reached));
      reached = Math.max(reached, to);
      if (from <= firstUnread) firstUnread = Math.max(firstUnread, to);
    }
    return read < whole.total ? { tool: part.tool, page: { ...whole, to: firstUnread }, read } : [];
  });
}

/** A result that broke off is made good by the same call, if that is later answered in full. */
function findLost(calls: CallState[], later: CallState[]): CallState[] {
  return calls.filter(({ part, result }) => {
    if (!result?.ok || !result.lost) return false;
    const repeats = later.filter((call) => call.part.tool === part.tool && call.part.input === part.input);
    return repeats.findLast((call) => call.result?.ok)?.result?.lost !== undefined;
  });
}

const count = (number: number): string => number.toLocaleString("en");

/** A tool step takes the whole of its result, so only what the tool left out is missing. */
function findStepGaps(task: TaskState): Pick<Gap, "code" | "message">[] {
  const { lost, more } = listCalls(task).at(-1)?.result ?? {};
  const got = `The step ${task.origin.task} got only`;
  const remedy = "Add `paging` to its action, or `paging: none` if the first page is all that is wanted.";
  return [
    ...(lost ? [`${got} the start of what ${task.tool} gave: ${lost}.`] : []),
    ...(more ? [`${got} the first page of ${task.tool}, and the service has more. ${remedy}`] : []),
  ].map((message) => ({ code: "result_lost", message }));
}

/** A follow-up in the same thread and run may have read the rest. */
export function findResultGaps(task: TaskState): Pick<Gap, "code" | "message">[] {
  if (task.tool) return findStepGaps(task);
  const calls = listCalls(task);
  if (!calls.some((call) => isInPages(call) || call.result?.lost)) return [];
  const { member } = task.origin;
  const ofThread = (task.parent?.children.filter(({ thread }) => thread === task.thread) ?? [task]).flatMap(listCalls);
  return [
    ...findUnread(calls, ofThread).map(({ tool, page, read }) => ({
      code: "result_unread",
      message: `${member} read only ${count(read)} of the ${count(page.total)} characters that ${tool} gave it.`,
    })),
    ...findLost(calls, ofThread).map(({ part, result }) => ({
      code: "result_lost",
      message: `${member} got only the start of what ${part.tool} gave: ${result?.lost}.`,
    })),
  ];
}
