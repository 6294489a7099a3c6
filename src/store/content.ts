import type { Pin } from "../definitions/compile/pin.ts";
import type { Attachment } from "../journal/events.ts";
import type { StoredFile } from "../journal/store.ts";
import type { Database } from "./database.ts";
import { prunedError } from "./errors.ts";
import { sql } from "./sql.ts";

/** The content that events only refer to: pinned definitions, by hash, and files, by id. */
export function createContentStore(db: Database) {
  return {
    /** The time keeps it from being pruned before a run has come to use it. */
    async saveDefinition({ hash, json }: Pin): Promise<void> {
      await db.write(sql`
        INSERT INTO dept.definitions VALUES (${hash}, ${json}, ${Date.now()})
        ON CONFLICT (hash) DO UPDATE SET kept_at = excluded.kept_at`);
    },

    async definition(hash: string): Promise<string> {
      const [row] = await db.all<{ json: string }>(sql`SELECT json FROM dept.definitions WHERE hash = ${hash}`);
      if (!row) throw prunedError();
      return row.json;
    },

    /** A file that has this id already stays as it is, but is kept from pruning as a new one would be. */
    async saveFile({ id, owner, name, media_type, size, sha256 }: StoredFile, bytes: Uint8Array): Promise<void> {
      await db.write(sql`
        INSERT INTO dept.files VALUES (${id}, ${owner}, ${name}, ${media_type}, ${size}, ${sha256}, ${Date.now()}, ${bytes})
        ON CONFLICT (id) DO UPDATE SET created_at = excluded.created_at`);
    },

    /** Erases what the file held. False when a run has used it, and it then stays as it is. */
    async replaceUnusedFile({ id, name, media_type, size, sha256 }: Attachment, bytes: Uint8Array): Promise<boolean> {
      const replaced = await db.erase(sql`
        UPDATE dept.files SET name = ${name}, media_type = ${media_type}, size = ${size}, sha256 = ${sha256}, bytes = ${bytes}
        WHERE id = ${id} AND NOT EXISTS (SELECT 1 FROM dept.uses WHERE thing = ${id}) RETURNING 1`);
      return replaced.length > 0;
    },

    async file(id: string): Promise<StoredFile | undefined> {
      const query = sql`SELECT id, name, media_type, size, sha256, owner FROM dept.files WHERE id = ${id}`;
      return (await db.all<StoredFile>(query))[0];
    },

    async readFile(id: string): Promise<Uint8Array> {
      const [row] = await db.all<{ bytes: Uint8Array }>(sql`SELECT bytes FROM dept.files WHERE id = ${id}`);
      if (!row) throw prunedError();
      // PostgreSQL's driver gives a Buffer, which is cut and serialised in other ways.
      return new Uint8Array(row.bytes.buffer, row.bytes.byteOffset, row.bytes.byteLength);
    },
  };
}
