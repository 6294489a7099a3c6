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
  const kept = sql`dept.memories WHERE scope = ${scope} AND kept_at IS NOT NULL`;
  const selectErasures = (): Sql =>
    sql`SELECT 1 FROM dept.memory_erasures WHERE key ${oneOf(listErasureKeys(user.scope))} AND erased_at > ${since}`;
  const hashText = (text: string): string => sha256(scope + text);

  function insertDraft(text: string): Sql {
    const { agent, caller, vars } = user.scope;
    return sql`
      INSERT INTO dept.memories (id, scope, digest, agent, caller, vars, team, run, text)
      SELECT ${newId("mem")}, ${scope}, ${hashText(text)}, ${agent}, ${caller}, ${sortedJson(vars)}, ${team}, ${lease.run}, ${text}
      WHERE NOT EXISTS (${selectErasures()})
      ON CONFLICT (digest) DO UPDATE SET run = excluded.run, team = excluded.team WHERE memories.kept_at IS NULL`;
  }

  const selectByText = (text: string): Sql => sql`SELECT ${NOTE} FROM dept.memories WHERE digest = ${hashText(text)}`;
  const wasErased = async (): Promise<boolean> => (await db.all(selectErasures())).length > 0;

  return {
    /** Whether a person has erased memories of this scope since the work began. */
    wasErased,

    /** Gives the id of the draft or the memory that has this text, or nothing after an erasure. */
    async saveDraft(text: string): Promise<string | undefined> {
      return (await writeAsOwner<Note>(lease, insertDraft(text), selectByText(text)))[0]?.id;
    },

    async removeDraft(id: string): Promise<void> {
      await writeAsOwner(
        lease,
        sql`DELETE FROM dept.memories WHERE id = ${id} AND scope = ${scope} AND kept_at IS NULL`,
      );
    },

    /** A text that is kept already stays as it is, so a call may be made again after a crash. */
    async keep(text: string, outside: string | null): Promise<Note | "erased" | "full"> {
      const { indexText } = await import("./search.ts");
      const keep = sql`
        UPDATE dept.memories SET kept_at = ${Date.now()}, outside = ${outside}, terms = ${indexText(scope, text)}
        WHERE digest = ${hashText(text)} AND kept_at IS NULL AND NOT EXISTS (${selectErasures()})
          AND (SELECT count(*) FROM ${kept}) < ${MAX_MEMORIES}`;
      const [note] = await writeAsOwner<Note>(lease, insertDraft(text), keep, selectByText(text));
      if (note?.kept_at) return note;
      return !note || (await wasErased()) ? "erased" : "full";
    },

    async remove(id: string): Promise<Note | undefined> {
      const [note] = await writeAsOwner<Note>(lease, sql`DELETE FROM ${kept} AND id = ${id} RETURNING ${NOTE}`);
      if (note) await db.emptyLog(0);
      return note;
    },

    /** Drafts too. */
    async read(ids: string[]): Promise<Note[]> {
      // The scope is compared here, so that the database goes by the ids.
      const rows = await db.all<Note & { scope: string }>(
        sql`SELECT ${NOTE}, scope FROM dept.memories WHERE id ${oneOf(ids)}`,
      );
      return rows.filter((row) => row.scope === scope);
    },

    listNewest: (limit: number): Promise<Note[]> =>
      db.all(sql`SELECT ${NOTE} FROM ${kept} ORDER BY number DESC LIMIT ${limit}`),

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
      const best = rankMatches(lookups, matches, limit);
      const notes = await db.all<Note & { number: number; scope: string }>(
        sql`SELECT ${NOTE}, number, scope FROM dept.memories WHERE number ${oneOf(best)}`,
      );
      return best.flatMap((number) => notes.find((note) => note.number === number && note.scope === scope) ?? []);
    },
  };
}

export type Memories = ReturnType<typeof openMemories>;
