import { randomUUID } from "node:crypto";
import { type Decision, hasEnded, type RunStatus } from "../journal/events.ts";
import type { Owner } from "../journal/lease.ts";
import type { DecisionResult, InboxMessage, RunMessage, TaskMessage } from "../journal/store.ts";
import { type Database, type Flag, HAS_NOT_MOVED } from "./database.ts";
import { movedError, prunedError } from "./errors.ts";
import { NOTHING, type Sql, sql } from "./sql.ts";

/** A message's subject is the id of a pending, the id of a message to one task, or this. */
const CANCEL = "";

const encode = (message: RunMessage): string => JSON.stringify(message);

/** A condition: the run is here, and has not ended. */
function isOpen(run: string): Sql {
  return sql`EXISTS (SELECT 1 FROM dept.runs WHERE id = ${run} AND moved IS NULL AND status IN ('working', 'waiting'))`;
}

/**
 * Messages to a run's owner. Whatever sends one throws a conflict when the run has moved. A message is stored in the
 * column `letter`, and the event that takes it in names it as `mail`.
 */
export function createInbox(db: Database) {
  const { forUpdate, rowOrder, hasPendingDetails } = db.dialect;

  /** The run is locked first, as it is for an append and a release, so it cannot begin to wait past a message. */
  function post(run: Sql | string, subject: string, message: Sql | string, condition: Sql): Sql[] {
    return [
      sql`SELECT 1 FROM dept.runs WHERE id = ${run} ${forUpdate}`,
      sql`INSERT INTO dept.inbox (run, subject, letter) SELECT ${run}, ${subject}, ${message} WHERE ${condition}
          ON CONFLICT DO NOTHING`,
      sql`UPDATE dept.runs SET status = 'working', changed_at = dept.now_ms(), is_indexed = false
          WHERE id = ${run} AND status <> 'working'
          AND EXISTS (SELECT 1 FROM dept.inbox WHERE inbox.run = runs.id AND subject = ${subject})`,
    ];
  }

  /** Gives false when the run had ended without the message. */
  async function send(run: string, statements: Sql[], isTakenIn = sql`false`): Promise<boolean> {
    const [row] = await db.write<{ status: RunStatus; moved: number | null; is_taken_in: Flag }>(
      ...statements,
      sql`SELECT status, moved, ${isTakenIn} AS is_taken_in FROM dept.runs WHERE id = ${run}`,
    );
    if (row && row.moved !== null) throw movedError();
    return row !== undefined && (Boolean(row.is_taken_in) || !hasEnded(row.status));
  }

  return {
    /** The first decision wins, and one that comes after the expiry is recorded as the expiry. */
    async decide(id: string, wanted: Decision): Promise<DecisionResult> {
      const unlessLate = (value: string, late: string): Sql => sql`
        CASE WHEN (SELECT expires_at FROM dept.pendings WHERE id = ${id}) <= dept.now_ms() THEN ${late} ELSE ${value} END`;
      const message = unlessLate(
        encode({ kind: "decision", pending: id, decision: wanted }),
        encode({ kind: "decision", pending: id, decision: { verdict: "expired" } }),
      );
      const run = sql`(SELECT run FROM dept.pendings WHERE id = ${id})`;
      const isUndecided = sql`id = ${id} AND verdict IS NULL AND ${HAS_NOT_MOVED}`;
      // When the write is sent again, the decider tells its own decision from another's.
      const decider = randomUUID();
      const setDecider = hasPendingDetails ? sql`, decider = ${decider}` : NOTHING;
      const orIsOwn = hasPendingDetails ? sql`OR id = ${id} AND decider = ${decider}` : NOTHING;
      const [won] = await db.write<{ json: string; verdict: Decision["verdict"] }>(
        ...post(run, id, message, sql`EXISTS (SELECT 1 FROM dept.pendings WHERE ${isUndecided})`),
        sql`UPDATE dept.pendings SET verdict = coalesce(verdict, ${unlessLate(wanted.verdict, "expired")}) ${setDecider}
            WHERE ${isUndecided} ${orIsOwn} RETURNING json, verdict`,
      );
      if (won) return { pending: JSON.parse(won.json), accepted: won.verdict === wanted.verdict, verdict: won.verdict };

      const [row] = await db.all<{ json: string; verdict: Decision["verdict"] | null; is_here: Flag }>(
        sql`SELECT json, verdict, ${HAS_NOT_MOVED} AS is_here FROM dept.pendings WHERE id = ${id}`,
      );
      if (!row) throw prunedError();
      if (row.verdict === null || !row.is_here) throw movedError();
      return { pending: JSON.parse(row.json), accepted: false, verdict: row.verdict };
    },

    /** A decision that the run has not taken in yet. */
    async findPostedDecision(run: string, pending: string): Promise<Decision | undefined> {
      const query = sql`SELECT letter FROM dept.inbox WHERE run = ${run} AND subject = ${pending}`;
      const [row] = await db.all<{ letter: string }>(query);
      return row && JSON.parse(row.letter).decision;
    },

    /** Gives false when the run has ended. */
    requestCancel(run: string): Promise<boolean> {
      return send(run, [
        ...post(run, CANCEL, encode({ kind: "cancel" }), isOpen(run)),
        sql`UPDATE dept.pendings SET verdict = 'void' WHERE run = ${run} AND verdict IS NULL AND ${isOpen(run)}`,
      ]);
    },

    /** Gives false when the run has ended. */
    async sendToTask(run: string, message: TaskMessage): Promise<boolean> {
      const [before] = await db.all<{ number: number; last_id: number }>(
        sql`SELECT number, last_id FROM dept.runs WHERE id = ${run}`,
      );
      if (!before) return false;
      // Sent again after its task has taken it in, it would stay in the inbox for good, and the run could never wait.
      const mention = `"mail":${JSON.stringify(message.id)}`;
      const isTakenIn = sql`EXISTS (
        SELECT 1 FROM dept.events WHERE run = ${before.number} AND id > ${before.last_id} AND replace(json, ${mention}, '') <> json)`;
      return send(run, post(run, message.id, encode(message), sql`${isOpen(run)} AND NOT ${isTakenIn}`), isTakenIn);
    },

    /** The messages to the runs that this owner holds, oldest first. */
    async inbox(owner: Owner): Promise<InboxMessage[]> {
      // CROSS JOIN makes SQLite start from the inbox, which is nearly always empty.
      const rows = await db.all<{ run: string; letter: string }>(sql`
        SELECT run, letter FROM dept.inbox CROSS JOIN dept.runs WHERE runs.id = run AND owner = ${owner.id}
        ORDER BY inbox.${rowOrder}`);
      return rows.map(({ run, letter }) => ({ run, ...JSON.parse(letter) }));
    },
  };
}
