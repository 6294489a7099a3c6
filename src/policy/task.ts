import type { Catalog } from "../definitions/catalog.ts";
import type { Member, Team } from "../definitions/compile/team.ts";
import type { Conversation } from "../journal/conversation.ts";
import type { Commit, ModelRequested, TaskEventBody } from "../journal/events.ts";
import type { OpenMessage } from "../journal/journal.ts";
import type { LeaseGuard } from "../journal/lease.ts";
import type { TaskState } from "../journal/state.ts";
import { listGrantHolders } from "../journal/state.ts";
import type { Egress } from "../net/egress.ts";
import type { Vault } from "../net/oauth/vault.ts";
import type { Secrets } from "../net/secrets.ts";
import type { Budget } from "./budget.ts";
import type { Host } from "./host.ts";
import type { TaskScope } from "./scope.ts";
import type { Accounts } from "./shared-caps.ts";
import type { Workspaces } from "./workspace/workspaces.ts";

/** A run while a process is driving it. Only `state` is stored. */
export interface LiveRun extends Accounts {
  conversation: Conversation;
  team: Team;
  /** The project's files as this process last read them, which may be newer than `team`. */
  currentFiles(): Catalog;
  budget: Budget;
  secrets: Secrets;
  lease: LeaseGuard;
  egress: Egress;
  vault: Vault;
  host: Host;
  workspaces: Workspaces;
  /** Aborts when the run is canceled, parked or handed over. A member's timeout or failure does not reach it. */
  leaving: AbortSignal;
  /** Aborts only when the run is canceled or its lease is lost. Nothing else cuts a write short. */
  severed: AbortSignal;
  /** By pending id: wakes the branch that waits for that decision. */
  waiters: Map<string, () => void>;
  /** The scopes of the tasks at work, by task. */
  scopes: Map<string, TaskScope>;
  /** By task: what the steps before it have pushed. It is worked out again on every pass, as its brief is. */
  wiredCommits: Map<string, Commit[]>;
}

/** A task that no member does, such as a step that waits for a person. */
export interface BareTask {
  run: LiveRun;
  state: TaskState;
  scope: TaskScope;
}

/** One piece of work that a member is doing. */
export interface Task extends BareTask {
  member: Member;
}

/** As much of a task as any process can put together, from the store and with no lease. It changes nothing. */
export interface TaskView extends Pick<Task, "state" | "member"> {
  run: Pick<LiveRun, "state" | "store" | "team" | "secrets" | "egress" | "currentFiles">;
  scope: Pick<TaskScope, "signal">;
}

/** Appends an event of this task to the journal. */
export function record({ run, state, scope }: BareTask, body: TaskEventBody & { sender?: string }): void {
  run.journal.append({ ...body, ...state.origin, clocks: scope.clocks() });
}

/** Records a request, and opens its reply so that the run's readers can follow it as it streams. */
export function recordRequest(task: Task, request: Omit<ModelRequested, "type" | "agent" | "callers">): OpenMessage {
  const { run, state, member } = task;
  const { message, ...rest } = request;
  const holders = listGrantHolders(run.state, state);
  const callers = holders.length > 0 ? holders : undefined;
  record(task, { type: "model.requested", message, agent: member.slug, callers, ...rest });
  const open = { origin: state.origin, after: run.state.lastId, text: [], reasoning: [] };
  run.journal.open.set(message, open);
  return open;
}

export function listEarlierTasks({ conversation }: LiveRun, task: TaskState): TaskState[] {
  const thread = conversation.listTasks(task.thread);
  return thread.slice(0, thread.indexOf(task));
}
