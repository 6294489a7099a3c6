import { existsSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import type { Writable } from "node:stream";
import { DeptError, getMessage, refuse } from "../../base/errors.ts";
import type { Project } from "../../engine/project.ts";
import { beginMove, endMove, readRecords } from "../../store/upkeep/export.ts";
import type { Tables } from "../../store/upkeep/tables.ts";
import { type Contents, writeChunks } from "./export-file.ts";
import { withTables } from "./tables.ts";

function cannotWrite(error: unknown): never {
  const remedy = "Check that its folder exists and that the disk has room. The store is as it was.";
  refuse(`The export cannot be written: ${getMessage(error)}.`, remedy);
}

/** Gives `write` one moment of the store, a chunk at a time. */
function copy(tables: Tables, isMove: boolean, write: (chunk: string) => Promise<void>): Promise<Contents> {
  return tables.transaction("read", async (sql) => {
    const contents = { runs: 0, unfinished: 0, files: 0 };
    for await (const chunk of writeChunks(readRecords(sql, isMove), isMove, contents))
      await write(chunk).catch(cannotWrite);
    return contents;
  });
}

/** Resolves when the whole file is on disk. Only its owner may read it, as it holds all that the runs were told. */
async function copyToFile(tables: Tables, isMove: boolean, path: string): Promise<Contents> {
  await rm(path, { force: true }).catch(cannotWrite);
  const file = await open(path, "wx", 0o600).catch(cannotWrite);
  try {
    const contents = await copy(tables, isMove, (chunk) => file.appendFile(chunk));
    await file.sync().catch(cannotWrite);
    return contents;
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

export function exportToStream(project: Project, stream: Writable): Promise<Contents> {
  const write = (chunk: string): Promise<void> =>
    new Promise((resolve, reject) => stream.write(chunk, (error) => (error ? reject(error) : resolve())));
  return withTables(project, (tables) => copy(tables, false, write));
}

/**
 * A move gives the runs up before it reads them, and for good before the file gets its name, so at no time can they go
 * on both here and from the file.
 */
export function exportToFile(project: Project, path: string, isMove = false): Promise<Contents> {
  if (existsSync(path)) throw new DeptError("conflict", `${path} exists already.`, "Name a new file.");
  const draft = `${path}.partial`;
  return withTables(project, async (tables) => {
    if (isMove) await tables.transaction("alone", beginMove);
    const contents = await copyToFile(tables, isMove, draft).catch(async (error) => {
      if (isMove) await tables.transaction("write", (sql) => endMove(sql, null));
      throw error;
    });
    if (isMove) await tables.transaction("write", (sql) => endMove(sql, Date.now()));
    await rename(draft, path);
    // Not every system can sync a folder.
    await open(dirname(path))
      .then((folder) => folder.sync().finally(() => folder.close()))
      .catch(() => {});
    return contents;
  });
}
