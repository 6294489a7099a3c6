import { DeptError } from "../../base/errors.ts";
import type { Database } from "../database.ts";
import type { LeaseStore } from "../lease-store.ts";
import { allOf, oneOf, type Sql, sql } from "../sql.ts";
import { type MemoryUser, openMemories } from "./in-runs.ts";
import { hashPattern } from "./scope.ts";

const BATCH_ROWS = 100;
const SEARCH_ROWS = 1000;
const LOG_PATIENCE_MS = 5000;

export interface Memory {
  id: string;
  agent: string;
  /** Whoever started the runs that have it. Null for the operator. */
  caller: string | null;
  /** The values of the agent's `per`, or else the user. */
  vars: Record<string, string>;
  text: string;
  /** Its writer had read outside text, so a task that reads it is tainted. */
  outside: boolean;
  /** The run that wrote it, which may have been pruned since. */
  run_id: string;
  created_at: string;
}

/** A memory must meet all that is given. */
export interface MemoryQuery {
  ids?: string[];
  agent?: string;
  caller?: string;
  /** It may have others too. */
  vars?: Record<string, string>;
  run?: string;
  /** The teams whose runs wrote it. */
  names?: string[];
}

/** How many memories one agent has from one caller's runs. */
export type MemoryCount = Pick<Memory, "agent" | "caller"> & { count: number };

type Stored = Pick<Memory, "id" | "agent" | "caller" | "text"> & {
  number: number;
  vars: string;
  outside: string | null;
  run: string;
  kept_at: number;
};

/** A quotation mark inside a name or a value is escaped, so this text is found only where it is a whole entry. */
function hasVar([name, value]: [string, string]): Sql {
  return sql`replace(vars, ${`${JSON.stringify(name)}:${JSON.stringify(value)}`}, '') <> vars`;
}

function matching({ ids, agent, caller, vars = {}, run, names }: MemoryQuery): Sql {
  return allOf(
    ids && sql`id ${oneOf(ids)}`,
    agent !== undefined && sql`agent = ${agent}`,
    caller !== undefined && sql`caller = ${caller}`,
    run !== undefined && sql`run = ${run}`,
    names && sql`team ${oneOf(names)}`,
    ...Object.entries(vars).map(hasVar),
  );
}

function decode({ id, agent, caller, vars, text, outside, run, kept_at }: Stored): Memory {
  const created_at = new Date(kept_at).toISOString();
  return { id, agent, caller, vars: JSON.parse(vars), text, outside: outside !== null, run_id: run, created_at };
}

const recordErasure = (key: string): Sql => sql`
  INSERT INTO dept.memory_erasures VALUES (${key}, ${Date.now()})
  ON CONFLICT (key) DO UPDATE SET erased_at = excluded.erased_at`;

/** A memory's text is in one row and nowhere else: journals only refer to it. */
export function createMemoryStore(db: Database, writeAsOwner: LeaseStore["writeAsOwner"]) {
  return {
    open: (user: MemoryUser) => openMemories(db, writeAsOwner, user),

    /**
     * Newest first. `before` is a memory's id. The index of words serves one scope at a time, so with `accepts` the
     * memories are read in batches until there are enough.
     */
    async list(query: MemoryQuery, limit: number, before?: string, accepts?: (memory: Memory) => boolean) {
      const size = accepts ? SEARCH_ROWS : limit;
      const found: Memory[] = [];
      let isOlder = before !== undefined && sql`number < (SELECT number FROM dept.memories WHERE id = ${before})`;
      while (found.length < limit) {
        const rows = await db.scan<Stored>(sql`
          SELECT number, id, agent, caller, vars, text, outside, run, kept_at FROM dept.whole_memories
          WHERE ${allOf(matching(query), isOlder)} AND kept_at IS NOT NULL ORDER BY number DESC LIMIT ${size}`);
        for (const memory of rows.map(decode)) if (accepts?.(memory) ?? true) found.push(memory);
        const last = rows[size - 1];
        if (!last) break;
        isOlder = sql`number < ${last.number}`;
      }
      return found.slice(0, limit);
    },

    count(query: MemoryQuery): Promise<MemoryCount[]> {
      return db.scan(sql`
        SELECT agent, caller, count(*) AS count FROM dept.whole_memories
        WHERE ${matching(query)} AND kept_at IS NOT NULL GROUP BY agent, caller ORDER BY agent, coalesce(caller, '')`);
    },

    /**
     * Gives how many went. The erasure is on record first, so a run in progress cannot bring them back, nor add the
     * first memory of a customer who had none. If it is cut short, doing it again finishes it.
     */
    async erase(query: MemoryQuery): Promise<number> {
      const isByPattern = query.ids === undefined && query.run === undefined;
      if (isByPattern) await db.write(recordErasure(hashPattern(query)));
      const found = await db.scan<{ id: string; scope: string; kept_at: number | null }>(
        sql`SELECT id, scope, kept_at FROM dept.whole_memories WHERE ${matching(query)} ORDER BY number`,
      );
      for (let at = 0; at < found.length; at += BATCH_ROWS) {
        const batch = found.slice(at, at + BATCH_ROWS);
        const scopes = isByPattern ? [] : [...new Set(batch.map(({ scope }) => scope))].sort();
        const ids = batch.map(({ id }) => id);
        await db.write(...scopes.map(recordErasure), sql`DELETE FROM dept.memories WHERE id ${oneOf(ids)}`);
      }
      if (await db.emptyLog(LOG_PATIENCE_MS)) return found.filter(({ kept_at }) => kept_at !== null).length;
      throw new DeptError(
        "unavailable",
        "The memories are deleted, but a program that is reading the store keeps their old bytes on disk.",
        "Let it finish, as an export or a backup will, and then do this again.",
      );
    },
  };
}
