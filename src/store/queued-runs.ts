import type { RunStatus } from "../journal/events.ts";
import { type Database, type Flag, IS_LEASED, JOIN_OWNERS, SEEMS_LEASED } from "./database.ts";
import { hasDied } from "./liveness.ts";
import { oneOf, type Sql, sql } from "./sql.ts";

/** All that someone who waits for a run needs to know of it. */
export interface Progress {
  run: string;
  status: RunStatus;
  lastId: number;
  changedAt: number;
  /** A live process holds it. */
  owned: boolean;
  /** The last process to take it up could not go on with it. */
  hasObstacle: boolean;
}

/** Each sets a column to what it is, so that the triggers give every row that has work to do a new job. */
export const ENQUEUE_ALL: Sql[] = [
  sql`UPDATE dept.runs SET owner = NULL WHERE status = 'working' AND owner IS NULL`,
  sql`UPDATE dept.pendings SET verdict = NULL WHERE verdict IS NULL AND expires_at IS NOT NULL`,
  sql`UPDATE dept.subscriptions SET told = told WHERE news > told`,
  sql`UPDATE dept.notifications SET status = status WHERE status = 'waiting' OR revision > shown`,
  sql`UPDATE dept.triggers SET wake_at = wake_at WHERE wake_at IS NOT NULL`,
];

/** Runs that wait for a process or for their turn. A trigger enqueues a run whenever it is left with work and no owner. */
export function createQueuedRuns(db: Database) {
  const { indexedBy, skipLocked } = db.dialect;
  return {
    /** Makes the run's job due now, unless a process holds the run. */
    async enqueue(run: string): Promise<void> {
      await db.write(sql`UPDATE dept.runs SET owner = NULL WHERE id = ${run} AND status = 'working' AND owner IS NULL`);
    },

    /** Takes their runs from owners that are dead, and gives how many. The new epoch shuts out one that was only frozen. */
    async freeRuns(deadOwners: string[]): Promise<number> {
      const freed = await db.write(sql`
        UPDATE dept.runs SET owner = NULL, obstacle = NULL, epoch = epoch + 1,
          crashes = crashes + CASE status WHEN 'working' THEN 1 ELSE 0 END
        WHERE number IN (SELECT number FROM dept.runs WHERE owner ${oneOf(deadOwners)} AND NOT ${IS_LEASED} ${skipLocked})
        RETURNING id`);
      return freed.length;
    },

    /** Runs end in their order, unless they are canceled, so the newest of the others speaks for all. */
    async isContextBusy(context: string): Promise<boolean> {
      const [last] = await db.all<{ status: RunStatus }>(sql`
        SELECT status FROM dept.runs ${indexedBy("runs_in_order_by_context")}
        WHERE context = ${context} AND status <> 'canceled' ORDER BY number DESC LIMIT 1`);
      return last?.status === "working";
    },

    /** A context's runs take turns, in the order of their claims. Gives the one at work that was claimed last before this one. */
    async findRunAhead(run: string): Promise<string | undefined> {
      const [ahead] = await db.all<{ id: string }>(sql`
        SELECT id FROM dept.runs ${indexedBy("held_runs_by_context")}
        WHERE context = (SELECT context FROM dept.runs WHERE id = ${run}) AND owner IS NOT NULL AND ${IS_LEASED}
          AND ticket < (SELECT ticket FROM dept.runs WHERE id = ${run}) ORDER BY ticket DESC LIMIT 1`);
      return ahead?.id;
    },

    /** Leaves out a run that has been pruned. */
    async readProgress(runs: string[]): Promise<Progress[]> {
      type Row = Omit<Progress, "owned" | "hasObstacle"> & { leased: Flag; stuck: Flag; machine: string; pid: number };
      const rows = await db.all<Row>(sql`
        SELECT id AS run, status, last_id AS "lastId", changed_at AS "changedAt", ${SEEMS_LEASED} AS leased, machine, pid,
          obstacle IS NOT NULL AS stuck
        FROM dept.runs ${JOIN_OWNERS} WHERE id ${oneOf(runs)}`);
      return rows.map(({ leased, stuck, machine, pid, ...row }) => ({
        ...row,
        owned: Boolean(leased) && !hasDied({ machine, pid }),
        hasObstacle: Boolean(stuck),
      }));
    },
  };
}
