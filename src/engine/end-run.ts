import { getMember, type Team } from "../definitions/compile/team.ts";
import { type Outcome, RUN_ORIGIN } from "../journal/events.ts";
import type { Journal } from "../journal/journal.ts";
import type { RunState } from "../journal/state.ts";
import { chargeInFull } from "../members/model-call/charge.ts";
import { cancelRemote, type Network } from "../members/remote/connect.ts";
import { closePending } from "../policy/pendings.ts";
import { describePartialWork } from "../teams/results.ts";
import { askAboutCutWrites } from "./unknown-outcomes.ts";

export type Ending = Omit<Outcome, "output"> & { output?: unknown };

export const CANCELED = { code: "canceled", message: "The run was canceled." };
const RUN_ENDED = { code: "canceled", message: "The run ended." };
const LOST = { error: "its process ended before the reply did", text: "", next: "lost" } as const;

/** Settles the requests that an earlier process sent and never heard the end of. */
export function chargeLostCalls(journal: Journal): void {
  for (const request of [...journal.state.inFlight.values()]) {
    const { task, parent, member } = request;
    journal.append({ type: "model.failed", ...chargeInFull(request), ...LOST, task, parent, member });
  }
}

/** Cancels the remote tasks of a run that is about to end. It needs their keys, and none of the team's code. */
export async function leaveRemotes(journal: Journal, team: Team, network: Network, ending: Ending): Promise<void> {
  const ends = { status: "canceled", reason: ending.reason ?? RUN_ENDED } as const;
  const leaving = [...journal.state.tasks.values()].map(async ({ origin, remote, outcome }) => {
    if (outcome || !remote?.taskId || remote.ends) return;
    const fate = await cancelRemote(getMember(team, origin.member), network, remote.taskId);
    journal.append({ type: "remote.left", ends, ...fate, ...origin });
  });
  await Promise.all(leaving);
}

function latestOutput({ tasks }: RunState): unknown {
  const roots = [...tasks.values()].filter(({ parent }) => !parent);
  return roots.map(({ outcome }) => outcome?.output ?? null).findLast((output) => output !== null) ?? null;
}

/** Leaves no task open and nothing for a person to decide but what became of a write. With no `output`, the partial work stands for it. */
export function endRun(journal: Journal, team: Team, ending: Ending): void {
  const { state } = journal;
  const { status, reason, degraded, gaps, files } = ending;
  chargeLostCalls(journal);
  for (const pending of state.pendings.values()) closePending(journal, pending, { verdict: "void" });
  for (const task of [...state.tasks.values()].reverse().filter(({ outcome }) => !outcome)) {
    const outcome: Outcome =
      status === "completed" || !reason
        ? { status: "canceled", output: describePartialWork(team, task), reason: RUN_ENDED }
        : { status, output: status === "failed" ? null : describePartialWork(team, task), reason };
    journal.append({ type: "task.ended", outcome, ...task.origin });
  }
  askAboutCutWrites(journal, team);
  const output = "output" in ending ? ending.output : status === "failed" ? null : latestOutput(state);
  journal.append({ type: "run.ended", outcome: { status, output, reason, degraded, gaps, files }, ...RUN_ORIGIN });
}
