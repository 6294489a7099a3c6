import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { DeptError, getMessage, type Problem, refuseErrors } from "../base/errors.ts";
import { describeMissingAction } from "../definitions/check/agent.ts";
import { awaitsFirstTeam } from "../definitions/project-folder.ts";
import { type OpenOptions, openWorker } from "../engine/open.ts";
import { FILES_MS, type Worker } from "../engine/worker.ts";
import { Admission } from "../jobs/admission.ts";
import { Consumer, type JobHandler } from "../jobs/consumer.ts";
import { type Headroom, measureHeadroom } from "../jobs/headroom.ts";
import { nameDeadLetters, type QueueName } from "../jobs/queue.ts";
import { StartTurns } from "../jobs/start-turns.ts";
import { type Authenticator, createAuthenticator } from "./auth.ts";
import { SlackListener } from "./channels/slack/listener.ts";
import { createExpiryHandler } from "./jobs/expiries.ts";
import { createRunHandler, recoverRuns } from "./jobs/runs.ts";
import { createLog, type LogOptions } from "./log.ts";
import { createDeliveryHandler } from "./notifications/deliver.ts";
import { readPendingItem } from "./notifications/messages.ts";
import { createOutbox } from "./notifications/outbox.ts";
import { createPushComposer, type PushRenderer } from "./notifications/push.ts";
import { createWebhookComposer, requireWebhookSecrets } from "./notifications/webhooks.ts";
import { PeriodicTasks } from "./periodic-tasks.ts";
import { createInPlaceDriver } from "./quarantine/in-place.ts";
import { Quarantine, type QuarantineOptions, type SuspectDriver } from "./quarantine/quarantine.ts";
import { Service } from "./service.ts";
import { requireSigningSecrets } from "./triggers/deliveries.ts";
import { Scheduler } from "./triggers/scheduler.ts";

const MAX_RUNS = 10_000;
const POLL_MS = { polling: 250, listening: 1000 };
const DEAD_LETTERS_MS = 5000;
const RECOVER_MS = 500;
const LISTINGS_MS = 10_000;
const DELIVERIES_MS = 60_000;
const INDEX_MS = 5000;
const TOTALS_MS = 10_000;
const NO_TEAMS = "This folder lists no agent or department.";

export interface DaemonOptions extends OpenOptions, LogOptions, QuarantineOptions {
  /** Beyond this many at work, runs wait their turn, or another process. */
  maxRuns?: number;
  /** It drives no run, and leaves them all to workers. */
  queueOnly?: boolean;
  /** It is part of an app, whose functions and models no child process has. */
  isInApp?: boolean;
}

/** A tool with no action is no problem in the program that has its function. */
function listProblems({ project: { catalog, host } }: Worker): Problem[] {
  const supplied = [...catalog.agents].flatMap(([slug, { file, value }]) =>
    (value.tools ?? []).flatMap(({ name }) =>
      host.findFunction(slug, name) ? [file + describeMissingAction(name)] : [],
    ),
  );
  return catalog.problems.filter(({ file, message }) => !supplied.includes(file + message));
}

/** A service in a process that stays up: `dept serve`, `dept worker` or an app. */
export class Daemon extends Service {
  readonly log: Logger;
  readonly tasks: PeriodicTasks;
  readonly slack: SlackListener;
  readonly #worker: Worker;
  readonly #quarantine: SuspectDriver;
  readonly #headroom: Headroom;
  readonly #consumers = new Map<QueueName, Consumer>();
  readonly #stopping = new AbortController();

