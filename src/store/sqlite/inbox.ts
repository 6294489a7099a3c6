import { type Decision, hasEnded, type Pending, type RunStatus } from "../../journal/events.ts";
import type { Delivery, Letter, Mail, Owner, TaskLetter } from "../../journal/store.ts";
import type { Database } from "./database.ts";

const CANCEL = "";

interface PendingRow {
  run: string;
  json: string;
  expires_at: number | null;
  verdict: Decision["verdict"] | null;
}

function post(db: Database, run: string, subject: string, letter: Letter): void {
  db.run("INSERT OR IGNORE INTO inbox VALUES (?, ?, ?)", run, subject, JSON.stringify(letter));
  db.run("UPDATE runs SET status = 'working' WHERE id = ?", run);
}

function isOpen(db: Database, run: string): boolean {
  const row = db.get<{ status: RunStatus }>("SELECT status FROM runs WHERE id = ?", run);
  return row !== undefined && !hasEnded(row.status);
}

export function decide(db: Database, id: string, wanted: Decision): Delivery {
  const row = db.get<PendingRow>("SELECT * FROM pendings WHERE id = ?", id) as PendingRow;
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

export function postToTask(db: Database, run: string, letter: TaskLetter): boolean {
  if (!isOpen(db, run)) return false;
  post(db, run, letter.id, letter);
  return true;
}

export function mail(db: Database, owner: Owner): Mail[] {
  const sql = "SELECT inbox.* FROM inbox CROSS JOIN runs ON runs.id = inbox.run WHERE owner = ? ORDER BY inbox.rowid";
  return db
    .all<{ run: string; letter: string }>(sql, owner.id)
    .map(({ run, letter }) => ({ run, ...JSON.parse(letter) }));
}

export function openPendings(db: Database, run?: string): Pending[] {
  const sql = `SELECT json FROM pendings INDEXED BY open_pendings
               WHERE verdict IS NULL AND ${run ? "run = ?" : "? IS NULL"} AND coalesce(expires_at > ?, 1) ORDER BY rowid`;
  return db.all<PendingRow>(sql, run ?? null, Date.now()).map(({ json }) => JSON.parse(json));
}
