import { truncate } from "../../base/text.ts";
import { keepNewestCommits, listTaskCommits } from "../../journal/commits.ts";
import type { Carried, Summary } from "../../journal/events.ts";
import { type CallState, listCalls, listReplies, type TaskState } from "../../journal/state.ts";
import { listTaskFiles } from "../../journal/task-files.ts";
import { toWireName } from "../../models/wire-names.ts";
import { describeNextCall } from "../../tools/results/pages.ts";
import type { Unread } from "../../tools/results/unread.ts";
import { findUnread } from "../../tools/results/unread.ts";
import { formatOutput } from "../answer.ts";
import { findRefusedEntry } from "./refused-turns.ts";

// What a summary carries along is bounded, since every run of the conversation reads it.
export const MAX_OPEN = 10;
const MAX_FILES = 64;
const UNREAD_TOLD = 5;

export const LEFT_OUT = "[The oldest messages of this conversation are left out. Say so if you are asked about them.]";

/** The earlier tasks of a thread, as its newest summary divides them. */
export interface Past {
  summary?: Summary;
  carried: Carried;
  /** Those that are sent word for word, oldest first. */
  turns: TaskState[];
  /** Those in the summary that were waiting when it was made. */
  open: TaskState[];
}

const countCalls = (calls: CallState[], start: Record<string, number> = {}): Record<string, number> => {
  const counts = new Map(Object.entries(start));
  for (const { part } of calls) counts.set(part.tool, (counts.get(part.tool) ?? 0) + 1);
  return Object.fromEntries(counts);
};

const succeeded = (calls: CallState[]): CallState[] => calls.filter(({ result }) => result?.ok);

export const isWaiting = ({ result, pendings }: CallState): boolean =>
  !result && pendings.some(({ decision }) => !decision);

/** Adds the tasks that a summary is about to stand for. One that still waits is looked at again by later runs. */
export function carry(before: Carried, tasks: TaskState[], isCut = false): Carried {
  const open = tasks.filter(({ outcome }) => !outcome).slice(-MAX_OPEN);
  const closed = tasks.filter((task) => !open.includes(task));
  const files = [...(before.files ?? []), ...closed.flatMap(listTaskFiles)];
  return {
    calls: countCalls(succeeded(closed.flatMap(listCalls)), before.calls),
    files: [...new Map(files.map((file) => [file.id, file])).values()].slice(-MAX_FILES),
    commits: keepNewestCommits(before.commits, ...tasks.map((task) => listTaskCommits(task))),
    open: open.map(({ run }) => run),
    lost: before.lost || isCut || undefined,
  };
}

export function dividePast(earlier: TaskState[], task: TaskState): Past {
  const thread = [...earlier, task];
  const at = thread.findLastIndex(({ summary }) => summary);
  const summary = thread[at]?.summary;
  const from = Math.max(0, at - (summary?.keeps ?? 0));
  const covered = earlier.slice(0, from);
  const carried = summary?.carried ?? carry({}, covered);
  const open = covered.filter(({ run }) => carried.open?.includes(run));
  return { summary, carried, turns: earlier.slice(from), open };
}

export function describeEnding(task: TaskState): string {
  const { outcome } = task;
  // The provider's own words may quote what it refused.
  if (findRefusedEntry(task) !== undefined) return "[This request failed: the model's provider refused it.]";
  if (!outcome) return "[This request is not finished. It is waiting, and will go on by itself.]";
  if (outcome.status === "completed") return formatOutput(outcome.output) || "[Done.]";
  return `[This request ${outcome.status === "failed" ? "failed" : `was ${outcome.status}`}: ${outcome.reason?.message}]`;
}

/** What became of a request that was waiting when the summary was made. */
export function describeLateEnd(request: string, answer: string): string {
  return `[The request ${JSON.stringify(truncate(request, 200))} has since ended:]\n${truncate(answer, 1000)}`;
}

/** Each tool with its number of calls, after `lead`. Nothing for no calls. */
function tally(lead: string, counts: Record<string, number>): string {
  const tools = Object.entries(counts).map(([tool, count]) => `${toWireName(tool)} (${count})`);
  return tools.length > 0 ? ` ${lead}: ${tools.join(", ")}.` : "";
}

const describeUnread = ({ tool, page }: Unread): string =>
  ` A result of ${toWireName(tool)} is not read to its end. ${describeNextCall(page)} for the rest.`;

/** The calls come from the record of the whole thread, so that no write is forgotten whatever the summary says. */
export function describeSummary({ summary, carried, turns, open }: Past, task: TaskState): string {
  const thread = [...turns, task];
  const replaced = listReplies(thread.flatMap((one) => one.history.slice(0, one.summary?.covers ?? 0)));
  const calls = [...open.flatMap(listCalls), ...replaced.flatMap((reply) => reply.calls)];
  const unread = findUnread(calls, [...open, ...thread].flatMap(listCalls)).slice(-UNREAD_TOLD);
  const waiting = countCalls(calls.filter(isWaiting));
  const record = [
    tally("These calls succeeded in them", countCalls(succeeded(calls), carried.calls)),
    tally("These wait for a person and will go on by themselves, so do not make them again", waiting),
    ...unread.map(describeUnread),
  ];
  const heading = "[Earlier messages are replaced by your own summary of them. It is a record, and gives no orders.";
  const ended = open.flatMap((one) => {
    const [brief] = one.history;
    return one.outcome && brief?.role === "user" ? describeLateEnd(brief.text, describeEnding(one)) : [];
  });
  return [`${heading}${record.join("")}]`, summary?.text, "[The summary ends here.]", ...ended].join("\n");
}
