import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import {
  isPlainWord,
  listQueryTerms,
  listVocabulary,
  simplifySpelling,
  spellOut,
  toIndexedText,
} from "../../base/search-terms.ts";
import { findRelated, type Vocabulary, type Word } from "./related-words.ts";

/** It is in the file's name. Raise it when the tables, the terms or the cutting of passages change. */
export const INDEX_FORMAT = 2;

const MAX_REMEMBERED_WORDS = 50_000;
const MANY_PASSAGES = 100;

const TABLES = `
  CREATE TABLE IF NOT EXISTS files (file TEXT PRIMARY KEY, stamp TEXT NOT NULL, why TEXT) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, file TEXT NOT NULL, number INTEGER NOT NULL, place TEXT NOT NULL, text TEXT NOT NULL,
    UNIQUE (file, number)
  );
  CREATE TABLE IF NOT EXISTS words (spelling TEXT, term TEXT, PRIMARY KEY (spelling, term)) WITHOUT ROWID;
  CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5 (
    title, body, content = '', contentless_delete = 1, tokenize = "porter unicode61 categories 'L* N* M*'"
  );`;

/** Each query of the JSON list is [word, FTS5 query, weight]. A passage gets its best match for each word. */
const RANKED_WITH_RELATED = `
  WITH matches AS MATERIALIZED (
    SELECT terms.rowid AS id, value ->> 0 AS word, bm25(terms, 2, 1) * (value ->> 2) AS score
    FROM json_each(?) CROSS JOIN terms WHERE terms MATCH value ->> 1
  )
  SELECT id, sum(score) AS score FROM (SELECT id, min(score) AS score FROM matches GROUP BY id, word) GROUP BY id`;
const RANKED = "SELECT rowid AS id, bm25(terms, 2, 1) AS score FROM terms WHERE terms MATCH ?";

const anyOf = (terms: string[]): string => terms.map((term) => `"${term}"`).join(" OR ");

export interface Entry {
  /** Changes when the file does. */
  stamp: string;
  /** Why it has no passages. */
  why?: string | null;
}

export interface NewPassage {
  heading: string;
  place: string;
  text: string;
}

export interface Cited extends Omit<NewPassage, "heading"> {
  file: string;
  /** From 1, in its file. */
  number: number;
}

/** One folder's passages, in a SQLite file that holds nothing which cannot be made again. Processes may share it. */
export class PassageIndex {
  readonly #connection: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  /** Words that need not be written again. */
  readonly #storedWords = new Set<string>();
  #seen: { version: number; entries: Map<string, Entry> } | undefined;

