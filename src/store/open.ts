import { existsSync, mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { DeptError, getMessage, refuse } from "../base/errors.ts";
import { isInside } from "../base/paths.ts";
import { makeStateFolder } from "../base/state-folder.ts";
import { ALL_SECRETS, type SealedSecret } from "./secrets.ts";
import { type Backend, createStore, type Store } from "./store.ts";
import type { Tables } from "./upkeep/tables.ts";
import type { Audience } from "./workspaces.ts";

export const IN_MEMORY = ":memory:";

export function getStoreFile(dir: string, address?: string): string {
  return resolve(dir, address || join(".dept", "dept.db"));
}

export const isPostgres = (address = ""): boolean => /^postgres(ql)?:\/\//i.test(address);

/** Makes the folder that it is in. */
function prepareSqliteFile(dir: string, address?: string): string {
  // Taken for a path, such an address would put its password into the name of a file.
  if (address && /[a-z\d]{2}:\/\/|(^|[\s;])(host|dbname|password)\s*=/i.test(address)) {
    const remedy = "Set `store` or DEPT_STORE to a postgres:// URL or the path of a SQLite file, or leave both unset.";
    const scheme = /^[a-z][a-z\d+]+(?=:)/i.exec(address)?.[0];
    refuse(`Dept has no store for ${scheme ?? "such"} addresses.`, remedy);
  }
  if (address === IN_MEMORY) return address;
  const file = getStoreFile(dir, address);
  try {
    if (address) mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    else makeStateFolder(dirname(file));
  } catch (error) {
    const remedy = "Check its permissions, or set DEPT_STORE to a file elsewhere.";
    throw new DeptError("store", `The store's folder cannot be made: ${getMessage(error)}.`, remedy);
  }
  return file;
}

async function openBackend(dir: string, address?: string, options?: { isUpkeep: boolean }): Promise<Backend> {
  if (address && isPostgres(address)) return (await import("./postgres/open.ts")).openPostgres(address, options);
  return (await import("./sqlite/open.ts")).openSqlite(prepareSqliteFile(dir, address));
}

/** A migration ends by indexing the runs that it found. If that is cut short, a server or the next search does the rest. */
async function connect(dir: string, address?: string, options?: { isUpkeep: boolean }): Promise<Backend> {
  const backend = await openBackend(dir, address, options);
  try {
    if (backend.wasMigrated) await (await import("./search/indexer.ts")).indexRuns(backend.db);
    return backend;
  } catch (error) {
    await backend.db.close();
    throw error;
  }
}

function findAudience(dir: string, address?: string): Audience {
  if (address === IN_MEMORY) return "process";
  return !isPostgres(address) && isInside(resolve(dir), getStoreFile(dir, address)) ? "folder" : "fleet";
}

/** `address` is a PostgreSQL URL, or a SQLite file relative to the project's folder. */
export async function openStore(dir: string, address?: string): Promise<Store> {
  return createStore(await connect(dir, address), findAudience(dir, address));
}

/** The same store, for pruning, export and import. */
export async function openTables(dir: string, address?: string): Promise<Tables> {
  return (await connect(dir, address, { isUpkeep: true })).db;
}

/**
 * Reads the secrets without making the store, migrating it, or waiting for one that is down. Gives nothing when there is
 * no store yet.
 */
export async function peekAtSecrets(dir: string, address?: string): Promise<SealedSecret[] | undefined> {
  const query = ALL_SECRETS.render(String);
  if (address && isPostgres(address)) {
    return (await import("./postgres/connection.ts")).Connection.peek("secrets", query, address);
  }
  const file = getStoreFile(dir, address);
  if (address === IN_MEMORY || !existsSync(file)) return undefined;
  return (await import("./sqlite/connection.ts")).Connection.peek("secrets", query.replace("dept.", ""), file);
}
