import type { JournalEvent } from "../../journal/events.ts";
import type { CallState, RunState, TaskState } from "../../journal/state.ts";

// A replay that ends as its run did may have got there another way, and its recording would then be untrue.

const NOTICES: Record<string, string> = {
  note: "a person's note",
  reopened: "word that some results had changed",
  last_call: "a limit's call for its last word",
};

function fateOf({ part, result }: CallState): string {
  const how = !result ? "has no result" : result.refused ? "was refused" : result.ok ? "succeeded" : "failed";
  return `a call of ${part.tool} that ${how}`;
}

function courseOf({ history }: TaskState): string[] {
  return history.flatMap((entry) => (entry.role === "user" ? (NOTICES[entry.kind] ?? []) : entry.calls.map(fateOf)));
}

/** The first thing that went otherwise in the replay. Of a remote or coding agent, only the answer is replayed. */
export function findDeparture(real: RunState, replayed: RunState): string | undefined {
  // A callee comes before its caller, whose call fails with it.
  for (const task of [...real.tasks.values()].sort((a, b) => b.depth - a.depth)) {
    const twin = replayed.tasks.get(task.origin.task);
    if (!twin || task.remote || task.coding) continue;
    const [was, now] = [courseOf(task), courseOf(twin)];
    const at = (was.length > now.length ? was : now).findIndex((_step, index) => was[index] !== now[index]);
    if (at < 0) continue;
    return `${task.origin.member} had ${was[at] ?? "nothing more"}, where the replay has ${now[at] ?? "nothing more"}`;
  }
  return undefined;
}

/** Why a replay of this run may go otherwise, and what to record in its place. */
export function suggestRemedy({ start }: RunState, events: JournalEvent[]): string {
  const cause = events.findLast((event) => event.type === "run.reopened")?.cause;
  if (cause) return `It was ${cause === "retry" ? "retried" : "resumed"}, and a replay is one pass. Record a new run.`;
  if (start.fork) return "It is a fork, and a replay starts afresh. Record a new run.";
  return "Record one that no timeout, expiry, cancel, note or earlier run has shaped.";
}
