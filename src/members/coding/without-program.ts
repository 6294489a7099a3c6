import { type CallState, type CodingState, isWrite, type PendingState, repliesOf } from "../../journal/state.ts";
import { waitForPerson } from "../../policy/pendings.ts";
import { passRails } from "../../policy/rails.ts";
import { record, type Task } from "../../policy/task.ts";
import { workspaceOf } from "../../tools/workspace/place.ts";
import { OutsideReply } from "../outside-reply.ts";
import { decisionOn, endCall } from "./decision.ts";

// What becomes of a turn whose program has ended.

const NOT_MADE = "Not made: its program had ended when a person approved it. The same request is now allowed once.";

/** The request that the turn waits on. */
export function askedBy({ run, state: { coding } }: Task): { call: CallState; asked: PendingState } | undefined {
  const call = coding?.phase === "asking" ? run.state.calls.get(coding.asked ?? "") : undefined;
  const asked = call?.pendings.at(-1);
  return call && asked && { call, asked };
}

function callsOfTurn({ state }: Task): CallState[] {
  return repliesOf(state.history.slice(state.coding?.told)).flatMap(({ calls }) => calls);
}

/** The program was waiting for its answer, so the call was not made. Only another that was under way is in doubt. */
export async function settleQuestion(task: Task, call: CallState, { subject, pending }: PendingState): Promise<void> {
  const denial = await decisionOn(task, call, subject, pending);
  endCall(task, call, denial ?? { ok: false, text: NOT_MADE });
  const isInDoubt = callsOfTurn(task).some((other) => isWrite(other) && !other.result);
  if (isInDoubt)
    record(task, { type: "coding.lost", error: "it was waiting for a person, with another call under way." });
  else record(task, { type: "coding.stopped", stop_reason: "interrupted" });
}

/** It is waited for even in a task that has been stopped. */
export async function settleDoubt(task: Task, { program, prompts, error }: CodingState): Promise<void> {
  const calls = callsOfTurn(task).filter(isWrite);
  const titlesOf = (some: CallState[]): unknown[] => some.map(({ part, arguments: args }) => args?.title ?? part.tool);
  const { verdict, text } = await waitForPerson(task, undefined, `turn ${prompts}`, {
    kind: "outcome_unknown",
    tool: "coding_agent",
    arguments: {
      program,
      workspace: workspaceOf(task).files,
      done: titlesOf(calls.filter(({ result }) => result?.ok)),
      under_way: titlesOf(calls.filter(({ result }) => !result)),
    },
    rule: `The coding agent's turn was cut short, and it may have acted${error ? `: ${error}` : "."}`,
  });
  if (verdict === "retry") return record(task, { type: "coding.stopped", stop_reason: "interrupted" });
  if (verdict !== "done") return record(task, { type: "coding.stopped", stop_reason: "confirmed_failed", text });
  const answer = await passRails(
    task,
    "output",
    text ?? "The answer was lost, but a person confirmed that this was done.",
  );
  new OutsideReply(task, `acp/${program}`).settle(answer);
  record(task, { type: "coding.stopped", stop_reason: "confirmed_done" });
}
