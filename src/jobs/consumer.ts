import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Admission } from "./admission.ts";
import { HOLD_SECS, type Job, type JobQueue, type QueueName } from "./queue.ts";

/** Taken at once. Other processes get their turn between, so a queue is shared out. */
const BATCH = 32;
const RENEW_MS = (HOLD_SECS * 1000) / 3;
const BEHIND_MS = 50;

/** Thrown by a job that has failed, and knows how long to wait. */
export class RetryLater extends Error {
  readonly waitMs?: number;

  constructor(message: string, waitMs?: number) {
    super(message);
    this.waitMs = waitMs;
  }
}

export interface JobHandler {
  queue: QueueName;
  admission: Admission;
  /** The job is held until this settles, and is retried if it throws. */
  work(job: Job): Promise<void>;
  /** For a job that has used up its retries. */
  giveUp(subject: string): Promise<void>;
  /** Groups that this process leaves to others for now. */
  listSkippedGroups?(): string[];
}

/** Takes one queue's jobs as its admission allows, and holds them while they are done. */
export class Consumer {
  readonly #jobs: JobQueue;
  readonly #handler: JobHandler;
  readonly #onError: (error: unknown) => void;
  readonly #held = new Map<Job, Promise<void>>();
  readonly #stopped = new AbortController();
  #renewing?: Promise<void>;
  #loop?: Promise<void>;
  #alarm = new AbortController();
  #isTaking = true;
  /** There may be jobs for which it had no room. */
  #isBehind = false;

  constructor(jobs: JobQueue, handler: JobHandler, onError: (error: unknown) => void) {
    this.#jobs = jobs;
    this.#handler = handler;
    this.#onError = onError;
  }

  start(): void {
    this.#renewing = this.#renewUntilStopped();
    this.#loop = this.#takeUntilStopped();
  }

  async #renewUntilStopped(): Promise<void> {
    const { signal } = this.#stopped;
    while (await sleep(RENEW_MS, true, { signal }).catch(() => false)) {
      if (this.#held.size > 0) await this.#jobs.renew(this.#handler.queue, [...this.#held.keys()]).catch(this.#onError);
    }
  }

  settleDeadLetters(): Promise<void> {
    return this.#jobs.settleDeadLetters(this.#handler.queue, this.#handler.giveUp).catch(this.#onError);
  }

  /** Call when a job may have become due. */
  wake(): void {
    this.#alarm.abort();
  }

  async #takeUntilStopped(): Promise<void> {
    while (this.#isTaking) {
      this.#alarm = new AbortController();
      const began = performance.now();
      await this.takeDue().catch(this.#onError);
      // A long queue is slow to search, and must leave the database time for the jobs themselves.
      await sleep(Math.min(performance.now() - began, BEHIND_MS));
      await this.#rest();
    }
  }

  /** Until it is woken, or there is room for the jobs that it left. */
  async #rest(): Promise<void> {
    const { signal } = this.#alarm;
    while (!signal.aborted) {
      await (this.#isBehind ? sleep(BEHIND_MS, undefined, { signal }).catch(() => {}) : once(signal, "abort"));
      if (this.#isBehind && this.#handler.admission.spareRoom > 0) return;
    }
  }

  /** Starts what is due, and does not wait for it. Groups within their shares go first, and the heaviest last. */
  async takeDue(): Promise<void> {
    const { admission } = this.#handler;
    this.#isBehind = true;
    while (this.#isTaking) {
      const heavy = admission.listHeavyGroups();
      if (admission.room <= 0) return;
      if (await this.#take(admission.room, heavy)) continue;
      admission.catchUp(heavy);
      if (heavy.length === 0) break;
      if (admission.spareRoom <= 0) return;
      const heaviest = heavy.slice(0, Math.floor(heavy.length / 2));
      if (heaviest.length > 0 && (await this.#take(admission.spareRoom, heaviest))) continue;
      const room = admission.spareRoom;
      if (await this.#take(room, [])) continue;
      if (room <= 0) return;
      admission.catchUp([]);
      break;
    }
    this.#isBehind = false;
  }

  /** True when it took all that it asked for, so there may be more. */
  async #take(room: number, skipped: string[]): Promise<boolean> {
    const { queue, admission, listSkippedGroups } = this.#handler;
    const limit = Math.min(room, BATCH);
    if (limit <= 0 || !this.#isTaking) return false;
    const jobs = await this.#jobs.take(queue, limit, [...skipped, ...(listSkippedGroups?.() ?? [])]);
    for (const job of jobs) {
      const leave = admission.enter(job.subject, job.group);
      const done = this.#work(job).finally(() => {
        this.#held.delete(job);
        leave();
        this.wake();
      });
      this.#held.set(job, done);
    }
    return jobs.length === limit;
  }

  /** If the store cannot be told how it went, the hold runs out and the job is done again. */
  async #work(job: Job): Promise<void> {
    const { queue } = this.#handler;
    await this.#handler
      .work(job)
      .then(
        () => this.#jobs.complete(queue, job),
        (error) => {
          if (!(error instanceof RetryLater)) this.#onError(error);
          return this.#jobs.retry(queue, job, error instanceof RetryLater ? error.waitMs : undefined);
        },
      )
      .catch(this.#onError);
  }

  async stopTaking(): Promise<void> {
    this.#isTaking = false;
    this.wake();
    await this.#loop;
  }

  /** Resolves when the jobs that it holds are done. */
  async stop(): Promise<void> {
    await this.stopTaking();
    await Promise.all(this.#held.values());
    this.#stopped.abort();
    await this.#renewing;
  }
}
