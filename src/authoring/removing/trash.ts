// Each removal is a folder in .dept/removed/definitions, with the files at their own paths and a note of what they were.

import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { DeptError, getMessage } from "../../base/errors.ts";
import { isFolder } from "../../definitions/parse/discover.ts";
import type { Host } from "../../policy/host.ts";

const NOTE = "removal.json";

const noteSchema = z.object({
  kind: z.enum(["agent", "department", "trigger"]),
  slug: z.string(),
  file: z.string(),
  /** What the file held. Its copy may be a link that leads nowhere from here. */
  text: z.string(),
  /** Its own file or folder, and its tests. */
  paths: z.array(z.string()),
  at: z.string(),
});

type Note = z.infer<typeof noteSchema>;
export type Trashed = Note & { folder: string };

const getRoot = ({ stateDir }: Host): string => join(stateDir, "removed", "definitions");

const erase = (path: string): void => rmSync(path, { recursive: true, force: true });

/** .dept may be on another disk, so files are copied and not renamed. None is ever replaced. */
function copy(from: string, to: string, paths: string[]): void {
  const options = { recursive: true, force: false, verbatimSymlinks: true, preserveTimestamps: true };
  for (const path of paths) cpSync(join(from, path), join(to, path), options);
}

function explainFailure(file: string, done: string, error: unknown): DeptError {
  const remedy = "Check the folder's permissions, and the room on its disk.";
  return new DeptError("unavailable", `${file} cannot be ${done} (${getMessage(error)}).`, remedy);
}

/** Nothing is deleted until all of it has been copied, and a failure puts back what was deleted. */
export function moveToTrash(host: Host, removal: Omit<Note, "at">): void {
  const { kind, slug, file, paths } = removal;
  const at = new Date();
  const folder = join(getRoot(host), `${kind}-${slug}-${at.getTime()}`);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    copy(host.dir, folder, paths);
    writeFileSync(join(folder, NOTE), JSON.stringify({ ...removal, at }), { flush: true });
    for (const path of paths) erase(join(host.dir, path));
  } catch (error) {
    if (existsSync(join(folder, NOTE))) copy(folder, host.dir, paths);
    erase(folder);
    throw explainFailure(file, "removed", error);
  }
}

/** Newest first. */
export function listTrash(host: Host): Trashed[] {
  const root = getRoot(host);
  const all = (isFolder(root) ? readdirSync(root) : []).flatMap((entry) => {
    const folder = join(root, entry);
    try {
      return { ...noteSchema.parse(JSON.parse(readFileSync(join(folder, NOTE), "utf8"))), folder };
    } catch {
      // A removal that was cut off before its note has deleted nothing.
      return [];
    }
  });
  return all.sort((one, other) => other.at.localeCompare(one.at));
}

export function takeFromTrash({ dir }: Host, { folder, file, paths }: Trashed): void {
  const taken = paths.find((path) => lstatSync(join(dir, path), { throwIfNoEntry: false }));
  if (taken) throw new DeptError("conflict", `There is a new ${taken}.`, "Remove or rename that first.");
  try {
    copy(folder, dir, paths);
  } catch (error) {
    for (const path of paths) erase(join(dir, path));
    throw explainFailure(file, "restored", error);
  }
  erase(folder);
}
