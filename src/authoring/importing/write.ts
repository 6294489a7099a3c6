import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DeptError, getMessage } from "../../base/errors.ts";
import type { Files } from "./candidate.ts";

export function writeFiles(folder: string, files: Files): void {
  for (const [file, bytes] of files) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), bytes, { flag: "wx" });
  }
}

/**
 * Gives each entry of agents/ these files, or with none takes it away. All is written aside first, under a name that
 * the catalog does not read, and moves that were made are undone when one fails.
 */
export function replaceEntries(dir: string, entries: Map<string, Files | undefined>): void {
  const agents = join(dir, "agents");
  const moves: [from: string, to: string][] = [];
  const move = (from: string, to: string): void => {
    renameSync(from, to);
    moves.unshift([from, to]);
  };
  const discard = (path?: string): void => void (path && rmSync(path, { recursive: true, force: true }));
  let made: string | undefined;
  let stage: string | undefined;
  try {
    made = mkdirSync(agents, { recursive: true });
    stage = mkdtempSync(join(agents, ".change-"));
    for (const [entry, files] of entries) if (files) writeFiles(join(stage, `new-${entry}`), files);
    for (const [entry, files] of entries) {
      if (existsSync(join(agents, entry))) move(join(agents, entry), join(stage, `old-${entry}`));
      if (files) move(join(stage, `new-${entry}`), join(agents, entry));
    }
  } catch (error) {
    for (const [from, to] of moves) renameSync(to, from);
    discard(made ?? stage);
    const remedy = "Nothing was changed. Check the folder's permissions, and the room on its disk.";
    throw new DeptError("unavailable", `agents/ cannot be written (${getMessage(error)}).`, remedy);
  }
  discard(stage);
}
