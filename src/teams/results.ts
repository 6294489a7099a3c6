import { truncate } from "../base/text.ts";
import { getMember, type Member, type Team } from "../definitions/compile/team.ts";
import { joinText, type Outcome, type Reason, type ToolResult } from "../journal/events.ts";
import { isWrite, listCalls, listReplies, type TaskState } from "../journal/state.ts";
import { extractAnswer, findFinalBlock, formatOutput } from "../members/answer.ts";

import { isRunWide } from "../policy/limits.ts";
import { hasOutputRails } from "../policy/rails/rails.ts";
import { describeFile } from "./attachments.ts";
import { isIncomplete } from "./gaps.ts";

/** The most of an unmarked answer that a caller is given at once, in characters. */
const RESULT_LENGTH = 8000;
const GAPS_TOLD = 10;
const DO_NOT_INVENT = "Do not make up its part: say plainly what is missing.";

export function fellShort(outcome: Outcome | undefined): boolean {
  return outcome?.status !== "completed" || outcome.degraded === true;
}

/** A child that fell short does not count once its own thread has gone on to complete. */
export function isDegraded(task: TaskState): boolean {
  const latest = new Map(task.children.map(({ thread, outcome }) => [thread, outcome]));
  return listCalls(task).some(({ result }) => result?.refused === "limit") || [...latest.values()].some(fellShort);
}

/** How a callee's outcome ends its caller, if the department says that it does. */
export function endsCaller({ onFailure }: Member, { status, reason }: Outcome): ToolResult["ends"] {
  return reason && onFailure === "fail" && status !== "canceled" && !isRunWide(reason) ? { status, reason } : undefined;
}

/**
 * What there is to show of a task that did not finish: its own last words, with what its callees gave it.
 * Those answers have not passed its own output rails, so under such rails they are left out.
 */
export function describePartialWork(team: Team, task: TaskState): string | null {
  const replies = listReplies(task.history);
  const texts = [...replies.map(({ parts }) => joinText(parts)), task.attempts.cutText ?? ""];
  const own = extractAnswer(texts.findLast((text) => text.trim()) ?? "");
  const last = replies.at(-1);
  if (last?.limit && joinText(last.parts).trim()) return own;
  const hasOwnRails = team.members.get(task.origin.member)?.agent.guardrails?.output !== undefined;
  const given = (hasOwnRails ? [] : task.children).flatMap((child) => {
    const output = formatOutput(child.outcome ? child.outcome.output : describePartialWork(team, child));
    return output ? [`${child.origin.member}: ${output}`] : [];
  });
  return [own, ...given].filter(Boolean).join("\n\n") || null;
}

export function renderPage(text: string, offset: number): string {
  const page = truncate(text.slice(offset), RESULT_LENGTH);
  const end = offset + page.length;
  if (end >= text.length) return page;
  return `${page}\n[Cut here: ${text.length - end} more characters. Call read_result with offset ${end} for the rest.]`;
}

/** It comes from the record, so no callee can claim a status or an action. */
function writeHeader(task: TaskState): string {
  const { status, degraded, gaps = [] } = task.outcome as Outcome;
  // A peer department's task makes no call itself: those that its wiring set to work do.
  const calls = [task, ...task.children.filter(({ call }) => !call)].flatMap(listCalls);
  const used = new Set(calls.flatMap(({ part, result }) => (result?.ok ? [part.tool] : [])));
  const own = gaps.filter((gap) => !isIncomplete(gap));
  const isShort = degraded && (own.length === 0 || own.length < gaps.length);
  const withGaps = own.length > 0 ? "completed, with gaps" : status;
  const state = isShort ? "completed, but part of the work that it delegated did not" : withGaps;
  const tools = task.remote ? "not known" : [...used].join(", ") || "none";
  return [
    `${task.origin.member}: ${state} (context_id: ${task.thread}; tools ${task.coding ? "reported" : "used"}: ${tools})`,
    ...own.slice(0, GAPS_TOLD).map(({ message }) => `Gap: ${message}`),
    ...(own.length > GAPS_TOLD ? [`There are ${own.length - GAPS_TOLD} more gaps.`] : []),
  ].join("\n");
}

/** How to raise a limit is for the operator. A model would pass it on to the customer. */
const describeCause = ({ message, setting }: Reason): string => (setting ? message.replace(/ Raise .*$/, "") : message);

/** What a caller is told of a task that has ended. */
export function writeReport(task: TaskState): string {
  const { status, output, reason, files } = task.outcome as Outcome;
  const header = [writeHeader(task), ...describeCommits(task.outcome as Outcome)].join("\n");
  const text = formatOutput(output);
  if (status !== "completed") {
    const partial = text && `Its partial work:\n${renderPage(text, 0)}`;
    return [header, reason && describeCause(reason), DO_NOT_INVENT, partial].filter(Boolean).join("\n");
  }
  const isMarked = findFinalBlock(joinText(listReplies(task.history).at(-1)?.parts ?? [])) !== undefined;
  const answer = isMarked || typeof output !== "string" ? text : renderPage(text, 0);
  return [header, answer, ...(files ? ["It handed back these files:", ...files.map(describeFile)] : [])].join("\n");
}

/** The list comes first, so that every task is still named when the text must be cut to fit. */
export function writeReports(tasks: TaskState[]): string {
  const list = tasks.map(({ origin, outcome, thread }) => `- ${origin.member} (${thread}): ${outcome?.status}`);
  return [...(tasks.length > 1 ? [list.join("\n")] : []), ...tasks.map(writeReport)].join("\n\n");
}

/** The writes that a task and those below it have made. Arguments have passed no rail, so under rails they are left out. */
export function listWrites(team: Team, task: TaskState, isBelowRails = false): string[] {
  const showsArguments = !isBelowRails && !hasOutputRails(getMember(team, task.origin.member));
  const own = listCalls(task)
    .filter((call) => isWrite(call) && call.result?.ok !== false)
    .map((call) => `- ${call.part.tool} ${showsArguments ? truncate(JSON.stringify(call.arguments), 300) : ""}`.trim());
  if (task.remote) own.push(`- whatever the remote agent ${task.origin.member} did with its brief`);
  if (task.coding) own.push(`- whatever the coding agent ${task.origin.member} did without reporting it`);
  return [...own, ...task.children.flatMap((child) => listWrites(team, child, !showsArguments))];
}

/** What a reader is told of an outcome's commits. */
export function describeCommits({ commits = [], unchanged }: Pick<Outcome, "commits" | "unchanged">): string[] {
  return [
    ...commits.map(
      ({ commit, branch, repository }) => `Pushed: commit ${commit}, on the branch ${branch} of ${repository}.`,
    ),
    ...(unchanged ? ["No commit: it put on record that nothing needed changing."] : []),
  ];
}
