import type { Team } from "../definitions/compile/team.ts";
import type { Journal } from "../journal/journal.ts";
import { type CallState, listCalls, type TaskState } from "../journal/state.ts";
import { findCodingDoubt } from "../members/coding/without-program.ts";
import { findUnknownSend } from "../members/remote/run-remote.ts";
import { SEND_MESSAGE } from "../policy/gates/whole-task.ts";
import { openPending } from "../policy/pendings.ts";
import { makesRealWrites } from "../policy/trial.ts";
import type { UnknownOutcome } from "../tools/effect.ts";

// A run can end while a write is under way, as at a cancel. Its outcome then waits for a person like any other that is unknown.

const CUT_SHORT = "The run ended before its answer came, so it may have had its effect.";

function findCallDoubt(call: CallState): UnknownOutcome | undefined {
  const { part, target, sends, result, pendings, arguments: args = {} } = call;
  if (target === undefined || result) return undefined;
  const subject = `send ${sends}`;
  const asked = pendings.findLast((one) => one.subject === subject);
  const shown = pendings.findLast(({ pending }) => pending.request);
  const request = shown?.decision?.request ?? shown?.pending.request;
  return { subject, tool: part.tool, arguments: args, request, rule: asked?.pending.rule ?? CUT_SHORT };
}

function findTaskDoubt(task: TaskState): UnknownOutcome | undefined {
  const { remote } = task;
  if (remote?.taskId === undefined) return findUnknownSend(task) ?? findCodingDoubt(task);
  const cause = remote.ends ? "did not confirm the cancel" : "was not told that the run has ended";
  const rule = `The remote agent ${cause}, so it may have done its task, or still be at work.`;
  const args = { card_url: remote.cardUrl, task_id: remote.taskId };
  return { subject: `left ${remote.sends}`, tool: SEND_MESSAGE, arguments: args, rule };
}

/** Call as a run ends, once its other pendings are closed. */
export function askAboutCutWrites(journal: Journal, team: Team | undefined): void {
  if (!makesRealWrites(journal.state)) return;
  for (const task of journal.state.tasks.values()) {
    const doubts = [
      ...(task.reusedFrom ? [] : [{ call: undefined, doubt: findTaskDoubt(task) }]),
      ...listCalls(task).flatMap((call) => (call.reusedFrom ? [] : { call, doubt: findCallDoubt(call) })),
    ];
    for (const { call, doubt } of doubts) {
      if (!doubt) continue;
      const { subject, isOrphaned: _isOrphaned, ...ask } = doubt;
      const { pendings } = call ?? task;
      const isDecided = pendings.some((one) => one.subject === subject && one.decision?.verdict !== "void");
      if (!isDecided)
        openPending({ journal, team }, task, call, subject, { kind: "outcome_unknown", ...ask, run_ended: true });
    }
  }
}
