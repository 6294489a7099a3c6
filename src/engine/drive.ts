import { setMaxListeners } from "node:events";
import { getMessage, isStoreError } from "../base/errors.ts";
import type { Team } from "../definitions/compile/team.ts";
import { Conversation } from "../journal/conversation.ts";
import { hasEnded, type Outcome, RUN_ORIGIN } from "../journal/events.ts";
import { Journal } from "../journal/journal.ts";
import { type Lease, type LeaseGuard, LeaseLost, type Owner } from "../journal/lease.ts";
import type { RunState, TaskState } from "../journal/state.ts";
import type { InboxMessage, TaskMessage } from "../journal/store.ts";
import type { Vault } from "../net/oauth/vault.ts";
import type { Secrets } from "../net/secrets.ts";
import { Budget } from "../policy/budget.ts";
import { canceledAlone, Detach, Halt } from "../policy/halt.ts";
import { createDeadline, Limits } from "../policy/limits.ts";
import { requireRoom } from "../policy/memory.ts";
import { markContext } from "../policy/outside-text.ts";
import { closePending } from "../policy/pendings.ts";
import { TaskScope } from "../policy/scope.ts";
import { listWorkspaceOwners } from "../policy/workspace/whereabouts.ts";
import { WorkspaceElsewhere, Workspaces } from "../policy/workspace/workspaces.ts";
import type { Store } from "../store/store.ts";
import { findOutsideSource } from "../teams/graph/settled.ts";
import { runTeam } from "../teams/run-team.ts";
import { CANCELED, chargeLostCalls, type Ending, endRun, leaveRemotes } from "./end-run.ts";
import type { Heartbeat } from "./heartbeat.ts";
import { addNotifications } from "./notifications.ts";
import type { Project } from "./project.ts";
import { toSite } from "./workspaces.ts";

export interface Claimed {
  lease: Lease;
  state: RunState;
  team: Team;
  /** It has just been made, in a new context, so it has no inbox, no queue and no earlier runs. */
  isFresh?: boolean;
}

/** The process that drives the run. Its project is replaced whenever the files change. */
type Driver = {
  project: Project;
  store: Store;
  patientStore: Store;
  heartbeat: Heartbeat;
  owner: Owner;
  vault: Vault;
  awaitTurn(run: string, signal: AbortSignal): Promise<void>;
};

/** One pass of the team's code over the run, until it ends or can only wait. */
interface Pass {
  root: TaskScope;
  leaving: AbortController;
  severed: AbortController;
  waiters: Map<string, () => void>;
  scopes: Map<string, TaskScope>;
  graceTimer?: NodeJS.Timeout;
}

/** Holds one run's lease, and moves the run on until it ends, waits for a person or is handed over. */
export class Drive {
  readonly journal: Journal;
  readonly #driver: Driver;
  /** As it was when the run was claimed. */
  readonly #project: Project;
  readonly #store: Store;
  readonly #team: Team;
  readonly #secrets: Secrets;
  readonly #guard: LeaseGuard;
  #isFresh: boolean;
  #pass?: Pass;
  #isCanceled = false;
  #isHandedOver = false;
  #failure?: { error: unknown };

