import type { Team } from "../definitions/team.ts";
import { type Outcome, textOf } from "../journal/events.ts";
import { callsOf, type RunState, repliesOf, type TaskState } from "../journal/state.ts";
import { answerIn, finalBlock, head, outputText } from "../members/answer.ts";

/** The most of an unmarked answer that a caller is given at once, in characters. */
export const RESULT_LENGTH = 8000;

export function childrenOf({ tasks }: RunState, task: TaskState): TaskState[] {
  return callsOf(task).flatMap(({ key }) => tasks.get(key) ?? []);
}

export function fellShort(outcome: Outcome | undefined): boolean {
  return outcome?.status !== "completed" || outcome.degraded === true;
}

export function isDegraded(state: RunState, task: TaskState): boolean {
  const wasRefused = callsOf(task).some(({ result }) => result?.refused === "limit");
  return wasRefused || childrenOf(state, task).some(({ outcome }) => fellShort(outcome));
}

/**
 * What there is to show of a task that did not finish: its own last words, with what its callees gave it.
 * Those answers have not passed its own output rails, so under such rails they are left out.
 */
export function partialOf(run: { state: RunState; team: Team }, task: TaskState): string | null {
  const replies = repliesOf(task.history);
  const texts = [...replies.map(({ parts }) => textOf(parts)), task.attempts.cutText ?? ""];
  const own = answerIn(texts.findLast((text) => text.trim()) ?? "");
  const last = replies.at(-1);
  if (last?.limit && textOf(last.parts).trim()) return own;
  const hasOwnRails = run.team.members.get(task.origin.member)?.agent.guardrails?.output !== undefined;
  const given = (hasOwnRails ? [] : childrenOf(run.state, task)).flatMap((child) => {
    const output = outputText(child.outcome ? child.outcome.output : partialOf(run, child));
    return output ? [`${child.origin.member}: ${output}`] : [];
  });
  return [own, ...given].filter(Boolean).join("\n\n") || null;
}

export function pageOf(text: string, offset: number): string {
  const page = head(text.slice(offset), RESULT_LENGTH);
  const end = offset + page.length;
  if (end >= text.length) return page;
  return `${page}\n[Cut here: ${text.length - end} more characters. Call read_result with offset ${end} for the rest.]`;
}

/** What a caller is told. The first line comes from the record, so no callee can claim a status or an action. */
export function reportOf(task: TaskState, { status, output, reason, degraded }: Outcome): string {
  const used = new Set(callsOf(task).flatMap(({ part, result }) => (result?.ok ? [part.tool] : [])));
  const state = degraded ? "completed, but part of the work that it delegated did not" : status;
  const header = `${task.origin.member}: ${state} (context_id: ${task.thread}; tools used: ${[...used].join(", ") || "none"})`;
  const text = outputText(output);
  if (status !== "completed") {
    return [header, reason?.message, text && `Its partial work:\n${pageOf(text, 0)}`].filter(Boolean).join("\n");
  }
  const isMarked = finalBlock(textOf(repliesOf(task.history).at(-1)?.parts ?? [])) !== undefined;
  return `${header}\n${isMarked || typeof output !== "string" ? text : pageOf(text, 0)}`;
}