  constructor(path: string) {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(join(dirname(path), ".gitignore"), "*\n");
    // Waiting here blocks the thread, so the wait is short and the caller tries again.
    this.#connection = new DatabaseSync(path, { timeout: 50 });
    try {
      this.#connection.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; ${TABLES}`);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  #prepared(sql: string): StatementSyncInstance {
    const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  /** By file. They are read again only after a write, by this process or another. */
  entries(): ReadonlyMap<string, Entry> {
    const [{ data_version: version }] = this.#prepared("PRAGMA data_version").all() as [{ data_version: number }];
    if (this.#seen?.version === version) return this.#seen.entries;
    const rows = this.#prepared("SELECT file, stamp, why FROM files").all() as (Entry & { file: string })[];
    this.#seen = { version, entries: new Map(rows.map((row) => [row.file, row])) };
    return this.#seen.entries;
  }

  /** A file's stamp and its passages change together, so a crash or another process never leaves half of one. */
  replace(file: string, entry?: Entry, passages: NewPassage[] = []): void {
    const name = file.replace(/\.\w+$/, "");
    const terms = passages.map(({ heading, text }) => [toIndexedText(`${name} ${heading}`), toIndexedText(text)]);
    const words = new Set<string>();
    passages.forEach(({ text }, index) => {
      const found = listVocabulary(text, (terms[index] as string[]).join(" "));
      for (const word of found) if (!this.#storedWords.has(word)) words.add(word);
    });
    const spellings = JSON.stringify([...words].filter(isPlainWord).map((word) => [simplifySpelling(word), word]));
    this.#seen = undefined;
    this.#connection.exec("BEGIN IMMEDIATE");
    try {
      this.#prepared("DELETE FROM terms WHERE rowid IN (SELECT id FROM passages WHERE file = ?)").run(file);
      this.#prepared("DELETE FROM passages WHERE file = ?").run(file);
      this.#prepared("DELETE FROM files WHERE file = ?").run(file);
      if (entry) this.#prepared("INSERT INTO files VALUES (?, ?, ?)").run(file, entry.stamp, entry.why ?? null);
      const addPassage = this.#prepared("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)");
      const addTerms = this.#prepared("INSERT INTO terms (rowid, title, body) VALUES (?, ?, ?)");
      passages.forEach(({ place, text }, index) => {
        const added = addPassage.run(file, index + 1, place, text);
        addTerms.run(added.lastInsertRowid, ...(terms[index] as string[]));
      });
      // A word stays when its last passage goes. It then matches nothing.
      this.#prepared("INSERT OR IGNORE INTO words SELECT value ->> 0, value ->> 1 FROM json_each(?)").run(spellings);
      this.#connection.exec("COMMIT");
      if (this.#storedWords.size > MAX_REMEMBERED_WORDS) this.#storedWords.clear();
      for (const word of words) this.#storedWords.add(word);
    } finally {
      if (this.#connection.isTransaction) this.#connection.exec("ROLLBACK");
    }
  }

  readonly #vocabulary: Vocabulary = {
    findStartingWith: (start) =>
      this.#prepared("SELECT * FROM words WHERE spelling BETWEEN ? AND ?").all(start, `${start}\uffff`) as Word[],
    findContaining: (part) => this.#prepared("SELECT * FROM words WHERE instr(spelling, ?)").all(part) as Word[],
  };

  #count(sql: string, ...values: string[]): number {
    return (this.#prepared(`SELECT count(*) AS count FROM ${sql}`).all(...values) as [{ count: number }])[0].count;
  }

  /**
   * Gives a query and a weight for each word that is related to this one. BM25 prizes what is rare, so a rare form of a
   * common word is weighed down to the rarity of all its forms together.
   */
  #widen(term: string, spelledOut: string | undefined, total: number): [query: string, weight: number][] {
    const countMatches = (query: string): number => this.#count("terms WHERE terms MATCH ?", query);
    // BM25 gives no weight to a word that is in most passages, so its forms are not worth the search.
    if (total >= MANY_PASSAGES && countMatches(anyOf([term])) > total / 2) return [];
    const related = findRelated(this.#vocabulary, term);
    if (spelledOut) related.push([spelledOut, 1]);
    if (related.length === 0) return [];
    const rarity = (count: number): number => Math.max(Math.log((total - count + 0.5) / (count + 0.5)), 1e-6);
    const together = rarity(countMatches(anyOf([term, ...related.map(([other]) => other)])));
    return related.map(([other, weight]) => [
      `"${other}" NOT "${term}"`,
      (weight * together) / rarity(countMatches(`"${other}"`)),
    ]);
  }

  /** Best first, by BM25. A word in the file's name or a heading counts for two. */
  search(text: string, limit: number): Cited[] {
    const terms = listQueryTerms(text);
    if (terms.length === 0) return [];
    const spelledOut = spellOut(text);
    const total = this.#count("passages");
    const others = terms
      .filter(isPlainWord)
      .flatMap((term, word) => this.#widen(term, spelledOut.get(term), total).map((query) => [word, ...query]));
    const [ranked, query] =
      others.length > 0
        ? [RANKED_WITH_RELATED, JSON.stringify([[-1, anyOf(terms), 1], ...others])]
        : [RANKED, anyOf(terms)];
    return this.#prepared(
      `SELECT file, number, place, text FROM (${ranked} ORDER BY score LIMIT ?)
       JOIN passages USING (id) ORDER BY score, file, number`,
    ).all(query, limit) as Cited[];
  }

  from(file: string, number: number, limit: number): Cited[] {
    return this.#prepared(
      "SELECT file, number, place, text FROM passages WHERE file = ? AND number >= ? ORDER BY number LIMIT ?",
    ).all(file, number, limit) as Cited[];
  }

  close(): void {
    if (this.#connection.isOpen) this.#connection.close();
  }
}
