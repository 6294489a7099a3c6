import type { Answer, CodingStop } from "../../journal/events.ts";
import type { Entry } from "../../journal/state.ts";
import { Halt } from "../../policy/halt.ts";
import { record } from "../../policy/task.ts";
import { openWorkspace } from "../../policy/workspace/place.ts";
import { runEffect } from "../../tools/effect.ts";
import type { Assignment, NextStep } from "../assignment.ts";
import { decideNextStep } from "../next-step.ts";
import { answerForHeldTask, describeWholeTask } from "../whole-task.ts";
import { getKeeper } from "./keeper.ts";
import { buildPrompt } from "./prompt.ts";
import { openSession, type Session } from "./session.ts";
import { checkRoomForTurn } from "./spending.ts";
import { Turn } from "./turn.ts";
import { findCodingDoubt, findOpenRequest, settleQuestion, takeDecision } from "./without-program.ts";

/** Each completes "The coding agent of <member> ...". */
const SHORTFALLS: Partial<Record<CodingStop, { status: "failed" | "stopped"; what: string }>> = {
  max_tokens: { status: "stopped", what: "stopped at its own limit on tokens" },
  max_turn_requests: { status: "stopped", what: "stopped at its own limit on requests" },
  refusal: { status: "failed", what: "refused the task" },
  cancelled: { status: "failed", what: "gave its turn up" },
  error: { status: "failed", what: "failed" },
  confirmed_failed: { status: "failed", what: "was cut short, and a person confirmed that its work was not done" },
};

function throwIfShort({ state: { coding, notes }, member: { alias } }: Assignment): void {
  const { reason = "end_turn", text } = coding?.stop ?? {};
  const shortfall = SHORTFALLS[reason];
  // Some programs give their turn up at a denial. The person's reason then starts the next.
  if (!shortfall || (reason === "cancelled" && notes.length > 0)) return;
  const message = `The coding agent of ${alias} ${shortfall.what}${text ? `: ${text}` : "."}`;
  throw new Halt(shortfall.status, { code: `coding_${reason}`, member: alias, message });
}

/** Its answer is judged as a model's is. A whole turn counts as one reply, so only the reply that ended it is shown. */
function decideAfterTurn(task: Assignment): Promise<NextStep> {
  const { history, countFrom, coding } = task.state;
  const isInterrupted = coding?.stop?.reason === "interrupted";
  const counts = (entry: Entry, at: number, all: Entry[]): boolean =>
    entry.role === "user" ||
    (entry.calls.length === 0 && (all[at + 1] ? all[at + 1]?.role === "user" : !isInterrupted));
  const state = { ...task.state, history: history.slice(countFrom).filter(counts), countFrom: 0 };
  return decideNextStep({ ...task, state });
}

/**
 * Does a task by way of a coding agent. Like the agent loop it goes by the journal alone, and a program that is still
 * running only saves starting one. Gives the answer, or throws a Halt.
 */
export async function runCodingAgent(task: Assignment): Promise<Answer> {
  const { run, state, scope } = task;
  let session: Session | undefined = getKeeper(task).take(findOpenRequest(task)?.asked.pending.id ?? "");
  const step = async (): Promise<Answer | undefined> => {
    const question = findOpenRequest(task);
    if (question) return void (await settleQuestion(task, question.call, question.asked));
    throwIfShort(task);
    scope.signal.throwIfAborted();
    const next = await decideAfterTurn(task);
    if (next.do === "answer") return { output: next.output };
    if (next.do === "tell") return void record(task, { type: "task.told", kind: next.kind, text: next.text });
    await scope.hold();
    await checkRoomForTurn(task);
    if (!session?.link.isOpen || session.isOutdated()) {
      await session?.link.close(session.link.isOpen);
      session = await openSession(task);
    }
    return void (await new Turn(task, session).play(await buildPrompt(task, session)));
  };
  try {
    if (session) await new Turn(task, session).follow();
    return await runEffect<Answer>({
      intent: () => describeWholeTask(task),
      findUnknownOutcome: () =>
        state.coding?.phase === "working" ? findCodingDoubt(state, openWorkspace(task).files) : undefined,
      needsGates: () => !scope.signal.aborted && (!state.coding || state.coding.stop?.reason === "interrupted"),
      onBlocked: (held) => answerForHeldTask(task, held),
      onDecision: (decision) => takeDecision(task, decision).then(() => undefined),
      step,
    });
  } finally {
    const waiting = session?.link.isOpen && findOpenRequest(task)?.asked.pending;
    if (session && waiting) await getKeeper(task).keep(run.store, waiting.run_id, waiting.id, session);
    else await session?.link.close(true);
  }
}
