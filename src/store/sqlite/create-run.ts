import { isDeepStrictEqual } from "node:util";
import type { RunStarted } from "../../journal/events.ts";
import type { Created, NewRun } from "../../journal/store.ts";
import { findUses } from "../changes.ts";
import { getContextVars } from "../context-vars.ts";
import { contextTakenError, movedError, prunedError } from "../errors.ts";
import { append, checkLease } from "./append.ts";
import type { Connection } from "./connection.ts";
import { claim, release } from "./leases.ts";

/** A write may refuse only before it has changed anything, so all the checks come first. */
function checkStart(db: Connection, start: RunStarted): void {
  const { context_id: id, name, fork, files = [] } = start;
  const known = db.get<{ name: string; vars: string }>("SELECT name, vars FROM contexts WHERE id = ?", id);
  if (known && (known.name !== name || !isDeepStrictEqual(JSON.parse(known.vars), getContextVars(start)))) {
    throw contextTakenError(id, known.name, name);
  }
  if (known && db.get("SELECT 1 FROM runs WHERE context = ? AND moved IS NOT NULL", id)) throw movedError();
  if (fork) {
    const parent = db.get<{ moved: number | null }>("SELECT moved FROM runs WHERE id = ?", fork.run);
    if (!parent) throw prunedError();
    if (parent.moved !== null) throw movedError();
  }
  if (files.some((file) => !db.get("SELECT 1 FROM files WHERE id = ?", file.id))) throw prunedError();
}

export function createRun(db: Connection, newRun: NewRun): Created<string> {
  const { start, pin, owner, subscribers = [], copied = [] } = newRun;
  const { run_id: run, context_id: context, name, at, caller = null, request, fork, trial } = start.event;
  const key = request?.key ?? null;
  const earlier = key !== null && db.get<{ id: string }>("SELECT id FROM runs WHERE request_key = ?", key);
  if (earlier) return { earlier: earlier.id };
  checkStart(db, start.event);

  db.run("INSERT OR IGNORE INTO contexts VALUES (?, ?, ?)", context, name, JSON.stringify(getContextVars(start.event)));
  if (!db.get("SELECT 1 FROM definitions WHERE hash = ?", pin.hash)) {
    db.run("INSERT INTO definitions VALUES (?, ?, 0)", pin.hash, pin.json);
  }
  const insert = `INSERT INTO runs (id, context, name, caller, request_key, request_digest, status, started_at, is_trial)
                  VALUES (?, ?, ?, ?, ?, ?, '', ?, ?)`;
  db.run(insert, run, context, name, caller, key, request?.digest ?? null, at, trial ? 1 : 0);
  append(db, { run, epoch: 0 }, [start]);
  if (fork) {
    db.run("INSERT INTO forks VALUES (?, ?, ?, ?)", run, context, fork.run, fork.family);
    // Not through `append`, which would count them in the usage and the pools.
    const { number } = checkLease(db, { run, epoch: 0 });
    for (const { event, json } of copied) db.run("INSERT INTO events VALUES (?, ?, ?)", number, event.id, json);
    for (const thing of copied.flatMap(findUses)) db.run("INSERT OR IGNORE INTO uses VALUES (?, ?)", number, thing);
    db.run("UPDATE runs SET last_id = last_id + ? WHERE number = ?", copied.length, number);
  }
  const subscribe = `INSERT OR IGNORE INTO subscriptions (run, kind, id, settings, told)
                     SELECT id, ?, ?, ?, last_id FROM runs WHERE id = ?`;
  for (const { kind, id, settings } of subscribers) db.run(subscribe, kind, id, JSON.stringify(settings), run);
  if (owner) return { lease: claim(db, run, owner) };
  release(db, { run, epoch: 0 }, false);
  return {};
}
