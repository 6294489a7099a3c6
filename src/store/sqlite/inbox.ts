import { type Decision, hasEnded, type Pending, type RunStatus } from "../../journal/events.ts";
import type { Owner } from "../../journal/lease.ts";
import type { DecisionResult, InboxMessage, PendingQuery, RunMessage, TaskMessage } from "../../journal/store.ts";
import { CANCEL } from "../rows.ts";
import { allOf, type Database, STAYS } from "./database.ts";
import { refuseIfMoved } from "./leases.ts";

interface PendingRow {
  run: string;
  json: string;
  expires_at: number | null;
  verdict: Decision["verdict"] | null;
}

function post(db: Database, run: string, subject: string, letter: RunMessage): void {
  db.run("INSERT OR IGNORE INTO inbox VALUES (?, ?, ?)", run, subject, JSON.stringify(letter));
  db.run("UPDATE runs SET status = 'working', changed_at = ? WHERE id = ? AND status != 'working'", Date.now(), run);
}

function isOpen(db: Database, run: string): boolean {
  refuseIfMoved(db, run);
  const row = db.get<{ status: RunStatus }>("SELECT status FROM runs WHERE id = ?", run);
  return row !== undefined && !hasEnded(row.status);
}

export function decide(db: Database, id: string, wanted: Decision): DecisionResult {
  const row = db.get<PendingRow>("SELECT * FROM pendings WHERE id = ?", id) as PendingRow;
  refuseIfMoved(db, row.run);
  const pending: Pending = JSON.parse(row.json);
  if (row.verdict) return { pending, accepted: false, verdict: row.verdict };
  const decision: Decision = row.expires_at !== null && row.expires_at <= Date.now() ? { verdict: "expired" } : wanted;
  db.run("UPDATE pendings SET verdict = ? WHERE id = ?", decision.verdict, id);
  post(db, row.run, id, { kind: "decision", pending: id, decision });
  return { pending, accepted: decision.verdict === wanted.verdict, verdict: decision.verdict };
}

export function requestCancel(db: Database, run: string): boolean {
  if (!isOpen(db, run)) return false;
  db.run("UPDATE pendings SET verdict = 'void' WHERE run = ? AND verdict IS NULL", run);
  post(db, run, CANCEL, { kind: "cancel" });
  return true;
}

export function postToTask(db: Database, run: string, letter: TaskMessage): boolean {
  if (!isOpen(db, run)) return false;
  post(db, run, letter.id, letter);
  return true;
}

export function mail(db: Database, owner: Owner): InboxMessage[] {
  const sql = "SELECT inbox.* FROM inbox CROSS JOIN runs ON runs.id = inbox.run WHERE owner = ? ORDER BY inbox.rowid";
  return db
    .all<{ run: string; letter: string }>(sql, owner.id)
    .map(({ run, letter }) => ({ run, ...JSON.parse(letter) }));
}

export function openPendings(db: Database, { run, after, caller, names, limit = -1 }: PendingQuery): Pending[] {
  const { where, values } = allOf({
    "coalesce(expires_at > ?, 1)": Date.now(),
    "run = ?": run,
    "rowid > (SELECT rowid FROM pendings WHERE id = ?)": after,
    "(SELECT caller FROM runs WHERE id = run) = ?": caller,
    "(SELECT name FROM runs WHERE id = run) IN (SELECT value FROM json_each(?))": names && JSON.stringify(names),
  });
  const sql = `SELECT json FROM pendings INDEXED BY open_pendings WHERE verdict IS NULL AND ${STAYS} AND ${where} ORDER BY rowid LIMIT ?`;
  return db.all<PendingRow>(sql, ...values, limit).map(({ json }) => JSON.parse(json));
}

export function expiredPendings(db: Database): string[] {
  const sql = `SELECT id FROM pendings INDEXED BY expiring_pendings WHERE verdict IS NULL AND expires_at <= ? AND ${STAYS}`;
  return db.all<{ id: string }>(sql, Date.now()).map(({ id }) => id);
}
