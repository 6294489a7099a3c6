import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { queryOf, termsOf } from "./terms.ts";

/** It is in the file's name. Raise it when the tables, the terms or the cutting of passages change. */
export const INDEX_FORMAT = 1;

const TABLES = `
  CREATE TABLE IF NOT EXISTS files (file TEXT PRIMARY KEY, stamp TEXT NOT NULL, why TEXT) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, file TEXT NOT NULL, number INTEGER NOT NULL, place TEXT NOT NULL, text TEXT NOT NULL,
    UNIQUE (file, number)
  );
  CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5 (
    title, body, content = '', contentless_delete = 1, tokenize = "porter unicode61 categories 'L* N* M*'"
  );`;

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

export interface Cited {
  file: string;
  /** From 1, in its file. */
  number: number;
  place: string;
  text: string;
}

export function removeIndex(path: string): void {
  for (const suffix of ["", "-wal", "-shm"]) rmSync(path + suffix, { force: true });
}

/** One folder's passages, in a SQLite file that holds nothing which cannot be made again. Processes may share it. */
export class PassageIndex {
  readonly #connection: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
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
    const terms = passages.map(({ heading, text }) => [termsOf(`${name} ${heading}`), termsOf(text)]);
    this.#seen = undefined;
    this.#connection.exec("BEGIN IMMEDIATE");
    try {
      this.#prepared("DELETE FROM terms WHERE rowid IN (SELECT id FROM passages WHERE file = ?)").run(file);
      this.#prepared("DELETE FROM passages WHERE file = ?").run(file);
      this.#prepared("DELETE FROM files WHERE file = ?").run(file);
      if (entry) this.#prepared("INSERT INTO files VALUES (?, ?, ?)").run(file, entry.stamp, entry.why ?? null);
      passages.forEach(({ place, text }, index) => {
        const added = this.#prepared("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)").run(
          file,
          index + 1,
          place,
          text,
        );
        const row = [added.lastInsertRowid, ...(terms[index] as string[])];
        this.#prepared("INSERT INTO terms (rowid, title, body) VALUES (?, ?, ?)").run(...row);
      });
      this.#connection.exec("COMMIT");
    } finally {
      if (this.#connection.isTransaction) this.#connection.exec("ROLLBACK");
    }
  }

  /** Best first, by BM25. A word in the file's name or a heading counts for two. */
  search(text: string, limit: number): Cited[] {
    const query = queryOf(text);
    if (query === undefined) return [];
    return this.#prepared(
      `SELECT file, number, place, text
       FROM (SELECT rowid AS id, bm25(terms, 2, 1) AS score FROM terms WHERE terms MATCH ? ORDER BY score LIMIT ?)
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
