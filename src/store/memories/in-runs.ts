import { sha256 } from "../../base/hash.ts";
import { newId } from "../../base/ids.ts";
import type { Lease } from "../../journal/lease.ts";
import type { Database } from "../database.ts";
import type { LeaseStore } from "../lease-store.ts";
import { oneOf, raw, type Sql, sortedJson, sql } from "../sql.ts";
import { hashScope, listErasureKeys, type MemoryScope } from "./scope.ts";

/** In one scope. */
export const MAX_MEMORIES = 10_000;

/** A memory as a model is shown it. */
export interface Note {
  id: string;
  text: string;
  /** The source of the outside text that its writer had read. */
  outside: string | null;
  /** Null for a draft: the text of a call that has not passed its gates yet. */
  kept_at: number | null;
}

/** A run, as it uses one scope. */
export interface MemoryUser {
  scope: MemoryScope;
  lease: Lease;
  team: string;
  /** When its work began. After an erasure, work that began before it can store nothing. */
  since: number;
}

const NOTE = sql`id, text, outside, kept_at`;

/** What one run can do with the memories of one scope. No method takes a scope, so none can reach another. */
export function openMemories(db: Database, writeAsOwner: LeaseStore["writeAsOwner"], user: MemoryUser) {
  const { lease, team, since } = user;
  const scope = hashScope(user.scope);
  const isKept = sql`scope = ${scope} AND kept_at IS NOT NULL`;
  const selectErasures = (): Sql =>
    sql`SELECT 1 FROM dept.memory_erasures WHERE key ${oneOf(listErasureKeys(user.scope))} AND erased_at > ${since}`;
  const hashText = (text: string): string => sha256(scope + text);

  async function addDraft(text: string): Promise<Sql[]> {
    const { agent, caller, vars } = user.scope;
    const terms = (await import("./search.ts")).indexText(scope, text);
    const id = newId("mem");
    return [
      sql`
        INSERT INTO dept.memories (id, scope, digest, agent, caller, team, run)
        SELECT ${id}, ${scope}, ${hashText(text)}, ${agent}, ${caller}, ${team}, ${lease.run} WHERE NOT EXISTS (${selectErasures()})
        ON CONFLICT (digest) DO UPDATE SET run = excluded.run, team = excluded.team WHERE memories.kept_at IS NULL`,
      sql`
        INSERT INTO dept.memory_texts SELECT number, ${sortedJson(vars)}, ${text}, ${terms} FROM dept.memories WHERE id = ${id}
        ON CONFLICT DO NOTHING`,
    ];
  }

  const selectByText = (text: string): Sql =>
    sql`SELECT ${NOTE} FROM dept.whole_memories WHERE digest = ${hashText(text)}`;
  const wasErased = async (): Promise<boolean> => (await db.all(selectErasures())).length > 0;

  return {
    /** Whether a person has erased memories of this scope since the work began. */
    wasErased,

    /** Gives the id of the draft or the memory that has this text, or nothing after an erasure. */
    async saveDraft(text: string): Promise<string | undefined> {
      return (await writeAsOwner<Note>(lease, ...(await addDraft(text)), selectByText(text)))[0]?.id;
    },

    async removeDraft(id: string): Promise<void> {
      await writeAsOwner(
        lease,
        sql`DELETE FROM dept.memories WHERE id = ${id} AND scope = ${scope} AND kept_at IS NULL`,
      );
    },

    /** A text that is kept already stays as it is, so a call may be made again after a crash. */
    async keep(text: string, outside: string | null): Promise<Note | "erased" | "full"> {
      const keep = sql`
        UPDATE dept.memories SET kept_at = ${Date.now()}, outside = ${outside}
        WHERE digest = ${hashText(text)} AND kept_at IS NULL AND NOT EXISTS (${selectErasures()})
          AND (SELECT count(*) FROM dept.memories WHERE ${isKept}) < ${MAX_MEMORIES}`;
      const [note] = await writeAsOwner<Note>(lease, ...(await addDraft(text)), keep, selectByText(text));
      if (note?.kept_at) return note;
      return !note || (await wasErased()) ? "erased" : "full";
    },

    async remove(id: string): Promise<boolean> {
      const removed = await writeAsOwner(
        lease,
        sql`DELETE FROM dept.memories WHERE ${isKept} AND id = ${id} RETURNING 1`,
      );
      if (removed.length > 0) await db.emptyLog(0);
      return removed.length > 0;
    },

    /** Drafts too. */
    async read(ids: string[]): Promise<Note[]> {
      // The scope is compared here, so that the database goes by the ids.
      const rows = await db.all<Note & { scope: string }>(
        sql`SELECT ${NOTE}, scope FROM dept.whole_memories WHERE id ${oneOf(ids)}`,
      );
      return rows.filter((row) => row.scope === scope);
    },

    listNewest: (limit: number): Promise<Note[]> =>
      db.all(sql`SELECT ${NOTE} FROM dept.whole_memories WHERE ${isKept} ORDER BY number DESC LIMIT ${limit}`),

    /** The best first. Gives nothing for a query that has no words. */
    async search(query: string, limit: number): Promise<Note[] | undefined> {
      const { planSearch, rankMatches } = await import("./search.ts");
      const lookups = planSearch(scope, query);
      if (lookups.length === 0) return undefined;
      const lists = lookups.map(
        ({ term }, index) => sql`
          SELECT ${raw(String(index))} AS lookup, string_agg(CAST(number AS text), ',') AS numbers
          FROM (${db.dialect.findMemories(term)}) AS found`,
      );
      const rows = await db.all<{ numbers: string | null }>(
        sql`${lists.reduce((all, one) => sql`${all} UNION ALL ${one}`)} ORDER BY lookup`,
      );
      const matches = rows.map(({ numbers }) => numbers?.split(",").map(Number) ?? []);
      // Drafts are in the index too.
      const best = rankMatches(lookups, matches, 2 * limit);
      const found = await db.all<Note & { number: number; scope: string }>(
        sql`SELECT ${NOTE}, number, scope FROM dept.whole_memories WHERE number ${oneOf(best)}`,
      );
      const notes = found.filter((note) => note.scope === scope && note.kept_at !== null);
      return notes.sort((a, b) => best.indexOf(a.number) - best.indexOf(b.number)).slice(0, limit);
    },
  };
}

export type Memories = ReturnType<typeof openMemories>;
