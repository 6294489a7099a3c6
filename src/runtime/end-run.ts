import type { Team } from "../definitions/team.ts";
import { type Outcome, RUN_ORIGIN } from "../journal/events.ts";
import type { Journal } from "../journal/journal.ts";
import type { RunState } from "../journal/state.ts";
import { chargeInFull } from "../members/charge.ts";
import { closePending } from "../policy/pendings.ts";
import { partialOf } from "../teams/results.ts";

/** Settles the requests that an earlier process sent and never heard the end of. */
export function chargeLostCalls(journal: Journal): void {
  for (const request of [...journal.state.inFlight.values()]) {
    const { task, parent, member } = request;
    const error = "its process ended before the reply did";
    journal.append({
      type: "model.failed",
      ...chargeInFull(request),
      error,
      text: "",
      next: "lost",
      task,
      parent,
      member,
    });
  }
}

function latestOutput({ tasks }: RunState): unknown {
  const roots = [...tasks.values()].filter(({ parent }) => !parent);
  return roots.map(({ outcome }) => outcome?.output ?? null).findLast((output) => output !== null) ?? null;
}

/** Leaves no task open and nothing for a person to decide. With no `output`, the partial work stands for it. */
export function endRun(journal: Journal, team: Team, ending: Omit<Outcome, "output"> & { output?: unknown }): void {
  const { state } = journal;
  const { status, reason, degraded, files } = ending;
  chargeLostCalls(journal);
  for (const pending of state.pendings.values()) closePending(journal, pending, { verdict: "void" });
  for (const task of [...state.tasks.values()].reverse().filter(({ outcome }) => !outcome)) {
    const outcome: Outcome =
      status === "completed" || !reason
        ? {
            status: "canceled",
            output: partialOf(team, task),
            reason: { code: "canceled", message: "The run ended." },
          }
        : { status, output: status === "failed" ? null : partialOf(team, task), reason };
    journal.append({ type: "task.ended", outcome, ...task.origin });
  }
  const output = "output" in ending ? ending.output : status === "failed" ? null : latestOutput(state);
  journal.append({ type: "run.ended", outcome: { status, output, reason, degraded, files }, ...RUN_ORIGIN });
}
