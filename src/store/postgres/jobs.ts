import type { PgBoss } from "pg-boss";
import { HOLD_SECS, type Job, type JobQueue, nameDeadLetters, QUEUES, type QueueName } from "../../jobs/queue.ts";
import { Listener } from "./listener.ts";

/** The migration's `enqueue` notifies this, with the queue's name. */
const CHANNEL = "dept_jobs";
const HOUR_SECS = 3600;
/** Supervision gives a dead process's jobs to others. It is most of what an idle server costs, and then has nothing to find. */
const SUPERVISE_SECS = { whileHeld: 2, idle: 60 };
const DEAD_LETTERS_AT_ONCE = 100;

const POLL = `SELECT
  ARRAY(SELECT queue FROM unnest($1::text[]) AS queue WHERE EXISTS (
    SELECT 1 FROM dept.job WHERE name = queue AND state < 'active' AND NOT blocked AND start_after <= now())) AS due,
  EXISTS (SELECT 1 FROM dept.job WHERE name = ANY ($1) AND state = 'active') AS is_held`;

/** One try at one request, whose errors are the driver's own. */
export type Send = (text: string, values?: unknown[]) => Promise<{ rows: unknown[] }>;

/** It keeps its tables beside Dept's, so it needs no more rights and is in the same backup. */
async function createBoss(executeSql: Send, supervise: boolean): Promise<PgBoss> {
  const { PgBoss } = await import("pg-boss");
  return new PgBoss({
    db: { executeSql },
    schema: "dept",
    createSchema: false,
    schedule: false,
    registerInstance: false,
    openTelemetry: { enabled: false },
    supervise,
    superviseIntervalSeconds: SUPERVISE_SECS.idle,
    monitorIntervalSeconds: SUPERVISE_SECS.whileHeld,
    // Dept has no flows.
    flowIntervalSeconds: HOUR_SECS,
  });
}

/** Makes or upgrades pg-boss's tables and Dept's queues. Processes may do so at once. */
export async function installJobs(send: Send): Promise<void> {
  const boss = (await createBoss(send, false)).on("error", () => {});
  try {
    await boss.start();
    for (const [name, { retries, longestWaitSecs, isOrdered }] of Object.entries(QUEUES)) {
      const deadLetter = nameDeadLetters(name as QueueName);
      await boss.createQueue(deadLetter, { retryLimit: 1000, retryDelay: 5, expireInSeconds: 60 });
      await boss.createQueue(name, {
        policy: isOrdered ? "key_strict_fifo" : "standard",
        retryLimit: retries,
        retryDelay: 1,
        retryBackoff: true,
        retryDelayMax: longestWaitSecs,
        heartbeatSeconds: HOLD_SECS,
        expireInSeconds: 23 * HOUR_SECS,
        deadLetter,
      });
    }
  } finally {
    await boss.stop({ graceful: false });
  }
}

const toAttempt = ({ id, retries }: Job) => ({ id, retryCount: retries });

/** Jobs in pg-boss, which is loaded only by a process that takes them. */
export function createBossQueue(send: Send, address: string, explain: (error: unknown) => Error): JobQueue {
  let started: Promise<PgBoss> | undefined;
  let listener: Listener | undefined;
  let superviseAt = 0;
  let onError = (_error: unknown): void => {};

  /** A start that fails is tried again at the next use. */
  async function use<T>(work: (boss: PgBoss) => Promise<T>): Promise<T> {
    started ??= createBoss(send, true).then(async (boss) => {
      boss.on("error", (error) => onError(explain(error)));
      return boss.start().catch(async (error) => {
        started = undefined;
        await boss.stop({ graceful: false });
        throw error;
      });
    });
    return started.then(work).catch((error) => {
      throw explain(error);
    });
  }

  function superviseIfDue(boss: PgBoss): void {
    if (performance.now() < superviseAt) return;
    superviseAt = Number.POSITIVE_INFINITY;
    boss
      .supervise()
      .catch((error) => onError(explain(error)))
      .finally(() => {
        superviseAt = performance.now() + SUPERVISE_SECS.whileHeld * 1000;
      });
  }

  return {
    start(onAdded, onFailure) {
      onError = onFailure;
      listener = new Listener(address, CHANNEL, (queue) => onAdded(queue as QueueName));
    },
    isListening: () => listener?.isWorking === true,

    listDue: (queues) =>
      use(async (boss) => {
        const [{ due, is_held }] = (await send(POLL, [queues])).rows as [{ due: string[]; is_held: boolean }];
        if (is_held) superviseIfDue(boss);
        return due;
      }),

    async take(queue, batchSize, ignoreGroups) {
      const options = { batchSize, ignoreGroups, includeMetadata: true } as const;
      const jobs = await use((boss) => boss.fetch<{ subject: string }>(queue, options));
      return jobs
        .sort((a, b) => a.createdOn.getTime() - b.createdOn.getTime())
        .map(({ id, data, groupId, retryCount }) => ({ id, ...data, group: groupId ?? "", retries: retryCount }));
    },

    renew: (queue, jobs) => use(async (boss) => void (await boss.touch(queue, jobs.map(toAttempt)))),
    // The journal is the record, so a finished job is not kept.
    complete: (queue, job) => use(async (boss) => void (await boss.deleteJob(queue, toAttempt(job)))),

    retry: (queue, job, waitMs = 0) =>
      use(async (boss) => {
        await boss.fail(queue, toAttempt(job));
        if (waitMs <= 1000 * 2 ** job.retries) return;
        const startAfter = Math.min(QUEUES[queue].longestWaitSecs, Math.ceil(waitMs / 1000));
        await boss.update(queue, undefined, { id: job.id, startAfter });
      }),

    async settleDeadLetters(queue, settle) {
      const name = nameDeadLetters(queue);
      const options = { batchSize: DEAD_LETTERS_AT_ONCE, includeMetadata: true } as const;
      for (const { id, data, sourceId } of await use((boss) => boss.fetch<{ subject: string }>(name, options))) {
        await settle(data.subject);
        // In an ordered queue the failed job holds up its context.
        if (sourceId) await use((boss) => boss.deleteJob(queue, sourceId));
        await use((boss) => boss.deleteJob(name, id));
      }
    },

    async stop() {
      listener?.close();
      await (await started?.catch(() => undefined))?.stop({ graceful: false });
      started = undefined;
    },
  };
}