  constructor(driver: Driver, { lease, state, team, isFresh = false }: Claimed) {
    this.#driver = driver;
    this.#project = driver.project;
    this.#store = driver.patientStore;
    this.#team = team;
    this.#guard = driver.heartbeat.guard(lease, (error) => this.sever(error));
    this.#isFresh = isFresh;
    this.#secrets = driver.project.secrets(team);
    this.journal = new Journal(driver.store, lease, state, addNotifications(this.#secrets.encode, driver, state, team));
    this.journal.onBroken = (error) => this.sever(error);
  }

  /** Resolves when the lease is given up. Throws when it was lost, or the store failed. */
  async run(): Promise<void> {
    const { lease, state } = this.journal;
    do {
      if (!this.#isFresh) this.#receive(await this.#store.inbox(this.#driver.owner));
      if (!hasEnded(state.status)) await this.#advance();
      this.#isFresh = false;
      await this.journal.durable();
      if (this.#failure) throw this.#failure.error;
    } while (!(await this.#store.release(lease, state.status === "waiting" && !this.#isHandedOver)));
  }

  /** While a pass unwinds, messages stay in the store: taking them in then could wake nobody. */
  deliver(messages: InboxMessage[]): void {
    if (!this.#pass) return;
    if (!this.#pass.leaving.signal.aborted) this.#receive(messages);
    // A cancel does not wait for the grace of a stop.
    else if (this.#pass.graceTimer) this.#receive(messages.filter(({ kind }) => kind === "cancel"));
  }

  /**
   * Leaves the run for another process. A write that is under way is seen to its end. Model calls in flight get `graceMs`
   * to end, since one that is cut is charged in full and then made again.
   */
  handOver(graceMs = 0): void {
    this.#isHandedOver = true;
    const pass = this.#pass;
    if (!pass) return;
    const cut = (): void => this.#leave(new Detach("the run was handed over"));
    if (graceMs === 0) cut();
    else {
      pass.leaving.abort(new Detach("the run was handed over"));
      pass.root.windDown(pass.leaving.signal.reason);
      pass.graceTimer ??= setTimeout(cut, graceMs);
    }
  }

  /** Stops at once, because nothing more can be recorded. */
  sever(error: unknown): void {
    this.#failure ??= { error };
    this.handOver();
    this.#pass?.severed.abort(new Detach(getMessage(error)));
  }

  #leave(reason: Error): void {
    this.#pass?.leaving.abort(reason);
    this.#pass?.root.cut(reason);
  }

  #receive(all: InboxMessage[]): void {
    const messages = all.filter(({ run }) => run === this.journal.lease.run);
    this.#isCanceled ||= messages.some(({ kind }) => kind === "cancel");
    if (this.#isCanceled) {
      const halt = new Halt("canceled", CANCELED);
      this.#leave(halt);
      this.#pass?.severed.abort(halt);
      return;
    }
    for (const item of messages) {
      if ("task" in item) this.#receiveForTask(item);
      if (item.kind !== "decision") continue;
      const pending = this.journal.state.pendings.get(item.pending);
      if (pending) closePending(this.journal, pending, item.decision);
      this.#pass?.waiters.get(item.pending)?.();
    }
  }

  #receiveForTask(message: TaskMessage): void {
    const { journal } = this;
    const { origin } = journal.state.tasks.get(message.task) as TaskState;
    const { id: mail } = message;
    if (journal.state.mail.has(mail)) return;
    if (message.kind === "note") journal.append({ type: "task.noted", mail, text: message.text, ...origin });
    else if (message.kind === "refused") {
      journal.append({ type: "approval.refused", mail, pending_id: message.pending, by: message.by, ...origin });
    } else {
      journal.append({ type: "task.canceling", mail, ...origin });
      this.#pass?.scopes.get(message.task)?.abort(canceledAlone(origin.member));
    }
  }

  async #advance(): Promise<void> {
    const { journal } = this;
    chargeLostCalls(journal);
    if (this.#isCanceled) return this.#end({ status: "canceled", reason: CANCELED });
    if (this.#isHandedOver) return;
    try {
      await this.#end(await this.#runPass());
    } catch (error) {
      if (error instanceof Halt) await this.#end(error);
      else if (this.#isCanceled) await this.#end({ status: "canceled", reason: CANCELED });
      else if (this.#isHandedOver) return;
      else if (error instanceof WorkspaceElsewhere) this.#isHandedOver = true;
      else if (error instanceof Detach) {
        if (journal.state.status !== "waiting") journal.append({ type: "run.waiting", ...RUN_ORIGIN });
      } else if (isStoreFailure(error)) this.sever(error);
      else await this.#end({ status: "failed", reason: { code: "internal", message: getMessage(error) } });
    } finally {
      clearTimeout(this.#pass?.graceTimer);
      this.#pass = undefined;
    }
  }

  /** A remote task can be open with no code at work on it: the run was parked, or its process died. */
  async #end(ending: Ending): Promise<void> {
    const network = { egress: this.#project.egress(this.#secrets), secrets: this.#secrets };
    await leaveRemotes(this.journal, this.#team, network, ending);
    endRun(this.journal, this.#team, ending);
  }

  async #runPass(): Promise<Outcome> {
    const { journal } = this;
    const { state } = journal;
    const limits = new Limits(this.#team, state.limits, this.#project.maxDailyUsd);
    const parkIfIdle = (): void => {
      if (this.#pass === pass && root.isIdle) this.#leave(new Detach("the run is waiting"));
    };
    const deadline = createDeadline(limits.ofRun("timeout_secs"));
    const root = TaskScope.root(limits.ofRun("max_concurrent").value, state.workedMs, deadline, {
      onIdle: () => setImmediate(parkIfIdle),
      now: this.#store.outages.now,
      requireRoom: (member) => requireRoom({ state, limits }, member),
    });
    const pass: Pass = {
      root,
      leaving: sharedController(),
      severed: sharedController(),
      waiters: new Map(),
      scopes: new Map(),
    };
    this.#pass = pass;
    const conversation = new Conversation(this.#store, state);
    if (!this.#isFresh) {
      await this.#driver.awaitTurn(state.start.run_id, root.signal);
      await conversation.load();
    }
    const run = {
      state,
      conversation,
      journal,
      store: this.#store,
      team: this.#team,
      currentFiles: () => this.#driver.project.catalog,
      limits,
      findQuota: async (caller: string) => this.#project.getQuota(await this.#store.access.identity(caller), caller),
      budget: new Budget(),
      secrets: this.#secrets,
      lease: this.#guard,
      egress: this.#project.egress(this.#secrets).guardWith(this.#guard),
      vault: this.#driver.vault,
      host: this.#project.host,
      workspaces: await this.#openWorkspaces(),
      leaving: pass.leaving.signal,
      severed: pass.severed.signal,
      waiters: pass.waiters,
      scopes: pass.scopes,
      wiredCommits: new Map(),
    };
    // A fork or a regenerated chat brings outside text into a context that has no mark of it yet.
    const outside = state.start.outside ?? findOutsideSource([...state.tasks.values()]);
    if (outside) await markContext(run, outside);
    return runTeam(run, this.#project, root);
  }

  async #openWorkspaces(): Promise<Workspaces> {
    const { lease, state } = this.journal;
    const site = toSite({ project: this.#project, store: this.#store });
    const holder = { ...site, lease, secrets: this.#secrets, context: state.start.context_id };
    const workspaces = await Workspaces.open(holder, listWorkspaceOwners(this.#store, this.#team, state.start));
    const lacks_files = workspaces.abandoned.filter((alias) => !state.lacksFiles.has(alias));
    if (lacks_files.length > 0) this.journal.append({ type: "run.changed", limits: {}, lacks_files, ...RUN_ORIGIN });
    return workspaces;
  }
}

/** Every call in the run may listen to it. */
function sharedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(Number.POSITIVE_INFINITY, controller.signal);
  return controller;
}

function isStoreFailure(error: unknown): boolean {
  return error instanceof LeaseLost || isStoreError(error);
}
