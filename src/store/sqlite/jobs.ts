import { HOLD_SECS, type Job, type JobQueue, nameDeadLetters, QUEUES, type QueueName } from "../../jobs/queue.ts";
import type { Database } from "../database.ts";
import { oneOf, type Sql, sql } from "../sql.ts";

const HELD_UNTIL = sql`dept.now_ms() + ${HOLD_SECS * 1000}`;

/** A job that another process has taken since is no longer this one's to settle. */
const matching = ({ id, retries }: Job): Sql => sql`id = ${Number(id)} AND attempts = ${retries + 1}`;

/** Jobs in one table. A held job is one whose `due_at` is the end of its hold, so it comes back by itself. */
export function createJobTable(db: Database): JobQueue {
  async function take(queue: QueueName, limit: number, skippedGroups: string[]): Promise<Job[]> {
    // Retries and timers come before the jobs that were due at once, whose `due_at` is 0.
    const due = sql`
      SELECT id FROM jobs INDEXED BY due_jobs
      WHERE queue = ${queue} AND is_next AND due_at <= dept.now_ms() AND NOT grp ${oneOf(skippedGroups)}
      ORDER BY due_at DESC, place LIMIT ${limit}`;
    // Most polls find nothing, and need no lock.
    if ((await db.all(due)).length === 0) return [];
    const spent = sql`id IN (${due}) AND attempts > ${QUEUES[queue].retries}`;
    const taken = await db.write<Job & { place: number }>(
      sql`INSERT OR REPLACE INTO jobs (queue, subject) SELECT ${nameDeadLetters(queue)}, subject FROM jobs WHERE ${spent}`,
      sql`DELETE FROM jobs WHERE ${spent}`,
      sql`UPDATE jobs SET attempts = attempts + 1, due_at = ${HELD_UNTIL} WHERE id IN (${due})
          RETURNING CAST(id AS TEXT) AS id, subject, grp AS "group", attempts - 1 AS retries, place`,
    );
    return taken.sort((a, b) => a.place - b.place).map(({ place: _place, ...job }) => job);
  }

  return {
    start: () => {},
    isListening: () => false,
    take,

    async listDue(queues) {
      const due = await db.all<{ name: string }>(sql`
        SELECT value AS name FROM json_each(${JSON.stringify(queues)})
        WHERE EXISTS (SELECT 1 FROM jobs INDEXED BY due_jobs WHERE queue = value AND is_next AND due_at <= dept.now_ms())`);
      return due.map(({ name }) => name);
    },

    async renew(_queue, jobs) {
      await db.write(...jobs.map((job) => sql`UPDATE jobs SET due_at = ${HELD_UNTIL} WHERE ${matching(job)}`));
    },

    async complete(_queue, job) {
      // The commit that did its work has mostly deleted it already.
      if ((await db.all(sql`SELECT 1 FROM jobs WHERE ${matching(job)}`)).length === 0) return;
      await db.write(sql`DELETE FROM jobs WHERE ${matching(job)}`);
    },

    async retry(queue, job, waitMs = 0) {
      const { retries, longestWaitSecs } = QUEUES[queue];
      const wanted = Math.max(waitMs, 1000 * 2 ** job.retries);
      const ms = job.retries >= retries ? 0 : Math.round(Math.min(longestWaitSecs * 1000, wanted));
      await db.write(sql`UPDATE jobs SET due_at = dept.now_ms() + ${ms} WHERE ${matching(job)}`);
    },

    async settleDeadLetters(queue, settle) {
      const letters = sql`SELECT id, subject FROM jobs WHERE queue = ${nameDeadLetters(queue)}`;
      for (const { id, subject } of await db.all<{ id: number; subject: string }>(letters)) {
        await settle(subject);
        await db.write(sql`DELETE FROM jobs WHERE id = ${id}`);
      }
    },

    stop: async () => {},
  };
}
