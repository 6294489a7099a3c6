import { unlessAborted } from "../base/abort.ts";
import { DeptError, isStoreError, refuse, refuseErrors } from "../base/errors.ts";
import { selectPeers } from "../definitions/compile/pin.ts";
import type { Team } from "../definitions/compile/team.ts";
import type { Peers } from "../definitions/compile/wiring.ts";
import type { Admission } from "../jobs/admission.ts";
import type { RunStatus } from "../journal/events.ts";
import type { Journal } from "../journal/journal.ts";
import { type Lease, LeaseLost, type Owner } from "../journal/lease.ts";
import type { RunState } from "../journal/state.ts";
import type { RunRow } from "../journal/store.ts";
import { Vault } from "../net/oauth/vault.ts";
import { newOwner } from "../store/liveness.ts";
import { StoreUnavailable, withPatience } from "../store/outages.ts";
import type { Store } from "../store/store.ts";
import { loadClaimed } from "./aside/set-aside.ts";
import { type Claimed, Drive } from "./drive.ts";
import { Heartbeat } from "./heartbeat.ts";
import { reconcileListings, warnOfReuse } from "./listings.ts";
import { Obstacles } from "./obstacles.ts";
import { requirePrerequisites } from "./preflight.ts";
import type { LoadedTeam, Project } from "./project.ts";
import type { Reloader } from "./reloader.ts";
import { POLL_MS, RunWatcher } from "./run-watcher.ts";
import { requireWorkspaces } from "./workspaces.ts";

export const FILES_MS = 500;

export interface Driving {
  drive: Drive;
  /** Gives the run's state as it was left, or nothing when the store may hold less than that. */
  done: Promise<RunState | undefined>;
}

/** How to go on with a run that has just been claimed. Throwing gives the claim back. */
export type ClaimPlan = (state: RunState, team: Team, lease: Lease) => Promise<ClaimChanges>;
type ClaimChanges = { team?: Team; record?(journal: Journal): void };

/** The runs that this process drives. It keeps their leases, delivers their messages, and wakes them at an expiry. */
export class Worker {
  /** The newest files, sound or not. A run keeps the project that it was claimed under until it comes to rest. */
  project: Project;
  readonly store: Store;
  /** For a run at work, and for whoever follows one: it waits for the end of an outage. */
  readonly patientStore: Store;
  readonly heartbeat: Heartbeat;
  readonly owner: Owner = newOwner();
  readonly vault: Vault;
  readonly watcher: RunWatcher;
  readonly obstacles = new Obstacles();
  /** The stages of its end. It starts no new run, then drives none, then answers nothing. */
  isDraining = false;
  isHandingOver = false;
  isClosing = false;
  /** It records what it is asked to, and leaves every run for other processes to drive. */
  isQueueOnly = false;
  /** Set in a process that takes jobs. New runs wait in the queue unless this lets them in, and expiries are jobs. */
  admission?: Admission;
  /** Hears that it has enqueued a run. */
  onQueued?: () => void;
  /** It has other runs to lose, so it leaves a suspect for a child process to drive. */
  isolatesSuspects = false;
  /** Hears of each run that it stops driving. */
  onRest?: (run: string, status: RunStatus, failure?: unknown) => void;
  /** Hears that `project` has been replaced. */
  onReload?: () => void;
  /** Hears why a trigger's event could start no run. */
  onTriggerRefused?: (trigger: string, cause: string) => void;
  #onNameReused?: (name: string) => void;
  readonly #reusedNames: string[] = [];
  readonly #reloader?: Reloader;
  #reloading: Promise<unknown> = Promise.resolve();
  /** Earlier projects, which runs at work may still be using. */
  readonly #retired = new Set<Project>();
  #closed?: Promise<void>;
  readonly #driving = new Map<string, Driving>();
  readonly #claiming = new Map<string, Promise<unknown>>();
  readonly #failures = new Map<string, unknown>();
  readonly #unreleased = new Map<string, Lease>();
  readonly #doubtful = new Set<string>();
  readonly #expiries = new Map<string, NodeJS.Timeout>();
  readonly #busy = new Set<Promise<unknown>>();
  #isFetching = false;
  #timers: NodeJS.Timeout[] = [];

