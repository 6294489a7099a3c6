import { refuse } from "../../base/errors.ts";
import type { JournalEvent, RunStarted } from "../../journal/events.ts";
import { listPeerTasks } from "../../journal/state.ts";
import { MASK } from "../../net/secrets.ts";
import { readStart } from "../../policy/ledger.ts";
import type { Task } from "../../policy/task.ts";
import type { MemoryUser } from "../../store/memories/in-runs.ts";
import { listPer, USER } from "./schema.ts";

/**
 * Whose memories a task has. That follows from the wiring and from the run's first event, which no model writes. A fork
 * has those of the run that it goes back to. Gives nothing for a chat or a webhook's delivery that names no user, since
 * it may be anyone's.
 */
export async function findUser({ run, state, member }: Task): Promise<MemoryUser | undefined> {
  const { fork } = run.state.start;
  const first = fork && ((await readStart(run.store, fork.family)) as RunStarted & JournalEvent);
  const { caller = null, vars, chat, name, request, outside } = first ?? run.state.start;
  const per = listPer(member.agent);
  const isDelivery = request?.via === "trigger" && outside !== undefined;
  if (per.length === 0 && (chat || isDelivery) && !vars[USER]) return undefined;
  const names = per.length === 0 && Object.hasOwn(vars, USER) ? [USER] : per;
  const values = names.map((key): [string, string] => [key, Object.hasOwn(vars, key) ? String(vars[key]) : ""]);
  for (const [key, value] of values) {
    // Different people would come to one scope.
    const fault = !value.trim() ? "is blank" : value.includes(MASK) && "holds a secret";
    if (fault) refuse(`The var ${key} ${fault}, so it does not say whose memories to use.`, "Give it an id.");
  }
  const peers = listPeerTasks(state).map((task) => String(task.caller));
  const scope = { agent: member.slug, caller, peers, vars: Object.fromEntries(values) };
  return { scope, lease: run.journal.lease, team: name, since: first?.at ?? run.state.startedAt };
}
