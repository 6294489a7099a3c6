import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { SealedSecret } from "../store/secrets.ts";

// Format 1 kept each secret in a file, whose name and text are a row's id and sealed value. Files are copied to the store
// and left as they are, so that neither a crash nor a store that is used only once can lose one.

const getFolder = (dir: string): string => join(dir, ".dept", "secrets");

/** Any other file is a draft or somebody's copy, which may hold a key that has since been replaced. */
const OWN_FILE = /^[0-9a-f]{16}-[0-9a-f]{16}$/;

function readFile(folder: string, id: string): SealedSecret[] {
  try {
    return [{ id, sealed: readFileSync(join(folder, id), "utf8") }];
  } catch (error) {
    // Another process may just have replaced or removed that secret.
    if (existsSync(join(folder, id))) throw error;
    return [];
  }
}

/** The files for which the store has no row. They are sorted, so that two processes lock new rows in one order. */
export function readUncopiedFiles(dir: string | undefined, rows: SealedSecret[]): SealedSecret[] {
  const folder = dir === undefined ? undefined : getFolder(dir);
  if (!folder || !existsSync(folder)) return [];
  const known = new Set(rows.map(({ id }) => id));
  const ids = readdirSync(folder).filter((file) => OWN_FILE.test(file) && !known.has(file));
  return ids.sort().flatMap((id) => readFile(folder, id));
}

export function deleteSecretFile(dir: string, id: string): void {
  rmSync(join(getFolder(dir), id), { force: true });
}
