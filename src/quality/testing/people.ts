import type { ScriptedDecision } from "../../definitions/schemas/trial.ts";
import { decide } from "../../engine/decide.ts";
import type { Run } from "../../engine/run.ts";
import type { Worker } from "../../engine/worker.ts";
import type { Decision, Pending } from "../../journal/events.ts";
import { fold } from "../../journal/fold.ts";
import type { RunState } from "../../journal/state.ts";
import { matchesPartially } from "../../policy/trial.ts";

/** What a scripted decision comes to for this pending, if it is about it. */
export function decisionOn(pending: Pending, scripted: ScriptedDecision): Decision | undefined {
  const { approve, deny, answer, resolve, as = "done", reason: text, member = pending.member, when = {} } = scripted;
  const { kind, tool } = pending;
  if (member !== pending.member || !matchesPartially(pending.arguments, when)) return undefined;
  if (kind === "outcome_unknown") return resolve === tool ? { verdict: as, text } : undefined;
  if (deny === tool) return { verdict: "denied", text };
  if (kind === "question") return answer === undefined ? undefined : { verdict: "answered", text: answer };
  return approve === tool ? { verdict: "approved" } : undefined;
}

/** Drives a trial's run until it ends, or waits for something that `choose` does not decide. */
export async function seeThrough(
  worker: Worker,
  started: Run,
  choose: (pending: Pending) => Decision | undefined,
): Promise<RunState> {
  let run = started;
  for (;;) {
    let next: Run | undefined;
    for (const pending of (await run.result()).pending) {
      const decision = choose(pending);
      if (!decision) continue;
      // One at a time, since a decision can make the others void.
      next = await decide(worker, pending.id, { ...decision, by: "a script" });
      break;
    }
    if (!next) return fold(await worker.store.read(run.id));
    run = next;
  }
}