  constructor(worker: Worker, options: DaemonOptions) {
    super(worker);
    this.log = createLog(worker, options);
    this.tasks = new PeriodicTasks(this.log);
    this.slack = new SlackListener({
      worker,
      log: this.log,
      signal: this.#stopping.signal,
      readPending: (id) => readPendingItem(worker, id),
      actAs: (name) => this.as({ kind: "named", name, via: "slack" }).pendings,
    });
    this.#worker = worker;
    this.#quarantine = options.isInApp
      ? createInPlaceDriver(worker, this.log)
      : new Quarantine(worker, this.log, options);
    worker.onTriggerRefused = (trigger, cause) => this.log.warn({ trigger, cause }, "a trigger's event was refused");
    worker.isolatesSuspects = !options.isInApp;
    this.#headroom = measureHeadroom(options.maxRuns ?? MAX_RUNS);
    this.startTurns = new StartTurns(this.#headroom.isBusy);
    setMaxListeners(Number.POSITIVE_INFINITY, this.#stopping.signal);
    this.waitOutOutages(Number.POSITIVE_INFINITY, (cause) => {
      if (cause) this.log.error({ error: cause.message }, "runs wait for the store");
      else this.log.info("runs no longer wait for the store");
    });
    worker.isQueueOnly = options.queueOnly === true;
  }

  get isEmpty(): boolean {
    return this.#worker.project.catalog.files.size === 0;
  }

  /** Throws unless the project can be served. An empty folder can, since its first team is made in the web UI. */
  prepareToServe(): Authenticator {
    if (this.isEmpty && !awaitsFirstTeam(this.dir)) {
      throw new DeptError(
        "not_found",
        NO_TEAMS,
        "Go to the project's folder, start in an empty one, or create a project here with `dept init`.",
      );
    }
    requireWebhookSecrets(this.#worker);
    return createAuthenticator(this.#worker);
  }

  /** Starts all that a deployment does by itself. `dept serve` and the library both call this, so a new duty goes here. */
  startDuties(renderPush: PushRenderer): void {
    this.startWorking();
    this.#startWebhookUpkeep();
    this.#startScheduling();
    this.tasks.every(INDEX_MS, "index runs", () => this.#worker.store.indexRunsAtRest(this.#stopping.signal));
    this.#startNotifying(renderPush);
    this.tasks.every(FILES_MS, "listen to Slack", () => this.slack.followSettings());
  }

  /** Takes up runs, and follows the files. It is all that `dept worker` does. */
  startWorking(): void {
    const { log, tasks } = this;
    const worker = this.#worker;
    const logProblems = (): void => {
      for (const { severity, ...problem } of listProblems(worker)) {
        log[severity === "error" ? "error" : "warn"](problem, "problem in the files");
      }
    };
    logProblems();
    worker.onReload = () => {
      log.info("files reloaded");
      worker.onQueued?.();
      logProblems();
    };
    worker.onNameReused = (name) =>
      log.warn({ name }, "another team has this name, so its exposure and grants are gone");
    worker.onRest = (run, status, failure) =>
      failure
        ? log.error({ run, error: getMessage(failure) }, "run dropped")
        : log.info({ run, status }, "run at rest");
    this.#takeJobs();
    tasks.every(TOTALS_MS, "add up the usage", () => worker.store.updateTotals());
    tasks.every(FILES_MS, "reload the files", () => worker.refreshSome());
    // In a rolling deployment, a server with the older files may have noted a new team as missing.
    tasks.every(LISTINGS_MS, "note the teams that are listed", () => worker.refresh().then(() => worker.reconcile()));
    tasks.every(FILES_MS, "start new runs", () => refuseErrors(worker.project.settingsErrors));
  }

  #startWebhookUpkeep(): void {
    const worker = this.#worker;
    this.tasks.every(DELIVERIES_MS, "take every webhook", () => requireSigningSecrets(worker));
    this.tasks.every(DELIVERIES_MS, "forget old deliveries", () => worker.store.deliveries.forgetOld(Date.now()));
  }

  #startScheduling(): void {
    const scheduler = new Scheduler(this.#worker);
    this.tasks.every(FILES_MS, "follow the schedules in the files", () => scheduler.syncIfDue());
    this.#consume(scheduler.handler);
  }

  #consume(handler: JobHandler): void {
    const consumer = new Consumer(
      this.#worker.store.jobs,
      handler,
      this.tasks.reportTo(`do the ${handler.queue} jobs`),
    );
    this.#consumers.set(handler.queue, consumer);
    consumer.start();
  }

  #poll(): void {
    const { jobs } = this.#worker.store;
    const findDue = async (name: (queue: QueueName) => string): Promise<Consumer[]> => {
      const due = await jobs.listDue([...this.#consumers.keys()].map(name));
      return [...this.#consumers].flatMap(([queue, consumer]) => (due.includes(name(queue)) ? consumer : []));
    };
    const period = (): number => (jobs.isListening() ? POLL_MS.listening : POLL_MS.polling);
    this.tasks.every(period, "look for jobs", async () => {
      for (const consumer of await findDue((queue) => queue)) consumer.wake();
    });
    this.tasks.every(DEAD_LETTERS_MS, "look for jobs that have failed", async () => {
      for (const consumer of await findDue(nameDeadLetters)) await consumer.settleDeadLetters();
    });
  }

  #takeJobs(): void {
    const worker = this.#worker;
    const wake = (queue: QueueName): void => this.#consumers.get(queue)?.wake();
    worker.store.jobs.start(wake, this.tasks.reportTo("look after the jobs"));
    this.#poll();
    this.#consume(createExpiryHandler(worker));
    this.tasks.every(RECOVER_MS, "recover runs", () => recoverRuns(worker, this.#quarantine, this.log));
    if (worker.isQueueOnly) return;
    worker.admission = new Admission(this.#headroom);
    worker.onQueued = () => wake("run");
    this.#consume(createRunHandler(worker, worker.admission, this.#quarantine, this.log));
  }

  /** Delivers webhooks, A2A push notifications and the messages of channels. */
  #startNotifying(renderPush: PushRenderer): void {
    const worker = this.#worker;
    const { signal } = this.#stopping;
    this.#consume(createOutbox(worker, "webhook", createWebhookComposer(worker), this.log, signal));
    this.#consume(createOutbox(worker, "a2a", createPushComposer(worker, renderPush), this.log, signal));
    // A server whose files name no channel leaves these jobs to one whose files do.
    this.tasks.every(FILES_MS, "look for channels", () => {
      if (!this.settings.channels || this.#consumers.has("notify")) return;
      this.#consume(createDeliveryHandler(worker, { log: this.log, stopping: signal }));
    });
  }

  /** Starts no more runs, gives those at work `drainMs` to come to rest, and leaves the others to another process. */
  async drain(drainMs: number): Promise<void> {
    this.#worker.isDraining = true;
    this.log.info({ runs: this.#worker.size }, "draining");
    void this.#consumers.get("schedule")?.stopTaking();
    const leftSlack = this.slack.stop();
    const stoppedTaking = this.#consumers.get("run")?.stopTaking();
    await Promise.race([
      Promise.resolve(stoppedTaking).then(() => Promise.all([this.idle(), this.#quarantine.idle()])),
      sleep(drainMs, undefined, { ref: false }),
    ]);
    this.#stopping.abort();
    const parts = [this.tasks, this.#quarantine, ...this.#consumers.values()];
    await Promise.all([this.handOver(), leftSlack, ...parts.map((part) => part.stop())]);
    await this.#worker.store.jobs.stop();
  }
}

export async function openDaemon(options: DaemonOptions): Promise<Daemon> {
  return new Daemon(await openWorker({ ...options, isServed: true }), options);
}

/** Drives queued and interrupted runs, and listens on no port. Gives the function that stops it. */
export async function startWorker(options: DaemonOptions): Promise<(drainMs: number) => Promise<void>> {
  const worker = await openWorker(options);
  if (worker.project.catalog.files.size === 0) {
    await worker.close();
    const remedy =
      "A worker needs the project's files, for its providers, prices and programs. Point to them with -C <dir>.";
    throw new DeptError("not_found", NO_TEAMS, remedy);
  }
  const daemon = new Daemon(worker, options);
  daemon.log.info({ worker: worker.owner.id }, "working");
  daemon.startWorking();
  return async (drainMs) => {
    await daemon.drain(drainMs);
    await daemon.close();
    daemon.log.info("stopped");
  };
}