  /** With no `reloader`, it keeps to the files as they were read. */
  constructor(project: Project, store: Store, reloader?: Reloader) {
    this.#reloader = reloader;
    this.project = project;
    this.store = store;
    this.patientStore = withPatience(store, store.outages);
    this.watcher = new RunWatcher(this.patientStore);
    this.heartbeat = new Heartbeat(store, this.owner, this.#driving);
    this.vault = new Vault(store.signIns, this.patientStore.signIns, () => this.project.seal);
    project.vault = this.vault;
  }

  /** Hears that a name has passed to another team, and has lost its exposure and grants, also before it was set. */
  set onNameReused(listener: (name: string) => void) {
    this.#onNameReused = listener;
    for (const name of this.#reusedNames.splice(0)) listener(name);
  }

  driving(run: string): Driving | undefined {
    return this.#driving.get(run);
  }

  isClaiming(run: string): boolean {
    return this.#claiming.has(run);
  }

  get size(): number {
    return this.#driving.size;
  }

  /**
   * Brings `project` up to date with the files, the variables and the stored secrets. With a team's name it may pass over other teams'
   * files. Reloads take turns, so that an older reading never replaces a newer one.
   */
  refresh(name?: string): Promise<void> {
    return name === undefined ? this.refreshFiles(undefined, true) : this.refreshFiles(this.project.filesUsedBy(name));
  }

  /** For a timer. It looks at a few files in turn, so that a large project costs an idle process no more than a small one. */
  refreshSome(): Promise<void> {
    return this.refreshFiles(this.#reloader?.pickFiles());
  }

  async refreshFiles(files?: string[], looksAtKeys = this.project.mayUseStoredKeys): Promise<void> {
    const reloader = this.#reloader;
    // The files are looked at before any wait, so that one which is gone at this moment is noticed.
    const isStale = reloader?.isStale(files);
    await this.learnTokens();
    if (reloader && !this.isClosing && looksAtKeys) await this.use(() => reloader.lookAtSecrets());
    if (this.isClosing || !reloader || !(isStale || reloader.hasNewSecrets)) return;
    await this.#serially(async () => {
      if (reloader.isStale() || reloader.hasNewSecrets)
        await reloader.reload(this.project, (project, missed) => this.#adopt(project, missed));
    });
  }

  /** A token that another process got is masked here too. */
  async learnTokens(): Promise<void> {
    if (!this.isClosing && this.project.slots.some(({ oauth }) => oauth)) await this.vault.readAll();
  }

  /** Notes what the names that have access stand for. It takes its turn with the reloads, so it never sees older files. */
  reconcile(): Promise<void> {
    return this.#serially(() => this.#reconcile(this.project));
  }

  async #reconcile({ catalog }: Project, missed?: Set<string>): Promise<void> {
    this.#reusedNames.push(...(await reconcileListings(this.store.access, catalog, missed)));
    if (this.#onNameReused) for (const name of this.#reusedNames.splice(0)) this.#onNameReused(name);
  }

  #serially(work: () => Promise<void>): Promise<void> {
    const working = this.#reloading.then(work);
    this.#reloading = working.catch(() => {});
    return this.use(() => working);
  }

  /** Later runs use the new files. The old ones' connections close when their last run and their last request have ended. */
  async #adopt(project: Project, missed: Set<string>): Promise<void> {
    await this.#reconcile(project, missed);
    const old = this.project;
    project.host.storeFile = old.host.storeFile;
    project.vault = this.vault;
    this.project = project;
    this.obstacles.clear();
    this.#retired.add(old);
    for (const { variables } of this.#retired) variables.update(project.catalog.env);
    const atRest = Promise.all([...this.#driving.values()].map(({ done }) => done));
    atRest
      .then(() => old.retire())
      .finally(() => this.#retired.delete(old))
      .catch(() => {});
    this.onReload?.();
  }

  /** Throws what made this process drop the run, such as a full disk. */
  throwIfFailed(run: string): void {
    if (this.#failures.has(run)) throw this.#failures.get(run);
  }

  /** Gives up the leases that it could not when the store failed. Until then no other process can take those runs. */
  async releaseDropped(): Promise<void> {
    for (const [run, lease] of this.#unreleased) {
      await this.store.release(lease, false).catch((error) => error instanceof LeaseLost || Promise.reject(error));
      if (this.#unreleased.get(run) === lease) this.#unreleased.delete(run);
      this.onQueued?.();
    }
    for (const run of this.#doubtful) {
      const plan = this.isQueueOnly ? async () => ({}) : this.continueRun;
      await this.claim(run, plan).catch((error) => isStoreError(error) && Promise.reject(error));
      this.#doubtful.delete(run);
    }
    // A process that takes jobs has logged these, and will try again.
    this.#failures.clear();
  }

  /** A claim whose answer is lost in an outage may have been made. Then only this process can take the run up. */
  noteIfLost<T>(run: string, claiming: Promise<T>): Promise<T> {
    return claiming.catch((error) => {
      if (error instanceof StoreUnavailable && error.mayHaveWritten) this.#doubtful.add(run);
      throw error;
    });
  }

  /** Puts the run back for any process that does not meet this obstacle. */
  async #putBack(lease: Lease, obstacle: unknown): Promise<void> {
    const group = obstacle instanceof LeaseLost ? undefined : this.obstacles.add(obstacle);
    await this.store.release(lease, false, group).catch((error) => {
      if (error instanceof LeaseLost) return;
      this.#unreleased.set(lease.run, lease);
      if (!this.#failures.has(lease.run)) this.#failures.set(lease.run, error);
    });
  }

  /** It has work, and neither a process that does it nor, as far as this one knows, one that will take it up. */
  isInterrupted({ status, owned, moved, hasObstacle }: RunRow): boolean {
    const isQueued = this.admission !== undefined && !this.isDraining && !hasObstacle;
    return status === "working" && !owned && !moved && !isQueued;
  }

  /** A context's working runs take turns. Each waits only for the one just ahead of it. */
  async awaitTurn(run: string, signal: AbortSignal): Promise<void> {
    for (
      let ahead = await this.patientStore.findRunAhead(run);
      ahead;
      ahead = await this.patientStore.findRunAhead(run)
    ) {
      const done = this.#driving.get(ahead)?.done;
      await unlessAborted<unknown>(done ?? this.watcher.until(ahead, (row) => !row?.owned, signal), signal);
    }
  }

  /** The store stays open until `work` has settled. */
  async use<T>(work: () => Promise<T>): Promise<T> {
    if (this.isClosing) refuse("This Dept has been closed.", "Call open() again.");
    const working = work();
    this.#busy.add(working);
    return working.finally(() => this.#busy.delete(working));
  }

  /** Inside a department grants add nothing, so only an agent has peers. */
  async findPeers(name: string): Promise<Peers | undefined> {
    const { catalog } = this.project;
    return catalog.agents.has(name) ? selectPeers(catalog, name, await this.store.access.peerGrants()) : undefined;
  }

  /** A team as the files and the grants define it now. */
  async loadTeam(name: string): Promise<LoadedTeam> {
    return this.project.loadTeam(name, await this.findPeers(name));
  }

  loadPinnedTeam({ definition }: RunState): Promise<Team> {
    return this.project.compile(definition, (hash) => this.store.definition(hash));
  }

  /** A queued run is a new one, and settings that cannot be read may be stricter than the earlier ones. */
  requireSettingsToBegin({ tasks }: RunState): void {
    if (tasks.size === 0) refuseErrors(this.project.settingsErrors);
  }

  /** The usual plan: go on as before, if this process has the keys and models. */
  readonly continueRun: ClaimPlan = async (state, team) => {
    this.requireSettingsToBegin(state);
    await requirePrerequisites(this.project, team, state.start);
    await requireWorkspaces(this, team, state);
    return {};
  };

  /** Sets the run going in the background. `record` adds what must be in its journal first. */
  startDriving(claimed: Claimed, record?: (journal: Journal) => void): void {
    const { run } = claimed.lease;
    const drive = new Drive(this, claimed);
    clearTimeout(this.#expiries.get(run));
    this.#expiries.delete(run);
    record?.(drive.journal);
    if (this.isHandingOver || this.isQueueOnly) drive.handOver();
    const done = this.#finish(drive, claimed.team);
    this.#driving.set(run, { drive, done });
    this.watcher.wake(run);
    if (this.#timers.length === 0) {
      this.#timers = [
        setInterval(() => this.#pollInbox(), POLL_MS),
        this.heartbeat.start(),
        setInterval(() => this.refreshSome().catch(() => {}), FILES_MS),
      ];
    }
  }

  async #finish(drive: Drive, team: Team): Promise<RunState | undefined> {
    const { journal } = drive;
    const { telemetry } = this.project;
    const after = journal.durableId;
    const { run } = journal.lease;
    const leave = this.admission?.enter(run, journal.state.start.caller ?? "");
    try {
      await drive.run();
      this.#wakeAtExpiry(journal.state);
      return journal.state;
    } catch (error) {
      if (!(error instanceof LeaseLost)) this.#failures.set(run, error);
      await this.#putBack(journal.lease, error);
      return undefined;
    } finally {
      this.#driving.delete(run);
      leave?.();
      this.watcher.wake(run);
      if (this.#driving.size === 0) for (const timer of this.#timers.splice(0)) clearInterval(timer);
      journal.notify();
      telemetry?.add({ store: this.store, run, team, after, until: journal.durableId });
      this.onRest?.(run, journal.state.status, this.#failures.get(run));
    }
  }

  /** Drives the run here, unless a live process has it, this one included. True when it was claimed. */
  claim(run: string, plan: ClaimPlan): Promise<boolean> {
    const claiming = (this.#claiming.get(run) ?? Promise.resolve()).then(() => this.#claim(run, plan));
    const settled = claiming
      .catch(() => {})
      .finally(() => this.#claiming.get(run) === settled && this.#claiming.delete(run));
    this.#claiming.set(run, settled);
    return claiming;
  }

  async #claim(run: string, plan: ClaimPlan): Promise<boolean> {
    if (this.isHandingOver || this.#driving.has(run) || (this.isQueueOnly && plan === this.continueRun)) return false;
    const lease = await this.noteIfLost(run, this.store.claim(run, this.owner));
    this.#failures.delete(run);
    if (!lease) return false;
    try {
      const state = await loadClaimed(this, lease);
      if (!state) return false;
      await this.refresh(state.start.name);
      const pinned = await this.loadPinnedTeam(state);
      const { team = pinned, record } = await plan(state, pinned, lease);
      this.startDriving({ lease, state, team }, record);
      return true;
    } catch (error) {
      await this.#putBack(lease, error);
      throw error;
    }
  }

  /** Call after sending the run a message. True when this process will act on it. */
  async wake(run: string, plan: ClaimPlan): Promise<boolean> {
    if (await this.claim(run, plan)) return true;
    const driving = this.#driving.get(run);
    if (!driving) {
      if (this.isQueueOnly) await this.store.enqueue(run);
      return false;
    }
    await this.#pollInbox(true);
    // It may have let go of its lease just before the message came.
    const claimIfLeft = async (): Promise<void> => {
      if ((await this.store.run(run))?.status === "working") await this.claim(run, plan);
    };
    driving.done.then(() => this.#inBackground(run, claimIfLeft));
    return true;
  }

  /** A missing key or model is not remembered as a failure: whoever next claims the run gets that error themselves. */
  #inBackground(run: string, work: () => Promise<unknown>): void {
    if (this.isClosing) return;
    this.use(work).catch((error) => {
      if (!(error instanceof DeptError) || isStoreError(error)) this.#failures.set(run, error);
    });
  }

  /** A poll that fails is not the run's fault, and the next one may succeed. */
  async #pollInbox(isUrgent = false): Promise<void> {
    // While a store is slow or down, polls must not pile up.
    if (this.#isFetching && !isUrgent) return;
    this.#isFetching = true;
    const messages = await this.store.inbox(this.owner).catch(() => []);
    this.#isFetching = false;
    for (const run of new Set(messages.map((item) => item.run))) this.#driving.get(run)?.drive.deliver(messages);
  }

  /** The timer does not keep the process alive. Whoever next drives the run applies an expiry that it missed. */
  #wakeAtExpiry({ pendings, start: { run_id: run } }: RunState): void {
    const [first] = [...pendings.values()]
      .flatMap(({ pending: { id, expires_at }, decision }) =>
        expires_at && !decision ? [{ id, at: Date.parse(expires_at) }] : [],
      )
      .sort((a, b) => a.at - b.at);
    if (!first || this.isClosing || this.admission) return;
    const expire = async (): Promise<void> => {
      this.#expiries.delete(run);
      if ((await this.store.decide(first.id, { verdict: "expired" })).accepted) await this.wake(run, this.continueRun);
    };
    this.#expiries.set(run, setTimeout(() => this.#inBackground(run, expire), first.at - Date.now()).unref());
  }

  async idle(): Promise<void> {
    while (this.#driving.size > 0) await Promise.all([...this.#driving.values()].map(({ done }) => done));
  }

  refuseIfDraining(): void {
    if (this.isDraining) throw new DeptError("unavailable", "The server is stopping.", "Try again shortly.");
  }

  /** Leaves its runs for another process, once their model calls have ended or `graceMs` has passed. What they have stored can still be read. */
  async handOver(graceMs = this.project.stopGraceMs): Promise<void> {
    this.isHandingOver = true;
    this.watcher.wake();
    this.store.outages.giveUpIn(graceMs);
    for (const { drive } of this.#driving.values()) drive.handOver(graceMs);
    await this.idle();
  }

  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  async #close(): Promise<void> {
    this.isClosing = true;
    // A server that failed to start has not yet listened for these.
    for (const name of this.#reusedNames.splice(0)) warnOfReuse(name);
    for (const timer of this.#expiries.values()) clearTimeout(timer);
    do await Promise.allSettled([this.handOver(), ...this.#busy]);
    while (this.#driving.size + this.#busy.size > 0);
    // Telemetry reads the store to the last.
    const projects = [this.project, ...this.#retired];
    await Promise.all(projects.map((project) => project.close())).finally(() => this.store.close());
  }
}
