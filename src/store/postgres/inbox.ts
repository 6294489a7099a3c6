import { randomUUID } from "node:crypto";
import type { Decision, Pending } from "../../journal/events.ts";
import type { Owner } from "../../journal/lease.ts";
import type { DecisionResult, InboxMessage, PendingQuery, RunMessage, TaskMessage } from "../../journal/store.ts";
import { allOf, type Database, STAYS } from "./database.ts";

export async function decide(db: Database, pending: string, wanted: Decision): Promise<DecisionResult> {
  const letterOf = (decision: Decision): string =>
    JSON.stringify({ kind: "decision", pending, decision } satisfies RunMessage);
  const letters = [letterOf(wanted), letterOf({ verdict: "expired" })];
  const { json, ...rest } = await db.call<Omit<DecisionResult, "pending"> & { json: string }>(
    "decide",
    pending,
    wanted.verdict,
    ...letters,
    randomUUID(),
  );
  return { pending: JSON.parse(json), ...rest };
}

export async function postToTask(db: Database, run: string, letter: TaskMessage): Promise<boolean> {
  const before = await db.get<{ last_id: number }>("SELECT last_id FROM dept.runs WHERE id = $1", run);
  return db.call("post_once", run, letter.id, JSON.stringify(letter), before?.last_id ?? 0);
}

export async function mail(db: Database, owner: Owner): Promise<InboxMessage[]> {
  const sql =
    "SELECT run, letter FROM dept.inbox JOIN dept.runs ON runs.id = run WHERE owner = $1 ORDER BY inbox.number";
  const rows = await db.all<{ run: string; letter: string }>(sql, owner.id);
  return rows.map(({ run, letter }) => ({ run, ...JSON.parse(letter) }));
}

export async function openPendings(
  db: Database,
  { run, after, caller, names, limit }: PendingQuery,
): Promise<Pending[]> {
  const { where, values } = allOf({
    "run = ?": run,
    "number > (SELECT number FROM dept.pendings WHERE id = ?)": after,
    "(SELECT caller FROM dept.runs WHERE id = run) = ?": caller,
    "(SELECT name FROM dept.runs WHERE id = run) = ANY (?)": names,
  });
  const sql = `SELECT json FROM dept.pendings WHERE verdict IS NULL AND coalesce(expires_at > dept.now_ms(), true)
               AND ${STAYS} AND ${where} ORDER BY number LIMIT $${values.length + 1}`;
  return (await db.all<{ json: string }>(sql, ...values, limit)).map(({ json }) => JSON.parse(json));
}

export async function expiredPendings(db: Database): Promise<string[]> {
  const sql = `SELECT id FROM dept.pendings WHERE verdict IS NULL AND expires_at <= dept.now_ms() AND ${STAYS}`;
  return (await db.all<{ id: string }>(sql)).map(({ id }) => id);
}
